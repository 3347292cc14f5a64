/** The two steps that read an import's files again, while they are still hidden. */
import { posix } from 'node:path';
import { FatalError } from '../../core/errors.ts';
import type { Column } from '../../core/table.ts';
import { findColumn } from '../../db/sql.ts';
import { StagedFileSystem } from '../../storage/staging/staged-file-system.ts';
import { addChecksums, checksumOf, checksumText, NO_ROWS } from '../checksum.ts';
import { mergeFolders } from '../merge/merge.ts';
import { SQOOP_LAYOUT } from '../sqoop/text-flags.ts';
import { TableFolder } from '../table-input/folder.ts';
import type { Folder } from './folder.ts';
import type { Job } from './job.ts';
import type { Tally } from './part-reading.ts';
import { SUCCESS } from './publication.ts';
import type { Staging } from './staging.ts';

/** The database counts the rows of the snapshot by itself, and the files must give back every value that was read. */
export async function validate(job: Job, folder: Folder, staging: Staging, read: Tally): Promise<void> {
  const { format } = folder;
  const counted = Number((await job.connection.query(job.splits.countQuery)).rows[0]![0]);
  const files = await filesOf(staging, job);
  let stored = NO_ROWS;
  for await (const { rows } of files.read(namedAsStored(folder), {
    layout: 'layout' in format ? format.layout : SQOOP_LAYOUT,
  })) {
    job.context.interrupted().throwIfAborted();
    stored = addChecksums(stored, checksumOf(rows));
  }
  if (stored.rows !== counted) {
    throw new FatalError(`validation failed: the database has ${counted} rows, and the files have ${stored.rows}`);
  }
  const [expected, found] = [checksumText(read.checksum), checksumText(stored)];
  if (found !== expected) {
    throw new FatalError(`validation failed: the rows have the checksum ${expected}, and the files have ${found}`);
  }
  job.context.log.info(`Data successfully validated: ${counted} rows, checksum ${found}`);
}

/** Fills `merged` with the rows of `newer`, and with those of the folder at `path` that they do not replace. */
export async function merge(job: Job, folder: Folder, newer: Staging, path: string, merged: Staging): Promise<Staging> {
  const { fileSystem } = merged;
  const { format, columns } = folder;
  const older = await TableFolder.at(fileSystem, path, job.context);
  if (fileSystem instanceof StagedFileSystem) await refuseHalfMerged(fileSystem, path, older);
  await mergeFolders(
    {
      newer: await filesOf(newer, job),
      older,
      key: job.args.list('merge-key')!.map((name) => columns.indexOf(findColumn(columns, name))),
      columns: namedAsStored(folder),
      format,
    },
    async (name) => {
      // An object store must keep the old file until it has the new one.
      const isTaken = fileSystem instanceof StagedFileSystem && (await fileSystem.status(posix.join(path, name)));
      return fileSystem.create(merged.add(isTaken ? name.replace('00000', '00001') : name));
    },
    job.context,
  );
  return merged;
}

/** A merge that was cut short may have left its file beside those that it replaces, and each row in both. */
async function refuseHalfMerged(fileSystem: StagedFileSystem, path: string, { files }: TableFolder): Promise<void> {
  const isMerged = files.some((file) => /^part-r-0000[01]/.test(posix.basename(file.path)));
  if (!isMerged || files.length === 1 || (await fileSystem.status(posix.join(path, SUCCESS)))) return;
  throw new FatalError(
    `a merge into ${fileSystem.uri}${path} was cut short: if the newest file is a part-r file, remove the others; if not, add an empty ${SUCCESS}`,
  );
}

async function filesOf({ fileSystem, paths }: Staging, { context }: Job): Promise<TableFolder> {
  return new TableFolder(
    fileSystem,
    await Promise.all(paths.map(async (path) => (await fileSystem.status(path))!)),
    context,
  );
}

function namedAsStored({ format, columns }: Folder): readonly Column[] {
  return 'fieldNames' in format
    ? columns.map((column, index) => ({ ...column, name: format.fieldNames[index]! }))
    : columns;
}
