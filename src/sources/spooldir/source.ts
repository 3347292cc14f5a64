import { basename } from 'node:path';
import { Condition, mayGoUnheard } from '../../core/async.ts';
import { sleep } from '../../core/clock.ts';
import type { Writers } from '../../core/disk.ts';
import { hasCode } from '../../core/errors.ts';
import { emitFramed } from '../../engine/shared/emit-framed.ts';
import type { Source, SourceContext } from '../../engine/source.ts';
import type { SpoolSettings } from '../spooldir.ts';
import { Completer } from './completer.ts';
import type { Deserializer } from './deserializers.ts';
import { isUnchanged, SpoolFile } from './file.ts';
import { type Candidate, SpoolFolder } from './folder.ts';
import { Problems } from './problems.ts';
import { type FileStream, Progress } from './progress.ts';
import { Settling } from './settling.ts';
import { trackingOf } from './tracking.ts';

/** Files are opened in groups, which share the sync that makes their streams durable. */
const GROUP_FILES = 64;
const GROUP_BYTES = 16 << 20;
const MOST_BUSY_FILES = 2048;

/** A look at a crowded folder costs more, so it is taken less often: while idle, and while changes keep coming. */
const IDLE_MS_PER_NAME = 0.3;
const REST_MS_PER_NAME = 0.005;

interface Opened {
  readonly file: SpoolFile;
  readonly stream: FileStream;
}

export class SpoolSource implements Source {
  readonly #deserialize: Deserializer;
  readonly #problems: Problems;
  readonly #progress: Progress;
  readonly #folder: SpoolFolder;
  readonly #completer: Completer;
  readonly #settling: Settling;
  /** The files that are being read, or whose events are not yet safe, with their inodes. */
  readonly #busy = new Map<string, bigint>();
  readonly #news = new Condition();
  #hasChanged = false;
  #isClosed = false;
  #failure: { error: unknown } | undefined;

