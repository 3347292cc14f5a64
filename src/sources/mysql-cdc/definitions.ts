/** The tables as the server has them now. */
import { addTo } from '../../core/maps.ts';
import type { Connection } from '../../db/connection.ts';
import {
  type Catalog,
  type ColumnDefinition,
  idOf,
  type TableDefinition,
  type TableRef,
} from '../../db/mysql/ddl/catalog.ts';
import { Tokens } from '../../db/mysql/ddl/tokens.ts';
import { charsetOfCollation, spelledLabels } from '../../db/mysql/ddl/types.ts';
import { quoteTable } from '../../db/sql.ts';
import { type Server, SYSTEM_DATABASES, textRows } from './server.ts';

export type ListedTable = TableRef & {
  readonly type: string;
  readonly collation: string;
  readonly isTransactional: boolean;
};

export const USERS = `TABLE_SCHEMA NOT IN (${SYSTEM_DATABASES.map((name) => `'${name}'`)})`;
/** The server shows a character beyond the first 65,536 as a question mark. */
const BEYOND_FIRST_PLANE = /^(utf8mb4|utf16|utf32|gb18030)/;
const SHOWS_KEYS = 'show_gipk_in_create_table_and_information_schema';

export const quoted = ({ dialect }: Connection, { database, name }: TableRef): string =>
  quoteTable(dialect, { schema: database, name });

function where(only: TableRef | undefined): [condition: string, values: string[]] {
  return only ? ['TABLE_SCHEMA = ? AND TABLE_NAME = ?', [only.database, only.name]] : [USERS, []];
}

export async function readTables(connection: Connection, only?: TableRef): Promise<ListedTable[]> {
  const [condition, values] = where(only);
  const engines = await textRows(
    connection,
    "SELECT ENGINE FROM information_schema.ENGINES WHERE TRANSACTIONS = 'YES'",
  );
  const sql = `SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, TABLE_COLLATION, ENGINE FROM information_schema.TABLES
    WHERE ${condition} AND TABLE_TYPE NOT IN ('VIEW', 'TEMPORARY') ORDER BY 1, 2`;
  return (await textRows(connection, sql, values)).map(([database, name, type, collation, engine]) => ({
    database: database!,
    name: name!,
    type: type!,
    collation: collation!,
    isTransactional: engines.flat().includes(engine!),
  }));
}

/** Tables that are not captured are read too, since they may be renamed or copied into ones that are. */
export async function readCatalog(server: Server, connection: Connection, only?: TableRef): Promise<Catalog> {
  const [condition, values] = where(only);
  const byTable = async (columns: string, view: string, rest: string): Promise<Map<string, string[][]>> => {
    const sql = `SELECT TABLE_SCHEMA, TABLE_NAME, ${columns} FROM information_schema.${view} WHERE ${condition} ${rest}`;
    const groups = new Map<string, string[][]>();
    for (const [database, name, ...row] of await textRows(connection, sql, values)) {
      const id = idOf(server, database!, name);
      addTo(groups, id, row);
    }
    return groups;
  };
  // A key that the server has generated is the first column of every row.
  if (server.variables.get(SHOWS_KEYS) === 'OFF') await connection.query(`SET ${SHOWS_KEYS} = ON`);
  const listed = await readTables(connection, only);
  const columns = await byTable(
    'COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, CHARACTER_SET_NAME',
    'COLUMNS',
    'ORDER BY ORDINAL_POSITION',
  );
  const keys = await byTable('COLUMN_NAME', 'STATISTICS', "AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX");
  const tables: Record<string, TableDefinition> = {};
  for (const { database, name, collation, type } of listed) {
    const id = idOf(server, database, name);
    const table = { database, name, charset: charsetOfCollation(collation), key: keys.get(id)?.flat() ?? [] };
    const own = (columns.get(id) ?? []).map(columnOf);
    if (own.length === 0 || type === 'SYSTEM VERSIONED' || (own.some(isInDoubt) && !server.captures(table))) continue;
    for (const [index, column] of own.entries()) {
      if (isInDoubt(column)) own[index] = await withTrueLabels(server, table, column);
    }
    tables[id] = { ...table, columns: own };
  }
  const databases = await textRows(
    connection,
    'SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME FROM information_schema.SCHEMATA',
  );
  return {
    databases: Object.fromEntries(
      databases.map(([name, charset]) => [idOf(server, name!), charsetOfCollation(charset!)]),
    ),
    tables,
  };
}

function columnOf([name, declared, nullable, charset]: string[]): ColumnDefinition {
  const column = { name: name!, declared: declared!, isNullable: nullable === 'YES' };
  if (!/^(enum|set)\(/.test(declared!)) return charset ? { ...column, charset: charsetOfCollation(charset) } : column;
  const tokens = Tokens.of(declared!);
  tokens.skip();
  const labels = tokens
    .group()!
    .split()
    .map((label) => label.string() ?? '?');
  return { ...column, labels, charset: charsetOfCollation(charset || 'binary') };
}

function isInDoubt({ labels, charset }: ColumnDefinition): boolean {
  return (BEYOND_FIRST_PLANE.test(charset!) && labels?.some((label) => label.includes('?'))) ?? false;
}

/** Only a value shows its label as it is. A temporary table is not logged, and works on a read-only server too. */
function withTrueLabels(server: Server, table: TableRef, column: ColumnDefinition): Promise<ColumnDefinition> {
  return server.ask(async (connection) => {
    const { quote } = connection.dialect;
    const copy = quoted(connection, { database: table.database, name: 'millrace labels' });
    const type = column.declared.startsWith('set') ? 'set' : 'enum';
    await connection
      .query(
        `CREATE TEMPORARY TABLE ${copy} SELECT ${quote(column.name)} AS label FROM ${quoted(connection, table)} LIMIT 0`,
      )
      .catch(server.orGrant('SELECT, CREATE TEMPORARY TABLES', `${quote(table.database)}.*`));
    const members = column.labels!.map((_, index) => `(${type === 'set' ? 1n << BigInt(index) : index + 1})`);
    await connection.query(`INSERT INTO ${copy} VALUES ${members}`);
    const labels = (await textRows(connection, `SELECT label FROM ${copy} ORDER BY label`)).flat();
    return { ...column, labels, declared: type + spelledLabels(labels) };
  });
}
