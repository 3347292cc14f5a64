import { wordsOf } from '../../core/bytes.ts';
import type { Vector } from './vector.ts';

/** Beyond this share of distinct values a dictionary saves nothing. The first look is at `TRIAL_VALUES`. */
const MOST_DISTINCT = 0.8;
const TRIAL_VALUES = 20_000;
const MOST_ENTRIES = 1 << 18;
/** Values that were made to collide must not cost more than their number. */
const MOST_PROBES = 64;

export interface Dictionary {
  /** For each entry, the first value that is it. */
  readonly entries: Int32Array;
  /** For each value, its entry. */
  readonly ids: Int32Array;
}

/** Nothing if the values are too varied. */
export function dictionaryOf(vector: Vector): Dictionary | undefined {
  const { values } = vector;
  return values > TRIAL_VALUES && !dictionaryOfFirst(vector, TRIAL_VALUES)
    ? undefined
    : dictionaryOfFirst(vector, values);
}

function dictionaryOfFirst(vector: Vector, values: number): Dictionary | undefined {
  const entries = new Int32Array(Math.min(MOST_ENTRIES, Math.floor(values * MOST_DISTINCT)));
  if (entries.length === 0) return undefined;
  const table = new Int32Array(2 ** (33 - Math.clz32(entries.length)));
  const ids = new Int32Array(values);
  const count = fillIds(vector, vector.text && wordsOf(vector.text.buffer), table, entries, ids);
  return count < 0 ? undefined : { entries: entries.subarray(0, count), ids };
}

/** Returns the number of entries, or -1 if they are too many. A slot of the table holds an entry's number plus one. */
function fillIds(
  vector: Vector,
  view: DataView | undefined,
  table: Int32Array,
  entries: Int32Array,
  ids: Int32Array,
): number {
  const { words, width } = vector;
  const shift = Math.clz32(table.length) + 1;
  let count = 0;
  for (let value = 0; value < ids.length; value++) {
    const start = view ? vector.startOf(value) : value * width;
    const length = view ? words[value]! - start : width;
    let slot = (view ? hashText(view, start, length) : hashWords(words, start, length)) >>> shift;
    for (let probes = 0; table[slot] !== 0; slot = (slot + 1) & (table.length - 1)) {
      const known = entries[table[slot]! - 1]!;
      const other = view ? vector.startOf(known) : known * width;
      if (
        view
          ? words[known]! - other === length && isSameText(view, start, other, length)
          : isSame(words, start, other, width)
      )
        break;
      if (++probes > MOST_PROBES) return -1;
    }
    if (table[slot] === 0) {
      if (count === entries.length) return -1;
      entries[count++] = value;
      table[slot] = count;
    }
    ids[value] = table[slot]! - 1;
  }
  return count;
}

const mix = (hash: number, word: number): number => Math.imul(hash ^ (hash >>> 15) ^ word, 0x9e3779b1);

function hashWords(words: Int32Array, start: number, length: number): number {
  let hash = 0;
  for (let at = start; at < start + length; at++) hash = mix(hash, words[at]!);
  return mix(hash, 0);
}

function hashText(text: DataView, start: number, length: number): number {
  let hash = length;
  let at = start;
  for (; at + 4 <= start + length; at += 4) hash = mix(hash, text.getInt32(at, true));
  for (; at < start + length; at++) hash = mix(hash, text.getUint8(at));
  return mix(hash, 0);
}

function isSame(words: Int32Array, one: number, other: number, length: number): boolean {
  for (let index = 0; index < length; index++) if (words[one + index] !== words[other + index]) return false;
  return true;
}

function isSameText(text: DataView, one: number, other: number, length: number): boolean {
  let index = 0;
  for (; index + 4 <= length; index += 4)
    if (text.getInt32(one + index, true) !== text.getInt32(other + index, true)) return false;
  for (; index < length; index++) if (text.getUint8(one + index) !== text.getUint8(other + index)) return false;
  return true;
}
