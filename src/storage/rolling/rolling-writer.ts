import { setMaxListeners } from 'node:events';
import { allFinished, Condition, forEachConcurrently } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import type { Cancel } from '../../core/clock.ts';
import type { Json } from '../../core/json.ts';
import type { Platform } from '../../core/platform.ts';
import type { Changes, Store } from '../../core/store.ts';
import type { FileFormat } from '../../formats/file-format.ts';
import type { FileSystem } from '../file-system.ts';
import { FILES_AT_ONCE, type FileReceipt, FileReceipts, keyOf } from './receipt.ts';
import { Recovery } from './recovery.ts';
import { type FileName, type FileSetting, RolledFile } from './rolled-file.ts';
import { RowLogs } from './row-logs.ts';

/** About how many files one write may fill. Nothing is committed during a write, and a stop has to wait for it. */
const FILES_PER_WRITE = 128;
const LAST_NUMBER = 'last-number';

/** When a file ends. 0 turns a limit off. */
export interface RollLimits {
  readonly events: number;
  /** Of the bodies, before any serializer or codec. */
  readonly bodyBytes: number;
  readonly ageMs: number;
  readonly idleMs: number;
  readonly openFiles: number;
}

export interface RollingOptions {
  readonly fileSystem: FileSystem;
  readonly format: FileFormat;
  readonly limits: RollLimits;
  /** The file system makes something else of a file as it publishes it, so new events must not get far ahead of that. */
  readonly publishesSlowly?: boolean;
  /** `number` is the time in milliseconds, or more where that is needed to keep it rising. */
  nameFile(bucket: string, number: number): FileName;
  /** For a file that an earlier config left open on another file system. */
  openFileSystem(uri: string): Promise<FileSystem>;
}

export interface RollingContext extends Platform {
  readonly receipts: Store;
  readonly stateDirectory: string;
  requestFlush(): void;
}

type Reject = (events: Batch, reason: string) => void;

interface OpenFile {
  readonly file: RolledFile;
  events: number;
  bodyBytes: number;
  readonly openedAt: number;
  writtenAt: number;
  cancelTimer?: Cancel;
}

/** Writes each bucket's events to a series of files, and publishes a file once all of its events are committed. */
export class RollingWriter {
  /** The least recently written first. */
  readonly #open = new Map<string, OpenFile>();
  /** Written to since the last flush. */
  readonly #dirty = new Set<RolledFile>();
  /** Ended since the last flush. */
  #sealed: Promise<FileReceipt>[] = [];
  readonly #closing = new Set<RolledFile>();
  readonly #fileClosed = new Condition();
  readonly #closed = new AbortController();
  readonly #setting: FileSetting;
  readonly #recovery: Recovery;
  #lastNumber: number;