  constructor(
    private readonly settings: SpoolSettings,
    private readonly context: SourceContext,
    deserialize: Deserializer,
    private readonly writers: Writers | undefined,
  ) {
    const tracking = trackingOf(settings, context);
    this.#deserialize = deserialize;
    this.#problems = new Problems(context);
    this.#progress = new Progress(settings, context);
    this.#completer = new Completer(context.disk, tracking, this.#progress, this.#problems);
    this.#settling = new Settling(settings, context, writers);
    this.#folder = new SpoolFolder(settings, context, tracking, this.#problems, writers, (path) => {
      if (!this.#busy.has(path)) this.#wake();
    });
  }

  async run(stopping: AbortSignal): Promise<void> {
    const { clock } = this.context;
    stopping.addEventListener('abort', () => this.#wake(), { once: true });
    await this.#progress.takeOverFromFlume();
    while (!stopping.aborted) {
      if (this.#failure) throw this.#failure.error;
      this.#hasChanged = false;
      const { ready, names } = await this.#look();
      await this.#readAll(ready, stopping);
      const idleMs = Math.max(this.settings.pollDelay, names * IDLE_MS_PER_NAME, 1);
      await sleep(clock, names * REST_MS_PER_NAME, stopping);
      if (!this.#hasChanged) await this.#waitForNews(Math.min(idleMs, this.#settling.nextAt - clock.now()));
    }
  }

  async close(): Promise<void> {
    this.#folder.close();
    this.writers?.close();
    await this.#completer.idle();
    this.#isClosed = true;
    await this.#completer.idle();
  }

  #wake(): void {
    this.#hasChanged = true;
    this.#news.notify();
  }

  async #waitForNews(limitMs: number): Promise<void> {
    const cancel = this.context.clock.after(limitMs, () => this.#wake());
    await this.#news.until(() => this.#hasChanged);
    cancel();
  }

  async #look(): Promise<{ ready: Candidate[]; names: number }> {
    // A copy: what the listing says of a file that is completed meanwhile is out of date.
    const [busy, busyInodes] = [new Set(this.#busy.keys()), new Set(this.#busy.values())];
    const listing = await this.#folder.list({ busy, begun: this.#progress });
    await this.#progress.reconcile(listing, busy);
    const listed = new Set(listing.candidates.map(({ path }) => path));
    this.#problems.keepOnly((path) => listed.has(path) || listing.failed.has(path) || busy.has(path));
    // A busy file that was renamed is recognised under its new name once it is no longer busy.
    const ready = (await this.#settling.settled(listing.candidates)).filter(
      ({ path, info }) => !busyInodes.has(info.inode) && !this.#problems.holdsBack(path, info),
    );
    return { ready: ready.sort((a, b) => this.#compare(a, b)), names: listing.names };
  }

  /** Begun files come first. Any order will do for `random`. */
  #compare(a: Candidate, b: Candidate): number {
    const byAge = (a.info.modifiedMs - b.info.modifiedMs) * (this.settings.consumeOrder === 'youngest' ? -1 : 1);
    const byProgress = Number(this.#progress.has(b.path)) - Number(this.#progress.has(a.path));
    return byProgress || byAge || (a.path < b.path ? -1 : 1);
  }

  /** Opens each group while the one before it is read. */
  async #readAll(ready: readonly Candidate[], stopping: AbortSignal): Promise<void> {
    const groups = groupsOf(ready);
    const openGroup = (group: readonly Candidate[] = []) => group.map((one) => mayGoUnheard(this.#open(one)));
    const opening = openGroup(groups[0]);
    const isOvertaken = () => this.settings.consumeOrder === 'youngest' && this.#hasChanged;
    try {
      for (let index = 0; opening.length > 0; index++) {
        const count = opening.length;
        await this.#news.until(() => this.#busy.size < MOST_BUSY_FILES || stopping.aborted);
        if (!isOvertaken()) opening.push(...openGroup(groups[index + 1]));
        for (let left = count; left > 0; left--) {
          if (stopping.aborted) return;
          const opened = await opening.shift();
          if (opened) await this.#read(opened, stopping);
        }
      }
    } finally {
      await Promise.allSettled(opening.map(async (unread) => (await unread)?.file.close()));
    }
  }

  async #open(candidate: Candidate): Promise<Opened | undefined> {
    const { path, info } = candidate;
    let file: SpoolFile | undefined;
    try {
      file = await SpoolFile.open(this.context.disk, path);
      // One that has changed since it was listed has to settle again.
      const stream = isUnchanged(info, file.info) ? await this.#progress.streamOf(candidate, file) : undefined;
      if (stream) return { file, stream };
    } catch (error) {
      if (!hasCode(error, 'ENOENT')) this.#problems.report(path, error, info);
    }
    await file?.close();
    return undefined;
  }

  /** Returns when the channels have taken the file. It is completed later, once its events are safe. */
  async #read({ file, stream }: Opened, stopping: AbortSignal): Promise<void> {
    const { path, shown } = stream.details;
    const headers = this.#headersOf(shown);
    let from = stream.safe;
    let safe: Promise<unknown> = Promise.resolve();
    let isEmitting = false;
    let isWhole = true;
    this.#busy.set(path, file.info.inode);
    try {
      for await (const { framed, block } of this.#deserialize(file, Number(from))) {
        if (stopping.aborted) return;
        isEmitting = true;
        const delivery = await emitFramed(this.context, framed, { at: { stream: stream.id, from }, block, headers });
        isEmitting = false;
        safe = Promise.all([safe, delivery.safe]);
        from += BigInt(framed.consumed);
      }
    } catch (error) {
      if (isEmitting) throw error;
      isWhole = false;
      this.#problems.report(path, error, file.info);
    } finally {
      file.close().catch(() => {});
    }
    this.#finish(stream, safe, isWhole);
  }

  async #finish(stream: FileStream, safe: Promise<unknown>, isWhole: boolean): Promise<void> {
    try {
      await safe;
      if (isWhole && !this.#isClosed) await this.#completer.complete(stream);
    } catch (error) {
      this.#failure ??= { error };
      this.#wake();
    }
    this.#busy.delete(stream.details.path);
    this.#news.notify();
  }

  #headersOf(path: string): Map<string, string> {
    const { fileHeader, fileHeaderKey, basenameHeader, basenameHeaderKey } = this.settings;
    const headers = new Map<string, string>();
    if (fileHeader) headers.set(fileHeaderKey, path);
    if (basenameHeader) headers.set(basenameHeaderKey, basename(path));
    return headers;
  }
}

function groupsOf(candidates: readonly Candidate[]): Candidate[][] {
  const groups: Candidate[][] = [];
  let bytes = GROUP_BYTES;
  for (const candidate of candidates) {
    if (bytes >= GROUP_BYTES || groups.at(-1)!.length === GROUP_FILES) {
      groups.push([]);
      bytes = 0;
    }
    groups.at(-1)!.push(candidate);
    bytes += candidate.info.size;
  }
  return groups;
}
