import { messageOf, StoppedError } from '../../core/errors.ts';
import type { Partition, Table } from '../../protocols/metastore/calls.ts';
import { isRefusal } from '../../protocols/metastore/client.ts';
import type { FileSystem } from '../file-system.ts';
import { openFileSystem, splitLocation } from '../open-file-system.ts';
import { CommitRecord } from './commit-record.ts';
import { fullName, Metastore, type TableName } from './metastore.ts';
import { partitionName } from './partition-name.ts';
import type { MetastoreAccess } from './site.ts';

export interface WarehouseOptions extends MetastoreAccess {
  readonly createsPartitions: boolean;
  readonly heartbeatMs: number;
  /** Tells the sink from every other, on any host. */
  readonly sinkId: string;
}

export interface Folder {
  readonly fileSystem: FileSystem;
  readonly path: string;
}

/** A metastore, and the file systems that its tables lie on. */
export class Warehouse {
  readonly #fileSystems = new Map<string, Promise<FileSystem>>();
  readonly #closed = new AbortController();
  readonly closed: AbortSignal = this.#closed.signal;
  readonly commits: CommitRecord;

  private constructor(
    readonly metastore: Metastore,
    readonly options: WarehouseOptions,
  ) {
    this.commits = new CommitRecord(metastore, options.sinkId, options.log);
  }

  static async open(options: WarehouseOptions): Promise<Warehouse> {
    return new Warehouse(await Metastore.open(options), options);
  }

  /** `undefined` for a table that has no partitions. */
  async partition(table: Table, values: readonly string[]): Promise<Partition | undefined> {
    if (values.length === 0) return undefined;
    if (this.options.createsPartitions) return this.metastore.ensurePartition(table, values);
    const partition = await this.metastore.findPartition(table, values);
    if (partition) return partition;
    throw new Error(
      `${fullName(table)} has no partition ${partitionName(table, values)}, and autoCreatePartitions is off`,
    );
  }

  /** Being allowed to add files does not mean being allowed to alter the table, and the files matter more. */
  async outdateStatistics(name: TableName, values: readonly string[]): Promise<void> {
    // Looked up anew: the whole description is sent back, and would undo what has been altered meanwhile.
    const table = await this.metastore.table(name);
    const partition = await this.partition(table, values);
    await this.metastore.outdateStatistics(table, partition).catch((error: unknown) => {
      if (!isRefusal(error, 'Meta')) throw error;
      this.options.log.warn(`count(*) on ${fullName(table)} may be too low until ANALYZE TABLE: ${messageOf(error)}`);
    });
  }

  async folder(location: string): Promise<Folder> {
    if (this.closed.aborted) throw new StoppedError();
    const { root, path } = splitLocation(location);
    if (!this.#fileSystems.has(root)) {
      this.#fileSystems.set(
        root,
        openFileSystem(`${root}/`, this.options).then(({ fileSystem }) => fileSystem),
      );
    }
    return { fileSystem: await this.#fileSystems.get(root)!, path };
  }

  /** Calls that are under way fail. */
  async close(): Promise<void> {
    this.#closed.abort(new StoppedError());
    this.metastore.close();
    await Promise.allSettled([...this.#fileSystems.values()].map(async (opened) => (await opened).close()));
  }
}
