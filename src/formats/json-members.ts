import { wordsOf } from '../core/bytes.ts';
import { CLOSE_OBJECT } from './json-events/reader.ts';
import { afterColon, endOfString, endOfValue, jsonText, nextMember, passed, QUOTE, skipSpace } from './json-scan.ts';

/** Objects whose names never recur must not fill the memory. */
const MOST_REMEMBERED_BYTES = 64 << 10;

/** The bytes before a member's value, from the brace or the value before it: `{"id":` or `, "name": `. */
class Lead<Target> {
  readonly length: number;
  /** The one that followed it last time. */
  next: Lead<Target> | undefined = undefined;
  /** Its bytes by fours. The last four overlap those before them. */
  readonly #words: Int32Array;

  constructor(
    bytes: Buffer,
    readonly target: Target,
  ) {
    this.length = bytes.length;
    const wordAt = (_: number, word: number): number => bytes.readInt32LE(Math.min(4 * word, bytes.length - 4));
    this.#words = new Int32Array(Math.ceil(bytes.length / 4)).map(wordAt);
  }

  /** A value has to follow before `limit`. */
  isAt(view: DataView, start: number, limit: number): boolean {
    const words = this.#words;
    const last = words.length - 1;
    if (start + this.length >= limit) return false;
    for (let index = 0; index < last; index++)
      if (view.getInt32(start + 4 * index, true) !== words[index]) return false;
    return view.getInt32(start + this.length - 4, true) === words[last];
  }
}

/**
 * A cursor over the members of one JSON object after another. Mostly they have the names of the object before, in the
 * same order, so a name is recognised by its bytes and `targetOf` is asked only about a new one.
 */
export class JsonMembers<Target> {
  /** Of the member's value, as JSON: a string has its quotes. */
  start = 0;
  /** After the last member this is the position after the object, or -1 if that is malformed. */
  end = 0;
  hasEscapes = false;
  #bytes: Buffer = Buffer.alloc(0);
  #view = wordsOf(this.#bytes);
  #limit = 0;
  readonly #opening = new Lead<Target>(this.#bytes, undefined as Target);
  #lead = this.#opening;
  readonly #known = new Map<string, Lead<Target>>();
  #knownBytes = 0;

  constructor(private readonly targetOf: (name: string) => Target) {}

  /** What the member's name stands for. */
  get target(): Target {
    return this.#lead.target;
  }

  /** Goes before the first member of the object whose opening brace is at `start`. */
  open(bytes: Buffer, start: number, limit: number): void {
    if (bytes !== this.#bytes) {
      this.#bytes = bytes;
      this.#view = wordsOf(bytes);
    }
    this.#limit = limit;
    this.#lead = this.#opening;
    this.end = start;
  }

  /** Says whether there is another well-formed member. */
  next(): boolean {
    if (!this.nextName()) return false;
    const { escapes } = passed;
    this.end = endOfValue(this.#bytes, this.start, this.#limit);
    this.hasEscapes = escapes !== passed.escapes;
    return this.end >= 0;
  }

  /** Like `next`, but the caller reads the value and sets `end`. */
  nextName(): boolean {
    const { end } = this;
    const expected = this.#lead.next;
    if (end < 0) return false;
    if (expected === undefined || !expected.isAt(this.#view, end, this.#limit)) return this.#unexpected();
    this.#lead = expected;
    this.start = skipSpace(this.#bytes, end + expected.length, this.#limit);
    return true;
  }

  #unexpected(): boolean {
    const bytes = this.#bytes;
    const limit = this.#limit;
    const isFirst = this.#lead === this.#opening;
    const at = isFirst ? skipSpace(bytes, this.end + 1, limit) : nextMember(bytes, this.end, limit, CLOSE_OBJECT);
    const isWithin = at >= 0 && at < limit;
    if (isWithin && bytes[at] === QUOTE) return this.#readName(at);
    this.end = isWithin && bytes[at] === CLOSE_OBJECT ? at + 1 : -1;
    return false;
  }

  #readName(nameStart: number): boolean {
    const bytes = this.#bytes;
    const nameEnd = endOfString(bytes, nameStart, this.#limit);
    this.start = afterColon(bytes, nameEnd, this.#limit);
    if (this.start < 0) {
      this.end = -1;
      return false;
    }
    const key = bytes.toString('latin1', this.end, this.start);
    let lead = this.#known.get(key);
    if (!lead) {
      lead = new Lead(bytes.subarray(this.end, this.start), this.targetOf(jsonText(bytes, nameStart, nameEnd)));
      this.#remember(key, lead);
    }
    this.#lead = this.#lead.next = lead;
    return true;
  }

  #remember(key: string, lead: Lead<Target>): void {
    if (this.#knownBytes > MOST_REMEMBERED_BYTES) {
      this.#known.clear();
      this.#knownBytes = 0;
      this.#opening.next = undefined;
    }
    this.#known.set(key, lead);
    this.#knownBytes += key.length;
  }
}