  private constructor(
    private readonly options: RollingOptions,
    private readonly context: RollingContext,
  ) {
    const receipts = new FileReceipts(context.receipts, context.log);
    const closed = this.#closed.signal;
    const logs = new RowLogs(context, receipts, closed);
    this.#setting = { fileSystem: options.fileSystem, format: options.format, receipts, logs, closed };
    this.#lastNumber = Number(new Map(context.receipts.entries()).get(LAST_NUMBER) ?? 0);
    setMaxListeners(FILES_AT_ONCE, this.#closed.signal);
    this.#recovery = new Recovery(this.#setting, options.openFileSystem, context);
  }

  /** Starts on the files of earlier runs. The writer owns the file system from here on, even if this fails. */
  static async open(options: RollingOptions, context: RollingContext): Promise<RollingWriter> {
    const writer = new RollingWriter(options, context);
    try {
      await writer.#recovery.headStart();
    } catch (error) {
      await writer.close();
      throw error;
    }
    return writer;
  }

  get unsyncedFiles(): number {
    return this.#dirty.size;
  }

  /** How many rows of a batch to write in one go: all of them, unless the limits make tiny files. */
  rowsAtOnce(batch: Batch): number {
    const { events, bodyBytes } = this.options.limits;
    const most = events > 0 ? Math.min(batch.count, events * FILES_PER_WRITE) : batch.count;
    if (bodyBytes === 0 || most <= FILES_PER_WRITE) return most;
    return Math.max(FILES_PER_WRITE, endOfFill(batch, 0, most, bodyBytes * FILES_PER_WRITE));
  }

  /** Returns before the bytes are written: `flush` tells whether they were. */
  async write(bucket: string, batch: Batch, reject: Reject): Promise<void> {
    if (this.options.format.isRowLog || this.options.publishesSlowly) await this.#setting.logs.untilRoom();
    const kinds = (await this.options.format.sort?.(batch, reject)) ?? new Map([['', batch]]);
    for (const [kind, events] of kinds) {
      for (let from = 0; from < events.count; ) {
        if (this.#closing.size >= FILES_AT_ONCE) await this.#fileClosed.until(() => this.#closing.size < FILES_AT_ONCE);
        this.#closed.signal.throwIfAborted();
        from = this.#fill(`${bucket}\0${kind}`, bucket, events, from);
      }
    }
  }

  /** Ends the open files of some buckets before their limits do. */
  endFiles(isOver: (bucket: string) => boolean): void {
    const keys = [...this.#open.keys()].filter((key) => isOver(key.slice(0, key.indexOf('\0'))));
    for (const key of keys) this.#seal(key);
    if (keys.length > 0) this.context.requestFlush();
  }

  /** Makes all that was written durable. The files that have ended are published once the receipt is committed. */
  async flush(isLast: boolean): Promise<{ receipt: Changes; committed(): Promise<void> }> {
    if (isLast) for (const key of this.#open.keys()) this.#seal(key);
    const checkpoints = [...this.#sealed, ...[...this.#dirty].map((file) => file.checkpoint(false))];
    this.#sealed = [];
    this.#dirty.clear();
    const files = await Promise.all(checkpoints);
    const receipt = new Map<string, Json>(files.map((file) => [keyOf(file), file]));
    if (files.length > 0) receipt.set(LAST_NUMBER, this.#lastNumber);
    const ended = files.filter(({ stage }) => stage !== 'open');
    const logs = ended.filter(({ log }) => log || this.options.publishesSlowly);
    const publish = () =>
      this.#setting.logs.whilePublishing(logs, () =>
        forEachConcurrently(ended, FILES_AT_ONCE, (file) => this.#publish(file)),
      );
    return { receipt, committed: isLast ? () => allFinished([publish(), this.#recovery.finish()]) : publish };
  }

  /** Leaves open files as a crash would. Nothing is under way afterwards, so the next writer can take over. */
  async close(): Promise<void> {
    this.#closed.abort();
    const open = [...this.#open.values()];
    for (const { cancelTimer } of open) cancelTimer?.();
    const files = [...this.#closing, ...open.map(({ file }) => file)];
    const recovering = this.#recovery.finish().catch(() => {});
    await allFinished([this.options.fileSystem.close(), recovering, ...files.map((file) => file.atRest())]).finally(
      () => this.#setting.logs.close(),
    );
  }

  async #publish(ended: FileReceipt): Promise<void> {
    const { receipts, logs, fileSystem } = this.#setting;
    const sealed = await logs.finish(fileSystem, ended);
    if (sealed) await receipts.publish(fileSystem, sealed);
  }

  /** Appends as many events as the bucket's file takes, and returns the row after them. */
  #fill(key: string, bucket: string, batch: Batch, from: number): number {
    const { limits } = this.options;
    const open = this.#open.get(key) ?? this.#begin(key, bucket);
    this.#open.delete(key);
    this.#open.set(key, open);
    const eventRoom = limits.events > 0 ? limits.events - open.events : Number.POSITIVE_INFINITY;
    const byteRoom = limits.bodyBytes > 0 ? limits.bodyBytes - open.bodyBytes : Number.POSITIVE_INFINITY;
    const to = endOfFill(batch, from, Math.min(batch.count, from + eventRoom), byteRoom);
    const events = batch.slice(from, to);
    const { count, bodyBytes } = events;
    open.file.append(events);
    open.events += count;
    open.bodyBytes += bodyBytes;
    open.writtenAt = this.context.clock.now();
    this.#dirty.add(open.file);
    if (count >= eventRoom || bodyBytes >= byteRoom) this.#seal(key);
    return to;
  }

  #begin(key: string, bucket: string): OpenFile {
    const { clock } = this.context;
    const { limits } = this.options;
    if (limits.openFiles > 0 && this.#open.size >= limits.openFiles) this.#seal(this.#open.keys().next().value!);
    const file = new RolledFile(this.#setting, () => this.#nextName(bucket));
    const open = { file, events: 0, bodyBytes: 0, openedAt: clock.now(), writtenAt: clock.now() };
    if (limits.ageMs > 0 || limits.idleMs > 0) this.#sealWhenDue(key, open);
    return open;
  }

  #nextName(bucket: string): FileName {
    for (;;) {
      this.#lastNumber = Math.max(this.#lastNumber, this.context.clock.now()) + 1;
      const name = this.options.nameFile(bucket, this.#lastNumber);
      if (!this.#recovery.holds(name)) return name;
    }
  }

  #sealWhenDue(key: string, open: OpenFile): void {
    const { clock } = this.context;
    const { ageMs, idleMs } = this.options.limits;
    const never = Number.POSITIVE_INFINITY;
    const dueAt = (): number =>
      Math.min(ageMs ? open.openedAt + ageMs : never, idleMs ? open.writtenAt + idleMs : never);
    open.cancelTimer = clock.after(dueAt() - clock.now(), () => {
      if (dueAt() > clock.now()) return this.#sealWhenDue(key, open);
      this.#seal(key);
      this.context.requestFlush();
    });
  }

  #seal(key: string): void {
    const { file, cancelTimer } = this.#open.get(key)!;
    cancelTimer?.();
    this.#open.delete(key);
    this.#dirty.delete(file);
    this.#closing.add(file);
    this.#sealed.push(file.checkpoint(true));
    void file.atRest().then(() => {
      this.#closing.delete(file);
      this.#fileClosed.notify();
    });
  }
}

/** As in Flume, the event that reaches the size limit is the file's last. */
function endOfFill(batch: Batch, from: number, most: number, byteRoom: number): number {
  const { starts, ends } = batch;
  if (ends[most - 1]! - starts[from]! < byteRoom) return most;
  let row = from;
  for (let bytes = 0; row < most && bytes < byteRoom; row++) bytes += ends[row]! - starts[row]!;
  return row;
}
