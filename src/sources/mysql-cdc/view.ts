/** A consistent view of the captured tables, and its exact place in the binlog. */
import { isDeepStrictEqual } from 'node:util';
import type { CapturedTable, Place } from '../../core/changes.ts';
import { FatalError, hasCode } from '../../core/errors.ts';
import { NULL_CELL, type Rows } from '../../core/table.ts';
import type { Connection } from '../../db/connection.ts';
import { CellWriter } from '../../db/mysql/binlog/cell-writer.ts';
import { type Catalog, idOf } from '../../db/mysql/ddl/catalog.ts';
import { charsetOfCollation } from '../../db/mysql/ddl/types.ts';
import { mysqlDialect } from '../../db/mysql/dialect.ts';
import { beginSnapshot } from '../../db/snapshot.ts';
import type { Reference } from '../../engine/shared/capture/references.ts';
import { type SnapshotView, idOf as snapshotId } from '../../engine/shared/capture/snapshot.ts';
import { type ListedTable, quoted, readCatalog, readTables, USERS } from './definitions.ts';
import { BinlogPlace } from './place.ts';
import { capturedTable, catalogAtStart, takeSurvey } from './schemas.ts';
import { type Head, type Server, textRows } from './server.ts';

/** Writers queue behind a lock that is waited for. */
const LOCK_WAIT_SECONDS = 2;
const ATTEMPTS = 5;
const ORDERED = /^(\w*int|decimal|date|datetime|timestamp|(var)?(char|binary))\b/;
const STRING = { kind: 'string' } as const;

export class View implements SnapshotView {
  readonly dialect = mysqlDialect;
  readonly place: Place;
  readonly tables: readonly CapturedTable[];
  readonly #collations = new Map<string, string>();

  private constructor(
    private readonly server: Server,
    private readonly connection: Connection,
    readonly head: Head,
    readonly catalog: Catalog,
    listed: readonly ListedTable[],
    timeMs: number,
  ) {
    this.place = new BinlogPlace(head.file, head.offset, timeMs, Number(server.variables.get('server_id')), 0);
    this.tables = listed.map(
      ({ database, name }) => capturedTable(server, catalog.tables[idOf(server, database, name)]!).table,
    );
  }

