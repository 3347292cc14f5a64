/**
 * Flume's position file. The streams are the truth and the file follows them, unless somebody else has changed it.
 * To tell the two apart, the digest of each new content is stored before the file is replaced, beside the digest of
 * the old: whatever a crash leaves is one of the two, and anything else is an operator's or Flume's doing.
 */
import { basename, dirname } from 'node:path';
import { FatalError, messageOf } from '../../core/errors.ts';
import { draftOf, readFile, replaceFile } from '../../core/files.ts';
import { addTo } from '../../core/maps.ts';
import type { FileStream, FollowerHost, PositionFileOptions } from './contracts.ts';
import { pathIn } from './file-pattern.ts';
import { digestOf, NO_HEAD } from './fingerprint.ts';
import { keyOf } from './folder.ts';
import { type FollowedFile, inOrder } from './followed-file.ts';
import { changeNote, noteOf } from './note.ts';
import { formatPositions, type Position, parsePositions } from './position-format.ts';

const ABSENT = 'absent';

function lockOf(path: string): string {
  return pathIn(dirname(path), `.${basename(path)}.lock`);
}

export class PositionFile {
  /** The digest of what the file may hold now: one, unless a replacement has failed. */
  #digests: readonly string[] = [];
  #entries = Number.NaN;
  #written = new WeakMap<FollowedFile, Position>();

  private constructor(
    private readonly host: FollowerHost,
    private readonly options: PositionFileOptions,
    private readonly folderKey: string,
    readonly unlock: () => Promise<void>,
  ) {}

  static async lock(host: FollowerHost, options: PositionFileOptions): Promise<PositionFile> {
    const { disk } = host;
    const { path } = options;
    const unlock = await disk
      .makeDirectory(dirname(path))
      .then(() => disk.lock(lockOf(path)))
      .catch((error: unknown) => {
        throw new FatalError(`cannot keep the position file ${path}: ${messageOf(error)}`);
      });
    if (!unlock) throw new FatalError(`another source is using the position file ${path}; give each its own`);
    return new PositionFile(host, options, keyOf((await disk.stat(dirname(path)))!), unlock);
  }

  /** The names in a folder that must never be followed. */
  namesIn(folderKey: string): string[] {
    const { path } = this.options;
    return folderKey === this.folderKey ? [path, draftOf(path), lockOf(path)].map((own) => basename(own)) : [];
  }

  /** Makes the streams agree with a file that somebody else has written or deleted, in one durable step. */
  async obey(isFollowed: (path: string) => boolean): Promise<void> {
    const { disk, streams, log } = this.host;
    const { path, seed } = this.options;
    const { positionFile: ours, hasStarted } = noteOf(streams);
    const content = await readFile(disk, path);
    const digest = content ? digestOf(content) : ABSENT;
    this.#digests = [digest];
    // What we wrote is no order, even if the file has moved since.
    if ((content || ours?.path === path) && ours?.digests.includes(digest)) return;

    const source = content || ours || seed === undefined ? path : seed;
    const text = source === path ? content : await readFile(disk, source);
    const entries = text ? parsePositions(text, source) : [];
    const positions = entries.filter(({ file }) => isFollowed(file));
    if (ours?.path === path && entries.length > 0 && positions.length === 0) {
      return log.warn(`another source has written the position file ${path}; give each its own`);
    }
    // A config that names a new position file is no order to read everything again.
    const isReset = ours?.path === path && positions.length === 0;
    if (isReset)
      log.warn(`the position file ${path} was deleted or emptied, so the files are read as if for the first time`);
    else if (positions.length > 0) log.info(`taking over the positions in ${source}`);

    const changes = isReset
      ? streams.list().map((stream) => stream.retire())
      : this.#adopt(positions, ours?.path === path, ours?.digests.length !== 1);
    const positionFile = { path, digests: this.#digests };
    await Promise.all([...changes, changeNote(streams, { positionFile, hasStarted: hasStarted && !isReset })]);
  }

  /** Writes the safe positions, if they have changed or `isForced`. */
  async write(files: Iterable<FollowedFile>, isForced: boolean): Promise<void> {
    const { disk, streams } = this.host;
    const { path } = this.options;
    const listed = [...files].filter(isListed);
    const isCurrent = (file: FollowedFile): boolean => {
      const last = this.#written.get(file);
      return last?.pos === Number(file.stream.safe) && last.file === file.path && last.inode === file.details.inode;
    };
    if (!isForced && listed.length === this.#entries && listed.every(isCurrent)) return;

    const positions = listed.map(({ details, stream }) => ({
      inode: details.inode,
      pos: Number(stream.safe),
      file: details.path,
    }));
    const content = formatPositions(positions);
    const digest = digestOf(content);
    this.#digests = [...new Set([...this.#digests, digest])];
    this.#entries = Number.NaN;
    const announced = listed.map((file, index) => {
      const [before, pos] = [file.details.listed?.at(-1), positions[index]!.pos];
      return before === pos ? undefined : file.remember({ listed: before === undefined ? [pos] : [before, pos] });
    });
    await Promise.all([...announced, changeNote(streams, { positionFile: { path, digests: this.#digests } })]);
    await replaceFile(disk, path, [content]);
    this.#digests = [digest];
    await changeNote(streams, { positionFile: { path, digests: this.#digests } });
    this.#entries = listed.length;
    for (const [index, file] of listed.entries()) this.#written.set(file, positions[index]!);
  }

  /** An entry that is as we wrote it leaves its stream alone, which may be further on. Any other replaces it. */
  #adopt(positions: readonly Position[], isEdit: boolean, wasReplacing: boolean): Promise<unknown>[] {
    const { streams, clock } = this.host;
    const byInode = new Map<string, Position[]>();
    for (const position of positions) addTo(byInode, position.inode, position);
    const foreign = new Set(positions);
    const isOverruled = ({ details }: FileStream): boolean => {
      const entries = byInode.get(details.inode)?.filter((entry) => foreign.has(entry)) ?? [];
      const entry = entries.find(({ file }) => file === details.path) ?? entries[0];
      if (!entry) return isEdit && details.listed !== undefined && details.path === details.followedAs;
      if (!details.listed?.slice(wasReplacing ? 0 : -1).includes(entry.pos)) return true;
      foreign.delete(entry);
      return false;
    };
    const retired = streams
      .list()
      .sort(inOrder)
      .reverse()
      .filter(isOverruled)
      .map((stream) => stream.retire());
    const opened = [...foreign].map(({ inode, pos, file }, index) => {
      const details = { order: index - foreign.size, inode, path: file, followedAs: file, head: NO_HEAD };
      return streams.open({ ...details, sinceMs: clock.now(), listed: [pos] }, BigInt(pos));
    });
    return [...retired, ...opened];
  }
}

/** Flume lists the files that match. One that is lost may be on a mount that will be back. */
function isListed(file: FollowedFile): boolean {
  return !file.isAway && !file.isOverwritten && !file.isDeleted;
}
