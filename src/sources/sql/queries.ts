import { FatalError } from '../../core/errors.ts';
import type { DatabaseKind } from '../../db/address.ts';
import type { Connection, SqlColumn } from '../../db/connection.ts';
import { askBothWays, mysqlHash, watchPostgresWriters } from '../../db/late-commits.ts';
import { findColumn, findTable, quoteTable } from '../../db/sql.ts';
import { type Scale, scaleOf, valueOfText } from './scale.ts';
import type { SqlSettings } from './settings.ts';

const LAST_VALUE = '$@$';

/** A whole number that stands for some columns of a row. SQLite has no hash, and its first column is a number. */
const HASHES: Readonly<Record<DatabaseKind, (columns: readonly string[]) => string>> = {
  mysql: mysqlHash,
  postgresql: (columns) => `hashtext(ROW(${columns})::text)`,
  sqlite: ([rising]) => `CAST(${rising} % 1000003 AS INTEGER) + 1000003`,
};

/** The values above `after`, up to and with `upTo`. */
export interface Stretch {
  readonly after: bigint;
  readonly upTo: bigint;
}

/** What the source asks of its table or query. */
export class Queries {
  readonly scale: Scale;
  /** The rising column, quoted. */
  readonly rising: string;

  static async open(connection: Connection, settings: SqlSettings): Promise<Queries> {
    const { dialect } = connection;
    const query = settings['custom.query']?.replace(/[;\s]+$/, '');
    if (query !== undefined) {
      const from = (last: string): string => `(${query.replaceAll(LAST_VALUE, () => last)}\n) polled`;
      const columns = await connection.describeQuery(`SELECT * FROM ${from(settings['start.from'] ?? '0')}`);
      const column = settings.column === undefined ? columns[0]! : findColumn(columns, settings.column);
      return new Queries(connection, column, columns.map(dialect.exactly).join(', '), from, undefined, undefined);
    }
    const table = await findTable(connection, settings.table!);
    const name = settings.column ?? (table.primaryKey.length === 1 ? table.primaryKey[0] : undefined);
    if (name === undefined) throw new FatalError(`${table.name} has no primary key of one column: set column`);
    const written = settings['columns.to.select'];
    const selected = written === '*' ? table.columns.map(dialect.exactly).join(', ') : written;
    const quoted = quoteTable(dialect, table);
    const column = findColumn(table.columns, name);
    const rest = table.primaryKey.filter((part) => part !== column.name).map(dialect.quote);
    const key = table.primaryKey.length > 0 ? rest : undefined;
    return new Queries(connection, column, selected, () => quoted, quoted, key);
  }

  private constructor(
    readonly connection: Connection,
    readonly column: SqlColumn,
    private readonly selected: string,
    private readonly from: (lastValue: string) => string,
    /** Quoted. A query has none. */
    readonly table: string | undefined,
    /** If there is a primary key, its columns other than the rising one, quoted. */
    readonly key: readonly string[] | undefined,
  ) {
    this.scale = scaleOf(column, connection.dialect);
    this.rising = connection.dialect.quote(column.name);
  }

  /** In a query with `$@$`, only of the rows after `after`. */
  highest(after: bigint): Promise<bigint | undefined> {
    const { ceilingSql, text } = this.scale;
    const where = ceilingSql ? `WHERE ${this.rising} <= ${ceilingSql}` : '';
    return this.#value(`SELECT MAX(${this.rising}) FROM ${this.from(text(after))} ${where}`);
  }

  /** The value of a stretch's row of this number, counted from 1. */
  valueOfRow(stretch: Stretch, number: number): Promise<bigint | undefined> {
    return this.#value(
      `SELECT ${this.rising} ${this.within(stretch)} ORDER BY ${this.rising} LIMIT 1 OFFSET ${number - 1}`,
    );
  }

  /** Changes when a row comes into the stretch or leaves it. Those of two stretches add up to that of both. */
  async digest(stretch: Stretch): Promise<bigint> {
    return BigInt(`${(await this.connection.query(this.#digestSql(stretch))).rows[0]![0] ?? 0}`);
  }

  /** For the values up to one that is committed by now: says whether a transaction may still add a row to a stretch. */
  async watchWriters(): Promise<(stretch: Stretch) => Promise<boolean>> {
    const { connection } = this;
    if (connection.dialect.kind === 'postgresql') return watchPostgresWriters(connection, this.table, this.column);
    // SQLite has one writer at a time.
    if (connection.dialect.kind === 'sqlite') return async () => false;
    return async (stretch) => {
      const { committed, written } = await askBothWays(connection, this.#digestSql(stretch));
      return committed.join() !== written.join();
    };
  }

  /** The rising column comes once more at the end, and then the rest of the key. */
  rows(stretch: Stretch): string {
    const own = this.#identity.map((column) => `${this.table ?? 'polled'}.${column}`);
    const added = own.map((column, index) => `${column} AS millrace_${index}`);
    return `SELECT ${this.selected}, ${added} ${this.within(stretch)} ORDER BY ${own[0]}`;
  }

  within({ after, upTo }: Stretch): string {
    const { sql, text } = this.scale;
    return `FROM ${this.from(text(after))} WHERE ${this.rising} > ${sql(after)} AND ${this.rising} <= ${sql(upTo)}`;
  }

  get #identity(): string[] {
    return [this.rising, ...(this.key ?? [])];
  }

  #digestSql(stretch: Stretch): string {
    return `SELECT COUNT(*) + SUM(${HASHES[this.connection.dialect.kind](this.#identity)}) ${this.within(stretch)}`;
  }

  async #value(sql: string): Promise<bigint | undefined> {
    const text = (await this.connection.query(sql)).rows[0]?.[0]?.toString();
    if (text === undefined) return undefined;
    const value = valueOfText(this.scale, text);
    if (value === undefined) throw new Error(`${this.column.name} holds a value that is no whole number or timestamp`);
    return value;
  }
}
