import { Batch, type Span } from '../../core/batch.ts';
import { Block } from '../../core/blocks.ts';
import { LF } from '../../core/bytes.ts';
import type { Change, TableName } from '../../core/changes.ts';
import { HeaderRuns } from '../../core/header-runs.ts';
import { LazyHeaders } from '../../core/lazy-headers.ts';
import { Numbers } from '../../core/numbers.ts';
import type { HeaderPairs } from '../headers.ts';
import { JsonWriter } from '../json-writer.ts';
import { type ChangeFormat, type EventOutput, MOST_EVENTS_PER_ROW } from './format.ts';
import { KeyColumn } from './keys.ts';

/** A buffer that one huge row has grown past this is not kept. */
const MOST_KEPT_BYTES = 8 << 20;

/** Collects the events that a format makes of changes, with their headers and their marks in the stream. */
export class ChangeBatcher extends JsonWriter implements EventOutput {
  readonly #ends = new Numbers();
  readonly #marks = new Numbers();
  #runs = new HeaderRuns();
  readonly #keys = new KeyColumn();
  #change!: Change;
  #changeMark = 0;
  #nextMark = 0;
  /** What the headers of the last event were made of. */
  #shown: { table: TableName | undefined; operation: string; timeMs: number; extra: unknown } | undefined;

  constructor(private readonly format: ChangeFormat) {
    super();
  }

  get count(): number {
    return this.#ends.length;
  }

  /** Row `r` of the change owns `MOST_EVENTS_PER_ROW` marks from `mark + r * MOST_EVENTS_PER_ROW` on. */
  add(change: Change, mark: number, isLast: boolean): void {
    this.#change = change;
    this.#changeMark = mark;
    this.#nextMark = mark;
    this.format.write(change, this, isLast);
  }

  endEvent(row?: number, extra?: HeaderPairs): void {
    const change = this.#change;
    this.#setHeaders(change, extra);
    if (row !== undefined && change.kind === 'rows' && change.table.key.length > 0)
      this.#keys.add(change, row, this.format);
    else this.#keys.addNone();
    const mark = Math.max(this.#nextMark, this.#changeMark + (row ?? 0) * MOST_EVENTS_PER_ROW);
    this.#nextMark = mark + 1;
    this.#marks.push(mark);
    this.#ends.push(this.length);
    this.byte(LF);
  }

  /** The events so far, whose marks count from the start of `span`. The caller releases the block. */
  take(span: Span): Batch {
    const { count } = this;
    const block = Block.take(this.length);
    this.buffer.copy(block.bytes, 0, 0, this.length);
    const [starts, ends, marks] = [block.column(count), block.column(count), block.column(count)];
    ends.set(this.#ends.take());
    marks.set(this.#marks.take());
    for (let row = 0; row < count; row++) starts[row] = row === 0 ? 0 : ends[row - 1]! + 1;
    const origin = { ...span, base: span.from, marks };
    // Every event has most of the few headers, so they never have to be divided between batches.
    const batch = this.#runs.applyTo(new Batch({ bytes: block.bytes, starts, ends, isLines: true, origin, block }))[0]!;
    const keys = this.#keys.take();
    this.#reset();
    if (!keys || batch.headers.has('key')) return batch;
    return batch.with({ headers: new LazyHeaders(batch.headers, 'key', keys) });
  }

  #reset(): void {
    if (this.buffer.length > MOST_KEPT_BYTES) this.buffer = Buffer.allocUnsafe(256);
    this.length = 0;
    this.#runs = new HeaderRuns();
    this.#shown = undefined;
  }

  #setHeaders(change: Change, extra: HeaderPairs | undefined): void {
    const table = change.kind === 'rows' || change.kind === 'statement' ? change.table : undefined;
    const operation =
      change.kind === 'rows' ? change.operation : change.kind === 'statement' ? change.action : change.kind;
    const { timeMs } = change.place;
    const shown = this.#shown;
    if (shown?.operation === operation && shown.table === table && shown.timeMs === timeMs && shown.extra === extra) {
      return;
    }
    this.#shown = { table, operation, timeMs, extra };
    const runs = this.#runs;
    runs.begin(this.count);
    if (table) {
      runs.set('database', table.database);
      if (table.schema !== undefined) runs.set('schema', table.schema);
      runs.set('table', table.name);
    }
    runs.set('operation', operation);
    runs.set('timestamp', `${timeMs}`);
    for (const [name, value] of extra ?? []) runs.set(name, value);
  }
}
