import { wordsOf } from '../core/bytes.ts';

const LONGEST_REMEMBERED = 128;

/** Decodes a field that mostly has the same bytes as the last time, without making a string when it does. */
export class RepeatedText<T> {
  readonly #bytes = Buffer.allocUnsafe(LONGEST_REMEMBERED);
  readonly #words = new DataView(this.#bytes.buffer, this.#bytes.byteOffset, LONGEST_REMEMBERED);
  #length = -1;
  #value: T | undefined;

  constructor(private readonly derive: (text: string) => T) {}

  read(bytes: Buffer, start: number, end: number): T {
    const last = this.#bytes;
    const length = end - start;
    if (length === this.#length && this.#isAt(bytes, start)) return this.#value as T;
    this.#length = length > LONGEST_REMEMBERED ? -1 : length;
    for (let index = 0; index < this.#length; index++) last[index] = bytes[start + index]!;
    this.#value = this.derive(bytes.toString('utf8', start, end));
    return this.#value;
  }

  /** From the end, where times and numbered names differ. */
  #isAt(bytes: Buffer, start: number): boolean {
    const words = wordsOf(bytes);
    const last = this.#words;
    let left = this.#length;
    for (; left >= 4; left -= 4)
      if (words.getInt32(start + left - 4, true) !== last.getInt32(left - 4, true)) return false;
    for (; left > 0; left--) if (bytes[start + left - 1] !== last.getUint8(left - 1)) return false;
    return true;
  }
}
