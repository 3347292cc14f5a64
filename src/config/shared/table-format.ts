import { messageOf } from '../../core/errors.ts';
import type { FileFormat } from '../../formats/file-format.ts';
import { type RecordSyntax, recordParser } from '../../formats/table/records.ts';
import { hiveTypeName, parseSchema } from '../../formats/table/schema.ts';
import type { TableCodec, TableSpec } from '../../formats/table/table-file.ts';
import type { Review } from '../declaration.ts';
import { choice, flag, parsed, type Settings } from '../property.ts';
import { javaRegex } from './java-regex.ts';

/** Hadoop's names of the codecs that both formats have. */
const CODECS: Readonly<Record<string, TableCodec>> = {
  snappy: 'snappy',
  gzip: 'gzip',
  default: 'gzip',
  deflate: 'gzip',
  zstandard: 'zstd',
};
const ONLY_FOR = {
  'records.delimiter': 'delimited',
  'records.enclosure': 'delimited',
  'records.escape': 'delimited',
  'records.nullText': 'delimited',
  'records.fields': 'delimited',
  'records.regex': 'regex',
} as const;

/** Double quotes keep white space and control characters from being trimmed. */
const unquoted = (value: string): string => /^"(.*)"$/s.exec(value)?.[1] ?? value;

const mark = parsed((value) => {
  if (unquoted(value) === '') throw new Error('expected one character or more');
  return unquoted(value);
});

export const tableProperties = {
  'records.schema': parsed(parseSchema)
    .optional()
    .describe("The columns of a Parquet or ORC file, with Hive's types: `id bigint, tags array<string>`."),
  'records.format': choice(['json', 'delimited', 'regex']).optional().describe('How a body holds those columns.'),
  'records.delimiter': mark.default(',').describe('Between fields. White space needs double quotes: `"\\t"`.'),
  'records.enclosure': mark.optional().describe('Around a field that may hold the delimiter, such as `"` in CSV.'),
  'records.escape': mark.optional().describe('Before a character that stands for itself.'),
  'records.nullText': parsed(unquoted).default('\\N').describe('A field that is NULL.'),
  'records.fields': parsed((value) => value.split(',').map((name) => name.trim()))
    .optional()
    .describe("Each field's column, with commas; an empty name skips a field. By default the schema's order."),
  'records.regex': javaRegex().optional().describe('Matches a whole body, with a group for each column.'),
  'records.compress': flag().default(true).describe('Whether a Parquet or ORC file is compressed.'),
};
type TableSettings = Settings<typeof tableProperties> & { readonly 'hdfs.codeC'?: string | undefined };

function syntaxOf(settings: TableSettings): RecordSyntax {
  const { 'records.format': kind = 'json' } = settings;
  if (kind === 'json') return { kind };
  if (kind === 'regex') return { kind, pattern: settings['records.regex']! };
  return {
    kind,
    delimiter: settings['records.delimiter'],
    enclosure: settings['records.enclosure'],
    escape: settings['records.escape'],
    nullText: settings['records.nullText'],
    fields: settings['records.fields'],
  };
}

export function reviewTable(settings: TableSettings, review: Review): void {
  const { 'records.format': kind, 'hdfs.codeC': codec } = settings;
  if (codec && !CODECS[codec]) {
    review.error('hdfs.codeC', `Parquet and ORC are not written with ${codec}`, 'Use snappy, gzip or zstandard.');
  }
  if (codec && !settings['records.compress']) {
    review.error('records.compress', `hdfs.codeC asks for ${codec}`, 'Remove one of the two.');
  }
  if (review.isSet('serializer')) review.warn('serializer', 'Parquet and ORC have no serializer', 'Remove it.');
  for (const [name, suited] of Object.entries(ONLY_FOR)) {
    if (kind && kind !== suited && review.isSet(name)) review.warn(name, `is for ${suited} records`, 'Remove it.');
  }
  const zoned = settings['records.schema']?.find(({ type }) => hiveTypeName(type).includes('with local time zone'));
  if (zoned) {
    review.error(
      'records.schema',
      `Hive cannot read the type of ${zoned.name} from Parquet or ORC`,
      'Declare it timestamp: a time with an offset is stored in UTC.',
    );
  }
  if (!settings['records.schema']) {
    review.error(
      'hdfs.fileType',
      'the files need columns',
      'Add, for example, records.schema = id bigint, name string.',
    );
  } else if (!kind) {
    review.error(
      'records.schema',
      'nothing says how a body holds these',
      'Set records.format to json, delimited or regex.',
    );
  } else if (kind === 'regex' && !settings['records.regex']) {
    review.error('records.format', 'there is no regular expression', 'Add records.regex.');
  } else {
    try {
      recordParser(settings['records.schema']!, syntaxOf(settings));
    } catch (error) {
      review.error(
        kind === 'regex' ? 'records.regex' : 'records.fields',
        messageOf(error),
        'Match it to records.schema.',
      );
    }
  }
}

/** For a sink that writes another type of file. */
export function reviewNoTable(review: Review): void {
  const stray = Object.keys(tableProperties).find((name) => review.isSet(name));
  if (stray) review.warn(stray, 'only Parquet and ORC files have columns', 'Set hdfs.fileType = Parquet or ORC.');
}

export async function tableFormatOf(format: TableSpec['format'], settings: TableSettings): Promise<FileFormat> {
  const { tableFormat } = await import('../../formats/table/row-log.ts');
  const compression = settings['records.compress'] ? CODECS[settings['hdfs.codeC'] ?? ''] : 'none';
  return tableFormat({ format, columns: settings['records.schema']!, compression }, syntaxOf(settings));
}
