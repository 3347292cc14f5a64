import { wordsOf } from '../../core/bytes.ts';
import type { Vector } from './vector.ts';

/** Where a search leaves the least and the greatest value. */
const found = new Int32Array(2);

/** The values of a `float` or a `double` column. */
export function floatsOf({ type, words }: Vector): Float32Array | Float64Array | undefined {
  if (type.kind === 'float') return new Float32Array(words.buffer);
  return type.kind === 'double' ? new Float64Array(words.buffer) : undefined;
}

/** Which of some values are the least and the greatest, for readers to skip by. Nothing if there is none, or a NaN. */
export function extremesOf(vector: Vector, from: number, to: number): [least: number, greatest: number] | undefined {
  const { words, width, text } = vector;
  const floats = floatsOf(vector);
  if (from === to) return undefined;
  found.fill(from);
  if (text) searchTexts(wordsOf(text.buffer), words, from, to);
  else if (!floats) searchWords(words, width, from, to);
  else if (!searchFloats(floats, from, to)) return undefined;
  return [found[0]!, found[1]!];
}

function searchFloats(floats: Float32Array | Float64Array, from: number, to: number): boolean {
  for (let value = from; value < to; value++) {
    const number = floats[value]!;
    if (Number.isNaN(number)) return false;
    if (number > floats[found[1]!]!) found[1] = value;
    else if (number < floats[found[0]!]!) found[0] = value;
  }
  return true;
}

function searchWords(words: Int32Array, width: number, from: number, to: number): void {
  // A timestamp begins with its most significant word, and a number ends with it.
  const first = width === 3 ? 0 : width - 1;
  const step = width === 3 ? 1 : -1;
  for (let value = from, at = from * width + first; value < to; value++, at += width) {
    if (isLess(words, found[1]! * width + first, at, step, width)) found[1] = value;
    else if (isLess(words, at, found[0]! * width + first, step, width)) found[0] = value;
  }
}

function isLess(words: Int32Array, one: number, other: number, step: number, width: number): boolean {
  if (words[one] !== words[other]) return words[one]! < words[other]!;
  for (let rest = width - 1, offset = step; rest > 0; rest--, offset += step) {
    if (words[one + offset] !== words[other + offset]) return words[one + offset]! >>> 0 < words[other + offset]! >>> 0;
  }
  return false;
}

function searchTexts(text: DataView, ends: Int32Array, from: number, to: number): void {
  let least = 0x7fff_ffff;
  let greatest = -1;
  for (let value = from, start = from === 0 ? 0 : ends[from - 1]!; value < to; start = ends[value++]!) {
    const head = headOf(text, start, ends[value]!);
    if (head >= greatest) {
      greatest = head;
      if (compareText(text, ends, found[1]!, value) < 0) found[1] = value;
    }
    if (head <= least) {
      least = head;
      if (compareText(text, ends, value, found[0]!) < 0) found[0] = value;
    }
  }
}

/** The first 31 bits of a text, which tell most texts from the extremes. */
function headOf(text: DataView, start: number, end: number): number {
  if (start + 4 <= end) return text.getInt32(start) >>> 1;
  let head = 0;
  for (let at = start; at < end; at++) head |= text.getUint8(at) << (23 - 8 * (at - start));
  return head;
}

/** Two values of a vector of text, by their bytes. */
export function compareText(text: DataView, ends: Int32Array, one: number, other: number): number {
  const left = one === 0 ? 0 : ends[one - 1]!;
  const right = other === 0 ? 0 : ends[other - 1]!;
  const shared = Math.min(ends[one]! - left, ends[other]! - right);
  let same = 0;
  while (same + 4 <= shared && text.getInt32(left + same, true) === text.getInt32(right + same, true)) same += 4;
  for (; same < shared; same++) {
    const difference = text.getUint8(left + same) - text.getUint8(right + same);
    if (difference !== 0) return difference;
  }
  return ends[one]! - left - (ends[other]! - right);
}
