import { randomUUID } from 'node:crypto';
import { join, posix } from 'node:path';
import { Condition } from '../../core/async.ts';
import { withFile } from '../../core/files.ts';
import type { Platform } from '../../core/platform.ts';
import { Semaphore } from '../../core/semaphore.ts';
import type { FileSystem, OutputFile } from '../file-system.ts';
import { LocalFileSystem } from '../local-file-system.ts';
import { type FileReceipt, type FileReceipts, keyOf } from './receipt.ts';

/** Larger logs become files one at a time, so one row group is in memory however many files are open. */
const SMALL_LOG_BYTES = 1 << 20;
const SMALL_LOGS_AT_ONCE = 8;
const MOST_WAITING_LOGS = 256;
const MOST_WAITING_BYTES = 256 << 20;

/**
 * The logs of rows that Parquet and ORC files are committed to, in the sink's state. A log that has ended is written
 * out under a hidden name that nobody else uses, and is removed once the receipt says that this file is sealed.
 */
export class RowLogs {
  readonly #local: LocalFileSystem;
  readonly #small = new Semaphore(SMALL_LOGS_AT_ONCE);
  readonly #large = new Semaphore(1);
  /** The ended files of each commit, until they are published. */
  readonly #waiting = new Set<readonly FileReceipt[]>();
  readonly #progressed = new Condition();

  constructor(
    private readonly context: Platform & { readonly stateDirectory: string },
    private readonly receipts: FileReceipts,
    private readonly closed: AbortSignal,
  ) {
    this.#local = new LocalFileSystem(context.disk);
  }

  /** The log is on record before it exists. */
  async create(fileSystem: FileSystem, finalPath: string): Promise<{ output: OutputFile; receipt: FileReceipt }> {
    const id = randomUUID();
    const path = posix.join(posix.dirname(finalPath), `.${id}.tmp`);
    const receipt: FileReceipt = { fileSystem: fileSystem.uri, path, finalPath, stage: 'open', size: 0, log: id };
    await this.receipts.save(receipt);
    this.closed.throwIfAborted();
    return { output: await this.#local.create(this.#pathOf(id)), receipt };
  }

  /** Makes a sealed file of what is committed of a log. Returns its receipt, unless that was nothing. Repeatable. */
  async finish(fileSystem: FileSystem, receipt: FileReceipt): Promise<FileReceipt | undefined> {
    if (!receipt.log) return receipt;
    const logPath = this.#pathOf(receipt.log);
    const sealed = receipt.stage === 'sealed' ? receipt : await this.#seal(fileSystem, receipt, logPath);
    await this.#local.remove(logPath);
    if (!sealed) await this.receipts.drop(receipt);
    return sealed;
  }

  /** Counts the logs as waiting while `publish` runs. */
  async whilePublishing(logs: readonly FileReceipt[], publish: () => Promise<void>): Promise<void> {
    if (logs.length > 0) this.#waiting.add(logs);
    try {
      await publish();
    } finally {
      this.#waiting.delete(logs);
      this.#progressed.notify();
    }
  }

  /** Rows are logged faster than files are made, so new ones wait for this, or the logs would fill the disk. */
  untilRoom(): Promise<void> {
    const hasRoom = (): boolean => {
      const behindFirst = [...this.#waiting].slice(1).flat();
      const bytes = behindFirst.reduce((sum, { size }) => sum + size, 0);
      return behindFirst.length < MOST_WAITING_LOGS && bytes < MOST_WAITING_BYTES;
    };
    return this.#progressed.until(hasRoom, this.closed);
  }

  async close(): Promise<void> {
    await this.#progressed.until(() => this.#waiting.size === 0);
    await this.#local.close();
  }

  #pathOf(id: string): string {
    return join(this.context.stateDirectory, 'rows', id);
  }

  /** The turn ends before the syncs, which hold no rows in memory and are shared by the files that wait for them. */
  async #seal(fileSystem: FileSystem, receipt: FileReceipt, logPath: string): Promise<FileReceipt | undefined> {
    const turns = receipt.size > SMALL_LOG_BYTES ? this.#large : this.#small;
    const output = await turns.run(() => this.#write(fileSystem, receipt, logPath));
    if (!output) return undefined;
    await output.close().catch(async (error: unknown) => {
      await output.abandon();
      throw error;
    });
    const sealed: FileReceipt = { ...receipt, stage: 'sealed' };
    await this.receipts.save(sealed);
    return sealed;
  }

  async #write(fileSystem: FileSystem, receipt: FileReceipt, logPath: string): Promise<OutputFile | undefined> {
    const { disk, log } = this.context;
    this.closed.throwIfAborted();
    if (receipt.size === 0) return undefined;
    const reportLoss = (bytes: number): void =>
      log.error(`${keyOf(receipt)} has lost ${bytes} of the ${receipt.size} bytes that were committed to ${logPath}`);
    if (await fileSystem.status(receipt.path)) await fileSystem.remove(receipt.path);
    if (!(await disk.stat(logPath))) return void reportLoss(receipt.size);

    const { tableFromLog } = await import('../../formats/table/row-log.ts');
    const output = await fileSystem.create(receipt.path);
    try {
      await withFile(disk, logPath, 'read', async (file) => {
        for await (const chunks of tableFromLog(file, receipt.size, reportLoss)) {
          this.closed.throwIfAborted();
          if (chunks.length > 0) await output.write(chunks);
        }
      });
      return output;
    } catch (error) {
      await output.abandon();
      throw error;
    }
  }
}
