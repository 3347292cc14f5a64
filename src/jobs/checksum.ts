import { type ColumnType, NULL_CELL, type Rows } from '../core/table.ts';
import { readBoolean, readDouble, readFloat } from '../formats/table/numbers.ts';

const [POINT, ZERO] = [0x2e, 0x30];
const NUMBER_READERS = { boolean: readBoolean, float: readFloat, double: readDouble };
const WITH_FRACTION = new Set(['decimal', 'time', 'timestamp', 'instant']);

const words = new Int32Array(2);
const wordBytes = Buffer.from(words.buffer);

/** It depends on the values alone: not on the order of the rows, nor on how a value is spelt, as `1.50` or `1.5`. */
export interface Checksum {
  readonly rows: number;
  readonly low: number;
  readonly high: number;
}

export const NO_ROWS: Checksum = { rows: 0, low: 0, high: 0 };

export function addChecksums(a: Checksum, b: Checksum): Checksum {
  return { rows: a.rows + b.rows, low: (a.low + b.low) | 0, high: (a.high + b.high) | 0 };
}

export function checksumText({ low, high }: Checksum): string {
  return [high, low].map((half) => (half >>> 0).toString(16).padStart(8, '0')).join('');
}

/** `ofEachRow` gets the two halves of each row's own. */
export function checksumOf({ columns, count, bytes, starts, ends }: Rows, ofEachRow?: Int32Array): Checksum {
  const readers = columns.map(({ type }) => readerOf(type));
  const hasFraction = columns.map(({ type }) => WITH_FRACTION.has(type.kind));
  let lowSum = 0;
  let highSum = 0;
  for (let row = 0, cell = 0; row < count; row++) {
    let low = 1;
    let high = 2;
    for (let column = 0; column < columns.length; column++, cell++) {
      let source = bytes;
      let start = starts[cell]!;
      let end = start === NULL_CELL ? start - 1 : ends[cell]!;
      words[1] = 0;
      if (start !== NULL_CELL && readers[column]?.(bytes, start, end, words, 0)) {
        source = wordBytes;
        start = 0;
        end = wordBytes.length;
      } else if (hasFraction[column]) end = withoutIdleZeros(bytes, start, end);
      for (let at = start - 1; at < end || at < start; at++) {
        const item = at < start ? end - start : source[at]!;
        low = Math.imul(low ^ item, 0x9e37_79b1) ^ (high >>> 15);
        high = Math.imul(high ^ item, 0x85eb_ca6b) ^ (low >>> 13);
      }
    }
    if (ofEachRow) {
      ofEachRow[2 * row] = low;
      ofEachRow[2 * row + 1] = high;
    }
    lowSum = (lowSum + low) | 0;
    highSum = (highSum + high) | 0;
  }
  return { rows: count, low: lowSum, high: highSum };
}

function readerOf({ kind }: ColumnType): typeof readDouble | undefined {
  return kind in NUMBER_READERS ? NUMBER_READERS[kind as keyof typeof NUMBER_READERS] : undefined;
}

function withoutIdleZeros(bytes: Buffer, start: number, end: number): number {
  let point = end - 1;
  while (point >= start && bytes[point] !== POINT) point--;
  if (point < start) return end;
  let last = end - 1;
  while (bytes[last] === ZERO) last--;
  return last === point ? point : last + 1;
}
