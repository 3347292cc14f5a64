/**
 * Emits the rows of stretches, each row once. Those that are found in a stretch after it was read lie behind the
 * position of the table's stream, so each such find is a short stream of its own.
 */
import { mayGoUnheard } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import type { Delivery, SourceContext, Stream } from '../../engine/source.ts';
import { Batcher, type RowForm } from './batcher.ts';
import type { Page, Pages } from './pages.ts';
import type { Queries, Stretch } from './queries.ts';
import { type PrintedBatch, readingOf, selected, unreadRows } from './readings.ts';
import type { SqlSettings } from './settings.ts';
import type { TableStream } from './start.ts';

/** Which reading of which page the stream holds, and the last value that it covers. */
type Late = { readonly page: string; readonly reading: number; readonly upTo: string };

export class Reader {
  /** The value at position 0. */
  readonly first: bigint;
  /** Every row up to this value has been emitted, unless it came late. */
  last: bigint;
  readonly #form: RowForm;
  readonly #key: string | null;

  constructor(
    private readonly queries: Queries,
    private readonly stream: TableStream,
    private readonly pages: Pages,
    private readonly settings: SqlSettings,
    private readonly context: SourceContext,
  ) {
    this.first = BigInt(stream.details.first);
    this.last = this.#safeIn(stream);
    const quoting = { enclose: '"', escape: '"', alwaysEncloses: settings['enclose.by.quotes'] };
    const layout = { field: settings['delimiter.entry'], line: '\n', ...quoting, nullString: '', nullOther: '' };
    this.#form = { scale: queries.scale, layout, keyWidth: queries.key?.length };
    this.#key = queries.key?.join() ?? null;
  }

  /** Comes first. Emits again what is not safe, and leaves out the rows that have come since: they are late. */
  async replay(stopping: AbortSignal): Promise<void> {
    for (const page of this.pages.all.filter(({ upTo }) => upTo > this.last)) {
      if (page.after > this.last) await this.read(page.after, 0n, stopping);
      if (stopping.aborted) return;
      await this.#replay(this.stream.id, { after: this.last, upTo: page.upTo }, page, 0, stopping);
      this.last = page.upTo;
    }
    for (const late of this.#lateStreams()) {
      if (stopping.aborted) return;
      const { reading, upTo } = late.details;
      const page = this.pages.all.find(({ after }) => `${after}` === late.details.page);
      const rest = { after: this.#safeIn(late), upTo: BigInt(upTo) };
      if (!page?.readings[reading] || rest.after >= rest.upTo) await late.retire();
      else retireAfter(late, await this.#replay(late.id, rest, page, reading, stopping));
    }
  }

  /** Goes on up to a value. `digest` is that of the stretch, from before the call, or any number. */
  async read(upTo: bigint, digest: bigint, stopping: AbortSignal): Promise<void> {
    for await (const printed of this.#batches(this.stream.id, { after: this.last, upTo }, stopping)) {
      const { batch } = printed;
      const stretch = { after: this.last, upTo: this.first + batch.origin!.to - 1n };
      const known = { rows: batch.count, key: this.#key, digest: stretch.upTo === upTo ? digest : 0n };
      await this.pages.add({ ...stretch, ...known, readings: [readingOf(printed)] });
      await this.#emit(batch);
      this.last = stretch.upTo;
      this.pages.trim(this.settings['watch.rows'], (page) => this.#isUnsafe(page));
    }
  }

  /** Resolves to how many there were. */
  async readLateRows(stopping: AbortSignal): Promise<number> {
    let count = 0;
    for await (const [page, digest] of this.pages.changed((stretch) => this.queries.digest(stretch))) {
      for await (const printed of this.#batches(this.stream.id, page, stopping)) {
        const rows = unreadRows(printed, page.readings, this.#isKeyed(page));
        if (rows.length > 0) await this.#emitLate(selected(printed, rows), page);
        count += rows.length;
      }
      if (stopping.aborted) break;
      page.digest = digest;
      await this.pages.store(page);
    }
    return count;
  }

  async #emitLate(printed: PrintedBatch, page: Page): Promise<void> {
    const origin = printed.batch.origin!;
    const details = { page: `${page.after}`, reading: page.readings.length, upTo: `${this.first + origin.to - 1n}` };
    const late = await this.context.streams.open<Late>(details, origin.from);
    page.readings.push(readingOf(printed));
    await this.pages.store(page);
    retireAfter(late, [await this.#emit(printed.batch.with({ origin: { ...origin, stream: late.id } }))]);
  }

  /** Resolves to nothing if it was stopped. */
  async #replay(stream: string, stretch: Stretch, page: Page, reading: number, stopping: AbortSignal) {
    const deliveries: Delivery[] = [];
    for await (const printed of this.#batches(stream, stretch, stopping)) {
      const unreadBefore = (end: number) => unreadRows(printed, page.readings.slice(0, end), this.#isKeyed(page));
      const later = new Set(unreadBefore(reading + 1));
      deliveries.push(await this.#emit(printed.batch.select(unreadBefore(reading).filter((row) => !later.has(row)))));
    }
    return stopping.aborted ? undefined : deliveries;
  }

  async *#batches(stream: string, stretch: Stretch, stopping: AbortSignal): AsyncIterable<PrintedBatch> {
    const { queries } = this;
    const batcher = new Batcher({ stream, first: this.first }, this.#form, stretch.after + 1n);
    for await (const rows of queries.connection.read(queries.rows(stretch))) {
      yield* batcher.add(rows);
      if (stopping.aborted) return;
    }
    yield batcher.cutBefore(stretch.upTo + 1n);
  }

  #emit(batch: Batch): Promise<Delivery> {
    const { context } = this;
    return context.emit(batch.with({ headers: new Map([['timestamp', `${context.clock.now()}`]]) }));
  }

  #isKeyed({ key }: Page): boolean {
    return key !== null && key === this.#key;
  }

  #isUnsafe({ after, upTo }: Page): boolean {
    return upTo > this.#safeIn(this.stream) || this.#lateStreams().some(({ details }) => details.page === `${after}`);
  }

  #safeIn({ safe }: { readonly safe: bigint }): bigint {
    return this.first + safe - 1n;
  }

  #lateStreams(): Stream<Late>[] {
    return this.context.streams.list<Late>().filter(({ id }) => id !== this.stream.id);
  }
}

function retireAfter(late: Stream<Late>, deliveries: readonly Delivery[] | undefined): void {
  if (deliveries) mayGoUnheard(Promise.all(deliveries.map(({ safe }) => safe)).then(() => late.retire()));
}
