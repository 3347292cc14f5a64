import { FatalError } from '../../core/errors.ts';
import type { DatabaseKind } from '../../db/address.ts';
import type { Connection, SqlColumn, Table } from '../../db/connection.ts';
import { findColumn, quoteTable } from '../../db/sql.ts';
import type { RowWriter } from '../../db/write/row-writer.ts';
import type { Operation } from '../../db/write/target.ts';

/** For each column, whether the database has a value for it if none is given, and whether it takes none. */
const FILLED: Readonly<Record<DatabaseKind, string>> = {
  mysql: `SELECT COLUMN_NAME, COALESCE(COLUMN_DEFAULT, 'NULL') <> 'NULL' OR EXTRA LIKE '%auto_increment%',
    EXTRA REGEXP '(VIRTUAL|STORED) GENERATED' FROM information_schema.COLUMNS
    WHERE TABLE_SCHEMA = COALESCE(?, DATABASE()) AND TABLE_NAME = ?`,
  postgresql: `SELECT column_name, (column_default IS NOT NULL OR is_identity = 'YES' OR domain_name IS NOT NULL)::int,
    (is_generated = 'ALWAYS')::int FROM information_schema.columns
    WHERE (table_schema, table_name) = (SELECT nspname, relname FROM pg_class
      JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE pg_class.oid = to_regclass($1))`,
  sqlite: `SELECT name, dflt_value IS NOT NULL OR (pk AND upper(type) = 'INTEGER'), hidden > 1 FROM pragma_table_xinfo(?1)`,
};

/** Whether a foreign key or a trigger ties the table's rows to others. */
const TIED: Readonly<Record<DatabaseKind, string>> = {
  mysql: `SELECT EXISTS (SELECT 1 FROM information_schema.REFERENTIAL_CONSTRAINTS
      WHERE (CONSTRAINT_SCHEMA = t.s AND TABLE_NAME = t.n) OR (UNIQUE_CONSTRAINT_SCHEMA = t.s AND REFERENCED_TABLE_NAME = t.n))
    OR EXISTS (SELECT 1 FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = t.s AND EVENT_OBJECT_TABLE = t.n)
    FROM (SELECT COALESCE(?, DATABASE()) AS s, ? AS n) t`,
  postgresql: `SELECT (relhastriggers OR relhasrules OR relkind <> 'r'
    OR EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND (indisexclusion OR indisunique AND NOT indisprimary)))::int
    FROM pg_class WHERE oid = to_regclass($1)`,
  sqlite: `SELECT EXISTS (SELECT 1 FROM sqlite_schema s WHERE s.type = 'trigger' AND s.tbl_name = ?1 COLLATE NOCASE)
    OR EXISTS (SELECT 1 FROM sqlite_schema s, pragma_foreign_key_list(s.name) k
      WHERE s.type = 'table' AND (s.name = ?1 COLLATE NOCASE OR k."table" = ?1 COLLATE NOCASE))`,
};

/** A wide table with optional members can have very many. */
const MOST_SHAPES = 1000;

/** Besides the row writer's: `move` changes a row's key, `empty` deletes all rows, and `adopt` takes another table's. */
export type Action = Operation | 'move' | 'empty' | 'adopt';

/** What steps must have in common to be one statement. A `move` has the key twice: the old one, and the new. */
export interface Shape {
  readonly destination: Destination;
  readonly action: Action;
  readonly columns: readonly SqlColumn[];
  readonly key: readonly SqlColumn[];
  readonly from?: Destination;
}

/** A table that the sink writes to. */
export class Destination {
  readonly quoted: string;
  /** By the names of their columns. */
  readonly writers = new Map<string, RowWriter>();
  readonly #shapes = new Map<string, Shape>();

  private constructor(
    readonly table: Table,
    /** Those that take a value. */
    readonly columns: readonly SqlColumn[],
    readonly defaulted: ReadonlySet<SqlColumn>,
    /** The order of changes matters even between rows with different keys. */
    readonly isTied: boolean,
    private readonly connection: Connection,
  ) {
    this.quoted = quoteTable(connection.dialect, table);
  }

  static async of(table: Table, connection: Connection): Promise<Destination> {
    const { dialect } = connection;
    const named = {
      mysql: [table.schema ?? null, table.name],
      postgresql: [quoteTable(dialect, table)],
      sqlite: [table.name],
    }[dialect.kind];
    const filled = (await connection.query(FILLED[dialect.kind], named)).rows;
    const has = (trait: number) => (column: SqlColumn) =>
      filled.some((row) => `${row[0]}` === column.name && row[trait] === '1');
    const isTied = (await connection.query(TIED[dialect.kind], named)).rows[0]?.[0] === '1';
    const columns = table.columns.filter((column) => !has(2)(column));
    const defaulted = new Set(columns.filter(has(1)));
    return new Destination(table, columns, defaulted, isTied || table.uniqueKeys.length > 1, connection);
  }

  /** The columns that no row can do without. */
  get required(): SqlColumn[] {
    return this.columns.filter((column) => !column.nullable && !this.defaulted.has(column));
  }

  keyNamed(names: readonly string[]): SqlColumn[] {
    const key = names.map((name) => findColumn(this.columns, name));
    const isKey = (unique: readonly string[]): boolean =>
      unique.length === key.length && key.every(({ name }) => unique.includes(name));
    // MySQL's upsert would add a second row.
    if (key.length > 0 && this.connection.dialect.kind === 'mysql' && !this.table.uniqueKeys.some(isKey)) {
      throw new FatalError(`table ${this.table.name} needs a primary or unique key on ${names.join(', ')}`);
    }
    return key;
  }

  /** The same object for the same arguments, as a rule. */
  shape(action: Action, columns: readonly SqlColumn[], key: readonly SqlColumn[]): Shape {
    const id = JSON.stringify([action, columns.map(({ name }) => name), key.map(({ name }) => name)]);
    if (this.#shapes.size >= MOST_SHAPES) this.#shapes.clear();
    if (!this.#shapes.has(id)) this.#shapes.set(id, { destination: this, action, columns, key });
    return this.#shapes.get(id)!;
  }
}

/** Finds the shape for the columns that an event has. Events mostly have the same ones as the one before. */
export class ShapeFinder {
  /** The caller sets 1 for each column that is present. */
  readonly present: Uint8Array;
  readonly #last: Uint8Array;
  #shape: Shape | undefined;

  constructor(
    private readonly columns: readonly SqlColumn[],
    private readonly shapeOf: (present: readonly SqlColumn[]) => Shape,
  ) {
    this.present = new Uint8Array(columns.length);
    this.#last = new Uint8Array(columns.length);
  }

  find(): Shape {
    const { present } = this;
    let same = 0;
    while (same < present.length && present[same] === this.#last[same]) same++;
    if (this.#shape && same === present.length) return this.#shape;
    this.#last.set(present);
    this.#shape = this.shapeOf(this.columns.filter((_, index) => present[index]));
    return this.#shape;
  }
}
