import { type Deferred, deferred } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { byteLength } from '../../core/bytes.ts';
import { hasCode, StoppedError } from '../../core/errors.ts';
import type { FileEncoder, FileFormat } from '../../formats/file-format.ts';
import type { FileSystem, OutputFile } from '../file-system.ts';
import type { FileReceipt, FileReceipts } from './receipt.ts';
import type { RowLogs } from './row-logs.ts';

/** Less waits for more, or for the next checkpoint: a write costs more than a network source's small batch does. */
const WORTH_A_WRITE_BYTES = 512 << 10;

export interface FileName {
  /** While it is written. */
  readonly path: string;
  readonly finalPath: string;
}

export interface FileSetting {
  readonly fileSystem: FileSystem;
  readonly format: FileFormat;
  readonly receipts: FileReceipts;
  readonly logs: RowLogs;
  /** Aborts when the writer is closed. */
  readonly closed: AbortSignal;
}

/** Batches, and perhaps a request to make them durable. */
interface Step {
  readonly batches: Batch[];
  checkpoint?: { readonly isLast: boolean; readonly done: Deferred<FileReceipt> };
}

/**
 * One file, written in the background: what arrives during one write goes out with the next. After a failure it takes
 * no more data, and every checkpoint fails.
 */
export class RolledFile {
  readonly #steps: Step[] = [];
  readonly #encoder: FileEncoder;
  #created: { output: OutputFile; receipt: FileReceipt } | undefined;
  /** Batches are encoded as they come: a few events take far less memory as bytes. */
  #unwritten: Buffer[] = [];
  #unwrittenBytes = 0;
  #size = 0;
  #syncing: Promise<unknown> | undefined;
  #working: Promise<void> | undefined;
  #failure: { error: unknown } | undefined;

  constructor(
    private readonly setting: FileSetting,
    /** Asked again for as long as the name is taken. */
    private readonly nextName: () => FileName,
  ) {
    this.#encoder = setting.format.open();
  }

  append(batch: Batch): void {
    this.#lastStep().batches.push(batch);
    this.#working ??= this.#work();
  }

  /** Resolves once all that was appended is durable, and with `isLast`, the file closed. */
  checkpoint(isLast: boolean): Promise<FileReceipt> {
    const done = deferred<FileReceipt>();
    this.#lastStep().checkpoint = { isLast, done };
    this.#working ??= this.#work();
    return done.promise;
  }

  /** Resolves when nothing of the file is under way any more. */
  async atRest(): Promise<void> {
    await this.#working;
    await this.#syncing;
  }

  #lastStep(): Step {
    const last = this.#steps.at(-1);
    if (last && !last.checkpoint) return last;
    this.#steps.push({ batches: [] });
    return this.#steps.at(-1)!;
  }

  async #work(): Promise<void> {
    for (let step = this.#steps.shift(); step; step = this.#steps.shift()) {
      const { checkpoint } = step;
      await this.#perform(step).catch((error: unknown) => {
        this.#failure ??= { error };
        checkpoint?.done.reject(this.#failure.error);
      });
    }
    this.#working = undefined;
  }

  async #perform({ batches, checkpoint }: Step): Promise<void> {
    this.#assertUsable();
    this.#created ??= await this.#create();
    const { output, receipt } = this.#created;
    const { trailer } = this.setting.format;
    for (const batch of batches) this.#gather(await this.#encoder.encode(batch));
    if (checkpoint) this.#gather(await this.#encoder.endBlock());
    if (checkpoint?.isLast && trailer) this.#gather([trailer]);
    if (checkpoint || this.#unwrittenBytes >= WORTH_A_WRITE_BYTES) await this.#write(output);
    if (!checkpoint) return;

    const size = this.#size;
    await this.#syncing;
    this.#assertUsable();
    if (checkpoint.isLast) {
      await output.close();
      return checkpoint.done.resolve({ ...receipt, stage: receipt.log ? 'logged' : 'sealed', size });
    }
    this.#syncing = output.sync().then(
      () => checkpoint.done.resolve({ ...receipt, size }),
      (error: unknown) => {
        this.#failure ??= { error };
        checkpoint.done.reject(error);
      },
    );
  }

  #gather(chunks: readonly Buffer[]): void {
    for (const chunk of chunks) this.#unwritten.push(chunk);
    this.#unwrittenBytes += byteLength(chunks);
  }

  async #write(output: OutputFile): Promise<void> {
    this.#assertUsable();
    if (this.#unwritten.length > 0) await output.write(this.#unwritten);
    this.#size += this.#unwrittenBytes;
    [this.#unwritten, this.#unwrittenBytes] = [[], 0];
    this.#encoder.written?.();
  }

  /** The name is on record before the file exists, and the file is on record as ours before it holds a byte. */
  async #create(): Promise<{ output: OutputFile; receipt: FileReceipt }> {
    const { fileSystem, format, receipts } = this.setting;
    for (;;) {
      const name = this.nextName();
      const paths = [...new Set([name.path, name.finalPath])];
      if ((await Promise.all(paths.map((path) => fileSystem.status(path)))).some(Boolean)) continue;
      if (format.isRowLog) return this.setting.logs.create(fileSystem, name.finalPath);
      const trailer = format.trailer?.toString('hex');
      const claim: FileReceipt = { fileSystem: fileSystem.uri, ...name, stage: 'claimed', size: 0, trailer };
      await receipts.save(claim);
      this.#assertUsable();
      try {
        const output = await fileSystem.create(name.path);
        const receipt: FileReceipt = { ...claim, stage: 'open' };
        await receipts.save(receipt);
        return { output, receipt };
      } catch (error) {
        if (!hasCode(error, 'EEXIST') || !(await fileSystem.status(name.path))) throw error;
        await receipts.drop(claim);
      }
    }
  }

  #assertUsable(): void {
    if (this.#failure) throw this.#failure.error;
    if (this.setting.closed.aborted) throw new StoppedError();
  }
}
