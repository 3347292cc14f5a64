/**
 * A rows event: the table's id, flags, in version 2 a block of extras, the number of columns, and for each side a
 * bitmap of the columns that it has. Then the rows: for each side, a bitmap of NULLs, and the other values.
 */
import { type CapturedTable, type Operation, UNCHANGED_CELL } from '../../../core/changes.ts';
import { NULL_CELL } from '../../../core/table.ts';
import { CellGrid } from '../../cell-grid.ts';
import { CellWriter } from './cell-writer.ts';
import { type BinlogEvent, Cursor, EVENT, inflated } from './events.ts';
import { type StoredColumn, writeValue } from './values.ts';

interface RowsType {
  readonly operation: Operation;
  readonly hasExtras: boolean;
  readonly isCompressed: boolean;
}

const OPERATIONS = ['insert', 'update', 'delete'] as const;
const MOST_KEPT_BYTES = 4 << 20;

/** By event type: both versions, then the same as MariaDB compresses them. */
export const ROWS_TYPES: (RowsType | undefined)[] = new Array(256).fill(undefined);
for (const first of [23, 30, 166, 169]) {
  OPERATIONS.forEach((operation, index) => {
    ROWS_TYPES[first + index] = { operation, hasExtras: first === 30 || first === 169, isCompressed: first > 160 };
  });
}
ROWS_TYPES[EVENT.partialUpdate] = ROWS_TYPES[31];

/** The rows of an event, not yet decoded: `bytes[start .. end]`. */
export class RowImages {
  readonly operation: Operation;
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  /** Where the bitmaps of the two sides are in the event. For an insert or a delete they are one. */
  readonly #before: number;
  readonly #after: number;

  constructor(readonly event: BinlogEvent) {
    const { operation, hasExtras, isCompressed } = ROWS_TYPES[event.type]!;
    const cursor = new Cursor(event.bytes, event.start + 8);
    if (hasExtras) cursor.at += event.bytes.readUInt16LE(cursor.at);
    const bitmapBytes = (cursor.packed() + 7) >> 3;
    this.operation = operation;
    this.#before = cursor.at;
    this.#after = operation === 'update' ? cursor.at + bitmapBytes : cursor.at;
    const start = this.#after + bitmapBytes;
    this.bytes = isCompressed ? inflated(event.bytes.subarray(start, event.end)) : event.bytes;
    this.start = isCompressed ? 0 : start;
    this.end = isCompressed ? this.bytes.length : event.end;
  }

  /** 1 if the side has the column, else 0. */
  has(side: 0 | 1, column: number): number {
    return bitAt(this.event.bytes, side === 0 ? this.#before : this.#after, column);
  }
}

class Side extends CellGrid {
  /** How many columns each of its rows has in the event. */
  logged = 0;
}

const newArena = () => ({ out: new CellWriter(), before: new Side(), after: new Side() });

/** What it returns stays as it is until the next call but one, unless it is given up with `discard`. */
export class RowDecoder {
  #arena = newArena();
  #other = newArena();

  decode(images: RowImages, table: CapturedTable, stored: readonly StoredColumn[]) {
    this.discard();
    const { operation, bytes, start, end } = images;
    const { out, before, after } = this.#arena;
    const { columns } = table;
    if (out.buffer.length > MOST_KEPT_BYTES) out.buffer = Buffer.allocUnsafe(256);
    // Text and binary cells are views of this copy, and the others are written behind it.
    out.length = 0;
    out.words(bytes, start, end);
    before.logged = 0;
    after.logged = 0;
    for (let index = 0; index < stored.length; index++) {
      before.logged += images.has(0, index);
      after.logged += images.has(1, index);
    }
    let count = 0;
    let at = start;
    for (; at < end; count++) {
      const rowStart = at;
      if (operation !== 'insert') at = this.#image(images, 0, at, stored, before, count * columns.length);
      if (operation !== 'delete') at = this.#image(images, 1, at, stored, after, count * columns.length);
      if (at === rowStart) break;
    }
    if (at !== end) throw new Error(`a rows event does not fit the columns of ${table.database}.${table.name}`);
    return {
      count,
      before: operation === 'insert' ? undefined : before.rows(columns, count, out.buffer),
      after: operation === 'delete' ? undefined : after.rows(columns, count, out.buffer),
    };
  }

  /** The last result is overwritten next, and the one before it is kept. */
  discard(): void {
    const arena = this.#arena;
    this.#arena = this.#other;
    this.#other = arena;
  }

  #image(images: RowImages, which: 0 | 1, from: number, stored: readonly StoredColumn[], side: Side, first: number) {
    const { bytes, start: origin, end } = images;
    const { out } = this.#arena;
    side.reserve(first + stored.length);
    const { starts, ends, logged } = side;
    const isWhole = logged === stored.length;
    let at = from + ((logged + 7) >> 3);
    for (let index = 0, nullBit = 0, cell = first; index < stored.length; index++) {
      const column = stored[index]!;
      let cellStart = NULL_CELL;
      let cellEnd = NULL_CELL;
      if (!isWhole && !images.has(which, index)) cellStart = cellEnd = UNCHANGED_CELL;
      else if (!bitAt(bytes, from, nullBit++)) {
        const start = at + column.lengthBytes;
        let size = column.fixedBytes;
        for (let byte = start - 1; byte >= at; byte--) size = (size << 8) | bytes[byte]!;
        at = (start + size) | 0;
        if (at > end || at < start) return end + 1;
        cellStart = start - origin;
        cellEnd = at - origin;
        if (column.isKept && !column.isVerbatim) {
          cellStart = out.length;
          writeValue(column, bytes, start, at, out);
          cellEnd = out.length;
        }
      }
      if (!column.isKept) continue;
      starts[cell] = cellStart;
      ends[cell++] = cellEnd;
    }
    return at;
  }
}

function bitAt(bytes: Buffer, start: number, index: number): number {
  return (bytes[start + (index >> 3)]! >> (index & 7)) & 1;
}
