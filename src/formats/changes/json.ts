/** The default format: one JSON object for each row or statement. `JSON.parse` reads every value back exactly. */
import {
  type CapturedTable,
  type Change,
  type RowChanges,
  type Statement,
  type TableName,
  UNCHANGED_CELL,
} from '../../core/changes.ts';
import { type ColumnType, NULL_CELL, type Rows } from '../../core/table.ts';
import { Phrase } from '../json-writer.ts';
import { type ChangeFormat, type EventOutput, perTable } from './format.ts';

const [STRING, INTEGER, REAL, BOOLEAN, BINARY] = [0, 1, 2, 3, 4];
const STYLES: Partial<Record<ColumnType['kind'], number>> = {
  int8: INTEGER,
  int16: INTEGER,
  int32: INTEGER,
  float: REAL,
  double: REAL,
  boolean: BOOLEAN,
  binary: BINARY,
};

const NULL = new Phrase('null');
const TRUE = new Phrase('true');
const FALSE = new Phrase('false');
const BASE64 = new Phrase('{"base64":');
const BEFORE = new Phrase(',"before":');
const AFTER = new Phrase(',"after":');
const LAST = new Phrase(',"last":true');
const [OPEN, CLOSE, NINE, ONE, LOWER_T] = [0x7b, 0x7d, 0x39, 0x31, 0x74];

const nameOf = ({ database, schema, name }: TableName) => ({ database, schema, table: name });
const keyOf = ({ columns, key }: CapturedTable): string[] => key.map((index) => columns[index]!.name);

const layoutOf = perTable((table) => ({
  head: Buffer.from(JSON.stringify({ ...nameOf(table), key: keyOf(table) }).slice(0, -1)),
  members: table.columns.map(({ name }) => new Phrase(`,${JSON.stringify(name)}:`)),
  styles: Uint8Array.from(table.columns, ({ type }) => STYLES[type.kind] ?? STRING),
}));
type Layout = ReturnType<typeof layoutOf>;

export const jsonChanges: ChangeFormat = {
  write(change: Change, output: EventOutput, isLast: boolean): void {
    if (change.kind === 'rows') writeRows(change, output, isLast);
    else if (change.kind === 'statement') writeStatement(change, output, isLast);
  },
};

function writeRows(change: RowChanges, output: EventOutput, isLast: boolean): void {
  const { operation, place, transaction, before, after, count } = change;
  const layout = layoutOf(change.table);
  const headStart = output.length;
  output.literal(layout.head);
  const within = transaction ? `,"transaction":${JSON.stringify(transaction.id)}` : '';
  output.text(
    `,"operation":"${operation}","time":${place.timeMs},"position":${JSON.stringify(place.position)}${within}`,
  );
  const headEnd = output.length;
  for (let row = 0; row < count; row++) {
    if (row > 0) output.repeat(headStart, headEnd);
    if (before) writeRow(BEFORE, before, row, layout, output);
    if (after) writeRow(AFTER, after, row, layout, output);
    if (isLast && row === count - 1) output.phrase(LAST);
    output.byte(CLOSE);
    output.endEvent(row);
  }
}

function writeRow(side: Phrase, rows: Rows, row: number, { members, styles }: Layout, output: EventOutput): void {
  const { bytes, starts, ends } = rows;
  output.phrase(side);
  const opening = output.length;
  for (let column = 0, cell = row * styles.length; column < styles.length; column++, cell++) {
    const start = starts[cell]!;
    if (start === UNCHANGED_CELL) continue;
    output.phrase(members[column]!);
    if (start === NULL_CELL) output.phrase(NULL);
    else writeCell(styles[column]!, bytes, start, ends[cell]!, output);
  }
  // The first member's comma becomes the brace.
  if (output.length === opening) output.byte(OPEN);
  output.buffer[opening] = OPEN;
  output.byte(CLOSE);
}

function writeCell(style: number, bytes: Buffer, start: number, end: number, output: EventOutput): void {
  if (style === INTEGER || (style === REAL && bytes[end - 1]! <= NINE)) {
    output.raw(bytes, start, end);
  } else if (style === BOOLEAN) {
    output.phrase(bytes[start] === ONE || (bytes[start]! | 0x20) === LOWER_T ? TRUE : FALSE);
  } else if (style === BINARY) {
    output.phrase(BASE64);
    output.base64(bytes, start, end);
    output.byte(CLOSE);
  } else {
    output.quoted(bytes, start, end);
  }
}

function writeStatement(change: Statement, output: EventOutput, isLast: boolean): void {
  const { table, definition, place, renamedFrom } = change;
  const event = {
    ...nameOf(table),
    key: definition && keyOf(definition),
    operation: change.action,
    time: place.timeMs,
    position: place.position,
    transaction: change.transaction?.id,
    sql: change.sql,
    renamedFrom: renamedFrom && nameOf(renamedFrom),
    rows: change.rows,
    columns: definition?.columns.map(({ name, type, declared, isNullable }) => ({
      name,
      type,
      declared,
      nullable: isNullable,
    })),
    last: isLast || undefined,
  };
  output.text(JSON.stringify(event));
  output.endEvent();
}
