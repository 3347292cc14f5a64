import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { batchOf } from '../../src/core/event.ts';
import { recordParser } from '../../src/formats/table/records.ts';
import { textLogFormat } from '../../src/formats/table/row-log.ts';
import { parseSchema } from '../../src/formats/table/schema.ts';
import { TableStore } from '../../src/storage/hive/table-store.ts';
import { Warehouse } from '../../src/storage/hive/warehouse.ts';
import { StagedFileSystem } from '../../src/storage/staging/staged-file-system.ts';
import { LOCAL_HOST } from '../support/hive-flow.ts';
import { filesBelow } from '../support/output.ts';
import { readRecords } from '../support/tables.ts';
import { snapshot, storedFormat } from './fixtures.ts';

const COLUMNS = parseSchema('id int');
/** Each has one load, cut short before it began, between its drafts and their names, or before its commit. */
const TABLES = ['waiting', 'drafted', 'uncommitted'];

/** The staging folder of a table. Its metastore gives fixed answers, and `calls` lists what it was asked. */
async function staging(directory, name, isFailing) {
  const options = { ...LOCAL_HOST, stateDirectory: join(directory, 'state', name), heartbeatMs: 0, sinkId: 'k1' };
  const warehouse = await Warehouse.open({ ...options, metastores: [{ host: '127.0.0.1', port: 1 }] });
  const storage = {
    columns: [{ name: 'id', type: 'int' }],
    location: `file://${directory}/${name}`,
    inputFormat: 'org.apache.hadoop.hive.ql.io.orc.OrcInputFormat',
    serde: { className: 'org.apache.hadoop.hive.ql.io.orc.OrcSerde', parameters: new Map() },
    bucketCount: -1,
    sortColumns: [],
  };
  const insertOnly = Object.entries({ transactional: 'true', transactional_properties: 'insert_only' });
  const parameters = new Map(name === 'uncommitted' ? insertOnly : []);
  const table = { database: 'd', name, type: 'MANAGED_TABLE', storage, partitionKeys: [], parameters };
  const answers = {
    get_table_req: { table },
    open_txns: { transactions: [7n] },
    lock: { state: 1 },
    allocate_table_write_ids: { allocated: [{ writeId: 3n }] },
  };
  const calls = [];
  warehouse.metastore.client.call = async (method, { request }) => {
    calls.push([method, request.transaction]);
    if (isFailing && method === 'commit_txn') throw new Error('cut short');
    return answers[method];
  };
  const { fileSystem } = await warehouse.folder(storage.location);
  if (isFailing && name === 'drafted') fileSystem.publish = () => Promise.reject(new Error('cut short'));
  return { files: await StagedFileSystem.open(new TableStore(warehouse, table), options), calls };
}

storedFormat(
  'hive-loads',
  async (directory) => {
    const format = textLogFormat(COLUMNS, recordParser(COLUMNS, { kind: 'delimited', delimiter: ',' }));
    for (const name of TABLES) {
      const { files } = await staging(directory, name, true);
      const log = await files.create('/1');
      const sorted = await format.sort(batchOf([{ body: '1' }, { body: '\\N' }]));
      await log.write(await format.open().encode(sorted.get('')));
      await log.close();
      if (name !== 'waiting') await expect(files.publish('/1', '/1')).rejects.toThrow('cut short');
      await files.close();
    }
    return snapshot(directory);
  },
  async (directory) => {
    for (const name of TABLES) {
      const { files, calls } = await staging(directory, name, false);
      await files.publish('/1', '/1');
      await files.close();
      const names = filesBelow(join(directory, name));
      expect(names).toEqual([expect.stringMatching(/^(millrace-1-|delta_0000003_)/)]);
      expect(await readRecords(readFileSync(join(directory, name, names[0])))).toEqual([{ id: '1' }, { id: null }]);
      if (name === 'uncommitted') expect(calls).toEqual([['commit_txn', 7n]]);
    }
    expect(filesBelow(join(directory, 'state'))).toEqual([]);
  },
);
