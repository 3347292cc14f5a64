import { framingOf } from '../../config/shared/lines.ts';
import { forEachConcurrently } from '../../core/async.ts';
import { LF } from '../../core/bytes.ts';
import type { FileInfo, Writers } from '../../core/disk.ts';
import { withFile } from '../../core/files.ts';
import type { Host } from '../../engine/component.ts';
import { readBytes } from '../../formats/input.ts';
import type { SpoolSettings } from '../spooldir.ts';
import { isUnchanged } from './file.ts';
import { type Candidate, FILES_AT_ONCE } from './folder.ts';

/** A copy that has stalled nearly always stands in the middle of a line, so such a file is given this much longer. */
const PATIENCE = 5;

interface Sighting {
  readonly info: FileInfo;
  readonly quietSince: number;
  looksUnfinished?: boolean;
}

/** Holds back the files that may still be being written. */
export class Settling {
  #young = new Map<string, Sighting>();
  /** The files that were held back at the last look because a writer had them open. */
  #open = new Set<string>();
  /** When the first of the files that were held back is due. */
  nextAt = Number.POSITIVE_INFINITY;

  constructor(
    private readonly settings: SpoolSettings,
    private readonly host: Host,
    private readonly writers: Writers | undefined,
  ) {}

  async settled(candidates: readonly Candidate[]): Promise<Candidate[]> {
    return this.#closed(await this.#quiet(candidates));
  }

  /** Whole lines can be read under a writer's hands, provided that the file stays for the rest. */
  async #closed(candidates: readonly Candidate[]): Promise<Candidate[]> {
    const { settings, writers } = this;
    const isByLine = settings.deserializer === 'LINE' && !framingOf(settings).multiline;
    const before = this.#open;
    this.#open = new Set();
    writers?.catchUp();
    for (const { path, info } of candidates.filter(({ path }) => writers?.has(path))) {
      const mayGoOn = isByLine && settings.deletePolicy === 'never' && !path.endsWith('.gz');
      if (mayGoOn && !(await this.#looksUnfinished(path, info).catch(() => false))) continue;
      this.#open.add(path);
      if (!before.has(path)) this.host.log.info(`${path} is still open for writing, and is read once it is closed`);
    }
    return candidates.filter(({ path }) => !this.#open.has(path));
  }

  async #quiet(candidates: readonly Candidate[]): Promise<Candidate[]> {
    const { settleTime } = this.settings;
    const now = this.host.clock.now();
    this.#sight(candidates, now);
    const quiet = [...this.#young].filter(([, { quietSince }]) => quietSince + settleTime <= now);
    await forEachConcurrently(quiet, FILES_AT_ONCE, async ([path, sighting]) => {
      sighting.looksUnfinished ??= await this.#looksUnfinished(path, sighting.info).catch(() => false);
    });

    let queueSince = Number.POSITIVE_INFINITY;
    const held = new Set<string>();
    this.nextAt = Number.POSITIVE_INFINITY;
    for (const [path, { info, quietSince, looksUnfinished }] of this.#young) {
      const readyAt = quietSince + settleTime * (looksUnfinished ? PATIENCE : 1);
      if (readyAt <= now) continue;
      held.add(path);
      this.nextAt = Math.min(this.nextAt, readyAt);
      if (looksUnfinished && info.size > 0) queueSince = Math.min(queueSince, quietSince);
    }
    // Younger files keep their place behind it. If it is written to again it becomes the youngest, and they go ahead.
    for (const [path, { quietSince }] of quiet) if (quietSince >= queueSince) held.add(path);
    return candidates.filter(({ path }) => !held.has(path));
  }

  /** A file server's clock may be ahead, so a file is quiet since it was first seen as it is, at the latest. */
  #sight(candidates: readonly Candidate[], now: number): void {
    const before = this.#young;
    this.#young = new Map();
    for (const { path, info } of candidates) {
      if (info.modifiedMs + this.settings.settleTime * PATIENCE <= now) continue;
      const seen = before.get(path);
      const isAsSeen = seen && isUnchanged(seen.info, info);
      this.#young.set(path, isAsSeen ? seen : { info, quietSince: Math.min(info.modifiedMs, now) });
    }
  }

  async #looksUnfinished(path: string, { size }: FileInfo): Promise<boolean> {
    if (size === 0) return true;
    if (this.settings.deserializer !== 'LINE' || path.endsWith('.gz')) return false;
    const unit = Math.min(size, this.settings.inputCharset.newline.length);
    const end = await withFile(this.host.disk, path, 'read', (file) => readBytes(file, size - unit, unit));
    return !end.includes(LF);
  }
}
