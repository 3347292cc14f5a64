import { fromZigzag, LONGEST_VARINT, putBigVarint, readBigVarint, toZigzag } from '../core/varint.ts';

const VARINT = 0;
const FIXED_64 = 1;
const DELIMITED = 2;
const FIXED_32 = 5;
const NO_BYTES = Buffer.alloc(0);

/** A field as it lies on the wire: a varint, or the bytes of any other kind. */
type Raw = bigint | Buffer;

/** How to write one field and how to read it from all its occurrences, of which there may be none. */
interface FieldType<Value> {
  readonly wireType: number;
  write(value: Draft<Value>): Raw[];
  read(occurrences: readonly Raw[]): Value;
}

/** A value to be written, from which any field may be left out. */
export type Draft<Value> = Value extends Buffer | string | number | bigint | boolean | undefined
  ? Value
  : Value extends readonly (infer Item)[]
    ? readonly Draft<Item>[]
    : { readonly [Name in keyof Value]?: Draft<Value[Name]> | undefined };

export interface Message<Value> extends FieldType<Value> {
  encode(value: Draft<Value>): Buffer;
  /** Unknown fields are skipped. A missing one reads as zero or empty, unless it is `optional`. */
  decode(bytes: Buffer): Value;
}

export type ValueOf<Type> = Type extends { read(occurrences: readonly Raw[]): infer Value } ? Value : never;

function varintType<Value>(
  toWire: (value: Draft<Value>) => bigint,
  fromWire: (raw: bigint) => Value,
): FieldType<Value> {
  return {
    wireType: VARINT,
    write: (value) => [toWire(value)],
    read: (occurrences) => fromWire(occurrences.findLast((raw) => typeof raw === 'bigint') ?? 0n),
  };
}

function bytesType<Value>(
  toWire: (value: Draft<Value>) => Buffer,
  fromWire: (raw: Buffer) => Value,
  wireType = DELIMITED,
): FieldType<Value> {
  return {
    wireType,
    write: (value) => [toWire(value)],
    read: (occurrences) => fromWire(occurrences.findLast((raw) => typeof raw !== 'bigint') ?? NO_BYTES),
  };
}

function fixedType(width: 4 | 8): FieldType<number> {
  const toWire = (value: number): Buffer => Buffer.from(BigInt64Array.of(BigInt(value)).buffer, 0, width);
  const fromWire = (raw: Buffer): number =>
    raw.length === 8 ? Number(raw.readBigInt64LE()) : raw.length && raw.readInt32LE();
  return bytesType<number>(toWire, fromWire, width === 8 ? FIXED_64 : FIXED_32);
}

export const bool = varintType<boolean>(BigInt, Boolean);
/** An enum, or any integer type but the zigzag ones, for values that a number holds exactly. */
export const int = varintType<number>(BigInt, (raw) => Number(BigInt.asIntN(64, raw)));
/** An integer that may need all 64 bits, such as an id. */
export const int64 = varintType<bigint>(BigInt, (raw) => BigInt.asIntN(64, raw));
export const zigzag = varintType<number>(
  (value) => toZigzag(BigInt(value)),
  (raw) => Number(fromZigzag(raw)),
);
export const zigzag64 = varintType<bigint>(toZigzag, fromZigzag);
export const double = bytesType<number>(
  (value) => Buffer.from(Float64Array.of(value).buffer),
  (raw) => (raw.length === 8 ? raw.readDoubleLE() : 0),
  FIXED_64,
);
export const fixed32 = fixedType(4);
export const fixed64 = fixedType(8);
export const bytes = bytesType<Buffer>(
  (value) => value,
  (raw) => raw,
);
export const string = bytesType<string>((value) => Buffer.from(value), String);

export function optional<Value>(type: FieldType<Value>): FieldType<Value | undefined> {
  return { ...type, read: (occurrences) => (occurrences.length > 0 ? type.read(occurrences) : undefined) };
}

