import { messageOf } from '../../core/errors.ts';
import type { Table } from '../../protocols/metastore/calls.ts';
import { fullName, Metastore, type TableName } from '../../storage/hive/metastore.ts';
import { checkValueCount, faultOfValues, partitionName, valuesInPath } from '../../storage/hive/partition-name.ts';
import type { MetastoreAccess } from '../../storage/hive/site.ts';
import { isTransactional } from '../../storage/hive/table-definition.ts';
import { splitLocation } from '../../storage/open-file-system.ts';
import type { Registrar } from './folders.ts';

/** `example` stands for all folders. A table that does not fit is an error; a metastore that is down holds up no file. */
export async function openRegistrar(
  name: TableName,
  example: { readonly location: string; readonly values: readonly string[] | undefined },
  access: MetastoreAccess,
): Promise<Registrar> {
  const metastore = await Metastore.open(access);
  try {
    const table = await metastore.findTable(name).catch((error: unknown) => {
      access.log.warn(`partitions are registered later: ${messageOf(error)}`);
      return 'unknown' as const;
    });
    if (table === undefined) throw new Error(`Hive has no table ${fullName(name)}`);
    if (table !== 'unknown') valuesFor(table, example.location, example.values);
  } catch (error) {
    metastore.close();
    throw error;
  }
  return {
    async register(location, given) {
      const table = await metastore.table(name);
      const values = valuesFor(table, location, given);
      const fault = faultOfValues(table, values);
      if (fault) return access.log.error(`Hive does not see ${location}: ${fault}`);
      const { storage } = await metastore.ensurePartition(table, values, location);
      const partition = `the partition ${partitionName(table, values)} of ${fullName(name)}`;
      const [theirs, ours] = [storage.location, location].map((folder) => splitLocation(folder).path);
      if (`${ours}/`.startsWith(`${theirs}/`)) access.log.debug(`${location} is ${partition}`);
      else access.log.warn(`Hive does not see ${location}: ${partition} is at ${storage.location} already`);
    },
    close: () => metastore.close(),
  };
}

function valuesFor(table: Table, location: string, given: readonly string[] | undefined): readonly string[] {
  if (isTransactional(table)) throw new Error(`${fullName(table)} is transactional: write to it with the hive sink`);
  if (table.partitionKeys.length === 0) throw new Error(`${fullName(table)} has no partitions to register`);
  if (given) checkValueCount(table, given.length);
  return given ?? valuesInPath(table, location);
}
