import { keepShapeOf } from '../../core/shapes.ts';
import { putVarint } from '../../core/varint.ts';
import { ByteWriter } from '../../protocols/rpc/byte-writer.ts';
import { putLong, WORD } from '../table/numbers.ts';

const MOST_INTEGERS = 512;
/** A shorter run saves less than the headers around it cost. */
const LEAST_RUN = 8;
const [DIRECT, DELTA] = [0x40, 0xc0];
const [MOST_BYTE_RUN, MOST_BYTE_LITERALS] = [130, 128];

/** One run's values as pairs of words, on their way to be packed. */
const packing = new Int32Array(2 * MOST_INTEGERS);
const scratch = new Int32Array(4);
/** Where `findRun` leaves the start and the end of a run. */
const run = new Int32Array(2);

/** Writes ORC's run-length encodings. Integers are one or two words wide, and take the second version. */
export class RunWriter extends ByteWriter {
  bytes(values: Uint8Array, from: number, to: number): void {
    this.reserve(2 * (to - from));
    const { buffer } = this;
    const isRun = (at: number): boolean =>
      at + 2 < to && values[at] === values[at + 1] && values[at] === values[at + 2];
    for (let start = from, end = from; start < to; start = end) {
      if (isRun(start)) {
        while (end < to && end - start < MOST_BYTE_RUN && values[end] === values[start]) end++;
        buffer[this.length++] = end - start - 3;
        buffer[this.length++] = values[start]!;
      } else {
        while (end < to && end - start < MOST_BYTE_LITERALS && !isRun(end)) end++;
        buffer[this.length++] = start - end;
        for (let at = start; at < end; at++) buffer[this.length++] = values[at]!;
      }
    }
  }

  integers(words: Int32Array, width: number, isSigned: boolean, from: number, to: number): void {
    for (let start = from; start < to; ) {
      const limit = Math.min(to, start + MOST_INTEGERS);
      findRun(words, width, start, limit);
      let end = run[1]!;
      const runStart = end - run[0]! < LEAST_RUN ? end : run[0]!;
      if (runStart > start) this.#literals(words, width, isSigned, start, runStart);
      // A run that the limit has cut short may go on, so it starts afresh.
      if (runStart > start && end === limit) end = runStart;
      else if (runStart < end) this.#deltaHead(words, width, isSigned, runStart, end, 0);
      start = end;
    }
  }

  /** Signed, and of two words or four. */
  varints(words: Int32Array, width: number, from: number, to: number): void {
    this.reserve(5 * width * (to - from));
    for (let at = from * width; at < to * width; at += width) {
      const low = words[at]!;
      if (width > 2 || words[at + 1] !== low >> 31) this.#varint(words, at, width, true);
      else this.length = putVarint(this.buffer, this.length, (low << 1) ^ (low >> 31));
    }
  }

  #varint(words: Int32Array, at: number, width: number, isSigned: boolean): void {
    this.reserve(5 * width);
    const { buffer } = this;
    const sign = isSigned ? words[at + width - 1]! >> 31 : 0;
    let used = 1;
    for (let word = 0, carry = 0; word < width; word++) {
      const value = words[at + word]!;
      scratch[word] = isSigned ? ((value << 1) | carry) ^ sign : value;
      carry = value >>> 31;
      if (scratch[word] !== 0) used = word + 1;
    }
    while (used > 1 || scratch[0]! >>> 7 !== 0) {
      buffer[this.length++] = scratch[0]! | 0x80;
      for (let word = 1; word < used; word++) scratch[word - 1] = (scratch[word - 1]! >>> 7) | (scratch[word]! << 25);
      scratch[used - 1] = scratch[used - 1]! >>> 7;
      if (used > 1 && scratch[used - 1] === 0) used--;
    }
    buffer[this.length++] = scratch[0]!;
  }

  #literals(words: Int32Array, width: number, isSigned: boolean, from: number, to: number): void {
    const count = to - from;
    if (count > 2 && fillWithSteps(words, width, from, to)) {
      // The code of a width of one bit means that there are no steps.
      const bits = Math.max(2, alignedBits(count - 2));
      this.#deltaHead(words, width, isSigned, from, to, bits);
      this.#pack(count - 2, bits);
      return;
    }
    fillWithValues(words, width, isSigned, from, count);
    const bits = alignedBits(count);
    this.#head(DIRECT, bits, count);
    this.#pack(count, bits);
  }

  #deltaHead(words: Int32Array, width: number, isSigned: boolean, from: number, to: number, bits: number): void {
    this.#head(DELTA, bits, to - from);
    this.#varint(words, from * width, width, isSigned);
    const step = stepTo(words, width, from + 1);
    putLong(scratch, 2, step | 0, step);
    this.#varint(scratch, 2, 2, true);
  }

  #head(kind: number, bits: number, count: number): void {
    this.reserve(2);
    const code = bits <= 24 ? Math.max(0, bits - 1) : 23 + bits / 8;
    this.buffer[this.length++] = kind | (code << 1) | ((count - 1) >> 8);
    this.buffer[this.length++] = count - 1;
  }

  /** The most significant bit first. */
  #pack(count: number, bits: number): void {
    const size = (count * bits + 7) >> 3;
    this.reserve(size);
    if (bits < 8) putBits(count, bits, this.buffer, this.length);
    else putBytes(count, bits, this.buffer, this.length);
    this.length += size;
  }
}

