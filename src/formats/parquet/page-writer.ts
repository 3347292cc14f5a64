import { copyBytes, wordsOf } from '../../core/bytes.ts';
import { keepShapeOf } from '../../core/shapes.ts';
import { putVarint } from '../../core/varint.ts';
import { ByteWriter } from '../../protocols/rpc/byte-writer.ts';
import { putLong } from '../table/numbers.ts';
import type { Vector } from '../table/vector.ts';
import { storageOf } from './leaves.ts';

const JULIAN_DAY_OF_1970 = 2_440_588;
/** Values are packed in groups of this many, and a run shorter than a group is not worth its header. */
const GROUP = 8;
/** As many as a header of one byte can count. */
const MOST_PACKED = 63 * GROUP;
const MOST_RUN_BYTES = 8;
const dayNanos = new Int32Array(2);

export const bitsFor = (most: number): number => 32 - Math.clz32(most);

/** Writes the content of a page. */
export class PageWriter extends ByteWriter {
  /** Levels that can only be 0 are left out. */
  levels(levels: Uint8Array, most: number, areAllMost = false): void {
    if (most === 0) return;
    const start = this.length;
    this.reserve(4);
    this.length += 4;
    if (areAllMost) this.#run(most, bitsFor(most), levels.length);
    else this.#hybrid(new Int32Array(levels), bitsFor(most));
    this.buffer.writeInt32LE(this.length - start - 4, start);
  }

  ids(ids: Int32Array, bits: number): void {
    this.fixed(Buffer.of(bits)).#hybrid(ids, bits);
  }

  /** The PLAIN encoding of some values. */
  plain(vector: Vector, from: number, to: number): void {
    const { type, width, text } = vector;
    const words = vector.words.subarray(from * width, to * width);
    const { fixedBytes } = storageOf(type);
    if (type.kind === 'boolean') this.#pack(words, 1, 0, words.length);
    else if (text) {
      const start = vector.startOf(from);
      putTexts(wordsOf(text.buffer), start, words, this.#room(words.byteLength + vector.startOf(to) - start));
    } else if (fixedBytes) putBigEndian(words, width, fixedBytes, this.#room((to - from) * fixedBytes));
    else if (width === 3) putInt96(words, this.#room(words.byteLength));
    else this.fixed(new Uint8Array(words.buffer, words.byteOffset, words.byteLength));
  }

  /** The next bytes, for the caller to fill. */
  #room(size: number): DataView {
    this.reserve(size);
    this.length += size;
    return new DataView(this.buffer.buffer, this.buffer.byteOffset + this.length - size, size);
  }

  /** Runs of one value, between stretches that are packed. */
  #hybrid(values: Int32Array, bits: number): void {
    for (let start = 0, end = 0; start < values.length; start = end) {
      end = endOfRun(values, start, values.length);
      if (end - start >= GROUP) {
        this.#run(values[start]!, bits, end - start);
        continue;
      }
      end = endOfPacked(values, start);
      this.reserve(1);
      this.buffer[this.length++] = (((end - start) / GROUP) << 1) | 1;
      this.#pack(values, bits, start, Math.min(end, values.length));
    }
  }

  #run(value: number, bits: number, count: number): void {
    this.reserve(MOST_RUN_BYTES);
    this.length = putVarint(this.buffer, this.length, count << 1);
    for (let shift = 0; shift < bits; shift += 8) this.buffer[this.length++] = value >> shift;
  }

  /** With zeros to fill the last group. */
  #pack(values: Int32Array, bits: number, from: number, to: number): void {
    const size = ((to - from + GROUP - 1) >> 3) * bits;
    this.reserve(size);
    putBits(values, bits, from, to, this.buffer, this.length, this.length + size);
    this.length += size;
  }
}

/** The least significant bit first. At most 24 bits wide. */
function putBits(
  values: Int32Array,
  bits: number,
  from: number,
  to: number,
  bytes: Buffer,
  start: number,
  end: number,
): void {
  for (let index = from, at = start, pending = 0, held = 0; at < end; index++) {
    if (index < to) pending |= values[index]! << held;
    for (held += bits; held >= 8; held -= 8, pending >>>= 8) bytes[at++] = pending;
  }
}

function putTexts(text: DataView, first: number, ends: Int32Array, page: DataView): void {
  for (let value = 0, start = first, at = 0; value < ends.length; start = ends[value++]!) {
    page.setInt32(at, ends[value]! - start, true);
    at = copyBytes(text, start, ends[value]!, page, at + 4);
  }
}

function putBigEndian(words: Int32Array, width: number, valueBytes: number, page: DataView): void {
  for (let word = 0, at = 0; word < words.length; word += width) {
    for (let byte = valueBytes - 1; byte >= 0; byte--) page.setInt8(at++, words[word + (byte >> 2)]! >> (8 * byte));
  }
}

function putInt96(words: Int32Array, page: DataView): void {
  for (let at = 0; at < words.length; at += 3) {
    putLong(dayNanos, 0, (Math.imul(words[at + 1]!, 1e9) + words[at + 2]!) | 0, words[at + 1]! * 1e9 + words[at + 2]!);
    page.setInt32(4 * at, dayNanos[0]!, true);
    page.setInt32(4 * at + 4, dayNanos[1]!, true);
    page.setInt32(4 * at + 8, words[at]! + JULIAN_DAY_OF_1970, true);
  }
}

function endOfRun(values: Int32Array, start: number, limit: number): number {
  let end = start + 1;
  while (end < limit && values[end] === values[start]) end++;
  return end;
}

/** Whole groups, up to one that is a run. The last may reach beyond the values. */
function endOfPacked(values: Int32Array, start: number): number {
  const { length } = values;
  let end = start + GROUP;
  while (
    end < length &&
    end - start < MOST_PACKED &&
    endOfRun(values, end, Math.min(length, end + GROUP)) < end + GROUP
  )
    end += GROUP;
  return end;
}

keepShapeOf(new PageWriter());
