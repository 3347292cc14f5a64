import { isUtf8 } from 'node:buffer';
import { NULL_CELL, type Rows } from '../../core/table.ts';
import type { Connection, SqlColumn, Value } from '../../db/connection.ts';
import { CONNECTION_FLAGS } from '../sqoop/connection-flags.ts';
import { defineTool, type JobContext } from '../sqoop/tool.ts';
import { inSession } from './session.ts';

const WIDEST = 20;
/** What JDBC drivers say a type needs. Sqoop's table is ruled by these, not by the values. */
const WIDTHS: Readonly<Record<string, number>> = { boolean: 1, int8: 4, int16: 6, int32: 11, date: 10, time: 10 };
const MAY_BE_QUERY = /^[\s(]*(select|with|table|values)\b/i;

export default defineTool({
  flags: { ...CONNECTION_FLAGS, query: { value: 'sql', short: 'e', help: 'one statement' } },
  run(args, context) {
    const sql = args.required('query').trim().replace(/;$/, '');
    return inSession(args, context, async (connection) => {
      // What cannot be described is no plain query, or has a mistake that the statement itself will report.
      const columns = MAY_BE_QUERY.test(sql) ? await connection.describeQuery(sql).catch(() => []) : [];
      return columns.length > 0 ? stream(connection, sql, columns, context) : execute(connection, sql, context);
    });
  },
});

async function execute(connection: Connection, sql: string, { log, print }: JobContext): Promise<number> {
  const { columns, rows, affected } = await connection.query(sql);
  if (columns.length === 0) {
    log.info(`${affected} row(s) updated.`);
    return affected;
  }
  const { head, lineOf, rule } = tableOf(columns);
  await print([...head, ...rows.map((row) => lineOf((column) => shown(row[column]!))), rule]);
  return rows.length;
}

async function stream(connection: Connection, sql: string, described: readonly SqlColumn[], { print }: JobContext) {
  let table: ReturnType<typeof tableOf> | undefined;
  let count = 0;
  for await (const rows of connection.read(sql)) {
    const isFirst = !table;
    table ??= tableOf(rows.columns as SqlColumn[]);
    const lines = isFirst ? [...table.head] : [];
    for (let row = 0; row < rows.count; row++) lines.push(table.lineOf((column) => shownAt(rows, row, column)));
    count += rows.count;
    if (!(await print(lines))) return count;
  }
  const { head, rule } = table ?? tableOf(described);
  await print(table ? [rule] : [...head, rule]);
  return count;
}

function tableOf(columns: readonly SqlColumn[]) {
  const widths = columns.map(widthOf);
  const lineOf = (textOf: (column: number) => string): string =>
    widths.reduce((line, width, column) => `${line}${textOf(column).padEnd(width)} | `, '| ');
  const rule = '-'.repeat(widths.reduce((sum, width) => sum + width + 3, 1));
  return { head: [rule, lineOf((column) => columns[column]!.name), rule], lineOf, rule };
}

function widthOf({ type, declared }: SqlColumn): number {
  const size = type.kind === 'string' ? /\((\d+)\)/.exec(declared)?.[1] : undefined;
  return Math.min(Number(size ?? WIDTHS[type.kind] ?? WIDEST), WIDEST);
}

function shown(value: Value): string {
  return value === null ? '(null)' : typeof value === 'string' ? value : `0x${value.toString('hex')}`;
}

/** SQLite may have bytes in a column of any type. */
function shownAt({ columns, bytes, starts, ends }: Rows, row: number, column: number): string {
  const cell = row * columns.length + column;
  if (starts[cell] === NULL_CELL) return shown(null);
  const text = columns[column]!.type.kind === 'binary' ? undefined : bytes.toString('utf8', starts[cell], ends[cell]);
  if (text !== undefined && !text.includes('\ufffd')) return text;
  const value = bytes.subarray(starts[cell], ends[cell]);
  return text !== undefined && isUtf8(value) ? text : shown(value);
}
