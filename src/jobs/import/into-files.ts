import { posix } from 'node:path';
import { FatalError } from '../../core/errors.ts';
import type { FileSystem } from '../../storage/file-system.ts';
import { openFileSystem } from '../../storage/open-file-system.ts';
import type { Folder } from './folder.ts';
import type { Job } from './job.ts';
import type { Tally } from './part-reading.ts';
import { mendReplacement, putInPlace } from './publication.ts';
import { keptPrefix, Staging, sweep } from './staging.ts';
import { writeParts } from './write-parts.ts';

/** Writes a hidden folder, and then puts it in place. */
export async function importIntoFiles(job: Job, folder: Folder): Promise<Tally> {
  const { fileSystem, path } = await openFileSystem(folder.location, job.context);
  const stagings: Staging[] = [];
  try {
    const exists = await prepareTarget(job, fileSystem, path, folder);
    const placement = folder.placement === 'merge' ? 'replace' : folder.placement;
    // To add to a folder takes no right to its parent.
    const parent = folder.stagingParent ?? (exists && placement === 'append' ? path : posix.dirname(path));
    const kept = keptPrefix(job.context.stateDirectory, path);
    // The first import that adds to a folder is staged beside it, and the later ones in it.
    for (const swept of new Set([path, posix.dirname(path), parent])) await sweep(fileSystem, swept, kept);
    const stage = (): Staging => stagings[stagings.push(new Staging(fileSystem, parent)) - 1]!;

    let staging = stage();
    const tally = await writeParts(job, folder, staging);
    if (job.args.has('validate')) await (await import('./read-back.ts')).validate(job, folder, staging, tally);
    // The snapshot would hold up the database's own cleaning meanwhile.
    await job.connection.close();
    if (exists && folder.placement === 'merge') {
      staging = await (await import('./read-back.ts')).merge(job, folder, staging, path, stage());
    }
    if (placement !== 'append') await staging.markSuccess();

    job.context.interrupted().throwIfAborted();
    const target = await settledPath(job, folder, fileSystem, path, exists);
    if (job.context.checkpoint) await staging.keep(kept);
    const publication = staging.publicationAt(target, placement);
    if (job.context.checkpoint) {
      // Whatever fails from here on, the job may have recorded it, and will then finish it.
      stagings.pop();
      await job.context.checkpoint.prepare({ lastValue: job.lastValue, publication });
    }
    await putInPlace(fileSystem, publication);
    return tally;
  } finally {
    for (const staging of stagings) await staging.discard();
    await fileSystem.close();
  }
}

/** Mends a replacement that was cut short, and says whether the folder exists. */
async function prepareTarget(
  { args }: Job,
  fileSystem: FileSystem,
  path: string,
  { placement }: Folder,
): Promise<boolean> {
  const shown = fileSystem.uri + path;
  if (path === '/') throw new FatalError(`${shown} is the root; import into a folder below it`);
  await mendReplacement(fileSystem, path);
  const status = await fileSystem.status(path);
  if (status && !status.isDirectory) throw new FatalError(`${shown} is a file, not a folder`);
  if (status && placement === 'create') {
    const mend = args.has('incremental') ? '--merge-key or --append' : '--delete-target-dir or --append';
    throw new FatalError(`Output directory ${shown} already exists; use ${mend}`);
  }
  return status !== undefined;
}

async function settledPath(
  job: Job,
  folder: Folder,
  fileSystem: FileSystem,
  path: string,
  existed: boolean,
): Promise<string> {
  if (!folder.settle) return path;
  const settled = await openFileSystem(await folder.settle(), job.context);
  await settled.fileSystem.close();
  if (settled.fileSystem.uri !== fileSystem.uri) {
    throw new FatalError(`Hive has put the table on ${settled.fileSystem.uri}, away from its database; import again`);
  }
  // With the empty folder that Hive has just made out of the way, all the files show in one rename.
  if (!existed) await fileSystem.remove(settled.path).catch(() => {});
  return settled.path;
}
