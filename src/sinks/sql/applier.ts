import { FatalError, messageOf } from '../../core/errors.ts';
import type { Log } from '../../core/log.ts';
import type { Rows } from '../../core/table.ts';
import { valueAt } from '../../db/cells.ts';
import { type Connection, inTransaction, type SqlColumn } from '../../db/connection.ts';
import { DatabaseError } from '../../db/errors.ts';
import { findColumn } from '../../db/sql.ts';
import { openRowWriter, type RowWriter } from '../../db/write/row-writer.ts';
import { RefusedRowError } from '../../db/write/target.ts';
import type { Destination, Shape } from './destination.ts';
import type { Progress } from './progress.ts';
import type { Group, Steps } from './steps.ts';

const MOST_WRITERS = 200;

/** Why events were refused, by their numbers. */
type Refusals = Map<number, string>;

/** Carries steps out, around those that the database refuses. */
export class Applier {
  #hasWarned = false;

  constructor(
    private readonly connection: Connection,
    private readonly progress: Progress,
    private readonly mayRound: boolean,
    private readonly log: Log,
  ) {}

  /** One transaction, unless a deferred constraint refuses it whole: then it is halved down to the events to blame. */
  async apply(steps: Steps, refused: Refusals, from = 0, to = steps.events): Promise<void> {
    const found = new Map(refused);
    try {
      const committed = await inTransaction(this.connection, async () => {
        for (const group of steps.groups(from, to)) await this.#applyGroup(steps, group, found);
        return this.progress.note(steps.spans(from, to, found));
      });
      committed();
      for (const [event, reason] of found) refused.set(event, reason);
    } catch (error) {
      if (!(error instanceof DatabaseError) || error.fault !== 'row') throw error;
      if (to - from === 1) return void refused.set(from, withoutValues(error.message));
      const middle = (from + to) >>> 1;
      await this.apply(steps, refused, from, middle);
      await this.apply(steps, refused, middle, to);
    }
  }

  async writerFor({ destination, columns, key }: Shape): Promise<RowWriter> {
    const { table, writers } = destination;
    const options = { table, columns: namesOf(columns), key: namesOf(key), mayRound: this.mayRound };
    const id = JSON.stringify([options.columns, options.key]);
    const writer = writers.get(id) ?? (await openRowWriter(this.connection, options));
    if (!writer.isTransactional) throw new FatalError(`table ${table.name} cannot roll back: make it an InnoDB table`);
    if (writers.size >= MOST_WRITERS) writers.clear();
    writers.set(id, writer);
    return writer;
  }

  /** After a refusal it goes on with few rows at a time, so that many bad rows do not each cost a pass over the rest. */
  async #applyGroup(steps: Steps, { shape, steps: all }: Group, refused: Refusals): Promise<void> {
    const wanted = refused.size > 0 ? all.filter((step) => !refused.has(steps.eventOf(step))) : all;
    const most = shape.action === 'move' ? 1 : wanted.length;
    for (let at = 0, size = most; at < wanted.length; ) {
      const some = wanted.slice(at, at + size);
      try {
        await this.#write(shape, steps.rowsOf(shape, some));
        at += some.length;
        size = Math.min(size * 2, most);
      } catch (error) {
        if (!(error instanceof RefusedRowError)) throw error;
        if (error.row === 0 || some.length === 1) {
          const hint = error.needsRounding ? ': round = true would allow that' : '';
          refused.set(steps.eventOf(wanted[at++]!), withoutValues(error.message) + hint);
          size = 1;
        } else size = error.row ?? some.length >>> 1;
      }
    }
  }

  async #write(shape: Shape, rows: Rows): Promise<void> {
    const { action, destination } = shape;
    if (action === 'empty') return void (await this.connection.query(`DELETE FROM ${destination.quoted}`));
    if (action === 'adopt') return this.#adopt(shape);
    if (action === 'move') return this.#move(shape, rows);
    const matched = await (await this.writerFor(shape)).write(action, rows);
    if (action !== 'update' || matched > 0 || this.#hasWarned) return;
    this.#hasWarned = true;
    this.log.warn(`an update of some columns found no row in ${destination.table.name}, which differs from its source`);
  }

  /** Rows that are there already may be these very rows, renamed by the table's owner, or strangers. */
  async #adopt({ destination, columns, from }: Shape): Promise<void> {
    const { connection } = this;
    const { quote } = connection.dialect;
    const hasRows = async ({ quoted }: Destination) =>
      (await connection.query(`SELECT 1 FROM ${quoted} LIMIT 1`)).rows.length > 0;
    if (!(await hasRows(from!))) return;
    const fault = `the rows of ${from!.table.name} cannot follow the source's rename to ${destination.table.name}`;
    if (await hasRows(destination)) throw new Error(`${fault}, which is not empty`);
    // It makes MySQL's session strict.
    await this.writerFor(destination.shape('insert', columns, []));
    const [names, old] = [columns, columns.map(({ name }) => findColumn(from!.columns, name))].map((each) =>
      namesOf(each).map(quote),
    );
    // No event is to blame for a refusal, so the sink waits.
    await connection
      .query(`INSERT INTO ${destination.quoted} (${names}) SELECT ${old} FROM ${from!.quoted}`)
      .catch((error: unknown) => Promise.reject(new Error(`${fault}: ${withoutValues(messageOf(error))}`)));
    await connection.query(`DELETE FROM ${from!.quoted}`);
  }

  /** A real update, so that the columns which the change lacks stay, and foreign keys follow. */
  async #move({ destination, key }: Shape, rows: Rows): Promise<void> {
    const { connection } = this;
    const { quote, literal } = connection.dialect;
    const equations = (first: number): string[] =>
      key.map(({ name, type }, index) => `${quote(name)} = ${literal(valueAt(rows, 0, first + index), type)}`);
    // It makes MySQL's session strict.
    await this.writerFor(destination.shape('delete', key, key));
    await connection.query('SAVEPOINT millrace_move');
    try {
      await connection.query(
        `UPDATE ${destination.quoted} SET ${equations(key.length).join(', ')} WHERE ${equations(0).join(' AND ')}`,
      );
    } catch (error) {
      if (!(error instanceof DatabaseError) || error.fault !== 'row') throw error;
      await connection.query('ROLLBACK TO SAVEPOINT millrace_move');
      throw new RefusedRowError(error.message, 0);
    }
    await connection.query('RELEASE SAVEPOINT millrace_move');
  }
}

const namesOf = (columns: readonly SqlColumn[]): string[] => columns.map(({ name }) => name);

/** A dead letter's reason is logged and shown, and databases quote the row in theirs. */
function withoutValues(message: string): string {
  return message
    .replace(/(value|entry|string):? '.*'(?= for (column|key))/s, '$1')
    .replace(/value ".*" (?=is)/s, 'value ')
    .replace(/(: ["']|; ).*/s, '');
}
