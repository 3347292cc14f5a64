/** Rows as text. A row is its cells, each a varint of its length plus one, or 0 for NULL, and its bytes; then an LF. */
import type { Batch } from '../../core/batch.ts';
import { copyBytes, LF, wordsOf } from '../../core/bytes.ts';
import { type Column, NULL_CELL, type Rows } from '../../core/table.ts';
import { putVarint } from '../../core/varint.ts';

/** The events, with their rows as their bodies. The LFs make a run of them one piece. */
export function packRows({ bytes: source, starts, ends, count, columns }: Rows, events: Batch): Batch {
  // Cells do not overlap, and only a long one needs more than a byte for its length.
  const bytes = Buffer.allocUnsafe(count + starts.length + source.length + (source.length >> 6));
  const [from, to] = [wordsOf(source), wordsOf(bytes)];
  const width = columns.length;
  const rowStarts = new Uint32Array(count);
  const rowEnds = new Uint32Array(count);
  for (let row = 0, cell = 0, at = 0; row < count; row++) {
    rowStarts[row] = at;
    for (const last = cell + width; cell < last; cell++) {
      const start = starts[cell]!;
      if (start === NULL_CELL) bytes[at++] = 0;
      else at = copyBytes(from, start, ends[cell]!, to, putVarint(bytes, at, ends[cell]! - start + 1));
    }
    rowEnds[row] = at;
    bytes[at++] = LF;
  }
  return events.with({ bytes, starts: rowStarts, ends: rowEnds, isLines: true, block: undefined, origin: undefined });
}

/** Each `Rows` is valid until the next is asked for. */
export function rowUnpacker(columns: readonly Column[]): (bytes: Buffer) => Rows {
  let starts = new Int32Array(0);
  let ends = starts;
  return (bytes) => {
    // A cell takes a byte or more. Memory that is never touched costs nothing.
    if (starts.length < bytes.length)
      [starts, ends] = [new Int32Array(2 * bytes.length), new Int32Array(2 * bytes.length)];
    let cell = 0;
    for (let at = 0; at < bytes.length; at++) {
      for (const last = cell + columns.length; cell < last; cell++) {
        let value = 0;
        for (let shift = 0, byte = 0x80; byte > 0x7f; shift += 7) {
          byte = bytes[at++]!;
          value |= (byte & 0x7f) << shift;
        }
        starts[cell] = value === 0 ? NULL_CELL : at;
        if (value > 0) at += value - 1;
        ends[cell] = at;
      }
    }
    return {
      columns,
      count: cell / columns.length,
      bytes,
      starts: starts.subarray(0, cell),
      ends: ends.subarray(0, cell),
    };
  };
}
