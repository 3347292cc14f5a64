import { copyBytes, wordsOf } from '../core/bytes.ts';
import { ByteWriter } from '../protocols/rpc/byte-writer.ts';

const [QUOTE, MINUS, ZERO] = [0x22, 0x2d, 0x30];
const BILLION = 1e9;
const LONGEST_ESCAPE = 6;
/** From here on, one call of the runtime is cheaper than a loop. */
const LEAST_BULK_BYTES = 32;
const BASE64 = Buffer.from('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/');
const PADDING = 0x3d;

/** What stands for each byte that may not appear in a string. */
const ESCAPES = Array.from({ length: 0x5d }, (_, byte) =>
  Buffer.from(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
);

/** Short text that is written over and over, such as a member's name. It is copied four bytes at a time. */
export class Phrase {
  readonly length: number;
  readonly words: Int32Array;

  constructor(text: string) {
    this.length = Buffer.byteLength(text);
    const padded = Buffer.from(`${text}\0\0\0`);
    this.words = Int32Array.from({ length: (this.length + 3) >> 2 }, (_, index) => padded.readInt32LE(index * 4));
  }
}

/** The view of whichever bytes it was last asked for. Making one costs as much as copying a row. */
class LastView {
  #bytes: Uint8Array = new Uint8Array(0);
  #view: DataView = new DataView(this.#bytes.buffer);

  of(bytes: Uint8Array): DataView {
    if (bytes !== this.#bytes) {
      this.#bytes = bytes;
      this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    }
    return this.#view;
  }
}

/** Whether any of four bytes is below a space, a quote or a backslash: subtracting borrows only from those. */
function needsEscape(word: number): boolean {
  const borrows =
    (word - 0x2020_2020) | 0 | (((word ^ 0x2222_2222) - 0x0101_0101) | 0) | (((word ^ 0x5c5c_5c5c) - 0x0101_0101) | 0);
  return (borrows & ~word & 0x8080_8080) !== 0;
}

/** Writes JSON from bytes, with no string in between. Commas and brackets are the caller's. */
export class JsonWriter extends ByteWriter {
  readonly #own = new LastView();
  readonly #input = new LastView();

  phrase({ words, length }: Phrase): void {
    this.reserve(length + 3);
    const view = this.#own.of(this.buffer);
    for (let index = 0, at = this.length; index < words.length; index++, at += 4)
      view.setInt32(at, words[index]!, true);
    this.length += length;
  }

  byte(value: number): void {
    this.reserve(1);
    this.buffer[this.length++] = value;
  }

  /** Bytes that were prepared once. */
  literal(bytes: Uint8Array): void {
    if (bytes.length < LEAST_BULK_BYTES) this.raw(bytes, 0, bytes.length);
    else this.fixed(bytes);
  }

  raw(source: Uint8Array, start: number, end: number): void {
    this.reserve(end - start);
    const { buffer } = this;
    let at = this.length;
    for (let from = start; from < end; from++) buffer[at++] = source[from]!;
    this.length = at;
  }

  /** The same for a row or so, from a buffer that is used again and again. */
  words(source: Buffer, start: number, end: number): void {
    this.reserve(end - start);
    this.length = copyBytes(this.#input.of(source), start, end, this.#own.of(this.buffer), this.length);
  }

  /** Writes again what was written between two earlier values of `length`. */
  repeat(start: number, end: number): void {
    this.reserve(end - start);
    this.buffer.copyWithin(this.length, start, end);
    this.length += end - start;
  }

  /** Text as it stands, with no quotes. */
  text(value: string): void {
    this.reserve(value.length * 3);
    this.length += this.buffer.write(value, this.length);
  }

  /** The same for a few characters of ASCII, for which a loop is faster. */
  ascii(value: string): void {
    this.reserve(value.length);
    const { buffer, length: at } = this;
    for (let index = 0; index < value.length; index++) buffer[at + index] = value.charCodeAt(index);
    this.length = at + value.length;
  }

  /** Short text as a string. */
  string(value: string): void {
    this.reserve(value.length + 2);
    const { buffer } = this;
    let at = this.length;
    buffer[at++] = QUOTE;
    for (let index = 0; index < value.length; index++) {
      const code = value.charCodeAt(index);
      if (code < 0x20 || code > 0x7e || code === QUOTE || code === 0x5c) {
        this.text(JSON.stringify(value));
        return;
      }
      buffer[at++] = code;
    }
    buffer[at] = QUOTE;
    this.length = at + 1;
  }

  /** Below 2^31, in exactly `width` digits. */
  padded(value: number, width: number): void {
    this.reserve(width);
    const { buffer, length } = this;
    for (let at = length + width - 1, rest = value | 0; at >= length; at--) {
      const tens = (rest / 10) | 0;
      buffer[at] = ZERO + rest - tens * 10;
      rest = tens;
    }
    this.length = length + width;
  }

  /** Any safe integer. */
  integer(value: number): void {
    if (value < 0) this.byte(MINUS);
    const size = Math.abs(value);
    if (size >= BILLION) {
      const high = Math.floor(size / BILLION);
      this.integer(high);
      this.padded(size - high * BILLION, 9);
      return;
    }
    let width = 1;
    for (let limit = 10; size >= limit; limit *= 10) width++;
    this.padded(size, width);
  }

  /** UTF-8 as a string. */
  quoted(source: Buffer, start: number, end: number): void {
    this.reserve(end - start + 2);
    let { buffer, length: at } = this;
    buffer[at++] = QUOTE;
    const input = wordsOf(source);
    let output = this.#own.of(buffer);
    for (let from = start; from < end; ) {
      for (; from + 4 <= end; from += 4, at += 4) {
        const word = input.getInt32(from, true);
        if (needsEscape(word)) break;
        output.setInt32(at, word, true);
      }
      for (const stop = Math.min(from + 4, end); from < stop; from++) {
        const byte = source[from]!;
        if (byte >= 0x20 && byte !== QUOTE && byte !== 0x5c) {
          buffer[at++] = byte;
          continue;
        }
        this.length = at;
        this.reserve(LONGEST_ESCAPE + end - from);
        this.literal(ESCAPES[byte]!);
        ({ buffer, length: at } = this);
        output = this.#own.of(buffer);
      }
    }
    buffer[at] = QUOTE;
    this.length = at + 1;
  }

  /** Bytes as a string of base64. */
  base64(source: Uint8Array, start: number, end: number): void {
    this.reserve(Math.ceil((end - start) / 3) * 4 + 2);
    const { buffer } = this;
    let at = this.length;
    buffer[at++] = QUOTE;
    for (let from = start; from < end; from += 3) {
      const left = end - from;
      const bits = (source[from]! << 16) | (left > 1 ? source[from + 1]! << 8 : 0) | (left > 2 ? source[from + 2]! : 0);
      buffer[at++] = BASE64[bits >> 18]!;
      buffer[at++] = BASE64[(bits >> 12) & 63]!;
      buffer[at++] = left > 1 ? BASE64[(bits >> 6) & 63]! : PADDING;
      buffer[at++] = left > 2 ? BASE64[bits & 63]! : PADDING;
    }
    buffer[at] = QUOTE;
    this.length = at + 1;
  }
}
