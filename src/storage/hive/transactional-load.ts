/**
 * Into a transactional table: one transaction, whose files lie in `delta_<write id>_<write id>`. It is on record before
 * it has a file, and again before it is committed, so that the next attempt can ask Hive what became of it.
 */
import { posix } from 'node:path';
import { unlessMissing } from '../../core/errors.ts';
import { writeBuckets } from './bucket-files.ts';
import { isInCompacted } from './compacted.ts';
import { layoutOf } from './layout.ts';
import { type Load, padded, type TransactionMemo } from './load.ts';
import type { TableName } from './metastore.ts';
import { partitionName } from './partition-name.ts';
import { Transaction } from './transaction.ts';
import type { Warehouse } from './warehouse.ts';

/** Since Hive 3 a row's bucket is stored with the version of its encoding above it, and a statement's number below. */
const BUCKET_CODEC_1 = 1 << 29;

export async function loadInTransaction(load: Load): Promise<void> {
  const { metastore, options } = load.warehouse;
  const transaction = await Transaction.open(metastore);
  const ended = new AbortController();
  const heartbeats = options.heartbeatMs > 0 && transaction.keepAlive(options.clock, options.heartbeatMs, ended.signal);
  try {
    const memo = await writeDelta(load, transaction).catch(async (error: unknown) => {
      // Its lock should not wait for the next attempt, which aborts it too.
      await transaction.abort().catch(() => {});
      throw error;
    });
    await load.remember(memo);
    if (!(await settleTransaction(load.warehouse, load.table, memo)))
      throw new Error(`Hive has aborted transaction ${transaction.id}`);
  } finally {
    ended.abort();
    await heartbeats;
  }
}

async function writeDelta(load: Load, transaction: Transaction): Promise<TransactionMemo> {
  const { warehouse, table, values, readRows, remember } = load;
  const opened = { transaction: String(transaction.id) };
  await remember(opened);
  await transaction.lock(table, partitionName(table, values) || undefined, warehouse.options.clock, warehouse.closed);
  // Under the lock, nobody drops or moves it.
  const { storage } = (await warehouse.partition(table, values)) ?? (await warehouse.metastore.table(table));
  const layout = layoutOf(table, storage);
  const allocated = await transaction.allocateWriteId(table);
  const writeId = Number(allocated ?? transaction.id);
  const isFull = layout.transactions === 'full';
  const name = `delta_${padded(writeId, 7)}_${padded(writeId, 7)}${isFull ? '' : '_0000'}`;

  const { fileSystem, path } = await warehouse.folder(storage.location);
  const nameOf = (bucket: number): string => (isFull ? `bucket_${padded(bucket, 5)}` : `${padded(bucket, 6)}_0`);
  const pathOf = (bucket: number): string => posix.join(path, name, nameOf(bucket));
  const acidOf = (bucket: number) =>
    isFull ? { writeId, bucket: allocated === undefined ? bucket : BUCKET_CODEC_1 | (bucket << 16) } : undefined;
  const buckets = await writeBuckets(readRows, { fileSystem, layout, pathOf, acidOf });
  for (const bucket of buckets) await fileSystem.publish(pathOf(bucket), pathOf(bucket));
  await warehouse.outdateStatistics(table, values);
  const listedIn = isFull ? undefined : await warehouse.commits.propertyOf(table);
  return { ...opened, delta: { location: storage.location, name, writeId, files: buckets.length, listedIn } };
}

/**
 * Commits a transaction whose files are complete, and aborts any other. Says whether its rows are in the table. The
 * files of an aborted one are left to Hive's cleaner: if the table has been made anew, that name is somebody else's.
 */
export async function settleTransaction(
  warehouse: Warehouse,
  table: TableName,
  memo: TransactionMemo,
): Promise<boolean> {
  const { delta } = memo;
  const transaction = new Transaction(warehouse.metastore, BigInt(memo.transaction));
  if (!delta) return transaction.abort().then(() => false);
  const outcome = await (delta.listedIn
    ? warehouse.commits.commit(transaction, table, delta.listedIn)
    : transaction.commit());
  if (outcome === 'committed' || outcome === 'aborted') return outcome === 'committed';

  // Hive removes the files of an aborted transaction before it forgets it.
  const folder = await warehouse.folder(delta.location);
  const files = (await unlessMissing(folder.fileSystem.list(posix.join(folder.path, delta.name)))) ?? [];
  if (files.length >= delta.files) return true;
  if (outcome === 'unlisted') return false;
  const isCommitted = await isInCompacted(warehouse, folder, delta.writeId);
  if (isCommitted === undefined) {
    const where = `${delta.location} has been compacted since transaction ${memo.transaction} was cut short`;
    warehouse.options.log.warn(`${where}, and Hive no longer knows its outcome: its rows may be repeated`);
  }
  return isCommitted ?? false;
}
