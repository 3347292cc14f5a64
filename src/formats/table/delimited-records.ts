import { isUtf8 } from 'node:buffer';
import type { Column, ColumnType } from '../../core/table.ts';
import { FieldSplitter, MALFORMED } from '../delimited/splitter.ts';
import { isText } from '../json-scan.ts';
import type { Cutter } from './records.ts';
import { isNested } from './schema.ts';
import { fromBase64 } from './vector.ts';

export interface DelimitedRecords {
  readonly kind: 'delimited';
  readonly delimiter: string;
  readonly enclosure?: string | undefined;
  readonly escape?: string | undefined;
  /** A field that is just this, as it stands in the body. By default Hive's `\N`. */
  readonly nullText?: string | undefined;
  /** The column of each field, in any case; an empty name skips one. By default, the columns in their order. */
  readonly fields?: readonly string[] | undefined;
  /** Whether fields may be missing at the end, and are NULL, or be too many, and are dropped. */
  readonly isRagged?: boolean | undefined;
  /** Hive's separators inside a nested field, a character for each level. Without them such a field is JSON. */
  readonly separators?: string | undefined;
}

/** Binary fields are base64 or else the bytes themselves, as Hive reads them. */
export function delimitedCutter(columns: readonly Column[], syntax: DelimitedRecords): Cutter {
  const { delimiter, enclosure, nullText = '\\N', separators } = syntax;
  const targets = syntax.fields?.map((name) => columnNamed(columns, name)) ?? columns.map((_, column) => column);
  const splitter = new FieldSplitter({ field: delimiter, enclose: enclosure, escape: syntax.escape }, targets.length);
  const starts = new Int32Array(targets.length);
  const ends = new Int32Array(targets.length);
  const nullField = Buffer.from(nullText);
  const nullAndDelimiter = Buffer.from(nullText + delimiter);
  const needsDecoding = columns.map(({ type }) => type.kind === 'binary' || (isNested(type) && Boolean(separators)));

  return (bodies, row, cells, firstCell) => {
    const { bytes } = bodies;
    const end = bodies.ends[row]!;
    if (splitter.record(cells.buffer, bodies.starts[row]!, end, starts, ends, 0) === MALFORMED) {
      return 'an enclosed field does not end at a delimiter';
    }
    const { fields } = splitter;
    if (fields !== targets.length && !syntax.isRagged) return `the record has ${fields} fields, not ${targets.length}`;
    for (let field = 0; field < fields && field < targets.length; field++) {
      const column = targets[field]!;
      const start = starts[field]!;
      if (column < 0) continue;
      if (ends[field]! - start <= nullField.length) {
        if (field === fields - 1 && isText(bytes, start, end, nullField)) continue;
        if (isText(bytes, start, Math.min(end, start + nullAndDelimiter.length), nullAndDelimiter)) continue;
      }
      const cell = firstCell + column;
      cells.set(cell, start, ends[field]!);
      if (!needsDecoding[column]) continue;
      const { name, type } = columns[column]!;
      if (type.kind === 'binary') {
        const value = fromBase64(cells.text(cell));
        if (value) cells.setBytes(cell, value);
      } else if (!isUtf8(bytes.subarray(start, ends[field]))) return `the column ${name} is not UTF-8`;
      else cells.setText(cell, asJson(type, cells.text(cell), separators!, nullText));
    }
    return undefined;
  };
}

function columnNamed(columns: readonly Column[], name: string): number {
  const column = columns.findIndex((known) => known.name.toLowerCase() === name.toLowerCase());
  if (column >= 0 || name === '') return column;
  throw new Error(`there is no column ${name}, only ${columns.map((known) => known.name).join(', ')}`);
}

/** Every scalar becomes a string, which a nested value may hold for any type. What cannot be split is left malformed. */
function asJson(type: ColumnType, text: string | undefined, separators: string, nullText: string): string {
  if (text === undefined || text === nullText) return 'null';
  if (!isNested(type))
    return text === '' && type.kind !== 'string' && type.kind !== 'binary' ? 'null' : JSON.stringify(text);
  const levels = type.kind === 'map' ? 2 : 1;
  if (separators.length < levels) return '?';
  const inner = (of: ColumnType, part: string | undefined) => asJson(of, part, separators.slice(levels), nullText);
  const parts = text === '' && type.kind !== 'struct' ? [] : text.split(separators[0]!);
  if (type.kind === 'struct') {
    if (parts.length > type.fields.length) return '?';
    return `{${type.fields.map((field, index) => `${JSON.stringify(field.name)}:${inner(field.type, parts[index])}`)}}`;
  }
  if (type.kind === 'list') return `[${parts.map((part) => inner(type.element, part))}]`;
  const entry = (part: string): string => {
    const [key, ...rest] = part.split(separators[1]!);
    const value = rest.length > 0 ? rest.join(separators[1]) : undefined;
    return `${JSON.stringify(key)}:${inner((type as { value: ColumnType }).value, value)}`;
  };
  return `{${parts.map(entry)}}`;
}
