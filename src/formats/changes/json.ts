/** The default format: one JSON object for each row or statement. `JSON.parse` reads every value back exactly. */
import {
  type CapturedTable,
  type Change,
  type Operation,
  type RowChanges,
  type Statement,
  type TableName,
  UNCHANGED_CELL,
} from '../../core/changes.ts';
import { type ColumnType, NULL_CELL, type Rows } from '../../core/table.ts';
import { Phrase } from '../json-writer.ts';
import { asBoolean, asNumber, CLOSE, closeObject, NULL, QUOTE } from './cells.ts';
import { type ChangeFormat, type EventOutput, perTable } from './format.ts';

const [STRING, NUMBER, BOOLEAN, BINARY] = [0, 1, 2, 3];
const STYLES: Partial<Record<ColumnType['kind'], number>> = {
  int8: NUMBER,
  int16: NUMBER,
  int32: NUMBER,
  float: NUMBER,
  double: NUMBER,
  boolean: BOOLEAN,
  binary: BINARY,
};

const BASE64 = new Phrase('{"base64":');
const BEFORE = new Phrase(',"before":');
const AFTER = new Phrase(',"after":');
const LAST = new Phrase(',"last":true');
const POSITION = new Phrase(',"position":');
const TRANSACTION = new Phrase(',"transaction":');
const COLON = 0x3a;

const nameOf = ({ database, schema, name }: TableName) => ({ database, schema, table: name });
const keyOf = ({ columns, key }: CapturedTable): string[] => key.map((index) => columns[index]!.name);

const headOf = (table: CapturedTable, operation: Operation): Phrase =>
  new Phrase(`${JSON.stringify({ ...nameOf(table), key: keyOf(table), operation }).slice(0, -1)},"time":`);

const layoutOf = perTable((table) => ({
  heads: {
    snapshot: headOf(table, 'snapshot'),
    insert: headOf(table, 'insert'),
    update: headOf(table, 'update'),
    delete: headOf(table, 'delete'),
  },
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
  output.phrase(layout.heads[operation]);
  output.integer(place.timeMs);
  output.phrase(POSITION);
  if (place.binlog) {
    // It saves making the string.
    output.string(place.binlog.file);
    output.buffer[output.length - 1] = COLON;
    output.integer(place.offset);
    output.byte(QUOTE);
  } else output.string(place.position);
  if (transaction) {
    output.phrase(TRANSACTION);
    output.string(transaction.id);
  }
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
  closeObject(opening, output);
}

function writeCell(style: number, bytes: Buffer, start: number, end: number, output: EventOutput): void {
  if (style === NUMBER) {
    asNumber(bytes, start, end, output);
  } else if (style === BOOLEAN) {
    asBoolean(bytes, start, end, output);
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