/** Not packed. */
export function repeated<Item>(type: FieldType<Item>): FieldType<Item[]> {
  return {
    wireType: type.wireType,
    write: (items) => items.flatMap((item) => type.write(item)),
    read: (occurrences) => occurrences.map((raw) => type.read([raw])),
  };
}

/** A repeated `int` that is written packed, and read either way. */
export const packedInts: FieldType<number[]> = {
  wireType: DELIMITED,
  write: (items) => (items.length > 0 ? [Buffer.concat(items.map((item) => encodeVarint(BigInt(item))))] : []),
  read: (occurrences) =>
    occurrences.flatMap((raw) => (typeof raw === 'bigint' ? [raw] : new ProtobufReader(raw).varints())).map(Number),
};

/** Describes a message by the number and type of each field that we use. */
export function message<Value extends object>(
  fields: { [Name in keyof Value]: readonly [number, FieldType<Value[Name]>] },
): Message<Value> {
  const entries = Object.entries<readonly [number, FieldType<unknown>]>(fields);
  const encode = (value: Draft<Value>): Buffer =>
    Buffer.concat(
      entries.flatMap(([name, [number, type]]) => {
        const field = (value as Record<string, Draft<unknown> | undefined>)[name];
        return field === undefined ? [] : type.write(field).flatMap((raw) => encodeField(number, type.wireType, raw));
      }),
    );
  const decode = (encoded: Buffer): Value => {
    const found = new ProtobufReader(encoded).fields();
    return Object.fromEntries(
      entries.map(([name, [number, type]]) => [name, type.read(found.get(number) ?? [])]),
    ) as Value;
  };
  return { ...bytesType(encode, decode), encode, decode };
}

/** `content` with its length in front, as messages follow one another in a stream. */
export function delimited(content: Buffer): Buffer[] {
  return [encodeVarint(BigInt(content.length)), content];
}

function encodeField(number: number, wireType: number, raw: Raw): Buffer[] {
  const tag = encodeVarint(BigInt(number * 8 + wireType));
  if (typeof raw === 'bigint') return [tag, encodeVarint(raw)];
  return wireType === DELIMITED ? [tag, ...delimited(raw)] : [tag, raw];
}

function encodeVarint(value: bigint): Buffer {
  const room = Buffer.allocUnsafe(LONGEST_VARINT);
  return room.subarray(0, putBigVarint(room, 0, value));
}

export class ProtobufReader {
  #position = 0;

  constructor(private readonly source: Buffer) {}

  delimited(): Buffer {
    return this.#take(Number(this.#varint()));
  }

  varints(): bigint[] {
    const values: bigint[] = [];
    while (this.#position < this.source.length) values.push(this.#varint());
    return values;
  }

  /** The rest of the bytes, by field number. */
  fields(): Map<number, Raw[]> {
    const found = new Map<number, Raw[]>();
    while (this.#position < this.source.length) {
      const tag = Number(this.#varint());
      const occurrences = found.get(tag >>> 3) ?? [];
      occurrences.push(this.#value(tag & 7));
      found.set(tag >>> 3, occurrences);
    }
    return found;
  }

  #value(wireType: number): Raw {
    if (wireType === VARINT) return this.#varint();
    if (wireType === DELIMITED) return this.delimited();
    if (wireType === FIXED_64) return this.#take(8);
    if (wireType === FIXED_32) return this.#take(4);
    return malformed();
  }

  #varint(): bigint {
    return readBigVarint(this.#nextByte) ?? malformed();
  }

  readonly #nextByte = (): number => this.source[this.#position++] ?? malformed();

  #take(length: number): Buffer {
    if (length > this.source.length - this.#position) malformed();
    this.#position += length;
    return this.source.subarray(this.#position - length, this.#position);
  }
}

function malformed(): never {
  throw new Error('the answer is not a well-formed protobuf message');
}
