/** A parsed pattern. Flags are already applied, so no node depends on any. */
export type Node =
  /** One character of a set, written as an operand of a JavaScript class under the `v` flag, and as `units` without. */
  | { readonly kind: 'set'; readonly source: string; readonly units?: string }
  /**
   * A test of the position, in JavaScript's syntax. `ascii` is a simpler equal for ASCII text, and `unended` for a text
   * that does not close with a line end.
   */
  | { readonly kind: 'anchor'; readonly source: string; readonly ascii?: string; readonly unended?: string }
  | { readonly kind: 'lineBreak' }
  | { readonly kind: 'sequence' | 'choice'; readonly parts: readonly Node[] }
  | { readonly kind: 'capture'; readonly group: number; readonly body: Node }
  | { readonly kind: 'atomic'; readonly body: Node }
  | { readonly kind: 'look'; readonly isBehind: boolean; readonly isNegative: boolean; readonly body: Node }
  | { readonly kind: 'reference'; readonly group: number }
  | Repeat;

export interface Repeat {
  readonly kind: 'repeat';
  readonly min: number;
  readonly max: number;
  readonly isLazy: boolean;
  readonly body: Node;
}

export function childrenOf(node: Node): readonly Node[] {
  if ('parts' in node) return node.parts;
  return 'body' in node ? [node.body] : [];
}

/** The node and all below it. */
export function nodesIn(node: Node): Node[] {
  return [node, ...childrenOf(node).flatMap(nodesIn)];
}

export function contains(node: Node, kind: Node['kind']): boolean {
  return node.kind === kind || childrenOf(node).some((child) => contains(child, kind));
}

/** The fewest and the most characters that a node can match. */
export function lengthOf(node: Node): readonly [min: number, max: number] {
  switch (node.kind) {
    case 'set':
      return [1, 1];
    case 'lineBreak':
      return [1, 2];
    case 'anchor':
    case 'look':
      return [0, 0];
    case 'reference':
      return [0, Infinity];
    case 'sequence':
      return node.parts.map(lengthOf).reduce((sum, part) => [sum[0] + part[0], sum[1] + part[1]], [0, 0]);
    case 'choice':
      return node.parts.map(lengthOf).reduce((a, b) => [Math.min(a[0], b[0]), Math.max(a[1], b[1])]);
    case 'repeat': {
      const [min, max] = lengthOf(node.body);
      return [min * node.min, max && node.max && max * node.max];
    }
    default:
      return lengthOf(node.body);
  }
}

export function canBeEmpty(node: Node): boolean {
  return lengthOf(node)[0] === 0;
}

export function untranslatable(what: string, mend?: string): Error {
  return new Error(`${what} cannot be matched exactly as Java does${mend ? `; ${mend}` : ''}`);
}