  static async open(server: Server): Promise<View> {
    const connection = await server.connect();
    try {
      await connection.query(
        `SET ${server.isMariadb ? 'max_statement_time' : 'max_execution_time'} = 0, sql_mode = ''`,
      );
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        const listed = await server.ask((other) => capturedIn(server, other));
        const head = await begin(server, connection, listed);
        const timeMs = Number((await textRows(connection, 'SELECT UNIX_TIMESTAMP()'))[0]![0]) * 1000;
        // MariaDB needs no lock, so a transaction may have been logged as prepared before the view and commit after it.
        if (server.isMariadb && (await textRows(connection, 'XA RECOVER')).length > 0) {
          throw new Error('an XA transaction is prepared, so the snapshot has to wait: XA RECOVER names it');
        }
        const survey = await takeSurvey(server, head);
        if (survey.endsEarlierXa && server.isMariadb) continue;
        const catalog = catalogAtStart(survey);
        const isKnown = listed.every(({ database, name }) => catalog.tables[idOf(server, database, name)]);
        if (isKnown && isDeepStrictEqual(listed, await server.ask((other) => capturedIn(server, other)))) {
          return new View(server, connection, head, catalog, listed, timeMs);
        }
      }
      throw new Error('tables are being created, altered or dropped, so the snapshot has to wait');
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  async references(): Promise<Reference[]> {
    const sql = `SELECT TABLE_SCHEMA, TABLE_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME
      FROM information_schema.KEY_COLUMN_USAGE WHERE ${USERS} AND REFERENCED_TABLE_NAME IS NOT NULL`;
    const idAt = (row: string[], at: number): string => snapshotId({ database: row[at]!, name: row[at + 1]! });
    return (await this.server.ask((other) => textRows(other, sql))).map((row) => [idAt(row, 0), idAt(row, 2)]);
  }

  isOrdered({ columns, key }: CapturedTable): boolean {
    return key.length > 0 && key.every((index) => ORDERED.test(columns[index]!.declared));
  }

  async *read(table: CapturedTable, clauses: string): AsyncIterable<Rows> {
    const { server, connection } = this;
    const name = quoted(connection, table);
    // Reading a table holds its DDL back, until the savepoint is returned to.
    await connection.query('SAVEPOINT unread');
    await connection.query(`SELECT * FROM ${name} LIMIT 0`).catch(server.orGrant('SELECT', name));
    const id = idOf(server, table.database, table.name);
    const present = await server.ask((other) => readCatalog(server, other, table));
    if (!isDeepStrictEqual(present.tables[id], this.catalog.tables[id])) {
      throw new Error(`${table.database}.${table.name} was altered, so the snapshot goes on from a later position`);
    }
    // SELECT gives a YEAR zeros in front, and a FLOAT only six digits.
    const cells = table.columns.map(
      ({ name, declared }) => this.dialect.quote(name) + (/^(year|float)/.test(declared) ? ' + 0e0' : ''),
    );
    for await (const rows of connection.read(`SELECT ${cells.join() || 1} FROM ${name} ${clauses}`)) {
      shortenFloats(table, rows);
      yield rows;
    }
    await connection.query('ROLLBACK TO unread');
  }

  async compareText(table: CapturedTable, column: number, values: readonly string[], other: string): Promise<number[]> {
    const id = JSON.stringify([table.database, table.name, table.columns[column]!.name]);
    if (!this.#collations.has(id)) {
      const sql =
        'SELECT COLLATION_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND COLUMN_NAME = ?';
      const [row] = await this.server.ask((connection) => textRows(connection, sql, JSON.parse(id)));
      // A table that has changed since will be read again.
      this.#collations.set(id, row?.[0] || 'utf8mb4_bin');
    }
    const collation = this.#collations.get(id)!;
    const text = (value: string): string =>
      `CONVERT(${this.dialect.literal(value, STRING)} USING ${charsetOfCollation(collation)}) COLLATE ${collation}`;
    const orders = values.map((value) => `STRCMP(${text(value)}, ${text(other)})`);
    return (await textRows(this.connection, `SELECT CONCAT_WS(',', ${orders})`))[0]![0]!.split(',').map(Number);
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}

async function capturedIn(server: Server, connection: Connection): Promise<ListedTable[]> {
  const listed = (await readTables(connection)).filter((table) => server.captures(table) && table.type !== 'SEQUENCE');
  for (const { database, name, type, isTransactional } of listed) {
    if (type === 'SYSTEM VERSIONED') {
      throw new FatalError(
        `${database}.${name} is system-versioned, which cannot be captured. Leave it out with excludeTables.`,
      );
    }
    if (isTransactional) continue;
    throw new FatalError(
      `${database}.${name} has an engine without transactions, so no snapshot of it is consistent. Run: ALTER TABLE ${quoted(connection, { database, name })} ENGINE = InnoDB; or leave it out with excludeTables, or set snapshot = false.`,
    );
  }
  return listed;
}

/** MariaDB tells where a snapshot is. In MySQL it is the end of the log while nobody can write to the tables. */
async function begin(server: Server, connection: Connection, tables: readonly ListedTable[]): Promise<Head> {
  if (server.isMariadb) {
    const [, file, offset] = /^(.*):(\d+)$/.exec((await beginSnapshot(connection))!)!;
    return server.headAt({ file: file!, offset: Number(offset) }, connection);
  }
  return server.ask(async (locker) => {
    await locker.query(`SET lock_wait_timeout = ${LOCK_WAIT_SECONDS}, innodb_lock_wait_timeout = ${LOCK_WAIT_SECONDS}`);
    const databases = new Set(tables.map(({ database }) => database));
    const on = databases.size === 1 ? `${mysqlDialect.quote(tables[0]!.database)}.*` : '*.*';
    const locks = tables.map((table) => `${quoted(locker, table)} READ`);
    if (tables.length > 0) {
      await locker.query(`LOCK TABLES ${locks}`).catch(server.orGrant('SELECT, LOCK TABLES', on)).catch(explainWait);
    }
    await beginSnapshot(connection);
    // This fails if the lock was lost with its connection.
    return server.head(locker);
  });
}

function explainWait(error: unknown): never {
  if (!hasCode(error, 'ER_LOCK_WAIT_TIMEOUT')) throw error;
  throw new Error('a transaction that has written to a captured table is still open, so the snapshot has to wait');
}

const scratch = new CellWriter();

/** So that a FLOAT reads as it does in the binlog, and not with the digits of a DOUBLE. */
function shortenFloats({ columns }: CapturedTable, { bytes, starts, ends }: Rows): void {
  for (const [first, { type }] of columns.entries()) {
    for (let cell = first; type.kind === 'float' && cell < starts.length; cell += columns.length) {
      const start = starts[cell]!;
      if (start === NULL_CELL) continue;
      scratch.length = 0;
      scratch.real(Math.fround(Number(bytes.toString('latin1', start, ends[cell]))), true);
      if (start + scratch.length <= ends[cell]!)
        ends[cell] = start + scratch.buffer.copy(bytes, start, 0, scratch.length);
    }
  }
}
