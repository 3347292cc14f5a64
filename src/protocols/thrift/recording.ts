/** Values of any type, kept so that they can be written again. */
import { MOST_DEPTH, type ThriftReader } from './reader.ts';
import { MalformedThriftError, Type } from './types.ts';
import type { ThriftWriter } from './writer.ts';

const SCALARS = new Map<number, 'bool' | 'byte' | 'double' | 'i16' | 'i32' | 'i64' | 'binary'>([
  [Type.BOOL, 'bool'],
  [Type.BYTE, 'byte'],
  [Type.DOUBLE, 'double'],
  [Type.I16, 'i16'],
  [Type.I32, 'i32'],
  [Type.I64, 'i64'],
  [Type.BINARY, 'binary'],
]);

type Replay = (writer: ThriftWriter) => void;
export type RecordedField = readonly [id: number, type: Type, replay: Replay];

export function writeFields(writer: ThriftWriter, fields: readonly RecordedField[]): void {
  fields.forEach(([id, type, replay], index) => {
    replay(writer.field(type, id, fields[index - 1]?.[0] ?? 0));
  });
  writer.stop();
}

/** Reads a value of any type, and returns the way to write it again. */
export function record(reader: ThriftReader, type: number, depth = 0): Replay {
  const scalar = SCALARS.get(type);
  if (scalar) {
    const value = reader[scalar]();
    return (writer) => writer[scalar](value as never);
  }
  if (depth > MOST_DEPTH) throw new MalformedThriftError(`values are nested more than ${MOST_DEPTH} deep`);
  if (type === Type.STRUCT) {
    const fields: RecordedField[] = [];
    reader.struct((id, fieldType) => fields.push([id, fieldType as Type, record(reader, fieldType, depth + 1)]) > 0);
    return (writer) => writeFields(writer, fields);
  }
  const isMap = type === Type.MAP;
  if (!isMap && type !== Type.LIST && type !== Type.SET) throw new MalformedThriftError('a value is of no known type');
  const size = isMap ? reader.map() : reader.list();
  const [key, item] = [reader.keyType, reader.type] as [Type, Type];
  const types = isMap ? [key, item] : [item];
  const values = Array.from({ length: size }, () => types.map((part) => record(reader, part, depth + 1))).flat();
  return (writer) => {
    if (isMap) writer.map(key, item, size);
    else writer.list(item, size);
    for (const replay of values) replay(writer);
  };
}
