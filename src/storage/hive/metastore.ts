import { INSERT_ONLY_CAPABILITY, type Partition, type Table } from '../../protocols/metastore/calls.ts';
import { isRefusal, MetastoreClient, unlessRefused } from '../../protocols/metastore/client.ts';
import type { Draft } from '../../protocols/thrift/schema.ts';
import { type MetastoreAccess, metastoreOptions } from './site.ts';

export interface TableName {
  readonly database: string;
  readonly name: string;
}

export const fullName = ({ database, name }: TableName): string => `${database}.${name}`;

/** Hive's catalogue of tables and partitions. */
export class Metastore {
  private constructor(
    readonly client: MetastoreClient,
    readonly user: string,
  ) {}

  /** Nothing is connected to until it is used. */
  static async open(access: MetastoreAccess): Promise<Metastore> {
    const options = await metastoreOptions(access);
    return new Metastore(new MetastoreClient(options), options.user);
  }

  findTable({ database, name }: TableName): Promise<Table | undefined> {
    const request = { database, name, capabilities: { values: [INSERT_ONLY_CAPABILITY] } };
    const found = unlessRefused(this.client.call('get_table_req', { request }), 'UnknownMethod').then(
      (result) => result?.table ?? this.client.call('get_table', { database, name }),
    );
    return unlessRefused(found, 'NoSuchObject');
  }

  async table(name: TableName): Promise<Table> {
    const table = await this.findTable(name);
    if (!table) throw new Error(`Hive has no table ${fullName(name)}`);
    return table;
  }

  /** Resolves to the table as the metastore has completed it, or to `undefined` if one of that name exists. */
  async createTable(table: Draft<Table> & TableName): Promise<Table | undefined> {
    try {
      await this.client.call('create_table', { table: { owner: this.user, ...table } });
    } catch (error) {
      if (isRefusal(error, 'AlreadyExists')) return undefined;
      throw error;
    }
    return this.table(table);
  }

  findPartition({ database, name }: TableName, values: readonly string[]): Promise<Partition | undefined> {
    return unlessRefused(this.client.call('get_partition', { database, table: name, values }), 'NoSuchObject');
  }

  /** Adds the partition, by default below the table's folder. One that exists is returned as it is. */
  async ensurePartition(table: Table, values: readonly string[], location?: string): Promise<Partition> {
    const existing = await this.findPartition(table, values);
    if (existing) return existing;
    const storage = { ...table.storage, location };
    const partition = { database: table.database, table: table.name, values, storage, parameters: new Map() };
    // A race with another agent may end in the error of the metastore's own database, not only in `AlreadyExists`.
    return this.client.call('add_partition', { partition }).catch(async (error: unknown) => {
      const winner = isRefusal(error, 'AlreadyExists', 'Meta') && (await this.findPartition(table, values));
      if (!winner) throw error;
      return winner;
    });
  }

  /** Hive answers `count(*)` from statistics that are marked as accurate, and would overlook files that are added. */
  async outdateStatistics(table: Table, partition?: Partition): Promise<void> {
    const parameters = new Map((partition ?? table).parameters);
    if (!parameters.delete('COLUMN_STATS_ACCURATE')) return;
    const { database, name } = table;
    await (partition
      ? this.client.call('alter_partition', { database, table: name, partition: { ...partition, parameters } })
      : this.setParameters(table, parameters));
  }

  async setParameters(table: Table, parameters: Map<string, string>): Promise<void> {
    const { database, name } = table;
    await this.client.call('alter_table', { database, name, table: { ...table, parameters } });
  }

  close(): void {
    this.client.close();
  }
}
