/** What the relay needs to know of a change event. */
import { crc32 } from 'node:zlib';
import { type JsonCell, type JsonChange, parseChange } from '../../formats/changes/json-change.ts';

export type Row = Readonly<Record<string, JsonCell>>;
export type Named = Pick<JsonChange, 'database' | 'schema' | 'table'>;

/** The hash of a statement, which is for every partition. */
export const EVERYWHERE = -1;

/** Nothing, unless the line is an event of `format = json` to which a member can be added. */
export const parseLine = (line: string): JsonChange | undefined =>
  line.endsWith('}') && !line.includes('\n') ? parseChange(line) : undefined;

/** What filters are matched against. */
export const filterName = ({ database, schema, table }: Named): string =>
  `${schema ?? database}.${table}`.toLowerCase();

/** The key in `row`, or where the log has left it out, in `other`. It stays the same when an INT becomes a BIGINT. */
export function keyOf(columns: readonly string[], row: Row | undefined, other: Row | undefined): string {
  const texts = columns.map((name) => {
    const cell = row?.[name] === undefined ? other![name]! : row[name];
    return typeof cell === 'object' ? (cell?.base64 ?? null) : `${cell}`;
  });
  return JSON.stringify(texts);
}

export const hashOf = (key: string): number => crc32(key) & 0x7fff_ffff;
