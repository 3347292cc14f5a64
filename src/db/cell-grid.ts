import type { Column, Rows } from '../core/table.ts';

/** The offsets of one side of a log's rows. They are used again and again, mostly for a single row. */
export class CellGrid {
  starts = new Int32Array(1024);
  ends = new Int32Array(1024);
  #last: Rows | undefined;

  reserve(cells: number): void {
    if (cells <= this.starts.length) return;
    const { starts, ends } = this;
    this.starts = new Int32Array(cells * 2);
    this.ends = new Int32Array(cells * 2);
    this.starts.set(starts);
    this.ends.set(ends);
    this.#last = undefined;
  }

  rows(columns: readonly Column[], count: number, bytes: Buffer): Rows {
    const last = this.#last;
    if (last?.columns === columns && last.count === count && last.bytes === bytes) return last;
    const length = count * columns.length;
    this.#last = {
      columns,
      count,
      bytes,
      starts: this.starts.subarray(0, length),
      ends: this.ends.subarray(0, length),
    };
    return this.#last;
  }
}
