import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import { textLogFormat } from '../../formats/table/row-log.ts';
import type { Table } from '../../protocols/metastore/calls.ts';
import { columnsOf, layoutOf } from '../../storage/hive/layout.ts';
import { fullName } from '../../storage/hive/metastore.ts';
import { TableStore, tableOfUri } from '../../storage/hive/table-store.ts';
import { Warehouse, type WarehouseOptions } from '../../storage/hive/warehouse.ts';
import { type RollingOptions, RollingWriter } from '../../storage/rolling/rolling-writer.ts';
import { StagedFileSystem } from '../../storage/staging/staged-file-system.ts';
import { Partitioner } from './partitioner.ts';
import { parserFor } from './records.ts';
import type { HiveSettings } from './settings.ts';

/** Commits go to a local log of rows for each partition, and a log that has ended is loaded into the table. */
export async function openHiveSink(settings: HiveSettings, context: SinkContext): Promise<Sink> {
  const access: WarehouseOptions = {
    ...context,
    metastores: settings['hive.metastore'],
    kerberosPrincipal: settings['hive.kerberosPrincipal'],
    kerberosKeytab: settings['hive.kerberosKeytab'],
    callTimeoutMs: settings.callTimeout || undefined,
    createsPartitions: settings.autoCreatePartitions,
    sinkId: `${context.channelId} ${context.name}`,
    heartbeatMs: settings.heartBeatInterval * 1000,
  };
  const warehouse = await Warehouse.open(access);
  try {
    const table = await warehouse.metastore.table({
      database: settings['hive.database'],
      name: settings['hive.table'],
    });
    return await sinkInto(table, warehouse, settings, context);
  } catch (error) {
    await warehouse.close();
    throw error;
  }
}

async function sinkInto(
  table: Table,
  warehouse: Warehouse,
  settings: HiveSettings,
  context: SinkContext,
): Promise<Sink> {
  const layout = layoutOf(table);
  const format = textLogFormat(columnsOf(table), parserFor(table, layout, settings));
  const partitioner = await Partitioner.open(table, warehouse, settings);
  const { fileSystem, path } = await warehouse.folder(table.storage.location);
  // A file system that is out of reach shows now, and not only when the first events are loaded.
  await fileSystem.status(path);
  const store = new TableStore(warehouse, table);
  const options: RollingOptions = {
    fileSystem: await StagedFileSystem.open(store, context),
    format,
    publishesSlowly: true,
    limits: {
      events: 0,
      bodyBytes: settings.rollSize,
      ageMs: settings.rollInterval * 1000,
      idleMs: settings.idleTimeout,
      openFiles: settings.maxOpenConnections,
    },
    nameFile(partition, number) {
      const path = posix.join('/', partition, String(number));
      return { path, finalPath: path };
    },
    openFileSystem: async (uri) =>
      StagedFileSystem.open(new TableStore(await Warehouse.open(warehouse.options), tableOfUri(uri)), context),
  };
  const writer = await RollingWriter.open(options, context);
  return {
    async write(batch, reject) {
      // The engine creates the sink again, and that one reads the table as it is now.
      if (store.latest && !isSameShape(store.latest, table)) throw new Error(`${fullName(table)} has been altered`);
      store.latest = undefined;
      for (const [name, events] of await partitioner.split(batch, reject)) await writer.write(name, events, reject);
    },
    flush: (isLast) => writer.flush(isLast),
    close: () => writer.close(),
  };
}

function isSameShape(one: Table, other: Table): boolean {
  const [first, second] = [one, other].map((table) => [columnsOf(table), layoutOf(table)]);
  return isDeepStrictEqual(first, second);
}
