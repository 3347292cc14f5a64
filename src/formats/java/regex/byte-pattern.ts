import { TEXT_END, TEXT_START } from './anchors.ts';
import { Translation } from './emitter.ts';
import { mayExplode } from './linear.ts';
import { ParsedPattern } from './parser.ts';
import { ANY, asciiPart, LINE_ENDS } from './sets.ts';
import { childrenOf, contains, lengthOf, type Node, nodesIn } from './tree.ts';

/** `.` leaves out these, and takes every other character beyond ASCII. */
const WIDE_LINE_ENDS = ['\x85', '\u2028', '\u2029'].map((character) => Buffer.from(character));
const NAMES_WIDE_CHARACTER = /\\p|\\x[89a-f]|\\u(?!\{[0-7]?[\da-f]\})/;
const AT_CHARACTER: Node = { kind: 'anchor', source: '(?![\\x80-\\xbf])' };

/** A group begins `gap` bytes after an earlier edge. Edge 0 is the start of the text. */
type Place = { readonly edge: number; readonly gap: number };

/**
 * Matches whole texts of UTF-8 without decoding them, and tells where the groups lie. JavaScript's own way to tell,
 * the `d` flag, costs more than the match. So all that varies in length is captured, and the lengths are added up.
 */
export class BytePattern {
  /** After a match, group `g` lies from `edges[2 * g]` to the next edge. Both are -1 if it took no part. */
  readonly edges: Int32Array;
  readonly #regExp: RegExp;
  /** For each group, in the order of the pattern: its number, its slot in a match, and its place. */
  readonly #steps: Int32Array;
  readonly #takesUtf8: boolean;

  private constructor(root: Node, groupCount: number) {
    this.#takesUtf8 = treatsWideAlike(root);
    const placer = new Placer(groupCount);
    const body = placer.place(this.#takesUtf8 ? overBytes(root) : root, { edge: 0, gap: 0 });
    const { regExp, slots } = new Translation({ kind: 'sequence', parts: [TEXT_START, body, TEXT_END] }, true);
    this.#regExp = regExp;
    this.#steps = Int32Array.from([...placer.places].flatMap(([group, at]) => [group, slots[group]!, at.edge, at.gap]));
    this.edges = new Int32Array(2 * (placer.groupCount + 1));
  }

  /** Nothing if the pattern needs the linear engine, or a group lies in a loop or a look-around, which hide its place. */
  static of(pattern: string): BytePattern | undefined {
    const { root, groupCount } = new ParsedPattern(pattern);
    const hidesGroup = (node: Node): boolean =>
      (node.kind === 'look' || (node.kind === 'repeat' && node.max > 1)) && contains(node, 'capture');
    return mayExplode(root) || nodesIn(root).some(hidesGroup) ? undefined : new BytePattern(root, groupCount);
  }

  /** Whether any text among these bytes, which are UTF-8, may be matched. ASCII always may. */
  suits(bytes: Buffer): boolean {
    return this.#takesUtf8 && !WIDE_LINE_ENDS.some((end) => bytes.includes(end));
  }

  /** Java's `matches()`. The text has a character for each byte. */
  matches(latin1: string): boolean {
    const match = this.#regExp.exec(latin1);
    if (!match) return false;
    const { edges } = this;
    const steps = this.#steps;
    for (let step = 0; step < steps.length; step += 4) {
      const text = match[steps[step + 1]!];
      const start = text === undefined ? -1 : edges[steps[step + 2]!]! + steps[step + 3]!;
      edges[2 * steps[step]!] = start;
      edges[2 * steps[step]! + 1] = text === undefined ? -1 : start + text.length;
    }
    return true;
  }
}

class Placer {
  readonly places = new Map<number, Place>();

  constructor(public groupCount: number) {}

  /** The node, with a group of our own around each part that a later group's place depends on. */
  place(node: Node, start: Place): Node {
    if (node.kind === 'capture') this.places.set(node.group, start);
    if (node.kind !== 'sequence') return withChildren(node, (child) => this.place(child, start));
    const lastWithGroup = node.parts.findLastIndex((part) => contains(part, 'capture'));
    let next = start;
    const parts = node.parts.map((part, index): Node => {
      if (index >= lastWithGroup) return this.place(part, next);
      const at = next;
      const [least, most] = lengthOf(part);
      if (least === most) {
        next = { edge: at.edge, gap: at.gap + least };
        return this.place(part, at);
      }
      const group = part.kind === 'capture' ? part.group : ++this.groupCount;
      next = { edge: 2 * group + 1, gap: 0 };
      return this.place(part.kind === 'capture' ? part : { kind: 'capture', group, body: part }, at);
    });
    return { ...node, parts };
  }
}

function withChildren(node: Node, change: (child: Node) => Node): Node {
  if ('parts' in node) return { ...node, parts: childrenOf(node).map(change) };
  return 'body' in node ? { ...node, body: change(node.body) } : node;
}

/** Whether nothing in the pattern tells one character beyond ASCII from another, line ends apart. */
function treatsWideAlike(root: Node): boolean {
  return nodesIn(root).every((node) => {
    if (node.kind === 'set')
      return !NAMES_WIDE_CHARACTER.test(node.source.replaceAll(ANY, '').replaceAll(LINE_ENDS, ''));
    if (node.kind === 'anchor') return node.ascii === undefined && !node.source.includes('\\x85');
    return node.kind !== 'lineBreak' && !(node.kind === 'look' && node.isBehind);
  });
}

const isWide = (node: Node): node is Node & { kind: 'set' } =>
  node.kind === 'set' && new RegExp(node.source, 'v').test('é');

/** A set that has the characters beyond ASCII takes their bytes, and never stops inside one. */
function overBytes(node: Node): Node {
  const sequence = (...parts: Node[]): Node => ({ kind: 'sequence', parts });
  if (node.kind === 'repeat' && isWide(node.body) && node.min <= 1 && node.max === Infinity) {
    return sequence({ ...node, body: withBytes(node.body.source, '\\x80-\\xff') }, AT_CHARACTER);
  }
  if (!isWide(node)) return withChildren(node, overBytes);
  const rest: Node = { kind: 'repeat', min: 0, max: 3, isLazy: false, body: withBytes('[]', '\\x80-\\xbf') };
  return sequence(withBytes(node.source, '\\xc0-\\xff'), rest, AT_CHARACTER);
}

function withBytes(set: string, bytes: string): Node {
  return { kind: 'set', source: set, units: `[${asciiPart(set).replace(/^\[|\]$/g, '')}${bytes}]` };
}
