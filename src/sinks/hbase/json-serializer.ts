import { isUtf8 } from 'node:buffer';
import { OPEN_OBJECT } from '../../formats/json-events/reader.ts';
import { ABSENT, JsonFields } from '../../formats/json-fields.ts';
import { JsonMembers } from '../../formats/json-members.ts';
import { isJsonNull, jsonText, QUOTE, skipSpace } from '../../formats/json-scan.ts';
import { columnOf, type Puts } from '../../protocols/hbase/puts.ts';
import type { Serializer } from './serializer.ts';
import type { HBaseSettings } from './settings.ts';

/** A string is stored as its text, `null` not at all, and any other value as its JSON. */
export function jsonSerializer(settings: HBaseSettings): Serializer {
  const { columnFamily: family, 'serializer.rowKeyField': keyField } = settings;
  const names = (settings['serializer.colNames'] ?? '')
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean);
  const columns = names.map((name) => columnOf(family, name));
  const fields = new JsonFields([...names, ...(keyField ? [keyField] : [])].map((name) => name.split('.')));
  const { starts, ends, hasEscapes } = fields;
  const members = new JsonMembers((name) => columnOf(family, name));

  const beginWithField = (puts: Puts, bytes: Buffer, field: number): boolean => {
    const start = starts[field]!;
    if (start === ABSENT || isJsonNull(bytes, start)) return false;
    const quotes = Number(bytes[start] === QUOTE);
    if (quotes && hasEscapes[field]) puts.begin(Buffer.from(jsonText(bytes, start, ends[field]!)));
    else puts.begin(bytes, start + quotes, ends[field]! - quotes);
    return true;
  };

  return (batch, keys) => {
    const { bytes } = batch;
    const isAllText = isUtf8(batch.extent);
    return (row, puts) => {
      const end = batch.ends[row]!;
      const start = skipSpace(bytes, batch.starts[row]!, end);
      if (bytes[start] !== OPEN_OBJECT || !fields.scan(bytes, start, end)) return 'the body is not a JSON object';
      if (!isAllText && !isUtf8(batch.body(row))) return 'the body is not valid UTF-8';
      if (keys) keys.begin(row, puts);
      else if (!beginWithField(puts, bytes, columns.length)) return `the body has no field ${keyField} for the row key`;
      for (members.open(bytes, start, end); columns.length === 0 && members.next(); )
        addValue(puts, members.target, bytes, members.start, members.end, members.hasEscapes);
      for (let field = 0; field < columns.length; field++) {
        if (starts[field] !== ABSENT)
          addValue(puts, columns[field]!, bytes, starts[field]!, ends[field]!, hasEscapes[field] === 1);
      }
      return undefined;
    };
  };
}

function addValue(puts: Puts, column: Buffer, bytes: Buffer, start: number, end: number, hasEscapes: boolean): void {
  if (isJsonNull(bytes, start)) return;
  if (bytes[start] !== QUOTE) puts.add(column, bytes, start, end);
  else if (hasEscapes) puts.addText(column, jsonText(bytes, start, end));
  else puts.add(column, bytes, start + 1, end - 1);
}
