import type { Batch } from '../../core/batch.ts';
import { FatalError, messageOf } from '../../core/errors.ts';
import { type Column, NULL_CELL, type Rows } from '../../core/table.ts';
import type { SqlColumn } from '../../db/connection.ts';
import { findColumn } from '../../db/sql.ts';
import type { Reject } from '../../engine/component.ts';
import { Faults } from '../../engine/shared/faults.ts';
import { OPEN_OBJECT } from '../../formats/json-events/reader.ts';
import { ABSENT, JsonFields } from '../../formats/json-fields.ts';
import { type RecordParser, type RecordSyntax, recordParser } from '../../formats/table/records.ts';
import { type Destination, type Shape, ShapeFinder } from './destination.ts';
import { type EventColumn, eventColumns } from './event-columns.ts';
import type { Progress } from './progress.ts';
import type { SqlSettings } from './settings.ts';
import { BARRIER, laneOf, type Steps, UNORDERED } from './steps.ts';

/** Makes a row of each event: the fields of its body, and then the columns that take the body or its headers. */
export class RecordReader {
  readonly #fields: readonly SqlColumn[];
  readonly #others: readonly EventColumn[];
  readonly #parse: RecordParser | undefined;
  /** In JSON, the fields for which a member that is left out is not the same as NULL. */
  readonly #optional: Uint8Array;
  readonly #mayBeEmpty: readonly boolean[];
  readonly #members: JsonFields | undefined;
  readonly #keyAt: readonly number[];
  readonly #shapes: ShapeFinder;
  readonly #cells: Int32Array;

