import { messageOf } from '../../core/errors.ts';
import { HiveTextEncoder } from '../../formats/table/hive-text.ts';
import { type RecordParser, type RecordSyntax, recordParser } from '../../formats/table/records.ts';
import type { Table } from '../../protocols/metastore/calls.ts';
import { columnsOf, type Layout, separatorsOf, unwritable } from '../../storage/hive/layout.ts';
import type { HiveSettings } from './settings.ts';

/** Reads bodies as rows of the table, and rejects those that files of this layout cannot hold. */
export function parserFor(table: Table, { encoding }: Layout, settings: HiveSettings): RecordParser {
  const columns = columnsOf(table);
  try {
    const encoder = encoding.format === 'text' ? new HiveTextEncoder(columns, encoding.syntax) : undefined;
    const screen = encoder?.check.bind(encoder);
    return recordParser(columns, syntaxOf(table, settings), { format: encoding.format, screen });
  } catch (error) {
    throw unwritable(table, messageOf(error));
  }
}

function syntaxOf(table: Table, settings: HiveSettings): RecordSyntax {
  if (settings.serializer === 'JSON') return { kind: 'json' };
  return {
    kind: 'delimited',
    delimiter: settings['serializer.delimiter'],
    fields: settings['serializer.fieldnames'],
    isRagged: settings['serializer.ragged'],
    separators: String.fromCharCode(...separatorsOf(table).slice(1)),
  };
}
