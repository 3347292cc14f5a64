/** What change capture reads from a database's log, in the same terms for every database. */
import type { Column, Rows } from './table.ts';

/** The start of a cell that the log leaves out. After an update it is unchanged; anywhere else it is unknown. */
export const UNCHANGED_CELL = -2;

export interface CapturedColumn extends Column {
  /** The type in the database's own words, such as `int unsigned`, `enum('a','b')` or `character varying(32)`. */
  readonly declared: string;
  readonly isNullable: boolean;
  /** The members of an enum or a set, in order. Cells hold labels, and those of a set are joined by commas. */
  readonly labels?: readonly string[] | undefined;
  /** What an array of PostgreSQL's holds. Its cells are strings in PostgreSQL's syntax. */
  readonly element?: Pick<CapturedColumn, 'type' | 'declared'> | undefined;
}

export interface TableName {
  readonly database: string;
  /** PostgreSQL's level between a database and its tables. */
  readonly schema?: string | undefined;
  readonly name: string;
}

/** A table at one moment, without the columns that are filtered out. It is the same object until the table changes. */
export interface CapturedTable extends TableName {
  readonly columns: readonly CapturedColumn[];
  /** Where the columns of the primary key are in `columns`, in the key's order. Empty if there is no key. */
  readonly key: readonly number[];
}

/** Where and when a change was logged. A snapshot's rows have the place at which it was taken. */
export interface Place {
  /** As the database would say it: `binlog.000002:1234`, or `0/16B3748`. */
  readonly position: string;
  readonly timeMs: number;
  /** Where the log has the time so exactly. */
  readonly timeUs?: number | undefined;
  /** The offset in the binlog file, or the LSN of the commit. */
  readonly offset: number;
  readonly binlog?: { readonly file: string; readonly serverId: number; readonly eventBytes: number } | undefined;
}

export interface Transaction {
  /** The GTID or PostgreSQL's transaction id; without either, the position at which it begins. */
  readonly id: string;
  readonly gtid?: string | undefined;
  readonly threadId?: number | undefined;
  /** MySQL's own number, which it logs with the commit. It is set by the time of the change that `isLast`. */
  xid?: number | bigint | undefined;
  /** MySQL's set of all GTIDs up to this one, if it is known. It moves on with the next transaction. */
  readonly gtidsSoFar?: { toString(): string } | undefined;
  /** It is one statement that commits itself, as DDL does in MySQL. */
  isStatement?: boolean | undefined;
  /** In PostgreSQL, the LSN at which the transaction before it ended. */
  readonly previousEnd?: number | undefined;
}

interface Logged {
  readonly place: Place;
  /** A snapshot has none. */
  readonly transaction: Transaction | undefined;
}

export type Operation = 'snapshot' | 'insert' | 'update' | 'delete';

/** A run of changes of one kind to one table: a rows event of the binlog, or a piece of a snapshot. */
export interface RowChanges extends Logged {
  readonly kind: 'rows';
  readonly table: CapturedTable;
  readonly operation: Operation;
  readonly count: number;
  /** For a delete, and for an update if the log has it. The two sides line up, and have the table's columns. */
  readonly before: Rows | undefined;
  /** For all but a delete. */
  readonly after: Rows | undefined;
  /** In PostgreSQL, the LSN of each row. */
  readonly offsets?: Float64Array | undefined;
}

export const STATEMENT_ACTIONS = [
  'create',
  'alter',
  'rename',
  'drop',
  'truncate',
  'create index',
  'drop index',
] as const;
export type StatementAction = (typeof STATEMENT_ACTIONS)[number];

/** What a statement did to one table. One that names several tables gives a change for each. */
export interface Statement extends Logged {
  readonly kind: 'statement';
  readonly action: StatementAction;
  readonly table: TableName;
  /** Empty where the log has no text, and for the `truncate` that precedes a repeated snapshot. */
  readonly sql: string;
  /** The database in which the statement's unqualified names lie. */
  readonly defaultDatabase?: string | undefined;
  readonly renamedFrom?: TableName | undefined;
  /**
   * What a rename does to the rows that were captured under the old name: they are now captured under the new one, or
   * not at all. Nothing if there were none, if a table that was not captured takes their place, or if they are read again.
   */
  readonly rows?: 'moved' | 'gone' | undefined;
  /** The table afterwards, if it exists and is known. */
  readonly definition?: CapturedTable | undefined;
}

/** Encloses the captured changes of a transaction. One that has none is not seen. */
export interface Boundary extends Logged {
  readonly kind: 'begin' | 'commit';
}

export type Change = RowChanges | Statement | Boundary;

/** `database.table`, or `schema.table` where there are schemas: what filters are matched against. */
export function qualifiedName({ database, schema, name }: TableName): string {
  return `${schema ?? database}.${name}`;
}
