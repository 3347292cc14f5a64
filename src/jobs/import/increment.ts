import { FatalError } from '../../core/errors.ts';
import type { ColumnType } from '../../core/table.ts';
import type { Connection } from '../../db/connection.ts';
import { DatabaseError } from '../../db/errors.ts';
import { type IsOpen, waitWhile, watchMysqlWriters, watchPostgresWriters } from '../../db/late-commits.ts';
import { isBareNumber, isNumeric, quoteTable } from '../../db/sql.ts';
import { DATE_BYTES, WHOLE_SECONDS_BYTES } from '../../formats/table/times.ts';
import type { JobContext } from '../sqoop/tool.ts';
import type { ImportArguments } from './flags.ts';
import type { Key, Source } from './source.ts';

export type IncrementalMode = 'append' | 'lastmodified';

export interface Increment {
  /** What chooses the new rows, or `undefined` if there are none. */
  readonly conditions: readonly string[] | undefined;
  /** Where the next import begins. */
  readonly lastValue: string | undefined;
}

const MOMENT = /^\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?)?$/;
const SORTABLE_MOMENT = /^\d{4}-\d\d-\d\d( \d\d|$)/;

export function incrementalMode(args: ImportArguments): IncrementalMode | undefined {
  const mode = args.text('incremental')?.toLowerCase();
  if (mode === undefined) {
    const stray = args.oneOf('check-column') ?? args.oneOf('last-value') ?? args.oneOf('merge-key');
    if (stray) throw new FatalError(`--${stray} needs --incremental`);
    return undefined;
  }
  if (mode !== 'append' && mode !== 'lastmodified') throw new FatalError('--incremental is append or lastmodified');
  args.oneOf('incremental', 'delete-target-dir');
  args.required('check-column');
  return mode;
}

/** To be called before the snapshot begins, so that every row below the bound is in it. */
export async function planIncrement(
  connection: Connection,
  source: Source,
  args: ImportArguments,
  context: JobContext,
): Promise<Increment> {
  const { checkpoint } = context;
  const mode = incrementalMode(args);
  if (!mode) return { conditions: [], lastValue: undefined };
  const key = await checkKey(connection, source, args.required('check-column'));
  const { column, inside, outside } = key;
  const { dialect } = connection;
  const isTime =
    /^(date|timestamp|instant)$/.test(column.type.kind) || (dialect.kind === 'sqlite' && !isNumeric(column.type));
  if (!isTime && (mode === 'lastmodified' || !isNumeric(column.type))) {
    const needed = mode === 'append' ? 'a number or a time' : 'a time';
    throw new FatalError(`--incremental ${mode} needs ${needed} to check, and ${column.name} is ${column.declared}`);
  }
  const last = checkpoint?.lastValue ?? args.text('last-value')?.trim();
  // MySQL would take any other text for 0, and so import everything again.
  if (last !== undefined && !(isTime ? MOMENT.test(last) || last === '0' : isBareNumber(last, column.type))) {
    throw new FatalError(
      `--last-value must be ${isTime ? 'a time such as 2020-01-02 03:04:05' : 'a number'}, not "${last}"`,
    );
  }
  const compared = (operator: string, value: string): string =>
    `${inside} ${operator} ${dialect.literal(value, column.type)}`;
  const hasLast = last !== undefined && !(isTime && last === '0');
  const after = hasLast ? [compared(mode === 'append' ? '>' : '>=', last)] : [];

  if (mode === 'append') {
    const greatest = (await connection.query(source.summary(`MAX(${outside})`, after))).rows[0]![0]?.toString();
    if (!greatest) return { conditions: undefined, lastValue: last };
    const conditions = [...after, compared('<=', greatest)];
    await waitWhile(await watchWriters(connection, source, key, conditions), context);
    return { conditions, lastValue: greatest };
  }
  const now = await sessionTime(connection, column.type);
  // Only a saved job is sure to go on from a bound that lies further back. Others may reckon their own last value.
  const settled = checkpoint && (await beforeOpenTransactions(connection, column.type, now));
  // A row that changes later in this second, or on this day, has to stay above the bound.
  const bound = (settled ?? now).slice(0, column.type.kind === 'date' ? DATE_BYTES : WHOLE_SECONDS_BYTES);
  if (hasLast && SORTABLE_MOMENT.test(last) && bound <= last) return { conditions: undefined, lastValue: last };
  const conditions = [...after, compared('<', bound)];
  if (!settled) await waitWhile(await watchWriters(connection, source, key, conditions), context);
  return { conditions, lastValue: bound };
}

/** The next import begins at this one's bound, so it would not make up for a lower row that commits late. */
async function watchWriters(
  connection: Connection,
  source: Source,
  { column, outside }: Key,
  conditions: readonly string[],
): Promise<IsOpen> {
  const { dialect } = connection;
  if (dialect.kind === 'sqlite') return async () => false;
  if (dialect.kind === 'postgresql')
    return watchPostgresWriters(connection, source.table && quoteTable(dialect, source.table), column);
  const identity = new Set([outside, ...(source.table?.primaryKey ?? []).map(dialect.quote)]);
  return watchMysqlWriters(connection, (list) => source.summary(list, conditions), [...identity]);
}

/** SQLite sorts every number before every text, so a column that holds numbers is checked as one, whatever its type. */
async function checkKey(connection: Connection, source: Source, written: string): Promise<Key> {
  const key = await source.key(written);
  if (connection.dialect.kind !== 'sqlite' || isNumeric(key.column.type)) return key;
  const numbers = source.summary('1', [`typeof(${key.inside}) IN ('integer', 'real')`]);
  if ((await connection.query(`${numbers} LIMIT 1`)).rows.length === 0) return key;
  return { ...key, column: { ...key.column, type: { kind: 'decimal' }, declared: 'filled with numbers' } };
}

async function firstValue(connection: Connection, sql: string): Promise<string | undefined> {
  return (await connection.query(sql)).rows[0]?.[0]?.toString();
}

const postgresTime = (moment: string, { kind }: ColumnType): string =>
  `SELECT date_trunc('second', ${moment})${kind === 'instant' ? '' : '::timestamp'}`;

async function sessionTime(connection: Connection, type: ColumnType): Promise<string> {
  const queries = { sqlite: "SELECT datetime('now')", postgresql: postgresTime('now()', type), mysql: 'SELECT NOW()' };
  return (await firstValue(connection, queries[connection.dialect.kind]))!;
}

/** The latest time before which no open transaction can write one. `undefined` if the login cannot see them all. */
async function beforeOpenTransactions(connection: Connection, type: ColumnType, now: string) {
  const queries = {
    sqlite: `SELECT '${now}'`,
    // `now()` is when a transaction began, so one that has only read so far counts too.
    postgresql: `${postgresTime('LEAST(now(), min(xact_start))', type)} FROM pg_stat_activity
      WHERE datname = current_database() AND usesysid IS NOT NULL
        AND (backend_xid IS NOT NULL OR application_name NOT IN ('pg_dump', 'millrace'))
      HAVING count(*) = count(state) AND NOT pg_is_in_recovery()`,
    mysql: `SELECT LEAST('${now}', COALESCE(CONVERT_TZ(MIN(trx_started), 'SYSTEM', @@time_zone), '${now}'))
      FROM information_schema.innodb_trx WHERE trx_rows_modified > 0`,
  };
  return firstValue(connection, queries[connection.dialect.kind]).catch((error: unknown) => {
    // In MySQL, only a user with the PROCESS privilege may look.
    if (error instanceof DatabaseError && error.fault === 'request') return undefined;
    throw error;
  });
}
