/** `--validate`, within the export's transaction. */
import type { Rows } from '../../core/table.ts';
import type { SqlColumn } from '../../db/connection.ts';
import { selectFrom } from '../../db/sql.ts';
import { addChecksums, type Checksum, checksumOf, checksumText, NO_ROWS } from '../checksum.ts';
import { KeyIndex } from '../key-index.ts';
import type { Load } from './load.ts';

/** Other strings, such as JSON, CHAR and ENUM, come back in the database's own spelling. */
const VERBATIM = /^(|varchar|character varying|\w*text|clob)(\(|$)/i;
const HASH_BYTES = 8;

export interface Validation {
  add(rows: Rows): void;
  /** Returns what was found to agree, or throws. */
  finish(records: number, matched: number): Promise<string>;
}

/** The first thing in the transaction. */
export async function beginValidation(job: Load): Promise<Validation> {
  return job.operation === 'insert' ? ofInserts(job) : ofUpdates(job);
}

/** The table afterwards must be the table before, plus the files. */
async function ofInserts(job: Load): Promise<Validation> {
  const { connection } = job;
  const { columns } = job.writer.target;
  // What others commit meanwhile must not show. In MySQL the level is set before the transaction begins.
  const level = 'SET TRANSACTION ISOLATION LEVEL REPEATABLE READ';
  const steps = { mysql: ['ROLLBACK', level, 'BEGIN'], postgresql: [level], sqlite: [] }[connection.dialect.kind];
  for (const sql of steps) await connection.query(sql);

  const withRows = (sums: readonly Checksum[], rows: Rows): Checksum[] =>
    sums.map((sum, index) => addChecksums(sum, checksumOf(projected(rows, [index]))));
  const sumTable = async (): Promise<Checksum[]> => {
    let sums = columns.map(() => NO_ROWS);
    for await (const rows of readTable(job)) sums = withRows(sums, rows);
    return sums;
  };
  let expected = await sumTable();
  return {
    add(rows) {
      expected = withRows(expected, rows);
    },
    async finish(records) {
      const found = await sumTable();
      const gained = found[0]!.rows - expected[0]!.rows + records;
      if (gained !== records) fail(`the table gained ${gained} rows from ${records} records`);
      const compared = comparableIn(job);
      const differing = compared.filter((index) => checksumText(found[index]!) !== checksumText(expected[index]!));
      const names = differing.map((index) => columns[index]!.name);
      if (names.length > 0) fail(`the values of ${names.join(', ')} read back differently`);
      return `${records} rows, and the checksums of ${compared.length} of ${columns.length} columns`;
    },
  };
}

/** Each row of a key must hold the last record of that key. A hash of both is kept for each key. */
function ofUpdates(job: Load): Validation {
  const { columns } = job.writer.target;
  const compared = comparableIn(job);
  const key = keyOf(job);
  const eachKeyed = (rows: Rows, visit: (keys: Buffer, at: number, value: number) => void): void => {
    const keyCells = projected(rows, key);
    const [keys, values] = [new Int32Array(2 * rows.count), new Int32Array(2 * rows.count)];
    checksumOf(keyCells, keys);
    checksumOf(projected(rows, compared), values);
    const keyBytes = Buffer.from(keys.buffer);
    for (let row = 0; row < rows.count; row++) {
      // A key with a NULL equals no other.
      let hasNull = key.length === 0;
      for (let cell = row * key.length; cell < (row + 1) * key.length; cell++) hasNull ||= keyCells.starts[cell]! < 0;
      if (!hasNull) visit(keyBytes, row * HASH_BYTES, values[2 * row]! * 2 ** 20 + (values[2 * row + 1]! >>> 12));
    }
  };
  const expected = new KeyIndex();
  return {
    add: (rows) => eachKeyed(rows, (keys, at, value) => expected.set(keys, at, at + HASH_BYTES, value)),
    async finish(records, matched) {
      if (matched < records) fail(`${records} records matched ${matched} rows`);
      const found = new KeyIndex();
      let differing = 0;
      for await (const rows of readTable(job)) {
        eachKeyed(rows, (keys, at, value) => {
          const wanted = expected.get(keys, at, at + HASH_BYTES);
          if (wanted !== undefined) found.set(keys, at, at + HASH_BYTES, 0);
          if (wanted !== undefined && wanted !== value) differing++;
        });
      }
      if (differing > 0) fail(`${differing} row(s) read back differently from their records`);
      // By its collation, a string may match one that is spelt otherwise.
      const isExact = key.every((index) => compared.includes(index) && columns[index]!.type.kind !== 'string');
      if (isExact && found.size < expected.size) fail(`${expected.size - found.size} key(s) have no row`);
      return `the rows of ${found.size} of ${expected.size} keys, in ${compared.length} of ${columns.length} columns`;
    },
  };
}

/** The columns by which a record finds its rows. An upsert in MySQL goes by a unique key, whatever the flag names. */
function keyOf({ connection, operation, table, writer: { target } }: Load): number[] {
  const names = target.columns.map(({ name }) => name);
  const given = target.key.map(({ name }) => name);
  if (operation !== 'upsert' || connection.dialect.kind !== 'mysql') return given.map((name) => names.indexOf(name));
  const unique = table.uniqueKeys.filter((key) => key.every((name) => names.includes(name)));
  const chosen = unique.find((key) => key.every((name) => given.includes(name))) ?? unique[0] ?? [];
  return chosen.map((name) => names.indexOf(name));
}

function fail(why: string): never {
  throw new Error(`validation failed: ${why}`);
}

async function* readTable({ connection, table, writer }: Load): AsyncGenerator<Rows> {
  const { columns } = writer.target;
  for await (const rows of connection.read(selectFrom(connection.dialect, table, columns))) yield { ...rows, columns };
}

function comparableIn({ writer: { target } }: Load): number[] {
  return target.columns.flatMap((column, index) => (isComparable(column, target.mayRound) ? index : []));
}

function isComparable({ type: { kind }, declared }: SqlColumn, mayRound: boolean): boolean {
  if (kind === 'string') return VERBATIM.test(declared);
  return kind === 'binary' ? !declared.startsWith('binary') : !mayRound && !/^year|zerofill/.test(declared);
}

function projected(rows: Rows, indexes: readonly number[]): Rows {
  const { columns, count, bytes } = rows;
  const [starts, ends] = [new Int32Array(count * indexes.length), new Int32Array(count * indexes.length)];
  for (let row = 0, cell = 0; row < count; row++) {
    for (const index of indexes) {
      starts[cell] = rows.starts[row * columns.length + index]!;
      ends[cell++] = rows.ends[row * columns.length + index]!;
    }
  }
  return { columns: indexes.map((index) => columns[index]!), count, bytes, starts, ends };
}
