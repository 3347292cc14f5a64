import { dirname } from 'node:path';
import { addTo } from '../../core/maps.ts';
import { headOf, SAMPLE_BYTES } from './fingerprint.ts';
import type { Sighting } from './folders.ts';
import type { FollowedFile } from './followed-file.ts';
import { isContinuedIn, type Probe } from './probe.ts';
import { isCompressed, possibleOriginals, unnumbered } from './rotation-names.ts';

/** File times may lag behind the clock, or come from another host's. */
const CLOCK_SLACK_MS = 60_000;

/** The lost files, by everything that may lead to them, so that a survey need not compare each with every file. */
export class LostFiles {
  readonly #byInode = new Map<string, FollowedFile[]>();
  readonly #byPath = new Map<string, FollowedFile[]>();
  readonly #byFamily = new Map<string, FollowedFile[]>();
  readonly #byHead = new Map<string, FollowedFile[]>();
  readonly #sinceMsByFolder = new Map<string, number>();
  readonly #found = new Set<FollowedFile>();

  /** Of several streams that an inode has held, the newest comes first. */
  constructor(files: Iterable<FollowedFile>) {
    for (const file of [...files].reverse()) {
      if (file.key !== undefined || file.isDeleted) continue;
      const { inode, path, head, sinceMs } = file.details;
      addTo(this.#byInode, inode, file);
      addTo(this.#byPath, path, file);
      addTo(this.#byFamily, unnumbered(path), file);
      // A few equal bytes prove nothing about files with unrelated names.
      if (head.end === SAMPLE_BYTES) addTo(this.#byHead, head.hash, file);
      const folder = dirname(path);
      this.#sinceMsByFolder.set(folder, Math.min(sinceMs, this.#sinceMsByFolder.get(folder) ?? sinceMs));
    }
  }

  withInodeOf({ info }: Pick<Sighting, 'info'>): readonly FollowedFile[] {
    return this.#byInode.get(String(info.inode)) ?? [];
  }

  withPathOf({ path }: Pick<Sighting, 'path'>): readonly FollowedFile[] {
    return this.#byPath.get(path) ?? [];
  }

  /** Whether a file that no pattern matches is worth opening. */
  mayBeIn(sighting: Sighting): boolean {
    if (this.withInodeOf(sighting).length + this.withPathOf(sighting).length > 0) return true;
    const { path, info } = sighting;
    const sinceMs = this.#sinceMsByFolder.get(dirname(path));
    if (sinceMs === undefined || info.size === 0 || isCompressed(path)) return false;
    return info.modifiedMs >= sinceMs - CLOCK_SLACK_MS || this.#byFamily.has(unnumbered(path));
  }

  /** The lost file that goes on in the probed one. Only a matching name can revive one that the config dropped. */
  async findIn(probe: Probe, isMatched: boolean): Promise<FollowedFile | undefined> {
    const isLost = (file: FollowedFile) => file.key === undefined && !this.#found.has(file);
    let found: FollowedFile | undefined;
    for (const file of this.#candidatesFor(probe)) {
      if (!isLost(file) || !(isMatched || file.group) || !(await isContinuedIn(file, probe)) || !isLost(file)) continue;
      found = file;
      this.#found.add(file);
      break;
    }
    for (const file of this.withInodeOf(probe)) if (isLost(file) && file.path === probe.path) file.isOverwritten = true;
    return found;
  }

  /** The likeliest first. */
  #candidatesFor(probe: Probe): Set<FollowedFile> {
    return new Set([
      ...this.withInodeOf(probe),
      ...this.withPathOf(probe),
      ...possibleOriginals(probe.path).flatMap((path) => this.#byPath.get(path) ?? []),
      ...(this.#byFamily.get(unnumbered(probe.path)) ?? []),
      ...(this.#byHead.get(headOf(probe.head.bytes).hash) ?? []),
    ]);
  }
}
