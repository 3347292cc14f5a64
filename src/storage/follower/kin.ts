import type { FileInfo } from '../../core/disk.ts';
import { addTo } from '../../core/maps.ts';
import type { FileGroup } from './contracts.ts';
import { holds } from './fingerprint.ts';
import { keyOf } from './folder.ts';
import type { Sighting } from './folders.ts';
import type { FollowedFile } from './followed-file.ts';
import type { LostFiles } from './lost-files.ts';
import { loseIfOverwritten, openProbe, type Probe } from './probe.ts';
import type { Workplace } from './roster.ts';
import { possibleOriginals, unrotated } from './rotation-names.ts';

/** A copy is synced before its original is truncated, which takes the longer the larger it is. */
const SYNCED_BYTES_PER_MS = 20_000;

/** What a file that has no stream yet would be followed as. */
export interface Identity {
  readonly group: FileGroup;
  readonly followedAs: string;
}

/** A `copy` is looked at again when it changes, an `undecided` one in a while, and a `raced` one at once. */
type Verdict = 'own' | 'copy' | 'undecided' | 'raced';

/** How the files of one survey are related by rotation. A lineage is the files that were followed under one name. */
export class Kin {
  readonly #sightings = new Map<string, Sighting>();
  readonly #lastWrittenMs = new Map<string, number>();
  readonly #byFormerPath = new Map<string, FollowedFile[]>();
  readonly #lineages = new Map<string, FollowedFile[]>();
  /** Files that were empty when last seen and have been written since: a truncation may have left no trace. */
  readonly #unwitnessed = new Set<FollowedFile>();

  constructor(
    private readonly place: Workplace,
    sightings: readonly Sighting[],
  ) {
    for (const sighting of sightings) {
      this.#sightings.set(sighting.path, sighting);
      if (sighting.group) continue;
      const name = unrotated(sighting.path);
      this.#lastWrittenMs.set(name, this.lastWrittenMs(name, sighting.info));
    }
    for (const file of place.roster.files) {
      addTo(this.#byFormerPath, file.path, file);
      addTo(this.#lineages, file.details.followedAs, file);
      const info = file.details.head.end === 0 ? this.#sightings.get(file.path)?.info : undefined;
      const isWritten = info !== undefined && info.modifiedMs > file.details.sinceMs;
      if (isWritten && (file.key === undefined || info.size === 0)) this.#unwitnessed.add(file);
    }
  }

  /** The time of the file or of its rotated relatives, whichever is later. */
  lastWrittenMs(followedAs: string, { modifiedMs }: FileInfo): number {
    return Math.max(modifiedMs, this.#lastWrittenMs.get(followedAs) ?? modifiedMs);
  }

  isRotated({ path, isAway, key }: FollowedFile): boolean {
    const successor = this.#sightings.get(unrotated(path));
    return isAway || (successor !== undefined && keyOf(successor.info) !== key);
  }

  hasPlacedPredecessor(path: string): boolean {
    return !!this.#lineages.get(path)?.some((file) => file.key !== undefined);
  }

  /** A log can be rotated twice while nobody looks. The file in between was written under the followed name. */
  unseenGeneration({ path, info }: Sighting): Identity | undefined {
    if (!this.place.options.byName || this.#lineages.size === 0 || info.size === 0) return undefined;
    const followedAs = unrotated(path);
    const lineage = followedAs === path ? [] : (this.#lineages.get(followedAs) ?? []);
    const hasRotated = lineage.some(
      (file) => file.isAway || file.key === undefined || file.missing || this.#unwitnessed.has(file),
    );
    const group = lineage.find((file) => info.modifiedMs > file.details.sinceMs)?.group;
    return hasRotated && group ? { group, followedAs } : undefined;
  }

  /**
   * Between the copying and the truncation of a log, the copy looks like a new file. So a fresh file that has the
   * name and the beginning of a copy waits: it either inherits the original's stream, or turns out to be its own.
   */
  async judgeCopy({ path, group }: Sighting, probe: Probe, lost: LostFiles): Promise<Verdict> {
    const { host, options } = this.place;
    const { size, modifiedMs } = probe.info;
    const isFresh = Math.abs(host.clock.now() - modifiedMs) < options.graceMs + size / SYNCED_BYTES_PER_MS;
    for (const original of possibleOriginals(path)) {
      const known = this.#byFormerPath.get(original) ?? [];
      const isLive = this.#sightings.get(original)?.group !== undefined;
      if (size === 0 && (isLive || known.length > 0)) return 'copy';
      if (isLive && (isFresh || !group) && (await this.#beginsLike(original, probe))) {
        return isFresh ? 'undecided' : 'copy';
      }
      // The truncation may have come after the lost files were indexed.
      for (const file of known) await loseIfOverwritten(this.place, file);
      const indexed = lost.withPathOf({ path: original });
      if (known.some((file) => file.isOverwritten && !indexed.includes(file))) return 'raced';
    }
    return !group && (await this.#isBackup(probe)) ? 'copy' : 'own';
  }

  async #beginsLike(original: string, { key, head }: Probe): Promise<boolean> {
    const other = await this.place.troubles.attempt(openProbe(this.place.host.disk, original));
    await other?.handle.close();
    return !!other && other.key !== key && head.bytes.equals(other.head.bytes.subarray(0, head.bytes.length));
  }

  /** A file that no pattern asks for is read only if none of its lineage has the same content. */
  async #isBackup({ path, handle, info, head }: Probe): Promise<boolean> {
    for (const { details, latest } of this.#lineages.get(unrotated(path)) ?? []) {
      if (details.head.end === 0 || !(await holds(handle, details.head, head))) continue;
      if (info.size < (latest?.end ?? 0) || (await holds(handle, latest, head))) return true;
    }
    return false;
  }
}
