import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { FatalError } from '../../core/errors.ts';
import { readFile } from '../../core/files.ts';
import type { SourceContext, Stream } from '../../engine/source.ts';
import type { Queries } from './queries.ts';
import { valueOfText } from './scale.ts';
import type { SqlSettings } from './settings.ts';

/** `first` is the value at position 0. */
type Details = { readonly identity: string; readonly first: string };
export type TableStream = Stream<Details>;

/** The stream of this table and column, begun now if there is none. The host is no part of it, for a failover's sake. */
export async function streamFor(queries: Queries, settings: SqlSettings, context: SourceContext): Promise<TableStream> {
  const { kind, database } = queries.connection.address;
  const parts = [
    kind,
    database,
    settings['custom.query'] ?? settings.table,
    queries.column.name,
    `${queries.scale.floor}`,
  ];
  const identity = createHash('sha256').update(JSON.stringify(parts)).digest('hex');
  const known = context.streams.list<Details>();
  const same = known.find(({ details }) => details.identity === identity);
  if (same) return same;
  if (known.length > 0) context.log.warn('the database, the table, the query or the column is another: starting anew');
  const after =
    (known.length === 0 ? await takenOver(queries, settings, context) : undefined) ?? startOf(queries, settings);
  const stream = await context.streams.open<Details>({ identity, first: `${after + 1n}` }, 0n);
  await Promise.all(known.map((other) => other.retire()));
  return stream;
}

function startOf({ scale, column }: Queries, { 'start.from': written }: SqlSettings): bigint {
  const value = written === undefined ? scale.floor : valueOfText(scale, written);
  if (value === undefined && written !== '0')
    throw new FatalError(`start.from is no value of ${column.name}, which is ${column.declared}`);
  return value ?? scale.floor;
}

/** The keedio source's `LastIndex` is what `$@$` stands for in a query, and of a table the number of rows that are read. */
async function takenOver(
  queries: Queries,
  settings: SqlSettings,
  { disk, log }: SourceContext,
): Promise<bigint | undefined> {
  if (settings['status.file.name'] === undefined) return undefined;
  const path = join(settings['status.file.path'], settings['status.file.name']);
  const content = await readFile(disk, path);
  if (!content) return undefined;
  const index = /"LastIndex"\s*:\s*"?(\d+)["\s,}]/.exec(content.toString())?.[1];
  if (index === undefined) throw new FatalError(`${path} has no LastIndex: mend it, or delete it to start anew`);
  log.info(`taking over from ${path}`);
  const { floor } = queries.scale;
  if (index === '0') return undefined;
  if (queries.table === undefined) return valueOfText(queries.scale, index);
  const upTo = await queries.highest(floor);
  // If the table has fewer rows by now, that source would have read none.
  return upTo === undefined ? undefined : ((await queries.valueOfRow({ after: floor, upTo }, Number(index))) ?? upTo);
}
