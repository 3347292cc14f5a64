/**
 * OpenWire's loose encoding, with no cache and no stack traces. Numbers are big-endian. A field of any other type
 * starts with a byte that tells whether it is there, and goes on:
 *
 *     string  length:2 text          object  code:1 fields        error  string string
 *     bytes   length:4 bytes         array   count:2 objects
 *
 * A frame is an object with its length, an int, in place of that first byte.
 */
import { ByteWriter } from '../rpc/byte-writer.ts';
import { type Fields, type FieldsOf, type FieldType, NAMES, type Name, STRUCTURES } from './commands.ts';
import { fromJavaUtf8, toJavaUtf8 } from './java-utf8.ts';

export const MAGIC = Buffer.from('ActiveMQ');
const MOST_DEPTH = 16;

interface Values {
  bool: boolean;
  byte: number;
  int: number;
  long: number;
  string: string;
  bytes: Buffer;
  /** From `marshal`, or as it came. */
  object: Buffer;
  magic: never;
  array: never;
  error: never;
}

/** What is left out is null, false or 0. */
export type ValuesOf<N extends Name> = {
  readonly [Field in keyof FieldsOf<N>]?: Values[FieldsOf<N>[Field] & FieldType] | undefined;
};

/** Java's `DataOutput`. */
export class DataWriter extends ByteWriter {
  /** A whole number of up to six bytes. */
  number(value: number, width: number): this {
    this.reserve(width);
    this.length =
      value < 0
        ? this.buffer.writeIntBE(value, this.length, width)
        : this.buffer.writeUIntBE(value, this.length, width);
    return this;
  }

  long(value: number): this {
    return this.number(Math.floor(value / 2 ** 32), 4).number(value >>> 0, 4);
  }

  /** Throws a `RangeError` if the length does not fit. */
  text(value: string): this {
    const bytes = toJavaUtf8(Buffer.from(value));
    return this.number(bytes.length, 2).fixed(bytes);
  }

  frame<N extends Name>(name: N, values: ValuesOf<N>): this {
    const start = this.length;
    this.number(0, 4).structure(name, values);
    this.buffer.writeInt32BE(this.length - start - 4, start);
    return this;
  }

  structure<N extends Name>(name: N, values: ValuesOf<N>): this {
    const [code, fields]: readonly [number, Fields] = STRUCTURES[name];
    this.number(code, 1);
    for (const field in fields) this.#field(fields[field]!, (values as Record<string, unknown>)[field]);
    return this;
  }

  #field(type: FieldType, value: unknown): this {
    if (type === 'magic') return this.fixed(MAGIC);
    if (type === 'long') return this.long(Number(value ?? 0));
    if (type === 'bool' || type === 'byte' || type === 'int')
      return this.number(Number(value ?? 0), type === 'int' ? 4 : 1);
    if (value === undefined) return this.number(0, 1);
    this.number(1, 1);
    if (type === 'string') return this.text(value as string);
    if (type === 'bytes') this.number((value as Buffer).length, 4);
    return this.fixed(value as Buffer);
  }
}

export function marshal<N extends Name>(name: N, values: ValuesOf<N>): Buffer {
  return new DataWriter().structure(name, values).finish();
}

const TYPES_BY_CODE = NAMES.map((name): FieldType[] => Object.values(STRUCTURES[name!][1]));

/** Where the field that starts at `at` ends. Throws a `RangeError` if it is malformed. */
function endOf(type: FieldType, bytes: Buffer, at: number, depth: number): number {
  if (type === 'bool' || type === 'byte') return at + 1;
  if (type === 'int') return at + 4;
  if (type === 'long' || type === 'magic') return at + 8;
  if (!bytes[at]) return at + 1;
  if (type === 'string') return at + 3 + bytes.readUInt16BE(at + 1);
  if (type === 'bytes') return at + 5 + bytes.readUInt32BE(at + 1);
  if (type === 'error') return endOf('string', bytes, endOf('string', bytes, at + 1, depth), depth);
  if (type === 'array') {
    let end = at + 3;
    for (let left = bytes.readUInt16BE(at + 1); left > 0; left--) end = endOf('object', bytes, end, depth);
    return end;
  }
  const types = TYPES_BY_CODE[bytes[at + 1]!];
  if (!types || depth > MOST_DEPTH)
    throw new RangeError(`it holds a structure of type ${bytes[at + 1]} that is not known here`);
  let end = at + 2;
  for (let index = 0; index < types.length; index++) end = endOf(types[index]!, bytes, end, depth + 1);
  return end;
}

/** Finds where the fields of one structure after another lie, and decodes only those that are asked for. */
export class FieldReader<F extends Fields> {
  readonly #types: readonly FieldType[];
  readonly #indexes: ReadonlyMap<keyof F, number>;
  readonly #offsets: Uint32Array;
  #bytes: Buffer = MAGIC;

  constructor(fields: F) {
    this.#types = Object.values(fields);
    this.#indexes = new Map(Object.keys(fields).map((name, index) => [name, index]));
    this.#offsets = new Uint32Array(this.#types.length + 1);
  }

  /** The first field is at `start`, by default after a type code. Throws a `RangeError` if the bytes are malformed. */
  locate(bytes: Buffer, start = 1): this {
    const types = this.#types;
    let at = start;
    for (let index = 0; index < types.length; index++) {
      this.#offsets[index] = at;
      at = endOf(types[index]!, bytes, at, 0);
    }
    if (at > bytes.length) throw new RangeError('it is cut short');
    this.#offsets[types.length] = at;
    this.#bytes = bytes;
    return this;
  }

  get end(): number {
    return this.#offsets[this.#types.length]!;
  }

  startOf(field: keyof F): number {
    return this.#offsets[this.#indexes.get(field)!]!;
  }

  endOf(field: keyof F): number {
    return this.#offsets[this.#indexes.get(field)! + 1]!;
  }

  bool(field: keyof F): boolean {
    return this.#bytes[this.startOf(field)] !== 0;
  }

  int(field: keyof F): number {
    return this.#bytes.readInt32BE(this.startOf(field));
  }

  bytes(field: keyof F): Buffer | undefined {
    return this.bool(field) ? this.#bytes.subarray(this.startOf(field) + 5, this.endOf(field)) : undefined;
  }

  string(field: keyof F): string | undefined {
    return stringAt(this.#bytes, this.startOf(field));
  }

  /** A copy, as `marshal` would have made it. */
  object(field: keyof F): Buffer {
    return Buffer.from(this.#bytes.subarray(this.startOf(field) + 1, this.endOf(field)));
  }

  /** As Java prints an exception. */
  error(field: keyof F): string {
    if (!this.bool(field)) return 'it gave no reason';
    const at = this.startOf(field) + 1;
    return `${stringAt(this.#bytes, at)}: ${stringAt(this.#bytes, endOf('string', this.#bytes, at, 0))}`;
  }
}

function stringAt(bytes: Buffer, at: number): string | undefined {
  return bytes[at] ? fromJavaUtf8(bytes.subarray(at + 3, endOf('string', bytes, at, 0))).toString() : undefined;
}
