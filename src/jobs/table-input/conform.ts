/** From a file's own columns to those that are wanted. */
import { type Column, type ColumnType, NULL_CELL, type Rows } from '../../core/table.ts';
import { isNumeric } from '../../db/sql.ts';
import { digitOfWord } from '../../db/write/encoder.ts';
import { isTemporal } from '../../formats/sqoop/epoch-times.ts';
import { Cells } from '../../formats/table/cells.ts';
import type { TableFile } from '../../formats/table/table-file.ts';
import { MOST_PORTION_CELLS, PORTION_BYTES, type Portion } from './portion.ts';
import { setMomentIn, setNumber, setRange } from './records.ts';

/** Avro and Parquet have a field `_1stname` for the column `1st name`. */
const gistOf = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

/** The index of the column that `name` means, or -1. */
export function indexOfColumn(columns: readonly Column[], name: string): number {
  const exact = columns.findIndex((column) => column.name === name);
  return exact >= 0 ? exact : columns.findIndex((column) => gistOf(column.name) === gistOf(name));
}

/** Old versions of Hive leave the names out of ORC files. */
export const areNameless = (columns: readonly Column[]): boolean =>
  columns.every(({ name }, index) => name === `_col${index}`);

/** It copies, since a file's rows last only until its next. A column that the file lacks is NULL if `isRagged`. */
export async function* conform(file: TableFile, wanted: readonly Column[], isRagged: boolean): AsyncGenerator<Portion> {
  const isByPosition = areNameless(file.columns);
  if (isByPosition && !isRagged && file.columns.length !== wanted.length) {
    throw new Error(
      `it has ${file.columns.length} fields without names for ${wanted.length} columns: name them with --columns`,
    );
  }
  const sources = wanted.map(({ name, type }, place) => {
    const index = isByPosition ? place : indexOfColumn(file.columns, name);
    const source = file.columns[index];
    if (!source && !isRagged) throw new Error(`it has no field ${name}; --ragged-rows would make that NULL`);
    return source && { index, copy: copierFor(source.type, type) };
  });
  const mostRows = Math.ceil(MOST_PORTION_CELLS / wanted.length);
  let cells: Cells | undefined;
  let count = 0;
  let passed = 0;
  const finish = ({ starts, ends }: Cells, bytes: Buffer): Portion => {
    const portion = { rows: { columns: wanted, count, bytes, starts, ends }, placeOf: placeAfter(passed) };
    passed += count;
    [cells, count] = [undefined, 0];
    return portion;
  };
  for await (const rows of file.rows()) {
    for (let row = 0; row < rows.count; row++) {
      cells ??= new Cells(mostRows * wanted.length, 1 << 16);
      for (let column = 0; column < wanted.length; column++) {
        const source = sources[column];
        const from = source ? row * rows.columns.length + source.index : -1;
        if (source && rows.starts[from] !== NULL_CELL) source.copy(rows, from, cells, count * wanted.length + column);
      }
      if (++count === mostRows || cells.length >= PORTION_BYTES) yield finish(cells, cells.finish());
    }
  }
  if (cells) yield finish(cells, cells.finish());
}

const placeAfter = (passed: number) => (row: number) => `record ${passed + row + 1}`;

function copierFor(from: ColumnType, to: ColumnType): (rows: Rows, source: number, cells: Cells, cell: number) => void {
  // Sqoop writes every kind of time as milliseconds.
  if (from.kind === 'int64' && isTemporal(to)) {
    return ({ bytes, starts, ends }, source, cells, cell) =>
      setMomentIn(1000, cells, cell, to, Number(bytes.toString('latin1', starts[source], ends[source])));
  }
  if (from.kind === 'boolean' && isNumeric(to)) {
    return ({ bytes, starts }, source, cells, cell) => {
      const first = bytes[starts[source]!]!;
      setNumber(cells, cell, (first > 0x39 ? digitOfWord(first) : first) - 0x30);
    };
  }
  return ({ bytes, starts, ends }, source, cells, cell) => setRange(cells, cell, bytes, starts[source]!, ends[source]!);
}
