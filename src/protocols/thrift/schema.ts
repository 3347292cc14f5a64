/** Structs described by the id and type of each field that we use, for messages that are not on a main path. */
import type { ThriftReader } from './reader.ts';
import { type RecordedField, record, writeFields } from './recording.ts';
import { Type } from './types.ts';
import type { ThriftWriter } from './writer.ts';

/** A value to be written, from which any field may be left out. */
export type Draft<Value> = Value extends
  | ReadonlyMap<string, string>
  | Buffer
  | string
  | number
  | bigint
  | boolean
  | undefined
  ? Value
  : Value extends readonly (infer Item)[]
    ? readonly Draft<Item>[]
    : { readonly [Name in keyof Value]?: Draft<Value[Name]> | undefined };

export interface Shape<Value> {
  readonly type: Type;
  /** What a field that is left out reads as. */
  readonly absent: Value;
  write(writer: ThriftWriter, value: Draft<Value>): void;
  read(reader: ThriftReader): Value;
}

export type ValueOf<S> = S extends { read(reader: ThriftReader): infer Value } ? Value : never;

function scalar<Value>(type: Type, method: 'bool' | 'i32' | 'i64' | 'string' | 'binary', absent: Value): Shape<Value> {
  return {
    type,
    absent,
    write: (writer, value) => writer[method](value as never),
    read: (reader) => reader[method]() as Value,
  };
}

export const bool = scalar<boolean>(Type.BOOL, 'bool', false);
/** An enum too. */
export const i32 = scalar<number>(Type.I32, 'i32', 0);
export const i64 = scalar<bigint>(Type.I64, 'i64', 0n);
export const string = scalar<string>(Type.BINARY, 'string', '');
export const binary = scalar<Buffer>(Type.BINARY, 'binary', Buffer.alloc(0));

export const stringMap: Shape<ReadonlyMap<string, string>> = {
  type: Type.MAP,
  absent: new Map(),
  write(writer, map) {
    writer.map(Type.BINARY, Type.BINARY, map.size);
    for (const [key, value] of map) writer.string(key).string(value);
  },
  read: (reader) => new Map(Array.from({ length: reader.map() }, () => [reader.string(), reader.string()])),
};

export function optional<Value>(shape: Shape<Value>): Shape<Value | undefined> {
  return { ...shape, absent: undefined };
}

export function list<Item>(item: Shape<Item>): Shape<readonly Item[]> {
  return {
    type: Type.LIST,
    absent: [],
    write(writer, items) {
      writer.list(item.type, items.length);
      for (const value of items) item.write(writer, value);
    },
    read: (reader) => Array.from({ length: reader.list() }, () => item.read(reader)),
  };
}

export type Fields<Value> = { [Name in keyof Value]: readonly [id: number, shape: Shape<Value[Name]>] };

const UNKNOWN = Symbol('fields that are not described');

/** Unknown fields are skipped, unless the struct is to be changed and sent back: then they stay, also in a spread. */
export function struct<Value extends object>(fields: Fields<Value>, { keepsUnknown = false } = {}): Shape<Value> {
  const described = Object.entries<readonly [number, Shape<unknown>]>(fields);
  const byId = new Map(described.map(([name, [id, shape]]) => [id, { name, shape }]));
  const absent = Object.fromEntries(described.map(([name, [, shape]]) => [name, shape.absent]));
  return {
    type: Type.STRUCT,
    absent: absent as Value,
    write(writer, draft) {
      const value = draft as Record<string, Draft<unknown> | undefined> & { [UNKNOWN]?: RecordedField[] };
      const known = described.flatMap(([name, [id, shape]]): RecordedField[] => {
        const field = value[name];
        return field === undefined ? [] : [[id, shape.type, () => shape.write(writer, field)]];
      });
      writeFields(writer, [...known, ...(value[UNKNOWN] ?? [])]);
    },
    read(reader) {
      const unknown: RecordedField[] = [];
      const value: Record<string, unknown> = { ...absent, ...(keepsUnknown && { [UNKNOWN]: unknown }) };
      reader.struct((id, type) => {
        const field = byId.get(id);
        if (field?.shape.type === type) value[field.name] = field.shape.read(reader);
        else if (keepsUnknown) unknown.push([id, type as Type, record(reader, type)]);
        else return false;
        return true;
      });
      return value as Value;
    },
  };
}
