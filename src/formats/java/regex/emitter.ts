import { ANY, asciiPart, LINE_ENDS } from './sets.ts';
import { canBeEmpty, type Node, type Repeat } from './tree.ts';

/** A pattern as JavaScript runs it. */
export class Translation {
  readonly regExp: RegExp;
  /** Where each of Java's groups is in a match. Atomic groups take up places of their own. */
  readonly slots = [0];
  #slotCount = 0;

  /** A translation `forAscii` is faster, and right only for ASCII text unless each set has its `units`. */
  constructor(
    root: Node,
    private readonly forAscii: boolean,
    flags = '',
  ) {
    const source = this.#emit(root);
    // V8 would find an empty match between the halves of a surrogate pair.
    const guard = canBeEmpty(root) ? `(?<=^|${ANY})` : '';
    this.regExp = forAscii ? new RegExp(source, flags) : new RegExp(guard + source, `${flags}v`);
  }

  #emit(node: Node): string {
    switch (node.kind) {
      case 'set':
        return this.forAscii ? (node.units ?? asciiPart(node.source)) : node.source;
      case 'anchor':
        return (this.forAscii && node.ascii) || node.source;
      case 'lineBreak':
        return `(?:\\r\\n|[\\v\\f${LINE_ENDS}])`;
      case 'sequence':
        return node.parts.map((part) => this.#emit(part)).join('');
      case 'choice':
        return `(?:${node.parts.map((part) => this.#emit(part)).join('|')})`;
      case 'capture':
        this.slots[node.group] = ++this.#slotCount;
        return `(${this.#emit(node.body)})`;
      case 'atomic': {
        // Nothing backtracks into a look-ahead, so one that captures, and a reference to it, make an atomic group.
        const slot = ++this.#slotCount;
        return `(?=(${this.#emit(node.body)}))(?:\\${slot})`;
      }
      case 'look':
        return `(?${node.isBehind ? '<' : ''}${node.isNegative ? '!' : '='}${this.#emit(node.body)})`;
      case 'reference':
        return `(?:\\${this.slots[node.group]})`;
      case 'repeat':
        return this.#emitRepeat(node);
    }
  }

  #emitRepeat({ body, min, max, isLazy }: Repeat): string {
    const source = this.#emit(body);
    // JavaScript's own `?` refuses an empty match.
    if (min === 0 && max === 1 && canBeEmpty(body)) return isLazy ? `(?:|${source})` : `(?:${source}|)`;
    return `(?:${source}){${min},${max === Infinity ? '' : max}}${isLazy ? '?' : ''}`;
  }
}
