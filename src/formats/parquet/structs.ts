/** The parts of `parquet.thrift` that we write. */
import { keepShapeOf } from '../../core/shapes.ts';
import { binary, type Draft, i32, i64, list, type Shape, string, struct } from '../../protocols/thrift/schema.ts';
import { writerOf } from '../../protocols/thrift/writer.ts';

export const MAGIC = Buffer.from('PAR1');
export const Physical = { BOOLEAN: 0, INT32: 1, INT64: 2, INT96: 3, FLOAT: 4, DOUBLE: 5, BYTES: 6, FIXED: 7 } as const;
export const Converted = { UTF8: 0, MAP: 1, LIST: 3, DECIMAL: 5, DATE: 6, INT_8: 15, INT_16: 16 } as const;
export const Repetition = { REQUIRED: 0, OPTIONAL: 1, REPEATED: 2 } as const;
export const Encoding = { PLAIN: 0, PLAIN_DICTIONARY: 2, RLE: 3 } as const;
export const Page = { DATA: 0, DICTIONARY: 2 } as const;
export const Codec = { none: 0, snappy: 1, gzip: 2, zstd: 6 } as const;

export const SchemaElement = struct({
  physical: [1, i32],
  fixedBytes: [2, i32],
  repetition: [3, i32],
  name: [4, string],
  children: [5, i32],
  converted: [6, i32],
  scale: [7, i32],
  precision: [8, i32],
});

export const PageHeader = struct({
  kind: [1, i32],
  plainBytes: [2, i32],
  storedBytes: [3, i32],
  crc: [4, i32],
  data: [5, struct({ values: [1, i32], encoding: [2, i32], definitions: [3, i32], repetitions: [4, i32] })],
  dictionary: [7, struct({ values: [1, i32], encoding: [2, i32] })],
});

export const Statistics = struct({ nulls: [3, i64], greatest: [5, binary], least: [6, binary] });

export const ColumnMetaData = struct({
  physical: [1, i32],
  encodings: [2, list(i32)],
  path: [3, list(string)],
  codec: [4, i32],
  values: [5, i64],
  plainBytes: [6, i64],
  storedBytes: [7, i64],
  dataOffset: [9, i64],
  dictionaryOffset: [11, i64],
  statistics: [12, Statistics],
});

export const RowGroup = struct({
  columns: [1, list(struct({ offset: [2, i64], metadata: [3, ColumnMetaData] }))],
  plainBytes: [2, i64],
  rows: [3, i64],
});

export const FileMetaData = struct({
  version: [1, i32],
  schema: [2, list(SchemaElement)],
  rows: [3, i64],
  rowGroups: [4, list(RowGroup)],
  metadata: [5, list(struct({ key: [1, string], value: [2, string] }))],
  createdBy: [6, string],
  columnOrders: [7, list(struct({ byType: [1, struct({})] }))],
});

keepShapeOf(writerOf('compact'));

export function encode<Value>(shape: Shape<Value>, value: Draft<Value>): Buffer {
  const writer = writerOf('compact');
  shape.write(writer, value);
  return writer.finish();
}
