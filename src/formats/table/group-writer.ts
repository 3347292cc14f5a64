import { byteLength } from '../../core/bytes.ts';
import type { Rows } from '../../core/table.ts';
import { PackedVector } from './packed-columns.ts';
import type { TableSpec, TableWriter } from './table-file.ts';
import { ROWS_AT_ONCE, type Vector, withAllBelow } from './vector.ts';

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

  /** Takes rows as `packColumns` has left them. All of the file's take about `totalBytes` in that form. */
  async writePacked(bytes: Buffer, totalBytes: number): Promise<Buffer[]> {
    const { table } = this;
    const isFirst = this.rowsBefore + table.slots === 0;
    const packed = new PackedVector(table, bytes);
    const output = await this.#add(packed.slots, (from, to) => packed.handOver(to - from));
    if (isFirst && table.slots > 0) this.#makeRoom(Math.min(totalBytes / bytes.length, this.#groupBytes / table.bytes));
    return output;
  }

  get #groupBytes(): number {
    return this.spec.groupBytes ?? GROUP_BYTES;
  }

  /** For so many times what the table holds, and a little more. Growing step by step touches twice the memory. */
  #makeRoom(times: number): void {
    for (const vector of withAllBelow(this.table)) {
      vector.reserve(Math.ceil(vector.slots * times * 1.1));
      vector.text?.reserve(Math.ceil(vector.text.length * times * 1.1));
    }
  }

  async #add(count: number, addRows: (from: number, to: number) => void): Promise<Buffer[]> {
    const { table } = this;
    // Unless rows are huge, a group ends at the same row however they arrive.
    for (let from = 0, to = 0; from < count; from = to) {
      to = Math.min(count, from + ROWS_AT_ONCE - (table.slots % ROWS_AT_ONCE));
      addRows(from, to);
      const { bytes } = table;
      const mostBytes = this.#groupBytes;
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