  constructor(
    private readonly destination: Destination,
    settings: SqlSettings,
  ) {
    const { format, mode } = settings;
    this.#others = eventColumns(destination, settings);
    const others = this.#others.map(({ column }) => column);
    const listed = settings.columns?.filter(Boolean).map((name) => findColumn(destination.columns, name));
    this.#fields = format === 'raw' ? [] : (listed ?? destination.columns.filter((column) => !others.includes(column)));
    const columns = [...this.#fields, ...others];
    const key = mode === 'upsert' ? destination.keyNamed(settings.key ?? destination.table.primaryKey) : [];
    checkColumns(destination, columns, mode === 'upsert' ? key : undefined);

    this.#parse = format === 'raw' ? undefined : parserFor(this.#fields, settings);
    const isOptional = (column: SqlColumn): boolean =>
      format === 'json' && (mode === 'upsert' || destination.defaulted.has(column)) && !key.includes(column);
    this.#optional = Uint8Array.from(this.#fields, (column) => Number(isOptional(column)));
    this.#mayBeEmpty = this.#fields.map(({ type }) => type.kind === 'string' || type.kind === 'binary');
    const paths = this.#fields.map(({ name }) => [name]);
    this.#members = format === 'json' ? new JsonFields(paths, true) : undefined;
    this.#keyAt = key.map((column) => columns.indexOf(column));
    this.#shapes = new ShapeFinder(columns, (present) => destination.shape(mode, present, key));
    this.#shapes.present.fill(1);
    this.#cells = new Int32Array(columns.length * 2);
  }

  /** A shape with every column. */
  get widest(): Shape {
    this.#shapes.present.fill(1);
    return this.#shapes.find();
  }

  read(batch: Batch, steps: Steps, progress: Progress, reject: Reject): void {
    const { rows, events } = this.#parse?.(batch, reject, true) ?? { rows: undefined, events: batch };
    const base = steps.bytes.length;
    if (rows) steps.bytes.fixed(rows.bytes);
    const others = this.#others.map(({ cellsOf }) => cellsOf(events, steps));
    const done = progress.committedOf(events);
    const faults = new Faults();
    const { present } = this.#shapes;
    const cells = this.#cells;
    const width = this.#fields.length;
    for (let row = 0; row < events.count; row++) {
      const fault = rows && this.#takeFields(rows, row, base, events);
      for (let other = 0; other < others.length; other++) {
        cells[(width + other) * 2] = others[other]![row * 2]!;
        cells[(width + other) * 2 + 1] = others[other]![row * 2 + 1]!;
      }
      const lane = this.#laneOf(steps);
      if (fault || lane === undefined) faults.add(row, fault ?? 'the event has no value for the key');
      if (fault || lane === undefined || done?.[row]) continue;
      steps.add(this.#shapes.find(), row, lane);
      for (let column = 0; column < present.length; column++) {
        if (present[column]) steps.cell(cells[column * 2]!, cells[column * 2 + 1]!);
      }
    }
    faults.report(events, reject);
    steps.endBatch(events);
  }

  #takeFields({ starts, ends }: Rows, row: number, base: number, events: Batch): string | undefined {
    const width = this.#fields.length;
    const { present } = this.#shapes;
    let nulls = 0;
    let mayBeAbsent = 0;
    for (let column = 0, cell = row * width; column < width; column++, cell++) {
      // The parser passes a time, and a decimal of any size, as text.
      const isNull = starts[cell] === NULL_CELL || (starts[cell] === ends[cell] && !this.#mayBeEmpty[column]);
      this.#cells[column * 2] = isNull ? NULL_CELL : base + starts[cell]!;
      this.#cells[column * 2 + 1] = base + ends[cell]!;
      present[column] = 1;
      if (!isNull) continue;
      nulls++;
      mayBeAbsent |= this.#optional[column]!;
    }
    const members = this.#members;
    if (!members || (!mayBeAbsent && nulls < width)) return undefined;
    let start = events.starts[row]!;
    while (events.bytes[start] !== OPEN_OBJECT) start++;
    members.scan(events.bytes, start, events.ends[row]!);
    let absent = 0;
    for (let column = 0; column < width; column++) {
      if (members.starts[column] !== ABSENT) continue;
      absent++;
      if (this.#optional[column]) present[column] = 0;
    }
    return absent === width && width > 0 ? 'no member of the body has the name of a column' : undefined;
  }

  /** Nothing, if part of the key is NULL. */
  #laneOf({ bytes }: Steps): number | undefined {
    const keyAt = this.#keyAt;
    if (keyAt.length === 0) return this.destination.isTied ? BARRIER : UNORDERED;
    let lane = this.destination.isTied ? BARRIER : 0;
    for (let index = 0; index < keyAt.length; index++) {
      const start = this.#cells[keyAt[index]! * 2]!;
      if (start === NULL_CELL) return undefined;
      lane = laneOf(lane, bytes.buffer, start, this.#cells[keyAt[index]! * 2 + 1]!, false);
    }
    return lane;
  }
}

/** Mistakes that would make a dead letter of every event. */
function checkColumns({ table, required }: Destination, columns: SqlColumn[], key?: SqlColumn[]): void {
  if (key?.length === 0) throw new FatalError(`table ${table.name} has no primary key to upsert by: set "key"`);
  const unfilled = [...(key ?? []), ...required].find((column) => !columns.includes(column));
  if (unfilled) throw new FatalError(`nothing fills the column ${unfilled.name} of ${table.name}, which needs a value`);
}

function parserFor(fields: readonly SqlColumn[], settings: SqlSettings): RecordParser {
  // The parser would refuse the digits that the database is to round.
  const asRead = ({ name, type }: Column): Column =>
    settings.round && type.kind === 'decimal' ? { name, type: { kind: 'string' } } : { name, type };
  try {
    return recordParser(fields.map(asRead), syntaxOf(settings));
  } catch (error) {
    throw new FatalError(messageOf(error));
  }
}

function syntaxOf({
  format,
  regex,
  delimiter,
  enclosure,
  escape: escaper,
  nullText,
  columns,
}: SqlSettings): RecordSyntax {
  if (format === 'json') return { kind: 'json' };
  if (regex) return { kind: 'regex', pattern: regex };
  const marks = { delimiter, enclosure: enclosure === 'none' ? undefined : enclosure, escape: escaper };
  return { kind: 'delimited', ...marks, nullText, fields: columns };
}
