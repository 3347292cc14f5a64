import { setFlagsFromString } from 'node:v8';
import { ANY } from './sets.ts';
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

/** The characters up to U+FFFF: those before the surrogates, and those after. */
let alphabet: string[] | undefined;
const unitsBySet = new Map<string, string>();

function charactersFrom(first: number, last: number): string {
  return Buffer.from(new Uint16Array(last + 1 - first).map((_, index) => first + index).buffer).toString('utf16le');
}

/** A set without the `v` flag. One that names no property and nothing beyond U+FFFF has all that lies there, or none. */
function inCodeUnits(set: string): string | undefined {
  if (/\\p\{|\\u\{[\da-f]{5}|[^\0-\uffff]/iu.test(set.replaceAll(ANY, ''))) return undefined;
  if (!unitsBySet.has(set)) {
    alphabet ??= [charactersFrom(0, 0xd7ff), charactersFrom(0xe000, 0xffff)];
    const members = new RegExp(`${set}+`, 'gv');
    const unit = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    const runs = alphabet.flatMap((characters) => characters.match(members) ?? []);
    const basic = `[${runs.map((run) => `${unit(run)}-${unit(run.at(-1)!)}`).join('')}]`;
    unitsBySet.set(set, '\u{10000}'.match(members) ? `(?:${basic}|${SURROGATE_PAIR})` : basic);
  }
  return unitsBySet.get(set);
}
