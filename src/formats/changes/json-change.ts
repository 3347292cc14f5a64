/** An event of the default format, as those who read it see it. */
import { type RowChanges, STATEMENT_ACTIONS, type Statement } from '../../core/changes.ts';
import type { ColumnType } from '../../core/table.ts';

/** 64-bit integers, decimals, times and JSON are strings, as are `NaN` and the infinities. */
export type JsonCell = null | boolean | number | string | { readonly base64: string };

export interface JsonName {
  readonly database: string;
  readonly schema?: string;
  readonly table: string;
}

/** A parsed event of this format. A column that is unchanged or unknown is missing from its row. */
export interface JsonChange extends JsonName {
  readonly key?: readonly string[];
  readonly operation: RowChanges['operation'] | Statement['action'];
  readonly time: number;
  readonly position: string;
  readonly transaction?: string;
  readonly before?: Readonly<Record<string, JsonCell>>;
  readonly after?: Readonly<Record<string, JsonCell>>;
  readonly sql?: string;
  readonly renamedFrom?: JsonName;
  readonly rows?: Statement['rows'];
  readonly columns?: readonly { name: string; type: ColumnType; declared: string; nullable: boolean }[];
  /** The transaction ends with this change. */
  readonly last?: true;
}

const WRITES = new Set(['snapshot', 'insert', 'update']);

const isText = (value: unknown): boolean => typeof value === 'string';
const isRow = (value: unknown): boolean => typeof value === 'object' && value !== null && !Array.isArray(value);
const isNamed = (name: JsonName): boolean => isText(name.database) && isText(name.schema ?? '') && isText(name.table);
const isListOf = <T>(list: readonly T[] | undefined, holds: (item: T) => boolean): boolean =>
  list === undefined || (Array.isArray(list) && list.every(holds));
const isCell = (cell: JsonCell): boolean => typeof cell !== 'object' || cell === null || isText(cell.base64);

export const isStatement = ({ operation }: JsonChange): boolean =>
  (STATEMENT_ACTIONS as readonly string[]).includes(operation);

/** Nothing, unless the line is an event of `format = json`. */
export function parseChange(line: string): JsonChange | undefined {
  let change: JsonChange;
  try {
    change = JSON.parse(line);
  } catch {
    return undefined;
  }
  if (!isRow(change) || !isNamed(change) || !isListOf(change.key, isText)) return undefined;
  return hasItsMembers(change) ? change : undefined;
}

function hasItsMembers(change: JsonChange): boolean {
  const { operation, before, after, renamedFrom, columns, key = [] } = change;
  if (isStatement(change)) {
    return (!renamedFrom || isNamed(renamedFrom)) && isListOf(columns, (column) => isText(column?.name));
  }
  const hasRow = operation === 'delete' ? isRow(before) && !after : WRITES.has(operation) && isRow(after);
  const isKeyCell = (name: string): boolean =>
    (before?.[name] !== undefined || after?.[name] !== undefined) &&
    isCell(before?.[name] ?? null) &&
    isCell(after?.[name] ?? null);
  return hasRow && key.every(isKeyCell);
}
