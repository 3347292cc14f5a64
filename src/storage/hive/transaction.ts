import { hostname } from 'node:os';
import { type Clock, sleep } from '../../core/clock.ts';
import { LOCK, type Table, type TableProperty } from '../../protocols/metastore/calls.ts';
import { isRefusal, unlessRefused } from '../../protocols/metastore/client.ts';
import { fullName, type Metastore } from './metastore.ts';

const AGENT = 'Millrace';
const FIRST_LOCK_PAUSE_MS = 50;
/** After this the sink reports an outage, and tries again. */
const LAST_LOCK_PAUSE_MS = 6_400;

export type Outcome = 'committed' | 'aborted' | 'forgotten';

/** One of Hive's transactions, which inserts into one table or partition. */
export class Transaction {
  constructor(
    private readonly metastore: Metastore,
    readonly id: bigint,
  ) {}

  static async open(metastore: Metastore): Promise<Transaction> {
    const request = { count: 1, user: metastore.user, host: hostname(), agent: AGENT };
    const { transactions } = await metastore.client.call('open_txns', { request });
    return new Transaction(metastore, transactions[0]!);
  }

  /** Hive aborts a transaction that it has not heard of for `hive.txn.timeout`. If it does, the commit says so. */
  async keepAlive(clock: Clock, intervalMs: number, ended: AbortSignal): Promise<void> {
    for (;;) {
      await sleep(clock, intervalMs, ended);
      if (ended.aborted) return;
      await this.metastore.client.call('heartbeat', { request: { transaction: this.id } }).catch(() => {});
    }
  }

  /** Takes the lock of Hive's own streaming writers, which others share. It also tells the compactor where to look. */
  async lock(table: Table, partition: string | undefined, clock: Clock, closed: AbortSignal): Promise<void> {
    const { client, user } = this.metastore;
    const component = {
      type: LOCK.sharedRead,
      level: partition === undefined ? LOCK.onTable : LOCK.onPartition,
      database: table.database,
      table: table.name,
      partition,
      operation: LOCK.forInsert,
      isTransactional: true,
    };
    const request = { components: [component], transaction: this.id, user, host: hostname(), agent: AGENT };
    let { id, state } = await client.call('lock', { request });
    for (let pauseMs = FIRST_LOCK_PAUSE_MS; state === LOCK.waiting && pauseMs <= LAST_LOCK_PAUSE_MS; pauseMs *= 2) {
      await sleep(clock, pauseMs, closed);
      ({ state } = await client.call('check_lock', { request: { id } }));
    }
    if (state !== LOCK.acquired) throw new Error(`another user has locked ${fullName(table)}: see SHOW LOCKS`);
  }

  /** `undefined` before Hive 3, where the transaction's own id stands in the files. */
  async allocateWriteId({ database, name }: Table): Promise<bigint | undefined> {
    const request = { database, table: name, transactions: [this.id] };
    const answer = await unlessRefused(
      this.metastore.client.call('allocate_table_write_ids', { request }),
      'UnknownMethod',
    );
    return answer?.allocated[0]?.writeId;
  }

  /** May be repeated. Some time after its end, either way, Hive has `forgotten` a transaction. */
  async commit(property?: TableProperty): Promise<Outcome> {
    try {
      await this.metastore.client.call('commit_txn', { request: { transaction: this.id, property } });
      return 'committed';
    } catch (error) {
      if (isRefusal(error, 'TxnAborted')) return 'aborted';
      if (isRefusal(error, 'NoSuchTxn')) return 'forgotten';
      throw error;
    }
  }

  async abort(): Promise<void> {
    await unlessRefused(this.metastore.client.call('abort_txn', { request: { transaction: this.id } }), 'NoSuchTxn');
  }
}
