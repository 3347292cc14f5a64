import { isUtf8 } from 'node:buffer';
import type { Batch } from '../../core/batch.ts';
import { CR } from '../../core/bytes.ts';
import { type Column, NULL_CELL, type Rows } from '../../core/table.ts';
import type { JavaRegex } from '../java/regex.ts';
import { isText } from '../json-scan.ts';
import type { RejectEvents } from '../sort-events.ts';
import { cellCheck, trim } from './cell-checks.ts';
import { Cells } from './cells.ts';
import { type DelimitedRecords, delimitedCutter } from './delimited-records.ts';
import { Draft } from './draft.ts';
import { jsonCutter } from './json-records.ts';
import { regexCutter } from './regex-records.ts';
import { hiveTypeName } from './schema.ts';
import { BEYOND_ORC, timestampsRead } from './times.ts';
import { ROWS_AT_ONCE, tableVector, type Vector } from './vector.ts';

const BYTE_ORDER_MARK = Buffer.from('\ufeff');

/** How a body holds a record. */
export type RecordSyntax =
  | DelimitedRecords
  /** An object, whose members go to the columns of their names, in any case. */
  | { readonly kind: 'json' }
  /** The pattern matches the whole body, and has a group for each column. */
  | { readonly kind: 'regex'; readonly pattern: JavaRegex };

/**
 * Row `i` is the record of event `i`, and every cell fits its type. The rows have bytes of their own, unless their use
 * `isBrief`: the next such call then overwrites them.
 */
export type RecordParser = (batch: Batch, reject: RejectEvents, isBrief?: boolean) => { rows: Rows; events: Batch };

/** Value `i` of the table is the record of event `i`, until the next call. */
export type VectorParser = (batch: Batch, reject: RejectEvents) => { table: Vector; events: Batch };

/** Where the rows are to go. */
interface Destination {
  readonly format?: string | undefined;
  /** Refuses the rows that it cannot hold, although they fit their types. */
  readonly screen?: ((rows: Rows, refuse: (row: number, reason: string) => void) => void) | undefined;
}

/** The bodies of a batch, at the same positions in `bytes` as in the cells' own copy. */
export interface Bodies {
  readonly bytes: Buffer;
  readonly starts: Uint32Array;
  readonly ends: Uint32Array;
  readonly isUtf8: boolean;
}

/** Cuts one of the bodies into the cells from `firstCell` on, or tells why it cannot. */
export type Cutter = (bodies: Bodies, row: number, cells: Cells, firstCell: number) => string | undefined;

const misfit = ({ name, type }: Column): string => `the column ${name} does not fit its type, ${hiveTypeName(type)}`;

/** Leaves the values as text. Throws if the syntax does not suit the columns. */
export function recordParser(
  columns: readonly Column[],
  syntax: RecordSyntax,
  { format, screen }: Destination = {},
): RecordParser {
  const draftOf = drafter(columns, syntax);
  const checks = columns.map(({ type }) => cellCheck(type));
  const width = columns.length;
  return (batch, reject, isBrief = false) => {
    const draft = draftOf(batch, isBrief);
    const { cells } = draft;
    const { beyondOrc } = timestampsRead;
    for (let row = 0, cell = 0; row < batch.count; row++) {
      for (let column = 0; column < width; column++, cell++) {
        if (cells.starts[cell] !== NULL_CELL && checks[column]?.(cells, cell) === false)
          draft.refuse(row, misfit(columns[column]!));
      }
    }
    if (format === 'orc' && beyondOrc !== timestampsRead.beyondOrc) refuseBeyondOrc(draft);
    screen?.(draft.rows, (row, reason) => draft.refuse(row, reason));
    return draft.finish(reject);
  };
}

