import { Batch } from '../../core/batch.ts';
import { Numbers } from '../../core/numbers.ts';
import type { Rows } from '../../core/table.ts';
import type { TextLayout } from '../../formats/delimited/layout.ts';
import { TextEncoder } from '../../formats/sqoop/text-encoder.ts';
import { ByteWriter } from '../../protocols/rpc/byte-writer.ts';
import type { PrintedBatch } from './readings.ts';
import type { Scale } from './scale.ts';

const BATCH_BYTES = 2 << 20;
const MOST_TIED_BYTES = 256 << 20;
const HIGHEST_MARK = 2 ** 32 - 1;

/** A row's position is its value less `first`. Rows of one value share it, and so are never in two batches. */
export interface Track {
  readonly stream: string;
  readonly first: bigint;
}

/** A row has the columns of its body, then the rising one, then the rest of the key. */
export interface RowForm {
  readonly scale: Scale;
  readonly layout: TextLayout;
  /** Without a key, a row's print is of its body. */
  readonly keyWidth: number | undefined;
}

/** Turns the rows of one query into batches that leave no gap. */
export class Batcher {
  #encoder: TextEncoder | undefined;
  #lines = new ByteWriter();
  readonly #ends = new Numbers();
  readonly #marks = new Numbers();
  readonly #prints = new Numbers();
  /** The value of the batch's first row. */
  #base: number | bigint = 0;
  #lastMark = 0;

  constructor(
    private readonly track: Track,
    private readonly form: RowForm,
    /** The lowest value that no batch has covered yet. */
    private next: bigint,
  ) {}

  /** Returns the batches that these rows complete. */
  add(rows: Rows): PrintedBatch[] {
    const { scale, layout, keyWidth } = this.form;
    const width = rows.columns.length;
    const shownWidth = width - 1 - (keyWidth ?? 0);
    const shown = firstColumns(rows, shownWidth);
    this.#encoder ??= new TextEncoder(shown.columns, { layout, reader: 'sqoop', guardsNull: false });
    const { bytes, ends } = this.#encoder.encode(shown);
    const batches: PrintedBatch[] = [];
    let copied = 0;
    for (let row = 0, start = 0, cell = shownWidth; row < rows.count; start = ends[row++]!, cell += width) {
      const value = scale.read(rows.bytes, rows.starts[cell]!, rows.ends[cell]!);
      if (value === undefined) throw new Error('the rising column holds a value that is no whole number or timestamp');
      let mark = this.#marks.length === 0 ? 0 : distance(this.#base, value);
      const size = this.#lines.length + start - copied;
      if (mark > HIGHEST_MARK || (size >= BATCH_BYTES && mark !== this.#lastMark)) {
        this.#lines.copy(bytes, copied, start);
        copied = start;
        batches.push(this.cutBefore(BigInt(value)));
        mark = 0;
      } else if (size > MOST_TIED_BYTES) {
        throw new Error(`over 256 MiB of rows have the value ${scale.text(BigInt(value))}: poll by a finer column`);
      }
      if (this.#marks.length === 0) this.#base = value;
      this.#lastMark = mark;
      this.#marks.push(mark);
      this.#ends.push(this.#lines.length + ends[row]! - copied - 1);
      this.#prints.push(
        keyWidth === undefined ? printOf(rows, cell - shownWidth, shownWidth) : printOf(rows, cell + 1, keyWidth),
      );
    }
    this.#lines.copy(bytes, copied, bytes.length);
    return batches;
  }

  /** What has been added, as a batch that covers every value below `value`. */
  cutBefore(value: bigint): PrintedBatch {
    const { stream, first } = this.track;
    const marks = new Uint32Array(this.#marks.take());
    const ends = new Uint32Array(this.#ends.take());
    const starts = new Uint32Array(ends.length);
    for (let row = 1; row < ends.length; row++) starts[row] = ends[row - 1]! + 1;
    const base = (marks.length === 0 ? this.next : BigInt(this.#base)) - first;
    const origin = { stream, from: this.next - first, to: value - first, base, marks };
    const batch = new Batch({ bytes: this.#lines.finish(), starts, ends, isLines: true, origin });
    [this.#lines, this.next] = [new ByteWriter(), value];
    return { batch, prints: new Uint32Array(this.#prints.take()) };
  }
}

function distance(from: number | bigint, to: number | bigint): number {
  return typeof from === 'number' && typeof to === 'number' ? to - from : Number(BigInt(to) - BigInt(from));
}

/** FNV-1a of some cells, each followed by 256. It is stored. */
function printOf({ bytes, starts, ends }: Rows, first: number, count: number): number {
  let hash = 0x811c_9dc5 | 0;
  for (let cell = first; cell < first + count; cell++) {
    for (let at = starts[cell]!; at < ends[cell]! && at >= 0; at++) hash = Math.imul(hash ^ bytes[at]!, 0x100_0193);
    hash = Math.imul(hash ^ 256, 0x100_0193);
  }
  return hash;
}

function firstColumns(rows: Rows, width: number): Rows {
  const [starts, ends] = [new Int32Array(rows.count * width), new Int32Array(rows.count * width)];
  for (let row = 0, cell = 0; row < rows.count; row++) {
    for (let from = row * rows.columns.length, end = from + width; from < end; from++, cell++) {
      starts[cell] = rows.starts[from]!;
      ends[cell] = rows.ends[from]!;
    }
  }
  return { ...rows, columns: rows.columns.slice(0, width), starts, ends };
}
