/** Puts staged files in place. Each step is told by what the file system holds, so any of it can be done again. */
import { posix } from 'node:path';
import { FatalError, unlessMissing } from '../../core/errors.ts';
import type { Json } from '../../core/json.ts';
import { expectVersion } from '../../core/records.ts';
import type { FileSystem } from '../../storage/file-system.ts';
import type { FileSystemOptions } from '../../storage/file-system-scheme.ts';
import { openFileSystem } from '../../storage/open-file-system.ts';
import { removeTree } from '../../storage/remove-tree.ts';
import { StagedFileSystem } from '../../storage/staging/staged-file-system.ts';

export const PUBLICATION_VERSION = 1;
export const SUCCESS = '_SUCCESS';
/** In a staging folder whose files are being appended: a line of JSON with each one's name and final path. */
const MOVES = '_MOVES.1';
const NUMBERED = /^(part-[mr]-)(\d{5,})(.*)$/s;

export type Placement = 'create' | 'append' | 'replace';

export type Publication = {
  readonly version: number;
  /** The file system's URI. */
  readonly root: string;
  readonly staging: string;
  /** In the order in which they are to show. */
  readonly files: readonly string[];
  readonly target: string;
  readonly placement: Placement;
};

/** Finishes what a saved job has recorded. `null` stands for an import that had no files. */
export async function publish(recorded: Json, options: FileSystemOptions): Promise<void> {
  if (recorded === null) return;
  const publication = recorded as Publication;
  expectVersion(publication.version, PUBLICATION_VERSION, 'the unfinished import');
  const { fileSystem } = await openFileSystem(publication.root + publication.target, options);
  await putInPlace(fileSystem, publication).finally(() => fileSystem.close());
}

export async function putInPlace(fileSystem: FileSystem, publication: Publication): Promise<void> {
  const { staging, target, placement } = publication;
  if (fileSystem instanceof StagedFileSystem) return upload(fileSystem, publication);
  if (await fileSystem.status(staging)) {
    const exists = await fileSystem.status(target);
    if (exists && placement === 'append') {
      await append(fileSystem, publication);
      return removeTree(fileSystem, staging);
    }
    if (exists && placement === 'replace') await fileSystem.publish(target, replacedOf(target));
    await fileSystem.publish(staging, target);
  }
  if (placement === 'replace') await mendReplacement(fileSystem, target);
}

/** Where a folder lies between the two renames that replace it. */
function replacedOf(target: string): string {
  return posix.join(posix.dirname(target), `.${posix.basename(target)}.millrace-replaced`);
}

/** Removes the folder that `target` has replaced, or if a crash came in between, brings it back. */
export async function mendReplacement(fileSystem: FileSystem, target: string): Promise<void> {
  const replaced = replacedOf(target);
  if (fileSystem instanceof StagedFileSystem || !(await fileSystem.status(replaced))) return;
  await ((await fileSystem.status(target)) ? removeTree(fileSystem, replaced) : fileSystem.publish(replaced, target));
}

async function append(fileSystem: FileSystem, publication: Publication): Promise<void> {
  const moves = await numberedOn(fileSystem, publication);
  const note = posix.join(publication.staging, MOVES);
  await fileSystem.remove(note);
  const file = await fileSystem.create(note);
  await file.write([Buffer.from(JSON.stringify(moves))]);
  await file.close();
  for (const [path, finalPath] of moves) await fileSystem.publish(path, finalPath);
}

/** Takes back the files of an append that did not get to its end. */
export async function undoAppend(fileSystem: FileSystem, staging: string): Promise<void> {
  const note = posix.join(staging, MOVES);
  if (!(await fileSystem.status(note))?.size) return;
  const chunks: Buffer[] = [];
  for await (const chunk of fileSystem.read(note)) chunks.push(chunk);
  const moves = JSON.parse(Buffer.concat(chunks).toString()) as [string, string][];
  const waiting = await Promise.all(moves.map(([path]) => fileSystem.status(path)));
  // Back they go, so that a name is never removed twice: it may be another import's by then.
  for (const [index, [path, finalPath]] of moves.entries()) {
    if (waiting.some(Boolean) && !waiting[index]) await unlessMissing(fileSystem.publish(finalPath, path));
  }
  await fileSystem.remove(note);
}

/** The files that still wait, each with its path in the target, numbered on from the highest that is there. */
async function numberedOn(
  fileSystem: FileSystem,
  { staging, files, target }: Publication,
): Promise<[string, string][]> {
  const present = (await unlessMissing(fileSystem.list(target))) ?? [];
  const numbers = present.map(({ path }) => Number(NUMBERED.exec(posix.basename(path))?.[2] ?? -1));
  let next = numbers.reduce((a, b) => Math.max(a, b), -1) + 1;
  const moves: [string, string][] = [];
  for (const name of files) {
    const path = posix.join(staging, name);
    if (!(await fileSystem.status(path))) continue;
    const finalName = name.replace(NUMBERED, (_, prefix, __, rest) => prefix + `${next++}`.padStart(5, '0') + rest);
    moves.push([path, posix.join(target, finalName)]);
  }
  return moves;
}

/** An object store cannot rename a folder, so there `_SUCCESS` is the first to go and the last to come. */
async function upload(fileSystem: FileSystem, publication: Publication): Promise<void> {
  const { staging, files, target, placement } = publication;
  const moves: [string, string][] = [];
  const uploaded = new Set<string>();
  if (placement === 'append') moves.push(...(await numberedOn(fileSystem, publication)));
  else {
    for (const name of files) {
      const [path, finalPath] = [posix.join(staging, name), posix.join(target, name)];
      if (await fileSystem.status(path)) moves.push([path, finalPath]);
      else if (await fileSystem.status(finalPath)) uploaded.add(finalPath);
      else throw new FatalError(`the staged file for ${fileSystem.uri}${finalPath} is gone`);
    }
  }
  const isReplacing = placement === 'replace' && moves.length > 0;
  if (isReplacing) await fileSystem.remove(posix.join(target, SUCCESS));
  const listed = isReplacing ? ((await unlessMissing(fileSystem.list(target))) ?? []) : [];
  const old = new Set(listed.map(({ path }) => path).filter((path) => !uploaded.has(path)));
  for (const [path, finalPath] of moves) {
    // An old file stays until its name is needed or all new ones are there: it may be the only copy of merged rows.
    for (const each of posix.basename(path) === SUCCESS ? [...old] : [finalPath]) {
      if (old.delete(each)) await removeTree(fileSystem, each);
    }
    await fileSystem.publish(path, finalPath);
  }
}
