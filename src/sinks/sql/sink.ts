import { mayGoUnheard, Serial } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { finishesWithin } from '../../core/clock.ts';
import { parseJdbcUrl, showAddress } from '../../db/address.ts';
import { type Connection, connect, type TableName } from '../../db/connection.ts';
import { fatalIfRequest } from '../../db/errors.ts';
import { findTable } from '../../db/sql.ts';
import type { Reject } from '../../engine/component.ts';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import { Applier } from './applier.ts';
import { ChangeReader } from './changes.ts';
import { Destination } from './destination.ts';
import { Destinations } from './destinations.ts';
import { Progress } from './progress.ts';
import { RecordReader } from './records.ts';
import type { SqlSettings } from './settings.ts';
import { Steps } from './steps.ts';

/** A table's description is trusted for this long, so an ALTER TABLE needs no restart. */
const DESCRIPTION_MS = 30_000;
/** SQLite waits for a lock by blocking the whole process. */
const SQLITE_BUSY_MS = 100;

/** A write only reads its events into steps. A flush carries them out in one transaction, while the next are read. */
export class SqlSink implements Sink {
  readonly goesByOrigin = true;
  #steps = new Steps();
  /** Those of the last transaction, whose room is used again. */
  #spare: Steps | undefined;
  #refused = new Map<number, string>();
  #records: RecordReader | undefined;
  readonly #changes: ChangeReader | undefined;
  #describedAt: number;
  readonly #applier: Applier;
  readonly #turns = new Serial();

  private constructor(
    private readonly connection: Connection,
    private readonly progress: Progress,
    private readonly settings: SqlSettings,
    private readonly context: SinkContext,
  ) {
    this.#applier = new Applier(connection, progress, settings.round, context.log);
    this.#describedAt = context.clock.now();
    const describe = (table: TableName) => this.#inTurn(() => this.#describeMirror(table));
    this.#changes =
      settings.format === 'changes'
        ? new ChangeReader(settings, new Destinations(settings, describe), context.log)
        : undefined;
  }

  static async open(settings: SqlSettings, context: SinkContext): Promise<SqlSink> {
    const address = parseJdbcUrl(settings.url, { user: settings.user, password: settings.password });
    let connection: Connection | undefined;
    try {
      connection = await connect(address, { utc: true });
      return await inTime(SqlSink.#on(connection, settings, context), connection, settings, context);
    } catch (error) {
      void connection?.close();
      throw fatalIfRequest(error);
    }
  }

  static async #on(connection: Connection, settings: SqlSettings, context: SinkContext): Promise<SqlSink> {
    if (connection.dialect.kind === 'sqlite') await connection.query(`PRAGMA busy_timeout = ${SQLITE_BUSY_MS}`);
    const sink = new SqlSink(
      connection,
      await Progress.open(settings.progressTable, connection, context),
      settings,
      context,
    );
    if (!sink.#changes) sink.#records = await sink.#describeRecords();
    return sink;
  }

  async write(batch: Batch, reject: Reject): Promise<number> {
    const now = this.context.clock.now();
    if (now - this.#describedAt > DESCRIPTION_MS) {
      this.#describedAt = now;
      this.#changes?.forget();
      this.#records &&= await this.#inTurn(() => this.#describeRecords());
    }
    if (this.#records) {
      this.#records.read(batch, this.#steps, this.progress, reject);
      return batch.count;
    }
    return this.#changes!.read(batch, this.#steps, this.progress, this.#refused).catch(async (error: unknown) => {
      // The changes before this one are to arrive, so that the table can then be altered.
      await this.#turns.run(async () => {});
      throw error;
    });
  }

  async flush(_: boolean, reject: Reject): Promise<undefined> {
    const [steps, refused] = [this.#steps, this.#refused];
    if (steps.events === 0) return;
    [this.#steps, this.#refused] = [this.#spare ?? new Steps(), new Map()];
    this.#spare = undefined;
    await this.#inTurn(() => this.#applier.apply(steps, refused));
    steps.report(refused, reject);
    this.#spare = steps.emptied();
  }

  async close(): Promise<void> {
    mayGoUnheard(this.connection.close());
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.#turns.run(() => inTime(work(), this.connection, this.settings, this.context));
  }

  async #describeRecords(): Promise<RecordReader> {
    const table = await findTable(this.connection, this.settings.table!);
    const records = new RecordReader(await Destination.of(table, this.connection), this.settings);
    await this.#applier.writerFor(records.widest);
    return records;
  }

  /** PostgreSQL folds the names that were not quoted to lower case. */
  async #describeMirror({ schema, name }: TableName): Promise<Destination | undefined> {
    const { connection } = this;
    const table =
      (await connection.describe({ schema, name })) ??
      (await connection.describe({ schema: schema?.toLowerCase(), name: name.toLowerCase() }));
    return table && Destination.of(table, connection);
  }
}

async function inTime<T>(
  work: Promise<T>,
  { address }: Connection,
  { timeout }: SqlSettings,
  { clock }: SinkContext,
): Promise<T> {
  if (await finishesWithin(clock, timeout * 1000, work)) return work;
  throw new Error(`${showAddress(address)} has not answered in ${timeout} s`);
}
