/**
 * After a compaction Hive forgets how a transaction ended, and the rows of an insert-only table do not say which one
 * wrote them. But Hive 4 can set a property of the table in the commit itself. Each sink has one, which lists its
 * latest commits.
 */
import { createHash } from 'node:crypto';
import { Serial } from '../../core/async.ts';
import { messageOf } from '../../core/errors.ts';
import type { Log } from '../../core/log.ts';
import { isRefusal } from '../../protocols/metastore/client.ts';
import { fullName, type Metastore, type TableName } from './metastore.ts';
import type { Outcome, Transaction } from './transaction.ts';

/** Hive sets only properties that begin so. */
const PREFIX = '_meta.millrace.';
/** Far more than are under way at once, and those that a crash cuts short are the first to be settled. */
const MOST_LISTED = 64;
const NONE = 'none';

export class CommitRecord {
  readonly #property: string;
  readonly #turns = new Serial();

  constructor(
    private readonly metastore: Metastore,
    sinkId: string,
    private readonly log: Log,
  ) {
    this.#property = PREFIX + createHash('sha256').update(sinkId).digest('hex').slice(0, 16);
  }

  /** The sink's property, which is added if need be. Nothing if the table cannot have one. */
  async propertyOf(name: TableName): Promise<string | undefined> {
    const table = await this.metastore.table(name);
    if (table.id === undefined) return undefined;
    if (table.parameters.has(this.#property)) return this.#property;
    try {
      await this.#turns.run(() => this.#add(name));
      return this.#property;
    } catch (error) {
      if (!isRefusal(error, 'Meta')) throw error;
      this.log.debug(`commits into ${fullName(name)} are not put on record: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Commits, and lists the transaction in the property. One that Hive has forgotten is `unlisted` if it is not there. */
  commit(transaction: Transaction, name: TableName, property: string): Promise<Outcome | 'unlisted'> {
    return this.#turns.run(async () => {
      const table = await this.metastore.table(name);
      const listed = table.parameters.get(property)?.split(',');
      if (!listed || table.id === undefined) return transaction.commit();
      if (listed.includes(`${transaction.id}`)) return 'committed';
      const value = [transaction.id, ...listed.filter((id) => id !== NONE)].slice(0, MOST_LISTED).join(',');
      const outcome = await transaction.commit({ table: table.id, key: property, value });
      return outcome === 'forgotten' ? 'unlisted' : outcome;
    });
  }

  async #add(name: TableName): Promise<void> {
    const table = await this.metastore.table(name);
    if (!table.parameters.has(this.#property))
      await this.metastore.setParameters(table, new Map(table.parameters).set(this.#property, NONE));
  }
}
