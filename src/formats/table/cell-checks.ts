import { type ColumnType, NULL_CELL } from '../../core/table.ts';
import type { Cells } from './cells.ts';
import { bigIntAt, decimalText } from './numbers.ts';
import { isNested, storedType } from './schema.ts';
import { DATE_BYTES, MOST_TIMESTAMP_BYTES, WHOLE_SECONDS_BYTES, writeTimestamp } from './times.ts';
import { fitsLength, layoutOf, Vector } from './vector.ts';

const [TAB, SPACE, POINT] = [0x09, 0x20, 0x2e];
const words = new Int32Array(4);

/** Says whether a cell that is not NULL fits its type, and leaves it in that type's one text form. */
export type CellCheck = (cells: Cells, cell: number) => boolean;

/** Except in text, space around a value does not count, and an empty cell is NULL. Plain text needs no check. */
export function cellCheck(declared: ColumnType): CellCheck | undefined {
  const type = storedType(declared);
  if (type.kind === 'string' && type.length) {
    const { length } = type;
    return ({ buffer, starts, ends }, cell) => fitsLength(buffer, starts[cell]!, ends[cell]!, length);
  }
  if (isNested(type)) return nestedCheck(type);
  const [width, read] = layoutOf(type);
  if (!read) return undefined;
  const isDecimal = type.kind === 'decimal';
  const isInteger = type.kind.startsWith('int');
  const scale = (type.kind === 'decimal' && type.scale) || 0;
  return (cells, cell) => {
    if (!trim(cells, cell)) return true;
    const { buffer } = cells;
    const start = cells.starts[cell]!;
    const end = cells.ends[cell]!;
    if (!read(buffer, start, end, words, 0)) return false;
    if (width === 3 && !isPlainTimestamp(buffer, start, end)) {
      cells.reserve(MOST_TIMESTAMP_BYTES);
      cells.setUpTo(cell, writeTimestamp(cells.buffer, cells.length, words, 0));
    } else if (isDecimal && endOfDigits(buffer, start + 1, end) < end) {
      cells.setText(cell, decimalText(bigIntAt(words, 0, width), scale));
    } else if (isInteger && hasPoint(buffer, start, end)) {
      cells.setText(cell, String(bigIntAt(words, 0, width)));
    }
    return true;
  };
}

function nestedCheck(type: ColumnType): CellCheck {
  const trial = new Vector({ name: '', type });
  return (cells, cell) => {
    trial.clear();
    return !trim(cells, cell) || trial.add(cells.buffer, cells.starts[cell]!, cells.ends[cell]!);
  };
}

/** Says whether anything is left. */
export function trim(cells: Cells, cell: number): boolean {
  const { buffer } = cells;
  let start = cells.starts[cell]!;
  let end = cells.ends[cell]!;
  if (start < end && buffer[start]! > SPACE && buffer[end - 1]! > SPACE) return true;
  while (start < end && (buffer[start] === SPACE || buffer[start] === TAB)) start++;
  while (start < end && (buffer[end - 1] === SPACE || buffer[end - 1] === TAB)) end--;
  cells.set(cell, start < end ? start : NULL_CELL, end);
  return start < end;
}

function isPlainTimestamp(bytes: Buffer, start: number, end: number): boolean {
  if (end - start < WHOLE_SECONDS_BYTES || bytes[start + DATE_BYTES] !== SPACE) return false;
  return endOfDigits(bytes, start + WHOLE_SECONDS_BYTES, end) === end;
}

/** A point counts as a digit. */
function endOfDigits(bytes: Buffer, start: number, end: number): number {
  let at = start;
  while (at < end && ((bytes[at]! - 0x30) >>> 0 < 10 || bytes[at] === POINT)) at++;
  return at;
}

/** An integer may have been written as `5.0`, so a point has nothing but zeros after it. */
function hasPoint(bytes: Buffer, start: number, end: number): boolean {
  let at = end - 1;
  while (at > start && bytes[at] === 0x30) at--;
  return bytes[at] === POINT;
}
