import { dirname } from 'node:path';
import { type Deferred, deferred } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { byteLength } from '../../core/bytes.ts';
import type { DiskFile } from '../../core/disk.ts';
import type { Json } from '../../core/json.ts';
import type { Platform } from '../../core/platform.ts';
import { Backoff } from '../../core/retry.ts';
import { encodeRecord, newSegment, type QueueRecord, type Segment } from './segment.ts';

const SPACE_CHECK_MS = 1000;

export interface WriterOptions {
  readonly directories: readonly string[];
  readonly segmentBytes: number;
  /** Nothing is written while a disk has less than this free, except what waits at a stop. */
  readonly reserveBytes: number;
  /** Once it aborts, a write that fails is not tried again. */
  readonly stopping: AbortSignal;
  /** Only the last segment is scanned at a start, so what the tags so far say must now be stored elsewhere. */
  beforeNewSegment(): Promise<void>;
  /** A record is durable. Called in order, before its `append` resolves. */
  stored(record: QueueRecord, segment: Segment): void;
  /** The last segment takes no more records, and may be deleted like any other. */
  closedSegment(): void;
}

interface Append {
  readonly batch: Batch;
  readonly tag: Json;
  readonly done: Deferred<void>;
}

/** Appends batches to the last segment. Those that arrive during one sync share the next. */
export class QueueWriter {
  #pending: Append[] = [];
  #writing: Promise<void> | undefined;
  #active: { segment: Segment; file: DiskFile } | undefined;
  #spaceCheckedAt = Number.NEGATIVE_INFINITY;
  #started = 0;
  /** Nothing may be stored behind a group that was given up, or a stream would be out of order. */
  #refusal: { error: unknown } | undefined;
  /** Of those that no source can read again. */
  #givenUpEvents = 0;
  /** Set while writes fail. */
  isFailing = false;

  constructor(
    private readonly platform: Platform,
    private readonly options: WriterOptions,
    private readonly segments: Segment[],
    /** The number after the last durable event. */
    public end: number,
  ) {}

  /** Resolves once the batch is durable. While the disk fails it waits, and keeps trying. */
  append(batch: Batch, tag: Json): Promise<void> {
    if (this.#refusal) return Promise.reject(this.#giveUp(batch));
    const done = deferred();
    batch.block?.hold();
    this.#pending.push({ batch, tag, done });
    this.#writing ??= this.#writePending();
    return done.promise;
  }

  isWritingTo(segment: Segment): boolean {
    return segment === this.#active?.segment;
  }

  async close(): Promise<void> {
    await this.#writing;
    await this.#closeSegment();
    if (this.#givenUpEvents === 0) return;
    this.platform.log.error(
      `${this.#givenUpEvents} event(s) could not be stored before the stop, and arrive only if their senders repeat them`,
    );
  }

  async #writePending(): Promise<void> {
    const backoff = new Backoff(this.platform.clock, this.platform.log);
    while (this.#pending.length > 0) {
      const group = this.#pending;
      this.#pending = [];
      this.#refusal ??= await backoff
        .persist(() => this.#writeGroup(group), this.options.stopping)
        .then(
          () => undefined,
          (error: unknown) => ({ error }),
        );
      for (const { batch, done } of group) {
        batch.block?.release();
        if (this.#refusal) done.reject(this.#giveUp(batch));
        else done.resolve();
      }
    }
    this.#writing = undefined;
  }

  /** Returns the reason. */
  #giveUp({ origin, count }: Batch): unknown {
    if (!origin) this.#givenUpEvents += count;
    return this.#refusal!.error;
  }

  async #writeGroup(group: readonly Append[]): Promise<void> {
    try {
      if (this.#active && this.#active.segment.size >= this.options.segmentBytes) await this.#closeSegment();
      const { segment, file } = this.#active ?? (await this.#startSegment());
      await this.#checkSpace(dirname(segment.path));
      let [first, offset] = [this.end, segment.size];
      const chunks: Buffer[][] = [];
      const records = group.map(({ batch, tag }): QueueRecord => {
        const label = { first, durable: this.end, tag };
        chunks.push(encodeRecord(segment, batch, label));
        const record = { batch, label, offset, endOffset: offset + byteLength(chunks.at(-1)!) };
        [first, offset] = [first + batch.count, record.endOffset];
        return record;
      });
      await file.write(chunks.flat(), segment.size);
      await file.sync();
      [this.end, segment.size, this.isFailing] = [first, offset, false];
      for (const record of records) this.options.stored(record, segment);
    } catch (error) {
      // Closing the segment lets it be deleted once it is drained, which may be the very space that is missing.
      this.isFailing = true;
      await this.#active?.file.truncate(this.#active.segment.size).catch(() => {});
      await this.#closeSegment();
      throw error;
    }
  }

  async #startSegment(): Promise<{ segment: Segment; file: DiskFile }> {
    const { disk } = this.platform;
    const { directories } = this.options;
    await this.options.beforeNewSegment();
    const last = this.segments.at(-1);
    if (last?.first === this.end) {
      await disk.remove(last.path);
      await disk.syncDirectory(dirname(last.path));
      if (this.segments.at(-1) === last) this.segments.pop();
    }
    const directory = directories[this.#started++ % directories.length]!;
    const segment = newSegment(directory, this.end);
    this.#active = { segment, file: await disk.open(segment.path, 'update') };
    this.#spaceCheckedAt = Number.NEGATIVE_INFINITY;
    this.segments.push(segment);
    await disk.syncDirectory(directory);
    return this.#active;
  }

  async #closeSegment(): Promise<void> {
    const active = this.#active;
    this.#active = undefined;
    await active?.file.close().catch(() => {});
    if (active) this.options.closedSegment();
  }

  async #checkSpace(directory: string): Promise<void> {
    const { disk, clock } = this.platform;
    if (clock.now() - this.#spaceCheckedAt < SPACE_CHECK_MS) return;
    const { reserveBytes, stopping } = this.options;
    if ((await disk.freeBytes(directory)) < reserveBytes && !stopping.aborted) {
      throw new Error(
        `${directory} has less than minimumRequiredSpace (${reserveBytes} bytes) free, so new events wait`,
      );
    }
    this.#spaceCheckedAt = clock.now();
  }
}
