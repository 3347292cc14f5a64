/**
 * What is owed to the folders that a sink fills: a partition in Hive, and then a `_SUCCESS` file. The debt is stored in
 * the commit of a folder's first events, and paid in the background by steps that can be repeated.
 */
import { posix } from 'node:path';
import { Condition, mayGoUnheard, Serial } from '../../core/async.ts';
import { finishesWithin } from '../../core/clock.ts';
import { hasCode, messageOf } from '../../core/errors.ts';
import { Backoff } from '../../core/retry.ts';
import type { FileSink } from '../../engine/shared/file-sink.ts';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import type { FileSystem } from '../../storage/file-system.ts';
import { FileReceipts } from '../../storage/rolling/receipt.ts';

const KEY_PREFIX = 'folder:';
const MARKER = '_SUCCESS';
const MOST_REMEMBERED = 32_768;
/** What is left undone at a stop is done after the next start. */
const LAST_ROUND_MS = 5_000;

export type Debt = {
  /** From `hive.partition`. */
  readonly values?: readonly string[] | undefined;
  /** When the folder's time is over, if it is to be marked. */
  readonly endsAt?: number | undefined;
};

export interface Registrar {
  register(location: string, values: Debt['values']): Promise<void>;
  close(): void;
}

export interface FolderOptions {
  readonly fileSystem: FileSystem;
  readonly registrar: Registrar | undefined;
  /** For this long a folder's time must have been over, and no event have come for it. Without it, none is marked. */
  readonly markDelayMs: number | undefined;
}

interface Folder {
  readonly path: string;
  readonly debt: Debt;
  isStored: boolean;
  isRegistered: boolean;
  /** It has events that are not committed yet. */
  isDirty: boolean;
  /** How many flushes with its events have begun, and not yet published their files. */
  flushes: number;
  /** Counted from the commit, so that a slow cluster does not pass for a folder that gets no more. */
  committedAt: number;
}

export class Folders {
  readonly #owed = new Map<string, Folder>();
  readonly #paid = new Set<string>();
  readonly #changed = new Condition();
  readonly #rounds = new Serial();
  readonly #closed = new AbortController();
  readonly #files: FileReceipts;

  constructor(
    private readonly options: FolderOptions,
    private readonly context: SinkContext,
  ) {
    this.#files = new FileReceipts(context.receipts, context.log);
    for (const [key, value] of context.receipts.entries()) {
      const { fileSystem, ...debt } = value as Debt & { fileSystem: string };
      if (!key.startsWith(KEY_PREFIX) || fileSystem !== options.fileSystem.uri) continue;
      this.#owe(key.slice(KEY_PREFIX.length), debt).isStored = true;
    }
  }

