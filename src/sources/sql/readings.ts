/** Which rows have been read: each by its value, and by a hash that tells it from other rows of that value. */

import type { Batch } from '../../core/batch.ts';
import { addTo } from '../../core/maps.ts';

export interface PrintedBatch {
  readonly batch: Batch;
  readonly prints: Uint32Array;
}

/** The origin's `base` in digits, and the marks and the prints as base64 of little-endian words. */
export type Reading = { readonly base: string; readonly marks: string; readonly prints: string };

const toText = (words: Uint32Array): string =>
  Buffer.from(words.buffer, words.byteOffset, words.byteLength).toString('base64');
const toWords = (text: string): Uint32Array => new Uint32Array(new Uint8Array(Buffer.from(text, 'base64')).buffer);

export function readingOf({ batch, prints }: PrintedBatch): Reading {
  const { base, marks } = batch.origin!;
  return { base: `${base}`, marks: toText(marks), prints: toText(prints) };
}

export function selected({ batch, prints }: PrintedBatch, rows: readonly number[]): PrintedBatch {
  return { batch: batch.select(rows), prints: Uint32Array.from(rows, (row) => prints[row]!) };
}

/**
 * The rows that none of the readings has. Unless the prints are of a key, a row that was updated looks new too, so a
 * value counts only if it has more rows than it had.
 */
export function unreadRows({ batch, prints }: PrintedBatch, readings: readonly Reading[], isKeyed: boolean): number[] {
  const { base, marks } = batch.origin!;
  const read = new Map<number, number[]>();
  for (const reading of readings) {
    const [shift, known] = [Number(BigInt(reading.base) - base), toWords(reading.prints)];
    toWords(reading.marks).forEach((mark, row) => {
      addTo(read, shift + mark, known[row]!);
    });
  }
  const unread: number[] = [];
  for (let first = 0, end = 1; first < batch.count; first = end++) {
    while (batch.continuesInput(end)) end++;
    const known = read.get(marks[first]!) ?? [];
    if (!isKeyed && end - first <= known.length) continue;
    const left = new Map<number, number>();
    for (const print of known) left.set(print, (left.get(print) ?? 0) + 1);
    for (let row = first; row < end; row++) {
      const times = left.get(prints[row]!) ?? 0;
      if (times === 0) unread.push(row);
      else left.set(prints[row]!, times - 1);
    }
  }
  return unread;
}
