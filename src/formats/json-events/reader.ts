import { copyBytes, LF } from '../../core/bytes.ts';

const QUOTE = 0x22;
const APOSTROPHE = 0x27;
const BACKSLASH = 0x5c;
const SLASH = 0x2f;
const MOST_DEPTH = 64;

const code = (character: string): number => character.charCodeAt(0);
export const OPEN_ARRAY = code('[');
export const CLOSE_ARRAY = code(']');
export const OPEN_OBJECT = code('{');
export const CLOSE_OBJECT = code('}');
export const END = -1;
export const COLON = code(':');
const [COMMA, SEMICOLON, EQUALS, HASH, STAR] = [...',;=#*'].map(code);

function table(entries: Record<string, string>): Uint8Array {
  const bytes = new Uint8Array(256);
  for (const [from, to] of Object.entries(entries)) bytes[code(from)] = code(to);
  return bytes;
}
const same = (characters: string) => Object.fromEntries([...characters].map((character) => [character, character]));
const ENDS_BARE_WORD = table(same('/\\;#={}[]:, \t\f\r\n'));
const ESCAPES = table({ ...same('"\'\\/\n'), b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' });

export class JsonError extends Error {
  override readonly name = 'JsonError';
}

/** A copy of some input, by which the same input is recognised without being parsed. */
export class Passage {
  readonly words = new DataView(new ArrayBuffer(1024));
  length = 0;
}

/**
 * Reads JSON from bytes, as leniently as Gson does for Flume: with comments, single quotes, bare words, `=` and `;`.
 * Texts are unescaped in place, to a position that the caller names and that has been read already.
 */
export class JsonReader {
  at = 0;
  readonly #words: DataView;

  constructor(readonly bytes: Buffer) {
    this.#words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  fail(problem: string): never {
    throw new JsonError(`${problem} at byte ${this.at}`);
  }

  /** The next byte that means something, or `END`. */
  peek(): number {
    const { bytes } = this;
    while (this.at < bytes.length) {
      const byte = bytes[this.at]!;
      if (byte > SLASH || byte === QUOTE) return byte;
      if (byte === 0x20 || byte === LF || byte === 0x0d || byte === 0x09) this.at++;
      else if (byte === HASH || (byte === SLASH && bytes[this.at + 1] === SLASH)) this.#skipLine();
      else if (byte === SLASH && bytes[this.at + 1] === STAR) this.#skipComment();
      else return byte;
    }
    return END;
  }

  /** Takes `byte` if it comes next. */
  take(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.at++;
    return true;
  }

  /** Takes the bytes that `passage` holds if they come next. */
  takeAgain({ words, length }: Passage): boolean {
    const { at } = this;
    if (length === 0 || at + length > this.bytes.length) return false;
    for (let index = length - 4; index > 0; index -= 4) {
      if (this.#words.getInt32(at + index, true) !== words.getInt32(index, true)) return false;
    }
    if (this.#words.getInt32(at, true) !== words.getInt32(0, true)) return false;
    this.at += length;
    return true;
  }

  /** Keeps what was read since `start`, four bytes or more, if it fits. */
  keep(start: number, passage: Passage): void {
    const length = this.at - start;
    passage.length = length > passage.words.byteLength ? 0 : length;
    if (passage.length > 0) copyBytes(this.#words, start, this.at, passage.words, 0);
  }

  /** Enters an array or an object that `close` ends, and says whether it has members. */
  begin(close: number): boolean {
    this.at++;
    return !this.take(close);
  }

  /** After a member, says whether another follows. */
  next(close: number): boolean {
    const byte = this.peek();
    if (byte !== close && byte !== COMMA && byte !== SEMICOLON)
      this.fail(`expected , or ${String.fromCharCode(close)}`);
    this.at++;
    return byte !== close;
  }

  /** Writes a member's name to `to`, and returns where it ends. */
  name(to: number): number {
    const end = this.#text(to, 'a name');
    const byte = this.peek();
    if (byte !== COLON && byte !== EQUALS) this.fail('expected :');
    this.at += byte === EQUALS && this.bytes[this.at + 1] === code('>') ? 2 : 1;
    return end;
  }

  /** Writes a string, a number or a boolean to `to`, and returns where it ends; -1 for `null`. */
  scalar(to: number): number {
    const first = this.peek();
    const end = this.#text(to, 'a string');
    if (first === QUOTE || first === APOSTROPHE || end - to > 'false'.length) return end;
    const word = this.bytes.toString('latin1', to, end).toLowerCase();
    if (word === 'true' || word === 'false') this.bytes.write(word, to);
    return word === 'null' ? -1 : end;
  }

  /** Passes over any value, using the bytes from `scratch` on. */
  skip(scratch: number, depth = 0): void {
    if (depth > MOST_DEPTH) this.fail(`values are nested more than ${MOST_DEPTH} deep`);
    const first = this.peek();
    if (first === OPEN_OBJECT) {
      for (let more = this.begin(CLOSE_OBJECT); more; more = this.next(CLOSE_OBJECT)) {
        this.name(scratch);
        this.skip(scratch, depth + 1);
      }
    } else if (first === OPEN_ARRAY) {
      for (let more = this.begin(CLOSE_ARRAY); more; more = this.next(CLOSE_ARRAY)) {
        const byte = this.peek();
        // An element that is left out counts as null.
        if (byte !== COMMA && byte !== SEMICOLON && byte !== CLOSE_ARRAY) this.skip(scratch, depth + 1);
      }
    } else {
      this.#text(scratch, 'a value');
    }
  }

  #text(to: number, expected: string): number {
    const first = this.peek();
    if (first === QUOTE || first === APOSTROPHE) return this.#quoted(first, to);
    const { bytes } = this;
    let filled = to;
    while (this.at < bytes.length && !ENDS_BARE_WORD[bytes[this.at]!]) bytes[filled++] = bytes[this.at++]!;
    if (filled === to) this.fail(`expected ${expected}`);
    return filled;
  }

  #quoted(quote: number, to: number): number {
    const { bytes } = this;
    const { length } = bytes;
    const words = this.#words;
    const quotes = Math.imul(quote, 0x01010101);
    let at = this.at + 1;
    let filled = to;
    for (;;) {
      // Four bytes at a time, for as long as none is a quote or a backslash: either would leave a zero byte below.
      for (; at + 4 <= length; at += 4, filled += 4) {
        const word = words.getInt32(at, true);
        const one = word ^ quotes;
        const other = word ^ 0x5c5c5c5c;
        if ((((one - 0x01010101) & ~one) | ((other - 0x01010101) & ~other)) & 0x80808080) break;
        words.setInt32(filled, word, true);
      }
      let byte = 0;
      while (at < length) {
        byte = bytes[at++]!;
        if (byte === quote || byte === BACKSLASH) break;
        bytes[filled++] = byte;
      }
      this.at = at;
      if (byte === quote) return filled;
      if (at === length) this.fail('a string does not end');
      const plain = ESCAPES[bytes[at]!]!;
      if (plain) {
        bytes[filled++] = plain;
        at++;
      } else {
        filled = this.#unicodeEscape(filled);
        at = this.at;
      }
    }
  }

  /** As in Java, half a surrogate pair becomes `?`. */
  #unicodeEscape(to: number): number {
    const { bytes } = this;
    let point = this.#unitAt(this.at);
    if (point < 0) this.fail('an escape is not valid');
    this.at += 'u0000'.length;
    const low = (point & 0xfc00) === 0xd800 && bytes[this.at] === BACKSLASH ? this.#unitAt(this.at + 1) : 0;
    if (low >= 0xdc00 && low <= 0xdfff) {
      point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff);
      this.at += '\\u0000'.length;
    } else if ((point & 0xf800) === 0xd800) {
      point = code('?');
    }
    const trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    bytes[to] = (trailing && 0xff80 >> trailing) | (point >> (6 * trailing));
    for (let index = 1; index <= trailing; index++)
      bytes[to + index] = 0x80 | ((point >> (6 * (trailing - index))) & 0x3f);
    return to + 1 + trailing;
  }

  /** The value of `uXXXX`, or -1. */
  #unitAt(start: number): number {
    if (this.bytes[start] !== code('u') || start + 5 > this.bytes.length) return -1;
    let unit = 0;
    for (let at = start + 1; at < start + 5; at++) {
      const byte = this.bytes[at]!;
      const letter = (byte | 0x20) - code('a');
      if (byte >= code('0') && byte <= code('9')) unit = unit * 16 + byte - code('0');
      else if (letter >= 0 && letter < 6) unit = unit * 16 + 10 + letter;
      else return -1;
    }
    return unit;
  }

  #skipLine(): void {
    const { bytes } = this;
    while (this.at < bytes.length && bytes[this.at] !== LF && bytes[this.at] !== 0x0d) this.at++;
  }

  #skipComment(): void {
    const end = this.bytes.indexOf('*/', this.at + 2);
    if (end < 0) this.fail('a comment does not end');
    this.at = end + 2;
  }
}