  /** Events are being written to the folder. */
  note(path: string, debtOf: () => Debt): void {
    if (!this.#paid.has(path)) (this.#owed.get(path) ?? this.#owe(path, debtOf())).isDirty = true;
  }

  /** The same sink, which also pays. */
  around(sink: FileSink): Sink {
    const paying = mayGoUnheard(this.#keepPaying(sink));
    return {
      ...sink,
      flush: async (isLast, reject) => {
        const { clock, log } = this.context;
        const folders = [...this.#owed.values()].filter(({ isDirty }) => isDirty);
        for (const folder of folders) Object.assign(folder, { isDirty: false, flushes: folder.flushes + 1 });
        const commit = (await sink.flush!(isLast, reject))!;
        const fileSystem = this.options.fileSystem.uri;
        const unstored = folders.filter(({ isStored }) => !isStored);
        const debts = unstored.map(({ path, debt }) => [KEY_PREFIX + path, { fileSystem, ...debt }] as const);
        const committed = async (): Promise<void> => {
          await commit.committed();
          for (const folder of folders) {
            Object.assign(folder, { isStored: true, flushes: folder.flushes - 1, committedAt: clock.now() });
          }
          if (!isLast) return this.#changed.notify();
          const lastRound = this.#rounds
            .run(() => this.#round(sink))
            .catch((error: unknown) => log.warn(`left for the next start: ${messageOf(error)}`));
          await finishesWithin(clock, LAST_ROUND_MS, lastRound);
        };
        return { receipt: new Map([...commit.receipt, ...debts]), committed };
      },
      close: async () => {
        this.#closed.abort();
        this.#changed.notify();
        this.options.registrar?.close();
        await sink.close?.();
        await paying;
        await this.#rounds.run(async () => {});
      },
    };
  }

  #owe(path: string, debt: Debt): Folder {
    const committedAt = this.context.clock.now();
    const folder = { path, debt, isStored: false, isRegistered: false, isDirty: false, flushes: 0, committedAt };
    this.#owed.set(path, folder);
    return folder;
  }

  async #keepPaying(sink: FileSink): Promise<void> {
    const { clock, log } = this.context;
    const { signal } = this.#closed;
    const backoff = new Backoff(clock, log);
    while (!signal.aborted) {
      const changed = this.#changed.changed();
      await backoff.persist(() => this.#rounds.run(() => this.#round(sink)), signal).catch(() => {});
      const soonest = [...this.#owed.values()].reduce((time, folder) => Math.min(time, this.#dueAt(folder)), Infinity);
      // One that is due already waits for its files, which an earlier run may have left to be recovered.
      await finishesWithin(clock, Math.max(soonest - clock.now(), 1000), changed);
    }
  }

  /** A folder that fails does not keep the others from their turn. */
  async #round(sink: FileSink): Promise<void> {
    const now = this.context.clock.now();
    const isOver = (folder: Folder | undefined): boolean =>
      !!folder?.isStored && !folder.isDirty && folder.flushes === 0 && this.#dueAt(folder) <= now;
    // The files are looked at once for all folders, since thousands of them end with the same hour.
    const files = [...this.#owed.values()].some(isOver) ? this.#files.list() : [];
    const unfinished = new Set(files.flatMap(({ finalPath }) => foldersOf(finalPath)));
    if (files.length > 0) sink.endFiles((bucket) => foldersOf(bucket).some((path) => isOver(this.#owed.get(path))));
    const mayBeMarked = (folder: Folder): boolean => isOver(folder) && !unfinished.has(folder.path);
    const failures: unknown[] = [];
    for (const folder of this.#owed.values()) {
      if (this.#closed.signal.aborted) return;
      if (folder.isStored) await this.#pay(folder, mayBeMarked).catch((error: unknown) => failures.push(error));
    }
    if (failures.length > 0) throw failures[0];
  }

  async #pay(folder: Folder, mayBeMarked: (folder: Folder) => boolean): Promise<void> {
    const { fileSystem, registrar, markDelayMs } = this.options;
    const { path, debt } = folder;
    if (!folder.isRegistered) await registrar?.register(fileSystem.uri + path, debt.values);
    folder.isRegistered = true;
    if (markDelayMs !== undefined && debt.endsAt !== undefined) {
      if (!mayBeMarked(folder)) return;
      await mark(fileSystem, `${path}/${MARKER}`);
    }
    if (this.#paid.size >= MOST_REMEMBERED) this.#paid.clear();
    this.#paid.add(path);
    this.#owed.delete(path);
    await this.context.receipts.commit(new Map([[KEY_PREFIX + path, undefined]]));
  }

  #dueAt({ debt, committedAt }: Folder): number {
    return Math.max(debt.endsAt ?? Infinity, committedAt) + (this.options.markDelayMs ?? Infinity);
  }
}

/** Every folder that a file lies below. */
function foldersOf(file: string): string[] {
  const path = posix.normalize(file);
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** Another agent, or an earlier run, may have made it already. */
async function mark(fileSystem: FileSystem, path: string): Promise<void> {
  if (!(await fileSystem.status(path))) await (await fileSystem.create(path)).close();
  await fileSystem.publish(path, path).catch((error: unknown) => {
    if (!hasCode(error, 'EEXIST')) throw error;
    // Only a store that stages files says this, and it is the staged one that goes.
    return fileSystem.remove(path);
  });
}
