import { expect } from 'vitest';
import { localDisk } from '../../../dist/core/local-disk.js';
import { publish } from '../../../dist/jobs/import/publication.js';
import { openForTest, readWhole } from '../../support/file-systems.ts';
import { jobContext, sqliteItems, sqliteWith, sqoop } from '../../support/imports.ts';

/** Creates, adds to, replaces and exports the folder at `location`, which `options` know how to reach. */
export async function importsInto(location, options) {
  const database = sqliteWith(sqliteItems(6));
  const run = (flags, more = {}) =>
    sqoop(['import', ...database.flags, '--table', 'items', '-m', 2, '--target-dir', location, ...flags], {
      ...options,
      ...more,
    });
  const { fileSystem, path } = await openForTest(location, options);
  const namesIn = async (folder) =>
    (await fileSystem.list(folder)).map((file) => file.path.slice(folder.length + 1)).sort();
  const idsIn = async (name) => `${await readWhole(fileSystem, `${path}/${name}`)}`.match(/^\d+/gm).join();

  const exported = async () => {
    database.sql('DELETE FROM items');
    const words = ['export', ...database.flags, '--table', 'items', '--export-dir', location, '--validate'];
    return (await sqoop(words, options)).rows;
  };

  await run(['--where', 'id <= 4', '--validate']);
  expect(await namesIn(path)).toEqual(['_SUCCESS', 'part-m-00000', 'part-m-00001']);

  // A saved job that ends as soon as it has recorded the import, and finishes it in its next run.
  const { stateDirectory } = jobContext();
  const prepare = (recorded) => Promise.reject(recorded);
  const append = ['--incremental', 'append', '--check-column', 'id', '--last-value', 4];
  const { publication } = await run(append, { stateDirectory, checkpoint: { prepare } }).catch((recorded) => recorded);
  expect((await namesIn(path)).filter((name) => name.startsWith('part'))).toHaveLength(2);
  for (const _ of ['once', 'again']) await publish(publication, jobContext({ ...options, stateDirectory }));
  expect(await Promise.all((await namesIn(path)).slice(1).map(idsIn))).toEqual(['1,2', '3,4', '5', '6']);
  expect(await exported()).toBe(6);

  // A merge that fails as it publishes must leave the rows that it was to replace.
  database.sql("ALTER TABLE items ADD at timestamp DEFAULT '2020-01-01 00:00:00'");
  await run(['--delete-target-dir']);
  const merge = ['--incremental', 'lastmodified', '--check-column', 'at', '--merge-key', 'id', '--where', 'id = 6'];
  const dataFiles = async () => (await namesIn(path)).filter((name) => name.startsWith('part'));
  await run(merge);
  const isStore = !!fileSystem.copyIn;
  if (isStore) {
    const open = (file, ...rest) =>
      file.includes('.upload') && rest[0] !== 'read'
        ? Promise.reject(new Error('no room'))
        : localDisk.open(file, ...rest);
    await expect(run(merge, { disk: Object.create(localDisk, { open: { value: open } }) })).rejects.toThrow('no room');
    expect(await Promise.all((await dataFiles()).map(idsIn))).toEqual(['1,2,3,4,5,6']);
  }
  await run(merge);
  expect(await namesIn(path)).toEqual(['_SUCCESS', isStore ? 'part-r-00001' : 'part-r-00000']);
  expect(await Promise.all((await dataFiles()).map(idsIn))).toEqual(['1,2,3,4,5,6']);

  if (isStore) {
    // As a merge leaves it that ends between its upload and the removal of the old file.
    const old = `${path}/part-r-00000`;
    const output = await fileSystem.create(old);
    await output.write([await readWhole(fileSystem, `${path}/part-r-00001`)]);
    await output.close();
    await fileSystem.publish(old, old);
    await fileSystem.remove(`${path}/_SUCCESS`);
    await expect(run(merge)).rejects.toThrow('was cut short');
  }

  await run(['--delete-target-dir', '--as-orcfile', '--validate']);
  expect(await namesIn(path)).toEqual(['_SUCCESS', 'part-m-00000.orc', 'part-m-00001.orc']);
  expect(await namesIn(path.replace(/\/[^/]*$/, ''))).toHaveLength(1);
  expect(await exported()).toBe(6);
}
