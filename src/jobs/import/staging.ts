/**
 * An import is written into a hidden folder, `.millrace-<machine>-<process>-<random>`, whose name tells a later import
 * whether its writer can still be alive. A saved job renames it to `.millrace-kept-<keeper>-<random>` before it
 * records it, and then only that job can tell whether it is still wanted.
 */
import { createHash, randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { posix } from 'node:path';
import { hasCode, unlessMissing } from '../../core/errors.ts';
import type { FileSystem } from '../../storage/file-system.ts';
import { removeTree } from '../../storage/remove-tree.ts';
import { StagedFileSystem } from '../../storage/staging/staged-file-system.ts';
import { type Placement, PUBLICATION_VERSION, type Publication, SUCCESS, undoAppend } from './publication.ts';

const digestOf = (text: string): string => createHash('sha256').update(text).digest('hex');
const MACHINE = digestOf(hostname()).slice(0, 8);
const OF_THIS_MACHINE = new RegExp(`^\\.millrace-${MACHINE}-(\\d+)-`);

/** How the folders begin that the saved job with this state has kept for `target`. */
export function keptPrefix(stateDirectory: string, target: string): string {
  return `.millrace-kept-${digestOf(JSON.stringify([MACHINE, stateDirectory, target])).slice(0, 16)}-`;
}

export class Staging {
  readonly files: string[] = [];
  folder: string;

  constructor(
    readonly fileSystem: FileSystem,
    parent: string,
  ) {
    this.folder = posix.join(parent, `.millrace-${MACHINE}-${process.pid}-${randomBytes(6).toString('hex')}`);
  }

  /** The path of a new file. */
  add(name: string): string {
    this.files.push(name);
    return posix.join(this.folder, name);
  }

  get paths(): string[] {
    return this.files.map((name) => posix.join(this.folder, name));
  }

  /** Adds the file that is the last to show. */
  async markSuccess(): Promise<void> {
    await (await this.fileSystem.create(this.add(SUCCESS))).close();
  }

  publicationAt(target: string, placement: Placement): Publication {
    const { fileSystem, folder, files } = this;
    return { version: PUBLICATION_VERSION, root: fileSystem.uri, staging: folder, files, target, placement };
  }

  /** From now on no other import takes it for abandoned. */
  async keep(prefix: string): Promise<void> {
    if (this.fileSystem instanceof StagedFileSystem) return;
    const kept = posix.join(posix.dirname(this.folder), prefix + randomBytes(6).toString('hex'));
    await this.fileSystem.publish(this.folder, kept);
    this.folder = kept;
  }

  /** Never fails: what is left is hidden, and the next import removes it. */
  async discard(): Promise<void> {
    await discard(this.fileSystem, this.folder, this.paths).catch(() => {});
  }
}

/**
 * Removes what the killed imports of this machine have left in `parent`. A saved job has finished what it had recorded
 * before it imports again, so a folder that still begins with its `kept` was never recorded.
 */
export async function sweep(fileSystem: FileSystem, parent: string, kept?: string): Promise<void> {
  if (fileSystem instanceof StagedFileSystem) return;
  // A folder that may be written to but not listed is no reason to fail.
  for (const { path } of await fileSystem.list(parent).catch(() => [])) {
    const name = posix.basename(path);
    const writer = OF_THIS_MACHINE.exec(name)?.[1];
    if (writer ? !isAlive(Number(writer)) : kept && name.startsWith(kept))
      await discard(fileSystem, path, []).catch(() => {});
  }
}

async function discard(fileSystem: FileSystem, folder: string, paths: readonly string[]): Promise<void> {
  await undoAppend(fileSystem, folder);
  // A store that uploads does not list the files that wait.
  if (fileSystem instanceof StagedFileSystem) for (const path of paths) await fileSystem.remove(path);
  else await unlessMissing(removeTree(fileSystem, folder));
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, 'ESRCH');
  }
}
