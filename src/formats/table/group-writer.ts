import { byteLength } from '../../core/bytes.ts';
import type { Rows } from '../../core/table.ts';
import { PackedVector } from './packed-columns.ts';
import type { TableSpec, TableWriter } from './table-file.ts';
import { ROWS_AT_ONCE, type Vector } from './vector.ts';

const GROUP_BYTES = 32 << 20;

/** What Parquet and ORC share: a magic word, groups of rows that are encoded by column, and a tail that lists them. */
export abstract class GroupWriter implements TableWriter {
  protected abstract readonly table: Vector;
  /** The length of the file so far. */
  protected offset: number;
  protected rowsBefore = 0;
  readonly #output: Buffer[];

  constructor(
    protected readonly spec: TableSpec,
    magic: Buffer,
  ) {
    this.#output = [magic];
    this.offset = magic.length;
  }

  /** Emits what `table` holds. */
  protected abstract encodeGroup(): Promise<void>;
  protected abstract encodeTail(): Promise<void>;

  write(rows: Rows): Promise<Buffer[]> {
    return this.#add(rows.count, (from, to) => this.table.addRows(rows, from, to));
  }

  /** Takes rows as `packColumns` has left them. */
  writePacked(bytes: Buffer): Promise<Buffer[]> {
    const packed = new PackedVector(this.table, bytes);
    return this.#add(packed.slots, (from, to) => packed.handOver(to - from));
  }

  async #add(count: number, addRows: (from: number, to: number) => void): Promise<Buffer[]> {
    const { table } = this;
    // Unless rows are huge, a group ends at the same row however they arrive.
    for (let from = 0, to = 0; from < count; from = to) {
      to = Math.min(count, from + ROWS_AT_ONCE - (table.slots % ROWS_AT_ONCE));
      addRows(from, to);
      const { bytes } = table;
      const mostBytes = this.spec.groupBytes ?? GROUP_BYTES;
      const mayEnd = table.slots % ROWS_AT_ONCE === 0 || bytes >= mostBytes + GROUP_BYTES;
      if (mayEnd && bytes >= mostBytes) await this.#endGroup();
    }
    return this.#output.splice(0);
  }

  async finish(): Promise<Buffer[]> {
    if (this.table.slots > 0) await this.#endGroup();
    await this.encodeTail();
    return this.#output.splice(0);
  }

  /** The chunks must not be views of a vector. Returns their length. */
  protected emit(chunks: readonly Buffer[]): number {
    const length = byteLength(chunks);
    for (const chunk of chunks) if (chunk.length > 0) this.#output.push(chunk);
    this.offset += length;
    return length;
  }

  async #endGroup(): Promise<void> {
    await this.encodeGroup();
    this.rowsBefore += this.table.slots;
    this.table.clear();
  }
}
