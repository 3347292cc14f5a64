import { join, resolve } from 'node:path';
import { forEachConcurrently } from '../../core/async.ts';
import type { Cancel } from '../../core/clock.ts';
import type { FileInfo, Writers } from '../../core/disk.ts';
import { hasCode } from '../../core/errors.ts';
import type { Host } from '../../engine/component.ts';
import type { SpoolSettings } from '../spooldir.ts';
import { isUnchanged } from './file.ts';
import type { Problems } from './problems.ts';
import type { Delivered } from './renamed-files.ts';
import { type Tracking, trackerFolderOf } from './tracking.ts';

export const FILES_AT_ONCE = 16;
const SOONEST_RECHECK_MS = 1_000;
const LATEST_RECHECK_MS = 3_600_000;

/** A file that has something to read, or has to be completed. */
export interface Candidate {
  readonly path: string;
  readonly info: FileInfo;
  /** It was delivered before, and has changed since. */
  readonly earlier: Delivered | undefined;
}

export interface Listing {
  readonly candidates: Candidate[];
  /** The folders and files that could not be looked at. */
  readonly failed: Set<string>;
  /** How many names there were, which is what a look costs. */
  names: number;
}

/** What the source knows already, by path. */
export interface Known {
  /** To be left alone for now. */
  readonly busy: ReadonlySet<string>;
  /** Begun, and so to be finished whatever the patterns say now. */
  readonly begun: Pick<ReadonlySet<string>, 'has'>;
}

/** Finds the files to read in the spooling folder, and hears of changes there. */
export class SpoolFolder {
  readonly #root: string;
  readonly #watches = new Map<string, { inode: bigint | undefined; cancel: Cancel }>();
  /** When each delivered file is next looked at: the longer it has been unchanged, the later. */
  #recheckAt = new Map<string, number>();

  constructor(
    private readonly settings: SpoolSettings,
    private readonly host: Host,
    private readonly tracking: Tracking,
    private readonly problems: Problems,
    private readonly writers: Writers | undefined,
    private readonly changed: (path: string) => void,
  ) {
    this.#root = resolve(settings.spoolDir);
  }

  async list(known: Known): Promise<Listing> {
    const listing: Listing = { candidates: [], failed: new Set(), names: 0 };
    const folders = new Set([this.#root]);
    const rechecks = this.#recheckAt;
    this.#recheckAt = new Map();
    for (const folder of folders) {
      await this.#guarded(folder, listing, () => this.#listFolder(folder, known, rechecks, folders, listing));
    }
    for (const folder of this.#watches.keys()) if (!folders.has(folder)) this.#unwatch(folder);
    return listing;
  }

  close(): void {
    for (const folder of this.#watches.keys()) this.#unwatch(folder);
  }

  async #listFolder(
    folder: string,
    { busy, begun }: Known,
    rechecks: ReadonlyMap<string, number>,
    folders: Set<string>,
    listing: Listing,
  ): Promise<void> {
    await this.#watch(folder);
    const entries = await this.host.disk.list(folder);
    const isDelivered = await this.tracking.deliveredIn(folder);
    const now = this.host.clock.now();
    const due: [path: string, wasDelivered: boolean][] = [];
    listing.names += entries.length;
    for (const { name, kind } of entries) {
      const path = `${folder}/${name}`;
      if (kind === 'directory') {
        if (this.#takesFolder(name, path)) folders.add(path);
      } else if (!isDelivered(name) || begun.has(path)) {
        if (!busy.has(path) && (begun.has(path) || this.#takesFile(name))) due.push([path, isDelivered(name)]);
      } else if (this.tracking.remembers(path)) {
        const recheckAt = rechecks.get(path) ?? 0;
        if (recheckAt > now) this.#recheckAt.set(path, recheckAt);
        else due.push([path, true]);
      }
    }
    await forEachConcurrently(due, FILES_AT_ONCE, async ([path, wasDelivered]) => {
      if (busy.has(path)) return;
      await this.#guarded(path, listing, () => this.#inspect(path, wasDelivered, begun.has(path), listing));
    });
  }

  async #inspect(path: string, wasDelivered: boolean, isBegun: boolean, listing: Listing): Promise<void> {
    const info = await this.host.disk.stat(path);
    if (!info && path.includes('\uFFFD')) throw new Error('its name is not UTF-8');
    if (info?.kind !== 'file') return;
    const earlier = wasDelivered ? await this.tracking.recordOf(path) : undefined;
    const isDone = earlier ? isUnchanged(earlier, info) : wasDelivered && !isBegun;
    if (isDone) {
      const now = this.host.clock.now();
      this.#recheckAt.set(path, now + Math.min(Math.max(now - info.modifiedMs, SOONEST_RECHECK_MS), LATEST_RECHECK_MS));
    } else {
      listing.candidates.push({ path, info, earlier });
    }
  }

  async #guarded(path: string, listing: Listing, look: () => Promise<void>): Promise<void> {
    try {
      await look();
    } catch (error) {
      if (path !== this.#root && hasCode(error, 'ENOENT')) return;
      listing.failed.add(path);
      this.problems.report(path, error);
    }
  }

  #takesFolder(name: string, path: string): boolean {
    const { recursiveDirectorySearch } = this.settings;
    return recursiveDirectorySearch && !this.#ignores(name) && path !== trackerFolderOf(this.settings);
  }

  #takesFile(name: string): boolean {
    const { fileSuffix, includePattern } = this.settings;
    return !name.endsWith(fileSuffix) && !this.#ignores(name) && (includePattern?.matchesWhole(name) ?? true);
  }

  #ignores(name: string): boolean {
    return name.startsWith('.') || (this.settings.ignorePattern?.matchesWhole(name) ?? false);
  }

  /** A watch ends with its folder, so one that was made anew is watched anew. */
  async #watch(folder: string): Promise<void> {
    const inode = (await this.host.disk.stat(folder))?.inode;
    if (this.#watches.get(folder)?.inode === inode) return;
    this.#unwatch(folder);
    try {
      const unwatch = this.host.disk.watch(folder, (name, what) => this.#heard(folder, name, what));
      const unwatchWriters = this.writers?.watch(folder);
      const cancel = (): void => {
        unwatch();
        unwatchWriters?.();
      };
      this.#watches.set(folder, { inode, cancel });
    } catch {
      // The system has run out of watches, or the folder has gone. Polling finds the files all the same.
    }
  }

  #heard(folder: string, name: string | undefined, what: 'name' | 'content'): void {
    this.writers?.catchUp();
    const path = join(folder, name ?? '');
    const wasDelivered = this.#recheckAt.delete(path);
    const mayBeNew = name === undefined || (what === 'name' && !this.#ignores(name));
    if (wasDelivered || (mayBeNew && !path.endsWith(this.settings.fileSuffix))) this.changed(path);
  }

  #unwatch(folder: string): void {
    this.#watches.get(folder)?.cancel();
    this.#watches.delete(folder);
  }
}
