/** Canal's flat message: JSON with its members in alphabetical order, and every value as a string. */
import { type RowChanges, type Statement, UNCHANGED_CELL } from '../../../core/changes.ts';
import type { Clock } from '../../../core/clock.ts';
import { NULL_CELL, type Rows } from '../../../core/table.ts';
import { Phrase } from '../../json-writer.ts';
import { closeObject, NULL, QUOTE } from '../cells.ts';
import { type EventOutput, perTable } from '../format.ts';
import { type Encoding, EVENT_TYPES } from './format.ts';
import { type ColumnValues, dataOf, isUpdated } from './values.ts';

const DATA = new Phrase('{"data":');
const [COMMA, OPEN_LIST, CLOSE_LIST] = [0x2c, 0x5b, 0x5d];
const NEVER = 2 ** 31 - 1;

const layoutOf = perTable(({ database, name, columns }) => ({
  database: Buffer.from(`,"database":${JSON.stringify(database)},"es":`),
  table: Buffer.from(`},"table":${JSON.stringify(name)},"ts":`),
  members: columns.map((column) => new Phrase(`,${JSON.stringify(column.name)}:`)),
  /** For each column, the first row that shows it under `old`. */
  changedFrom: new Int32Array(columns.length),
  /** What the last message said of the columns, and the `codeIndex` or absence of each that led to it. */
  described: { states: new Int8Array(columns.length), texts: undefined as [types: Buffer, codes: Buffer] | undefined },
}));
type Layout = ReturnType<typeof layoutOf>;

export class FlatEncoding implements Encoding {
  #id = 0;

  constructor(private readonly clock: Clock) {}

  rows(
    change: RowChanges,
    rows: readonly number[],
    values: readonly ColumnValues[],
    gtids: string,
    output: EventOutput,
  ): void {
    const layout = layoutOf(change.table);
    const [types, codes] = describeColumns(change, values, layout);
    output.phrase(DATA);
    writeRows(dataOf(change), rows, values, layout.members, undefined, output);
    output.literal(layout.database);
    output.ascii(`${change.place.timeMs},"gtid":${JSON.stringify(gtids)},"id":${++this.#id}`);
    output.literal(types);
    if (change.before && change.after) {
      findChanges(change.before, change.after, layout.changedFrom);
      writeRows(change.before, rows, values, layout.members, layout.changedFrom, output);
    } else output.phrase(NULL);
    output.literal(codes);
    output.literal(layout.table);
    output.ascii(`${this.clock.now()},"type":"${EVENT_TYPES[change.operation][0]}"}`);
  }

  statement({ table, place, sql, action }: Statement, gtid: string, output: EventOutput): void {
    const head = { data: null, database: table.database, es: place.timeMs, gtid, id: ++this.#id, isDdl: true };
    const rest = { mysqlType: null, old: null, pkNames: null, sql, sqlType: null, table: table.name };
    output.text(JSON.stringify({ ...head, ...rest, ts: this.clock.now(), type: EVENT_TYPES[action][0] }));
  }
}

/** The text before the value of `old`, and after it. As in Canal, the codes are those of the event's last row. */
function describeColumns(change: RowChanges, values: readonly ColumnValues[], { described }: Layout): [Buffer, Buffer] {
  const { states } = described;
  const data = dataOf(change);
  for (let column = 0, cell = (change.count - 1) * states.length; column < states.length; column++, cell++) {
    const state = data.starts[cell] === UNCHANGED_CELL ? -1 : values[column]!.codeIndex(data, cell);
    if (state !== states[column]) described.texts = undefined;
    states[column] = state;
  }
  if (described.texts) return described.texts;
  const { columns, key } = change.table;
  const shown = [...columns.keys()].filter((column) => states[column]! >= 0);
  const members = (valueIn: (column: number) => unknown): string =>
    shown.map((column) => `${JSON.stringify(columns[column]!.name)}:${JSON.stringify(valueIn(column))}`).join();
  const keyNames = shown.filter((column) => key.includes(column)).map((column) => columns[column]!.name);
  const codes = members((column) => values[column]!.codes[states[column]!]);
  described.texts = [
    Buffer.from(`,"isDdl":false,"mysqlType":{${members((column) => columns[column]!.declared)}},"old":`),
    Buffer.from(`,"pkNames":${JSON.stringify(keyNames.length > 0 ? keyNames : null)},"sql":"","sqlType":{${codes}`),
  ];
  return described.texts;
}

/** Once a row has changed a column, Canal lists its earlier value for all later rows of the event too. */
function findChanges(before: Rows, after: Rows, changedFrom: Int32Array): void {
  const width = changedFrom.length;
  changedFrom.fill(NEVER);
  for (let column = 0; column < width; column++) {
    for (let row = 0, cell = column; row < after.count && changedFrom[column] === NEVER; row++, cell += width) {
      if (after.starts[cell] !== UNCHANGED_CELL && isUpdated(before, after, cell)) changedFrom[column] = row;
    }
  }
}

function writeRows(
  side: Rows,
  rows: readonly number[],
  values: readonly ColumnValues[],
  members: readonly Phrase[],
  shownFrom: Int32Array | undefined,
  output: EventOutput,
): void {
  for (let index = 0; index < rows.length; index++) {
    const row = rows[index]!;
    output.byte(index === 0 ? OPEN_LIST : COMMA);
    const opening = output.length;
    for (let column = 0, cell = row * values.length; column < values.length; column++, cell++) {
      const start = side.starts[cell];
      if (start === UNCHANGED_CELL || (shownFrom && row < shownFrom[column]!)) continue;
      output.phrase(members[column]!);
      if (start === NULL_CELL) output.phrase(NULL);
      else writeValue(values[column]!, side, cell, output);
    }
    closeObject(opening, output);
  }
  output.byte(CLOSE_LIST);
}

/** `quoted` is fast only as long as it is given the same array, and numerals lie in another than the rows. */
function writeValue(value: ColumnValues, side: Rows, cell: number, output: EventOutput): void {
  value.show(side, cell);
  if (value.isNumerals) {
    output.byte(QUOTE);
    output.raw(value.bytes, value.start, value.end);
    output.byte(QUOTE);
  } else output.quoted(value.bytes, value.start, value.end);
}
