import { setFlagsFromString } from 'node:v8';
import { complement } from './sets.ts';
import { type Node, nodesIn } from './tree.ts';

// A pattern such as `^(\w+ ?)+$` can backtrack for years on one line, and the agent has one thread. V8 has a second
// engine, which takes linear time and can take over a search that backtracks too much. It knows no look-around, no
// back reference and no `v` flag, so a pattern that may need it is written without them where that can be done.

/** A repeat up to this count multiplies the time by no more than a power of the line's length. */
const HARMLESS_REPEATS = 4;
const SURROGATE_PAIR = '[\\ud800-\\udbff][\\udc00-\\udfff]';

/** Whether something that can match in several ways is itself repeated. */
export function mayExplode(root: Node): boolean {
  const varies = (node: Node): boolean => node.kind === 'choice' || (node.kind === 'repeat' && node.min !== node.max);
  return nodesIn(root).some(
    (node) => node.kind === 'repeat' && node.max > HARMLESS_REPEATS && nodesIn(node.body).some(varies),
  );
}

/**
 * The pattern for the linear engine, if there is one. It is right for ASCII text, or else for well-formed text, that
 * does not close with a line end.
 */
export function forLinearEngine(root: Node, forAscii: boolean): Node | undefined {
  const rewrite = (node: Node): Node | undefined => {
    switch (node.kind) {
      case 'set': {
        if (forAscii) return node;
        const units = inCodeUnits(node.source);
        return units === undefined ? undefined : { ...node, units };
      }
      case 'anchor': {
        const source = node.unended ?? (forAscii ? node.ascii : undefined);
        return source === undefined ? undefined : { kind: 'anchor', source };
      }
      case 'sequence':
      case 'choice': {
        const parts = node.parts.map(rewrite);
        return parts.every((part) => part !== undefined) ? { ...node, parts } : undefined;
      }
      case 'capture':
      case 'repeat': {
        const body = rewrite(node.body);
        return body && { ...node, body };
      }
      default:
        return undefined;
    }
  };
  const rewritten = rewrite(root);
  // It changes no result, and applies to the expressions that are compiled from now on.
  if (rewritten) setFlagsFromString('--enable-experimental-regexp-engine-on-excessive-backtracks');
  return rewritten;
}

let planes: { readonly basic: string; readonly others: string } | undefined;

function charactersFrom(first: number, last: number): string {
  let text = '';
  for (let from = first; from <= last; from += 0x800) {
    text += String.fromCodePoint(...Array.from({ length: 0x800 }, (_, index) => from + index));
  }
  return text;
}

/** A set without the `v` flag, provided that it has all the characters beyond U+FFFF or none. */
function inCodeUnits(set: string): string | undefined {
  planes ??= { basic: charactersFrom(0, 0xd7ff), others: charactersFrom(0x10000, 0x10ffff) };
  const unit = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const ranges = [planes.basic, charactersFrom(0xe000, 0xffff)]
    .flatMap((characters) => characters.match(new RegExp(`${set}+`, 'gv')) ?? [])
    .map((run) => `${unit(run)}-${unit(run.at(-1)!)}`);
  const basic = `[${ranges.join('')}]`;
  if (!new RegExp(set, 'v').test(planes.others)) return basic;
  return new RegExp(complement(set), 'v').test(planes.others) ? undefined : `(?:${basic}|${SURROGATE_PAIR})`;
}
