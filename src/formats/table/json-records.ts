import { type Column, NULL_CELL } from '../../core/table.ts';
import { JsonReader, OPEN_OBJECT } from '../json-events/reader.ts';
import { JsonMembers } from '../json-members.ts';
import { isJsonNull, QUOTE, skipSpace } from '../json-scan.ts';
import type { Cells } from './cells.ts';
import type { Cutter } from './records.ts';
import { fromBase64 } from './vector.ts';

const NO_OBJECT = 'the body is not a JSON object';

/** A text column takes any value that is not a string as its JSON. Of two members with one name, the last counts. */
export function jsonCutter(columns: readonly Column[]): Cutter {
  const names = columns.map(({ name }) => name.toLowerCase());
  const members = new JsonMembers((name) => names.indexOf(name.toLowerCase()));
  // A database may have columns whose names differ only in case.
  const twins = [...names.keys()].filter((column) => names.indexOf(names[column]!) < column);
  const isBinary = columns.map(({ type }) => type.kind === 'binary');
  let unescaper: JsonReader | undefined;

  function endOfUnescaped(bytes: Buffer, start: number): number {
    if (unescaper?.bytes !== bytes) unescaper = new JsonReader(bytes);
    unescaper.at = start;
    return unescaper.scalar(start);
  }

  return ({ starts, ends }, row, cells, firstCell) => {
    const bytes = cells.buffer;
    const limit = ends[row]!;
    const first = skipSpace(bytes, starts[row]!, limit);
    if (bytes[first] !== OPEN_OBJECT) return NO_OBJECT;
    for (members.open(bytes, first, limit); members.next(); ) {
      const { target: column, start, end } = members;
      if (column < 0) continue;
      const cell = firstCell + column;
      const isString = bytes[start] === QUOTE;
      if (!isString) cells.set(cell, isJsonNull(bytes, start) ? NULL_CELL : start, end);
      else if (!members.hasEscapes) cells.set(cell, start + 1, end - 1);
      else cells.set(cell, start, endOfUnescaped(bytes, start));
      if (isBinary[column] && cells.starts[cell] !== NULL_CELL && !(isString && decode(cells, cell)))
        return `the column ${columns[column]!.name} is not base64`;
    }
    if (members.end < 0 || skipSpace(bytes, members.end, limit) < limit) return NO_OBJECT;
    for (let index = 0; index < twins.length; index++) {
      const cell = firstCell + names.indexOf(names[twins[index]!]!);
      cells.set(firstCell + twins[index]!, cells.starts[cell]!, cells.ends[cell]!);
    }
    return undefined;
  };
}

function decode(cells: Cells, cell: number): boolean {
  const value = fromBase64(cells.text(cell));
  if (value) cells.ends[cell] = cells.starts[cell]! + value.copy(cells.buffer, cells.starts[cell]);
  return value !== undefined;
}