function putBits(count: number, bits: number, bytes: Buffer, start: number): void {
  for (let index = 0, at = start; index < count; ) {
    let byte = 0;
    for (let shift = 8 - bits; shift >= 0 && index < count; shift -= bits) byte |= packing[2 * index++]! << shift;
    bytes[at++] = byte;
  }
}

function putBytes(count: number, bits: number, bytes: Buffer, start: number): void {
  for (let index = 0, at = start; index < count; index++) {
    for (let shift = bits - 8; shift >= 0; shift -= 8) bytes[at++] = packing[2 * index + (shift >> 5)]! >> shift;
  }
}

/** The first run of equal steps that is long enough, or else the one that the limit ends. */
function findRun(words: Int32Array, width: number, start: number, limit: number): void {
  run[0] = start;
  run[1] = limit;
  for (let end = start + 1, runStep = 0; end < limit; end++) {
    const step = stepTo(words, width, end);
    if (step === runStep) continue;
    if (end - run[0]! >= LEAST_RUN) run[1] = end;
    if (run[1] === end) return;
    run[0] = end - 1;
    runStep = step;
  }
}

function fillWithValues(words: Int32Array, width: number, isSigned: boolean, from: number, count: number): void {
  const shift = isSigned ? 1 : 0;
  for (let index = 0, at = from * width; index < count; index++, at += width) {
    const low = words[at]!;
    const last = words[at + width - 1]!;
    const high = width === 2 ? last : last >> 31;
    const sign = (high >> 31) & (0 - shift);
    packing[2 * index] = (low << shift) ^ sign;
    packing[2 * index + 1] = ((high << shift) | ((low >>> 31) & shift)) ^ sign;
  }
}

/** From the value before. NaN, which equals no step, if a double cannot hold it. */
function stepTo(words: Int32Array, width: number, value: number): number {
  if (width === 1) return words[value]! - words[value - 1]!;
  const at = 2 * value;
  const high = words[at + 1]! - words[at - 1]!;
  return Math.abs(high) < 1 << 20 ? high * WORD + ((words[at]! >>> 0) - (words[at - 2]! >>> 0)) : Number.NaN;
}

/** If the values never turn from the direction of their first step, the sizes of the other steps are left to pack. */
function fillWithSteps(words: Int32Array, width: number, from: number, to: number): boolean {
  const first = stepTo(words, width, from + 1);
  if (Number.isNaN(first)) return false;
  const direction = first < 0 ? -0.5 : 0.5;
  for (let value = from + 2, at = 0; value < to; value++, at += 2) {
    const step = stepTo(words, width, value);
    const size = Math.abs(step);
    if (!(step * direction >= 0)) return false;
    packing[at] = size;
    packing[at + 1] = size / WORD;
  }
  return true;
}

/** Values that keep to the bounds of bytes compress better, and are read faster. */
function alignedBits(count: number): number {
  let low = 0;
  let high = 0;
  for (let at = 0; at < 2 * count; at += 2) {
    low |= packing[at]!;
    high |= packing[at + 1]!;
  }
  const bits = high === 0 ? 32 - Math.clz32(low) : 64 - Math.clz32(high);
  if (bits > 4) return (bits + 7) & ~7;
  return bits > 2 ? 4 : Math.max(1, bits);
}

keepShapeOf(new RunWriter());