/** Takes the same records as `recordParser`. Reading a value into its column is what checks it. */
export function vectorParser(columns: readonly Column[], syntax: RecordSyntax, format: string): VectorParser {
  const draftOf = drafter(columns, syntax);
  const table = tableVector(columns);
  const trimmed = [...columns.keys()].filter((column) => !table.children[column]!.text);

  function fill(rows: Rows, draft: Draft): void {
    const refuse = (row: number, column: number): void => draft.refuse(row, misfit(columns[column]!));
    table.clear();
    for (let from = 0; from < rows.count; from += ROWS_AT_ONCE) {
      const to = Math.min(rows.count, from + ROWS_AT_ONCE);
      for (const column of trimmed) trimColumn(draft.cells, from * columns.length + column, to - from, columns.length);
      table.addRows(rows, from, to, refuse);
    }
  }

  return (batch, reject) => {
    const draft = draftOf(batch, true);
    const { beyondOrc } = timestampsRead;
    fill(draft.rows, draft);
    if (format === 'orc' && beyondOrc !== timestampsRead.beyondOrc) refuseBeyondOrc(draft);
    const { rows, events } = draft.finish(reject);
    if (draft.hasUnfit) fill(rows, draft);
    return { table, events };
  };
}

function trimColumn(cells: Cells, first: number, count: number, step: number): void {
  for (let cell = first, last = first + count * step; cell < last; cell += step) {
    if (cells.starts[cell]! >= 0) trim(cells, cell);
  }
}

function refuseBeyondOrc(draft: Draft): void {
  const { rows } = draft;
  const trial = tableVector(rows.columns);
  for (let row = 0; row < rows.count; row++) {
    const { beyondOrc } = timestampsRead;
    trial.addRows(rows, row, row + 1);
    if (beyondOrc !== timestampsRead.beyondOrc) draft.refuse(row, BEYOND_ORC);
  }
}

/** Returns the way to cut a batch into cells that are UTF-8, unless they are binary. */
function drafter(columns: readonly Column[], syntax: RecordSyntax): (batch: Batch, isBrief: boolean) => Draft {
  const cut = cutterOf(columns, syntax);
  const width = columns.length;
  let spare: Cells | undefined;
  return (batch, isBrief) => {
    const bodies = bodiesOf(batch);
    const room = bodies.bytes.length + (bodies.bytes.length >> 2);
    const cells = new Cells(batch.count * width, room, isBrief ? spare : undefined).fixed(bodies.bytes);
    if (isBrief) spare = cells;
    const draft = new Draft(columns, batch, cells);
    cutAll(cut, bodies, draft, width);
    if (!bodies.isUtf8) refuseNonText(draft);
    return draft;
  };
}

function cutAll(cut: Cutter, bodies: Bodies, draft: Draft, width: number): void {
  const { cells } = draft;
  for (let row = 0, count = bodies.starts.length; row < count; row++) {
    const reason = cut(bodies, row, cells, row * width);
    if (reason !== undefined) draft.refuse(row, reason);
  }
}

function cutterOf(columns: readonly Column[], syntax: RecordSyntax): Cutter {
  if (syntax.kind === 'delimited') return delimitedCutter(columns, syntax);
  return syntax.kind === 'json' ? jsonCutter(columns) : regexCutter(columns, syntax.pattern);
}

function refuseNonText(draft: Draft): void {
  const { columns, bytes, starts, ends } = draft.rows;
  starts.forEach((start, cell) => {
    const { name, type } = columns[cell % columns.length]!;
    if (start === NULL_CELL || type.kind === 'binary' || isUtf8(bytes.subarray(start, ends[cell]))) return;
    draft.refuse(Math.floor(cell / columns.length), `the column ${name} is not UTF-8`);
  });
}

/** A few events of a large batch are copied, to leave the rest alone. */
export const denseBatch = (batch: Batch): Batch =>
  batch.extent.length > 2 * (batch.bodyBytes + batch.count) ? batch.asLines() : batch;

/** Without a byte order mark or a CR at the end. */
function bodiesOf(batch: Batch): Bodies {
  const dense = denseBatch(batch);
  const bodies = {
    bytes: dense.extent,
    starts: dense.starts.slice(),
    ends: dense.ends.slice(),
    isUtf8: isUtf8(dense.extent),
  };
  narrow(bodies.bytes, bodies.starts, bodies.ends, dense.starts[0] ?? 0);
  return bodies;
}

function narrow(bytes: Buffer, starts: Uint32Array, ends: Uint32Array, base: number): void {
  for (let row = 0; row < starts.length; row++) {
    const start = starts[row]! - base;
    const end = ends[row]! - base;
    const isMarked = bytes[start] === 0xef && isText(bytes, start, Math.min(start + 3, end), BYTE_ORDER_MARK);
    starts[row] = isMarked ? start + 3 : start;
    ends[row] = end > start && bytes[end - 1] === CR ? end - 1 : end;
  }
}
