/**
 * A row takes its value when it is written, but shows when it is committed: perhaps after higher ones have been read.
 * No way of finding such rows here takes a lock, or needs more than SELECT.
 */
import { sleep } from '../core/clock.ts';
import type { Platform } from '../core/platform.ts';
import type { Connection, SqlColumn } from './connection.ts';

const RECHECK_MS = 200;
const WARN_EVERY_MS = 60_000;
const GROUPS = 65_521;
const WAITING = 'waiting for an open transaction, which may add rows below the newest';

/** Says whether an open transaction may still add a row. */
export type IsOpen = () => Promise<boolean>;

export async function waitWhile(
  isOpen: IsOpen,
  { clock, log }: Pick<Platform, 'clock' | 'log'>,
  stopping?: AbortSignal,
): Promise<void> {
  let warnAtMs: number | undefined;
  while (!stopping?.aborted && (await isOpen())) {
    if (warnAtMs === undefined || clock.now() >= warnAtMs) {
      if (warnAtMs === undefined) log.debug(WAITING);
      else log.warn(WAITING);
      warnAtMs = clock.now() + WARN_EVERY_MS;
    }
    await sleep(clock, RECHECK_MS, stopping);
  }
}

/** A whole number that stands for some columns of a row in MySQL. */
export const mysqlHash = (columns: readonly string[]): string =>
  `CRC32(CONCAT_WS(',', ${columns.map((column) => `CAST(${column} AS BINARY)`)}))`;

/** MySQL's answer to a query: as it is committed, and then with what open transactions have written. */
export async function askBothWays(
  connection: Connection,
  sql: string,
): Promise<Record<'committed' | 'written', string[][]>> {
  const setLevel = (level: string) => connection.query(`SET SESSION TRANSACTION ISOLATION LEVEL ${level}`);
  const ask = async (level: string): Promise<string[][]> => {
    await setLevel(level);
    return (await connection.query(sql)).rows.map((row) => row.map(String));
  };
  const answers = { committed: await ask('READ COMMITTED'), written: await ask('READ UNCOMMITTED') };
  await setLevel('READ COMMITTED');
  return answers;
}

/**
 * MySQL's transactions that have put a row among those that `summary` selects from. In a large range some row may always
 * be leaving, so a difference alone says little. Rows are compared in groups, by a hash of `columns`: those that leave
 * can hide a new one only in its own group. A group that has once had no new row is not waited for again.
 */
export function watchMysqlWriters(
  connection: Connection,
  summary: (list: string) => string,
  columns: readonly string[],
): IsOpen {
  const hash = mysqlHash(columns);
  const digest = `COUNT(*), SUM(${hash})`;
  let open: Set<string | undefined> | undefined;
  return async () => {
    const whole = await askBothWays(connection, summary(digest));
    if (whole.committed.join() === whole.written.join()) return false;
    const { committed, written } = await askBothWays(
      connection,
      `${summary(`${hash} % ${GROUPS}, ${digest}`)} GROUP BY 1`,
    );
    const before = new Map(committed.map(([group, count, sum]) => [group, { count: Number(count), sum }]));
    const hasNewRow = ([group, count, sum]: string[]): boolean => {
      const known = before.get(group);
      return !known || (Number(count) >= known.count && sum !== known.sum);
    };
    open = new Set(written.filter((row) => open?.has(row[0]) !== false && hasNewRow(row)).map(([group]) => group));
    return open.size > 0;
  };
}

/** A writer locks a table before it takes a number. Through a query, a view or partitions, any table may count. */
const WRITERS = `SELECT virtualtransaction FROM pg_locks JOIN pg_class ON oid = relation
  WHERE mode = 'RowExclusiveLock' AND relkind IN ('r', 'p') AND relnamespace <> 'pg_catalog'::regnamespace
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND (oid = to_regclass($1) OR NOT EXISTS (
      SELECT FROM pg_class WHERE oid = to_regclass($1) AND relkind = 'r' AND NOT relhassubclass AND NOT relispartition))`;

/** `now()` is when the transaction began, so one that has only read so far may yet write an old time. */
const POSSIBLE_WRITERS = `SELECT virtualtransaction FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'virtualxid' AND datname = current_database() AND pid <> pg_backend_pid()
    AND usesysid IS NOT NULL AND application_name NOT IN ('pg_dump', 'millrace') AND NOT EXISTS (
      SELECT FROM pg_class WHERE oid = to_regclass($1) AND relkind = 'r' AND NOT relispartition
        AND NOT has_any_column_privilege(usesysid, oid, 'INSERT, UPDATE'))`;

/**
 * PostgreSQL's transactions that may add a value of `column` below one that is committed by now. Those that begin later
 * take higher ones, and are not waited for. `table` is quoted, and a query has none.
 */
export async function watchPostgresWriters(
  connection: Connection,
  table: string | undefined,
  { type }: SqlColumn,
): Promise<IsOpen> {
  const values = async (sql: string, ...given: (string | null)[]) =>
    (await connection.query(sql, given)).rows.map(String);
  const [isStandby] = await values('SELECT pg_is_in_recovery()');
  if (isStandby === 't') {
    // A standby does not know of the locks, only of the transactions.
    const [next] = await values('SELECT txid_snapshot_xmax(txid_current_snapshot())');
    return async () =>
      (await values('SELECT 1 WHERE txid_snapshot_xmin(txid_current_snapshot()) < $1', next!)).length > 0;
  }
  const isTime = type.kind === 'timestamp' || type.kind === 'instant';
  const writers = () => values(isTime ? `${WRITERS} UNION ${POSSIBLE_WRITERS}` : WRITERS, table ?? null);
  let open = await writers();
  return async () => {
    if (open.length > 0) open = (await writers()).filter((transaction) => open.includes(transaction));
    return open.length > 0;
  };
}
