import { TEXT_END, TEXT_START } from './regex/anchors.ts';
import { checkDifferences } from './regex/differences.ts';
import { Translation } from './regex/emitter.ts';
import { forLinearEngine, mayExplode } from './regex/linear.ts';
import { ParsedPattern } from './regex/parser.ts';
import { LINE_ENDS } from './regex/sets.ts';
import { forFirstMatch, forTesting, requiredText } from './regex/shortcuts.ts';
import type { Node } from './regex/tree.ts';

const LINE_END = new RegExp(`[${LINE_ENDS}]`);

/** One way to search with a pattern. Each translation is made when it is first needed. */
class Search {
  #ascii: RegExp | undefined;
  #unicode: RegExp | undefined;
  /** For ASCII text and for other text. `null` if there is none. */
  readonly #linear: (RegExp | null | undefined)[] | undefined;

  /** `shorten` gives a pattern that backtracks less. */
  constructor(
    private readonly root: Node,
    private readonly shorten = (node: Node): Node => node,
    private readonly flags = '',
  ) {
    this.#linear = mayExplode(root) ? [undefined, undefined] : undefined;
  }

  for(text: string, isAscii: boolean): RegExp {
    const linear = this.#linear && this.#linearFor(text, isAscii);
    if (linear) return linear;
    if (isAscii) {
      this.#ascii ??= new Translation(this.shorten(this.root), true, this.flags).regExp;
      return this.#ascii;
    }
    this.#unicode ??= new Translation(this.shorten(this.root), false, this.flags).regExp;
    return this.#unicode;
  }

  #linearFor(text: string, isKnownAscii: boolean): RegExp | null {
    if (LINE_END.test(text.slice(-1))) return null;
    const isAscii = isKnownAscii || !/[^\0-\x7f]/.test(text);
    if (!isAscii && /\p{Cs}/u.test(text)) return null;
    const [linear, slot] = [this.#linear!, Number(!isAscii)];
    if (linear[slot] === undefined) {
      const root = forLinearEngine(this.root, isAscii);
      linear[slot] = root ? new Translation(root, true, this.flags).regExp : null;
    }
    return linear[slot];
  }
}

/** A `java.util.regex.Pattern`. Passing `isAscii` for a text that is known to be ASCII makes a search faster. */
export class JavaRegex {
  readonly groupCount: number;
  readonly groupNames: ReadonlyMap<string, number>;
  /** A text without this has no match. */
  readonly requiredText: string;
  readonly #slots: readonly number[];
  readonly #doubts: ReadonlyMap<number, string>;
  readonly #whole: Search;
  readonly #anywhere: Search;
  readonly #first: Search;
  readonly #every: Search;

  constructor(readonly pattern: string) {
    const { root, groupCount, groupNames } = new ParsedPattern(pattern);
    this.groupCount = groupCount;
    this.groupNames = groupNames;
    this.requiredText = requiredText(root);
    this.#doubts = checkDifferences(root);
    this.#slots = new Translation(root, false).slots;
    this.#whole = new Search({ kind: 'sequence', parts: [TEXT_START, root, TEXT_END] });
    this.#anywhere = new Search(root, forTesting);
    this.#first = new Search(root, forFirstMatch);
    this.#every = new Search(root, undefined, 'g');
  }

  /** Java's `matches()`. */
  matchesWhole(text: string, isAscii = false): boolean {
    return this.#whole.for(text, isAscii).test(text);
  }

  /** Java's `matches()`, with the groups. Read them through `slotOf`. */
  wholeMatch(text: string, isAscii = false): RegExpExecArray | null {
    return this.#whole.for(text, isAscii).exec(text);
  }

  /** Java's `find()`: whether the pattern occurs anywhere in the text. */
  find(text: string, isAscii = false): boolean {
    return this.#anywhere.for(text, isAscii).test(text);
  }

  /** Read its groups through `slotOf`. */
  firstMatch(text: string, isAscii = false): RegExpExecArray | null {
    return this.#first.for(text, isAscii).exec(text);
  }

  /** The match that follows `previous`, as repeated calls of Java's `find()` give them. */
  nextMatch(previous: RegExpExecArray, isAscii = false): RegExpExecArray | null {
    const { input, index } = previous;
    const regExp = this.#every.for(input, isAscii);
    regExp.lastIndex = index + (previous[0].length || (input.codePointAt(index)! > 0xffff ? 2 : 1));
    return regExp.exec(input);
  }

  /** The index of a group's text in a match. Throws if there is no such group, or if Java's text could differ. */
  slotOf(group: number): number {
    if (group > this.groupCount) throw new Error(`the regular expression has no group ${group}`);
    const doubt = this.#doubts.get(group);
    if (doubt) throw new Error(`group ${group} cannot be captured exactly as Java does, because ${doubt}`);
    return this.#slots[group]!;
  }

  /** Java's `String.split`. */
  split(text: string): string[] {
    const pieces: string[] = [];
    let from = 0;
    for (let match = this.firstMatch(text); match; match = this.nextMatch(match)) {
      const end = match.index + match[0].length;
      if (end > 0) pieces.push(text.slice(from, match.index));
      from = end;
    }
    if (pieces.length === 0) return [text];
    pieces.push(text.slice(from));
    return pieces.slice(0, pieces.findLastIndex((piece) => piece !== '') + 1);
  }
}

/** Throws if the pattern is malformed, or if JavaScript cannot be made to find what Java finds. */
export function compileJavaRegex(pattern: string): JavaRegex {
  return new JavaRegex(pattern);
}
