import { LONGEST_VARINT, putBigVarint, putVarint, sizeOfVarint, toZigzag } from '../../core/varint.ts';
import { ByteWriter } from '../rpc/byte-writer.ts';
import {
  BINARY_MARK,
  COMPACT_FALSE,
  COMPACT_MARK,
  COMPACT_TRUE,
  COMPACT_TYPES,
  type Encoding,
  type MessageHead,
  Type,
  VERSION,
} from './types.ts';

export function writerOf(encoding: Encoding, room?: Buffer): ThriftWriter {
  return encoding === 'compact' ? new CompactWriter(room) : new BinaryWriter(room);
}

/** Writes what a `ThriftReader` reads. A struct is its fields, each a head and a value, and then `stop`. */
export abstract class ThriftWriter extends ByteWriter {
  abstract readonly encoding: Encoding;
  /** The bytes that a size takes. */
  abstract readonly widthOf: (size: number) => number;
  /** Writes a size to any buffer, and returns the position after it. */
  abstract readonly putSize: (bytes: Buffer, position: number, size: number) => number;

  abstract message(head: MessageHead): this;
  /** The id before a struct's first is 0. */
  abstract field(type: Type, id: number, previousId: number): this;
  /** The head of a list or a set. */
  abstract list(itemType: Type, size: number): this;
  abstract map(keyType: Type, valueType: Type, size: number): this;
  abstract bool(value: boolean): this;
  abstract i16(value: number): this;
  abstract i32(value: number): this;
  abstract i64(value: bigint): this;
  abstract double(value: number): this;

  stop(): this {
    return this.byte(0);
  }

  byte(value: number): this {
    this.reserve(1);
    this.buffer[this.length++] = value;
    return this;
  }

  binary(value: Uint8Array): this {
    return this.size(value.length).fixed(value);
  }

  string(value: string): this {
    const size = Buffer.byteLength(value);
    this.size(size).reserve(size);
    this.length += this.buffer.write(value, this.length);
    return this;
  }

  protected size(size: number): this {
    return this.wroteUpTo(this.putSize(this.roomy(), this.length, size));
  }

  /** The buffer, with room for any number. */
  protected roomy(): Buffer {
    this.reserve(LONGEST_VARINT);
    return this.buffer;
  }

  protected wroteUpTo(length: number): this {
    this.length = length;
    return this;
  }
}

const fourBytes = (): number => 4;
const putInt32 = (bytes: Buffer, position: number, value: number): number => bytes.writeInt32BE(value, position);

class BinaryWriter extends ThriftWriter {
  readonly encoding = 'binary';
  readonly widthOf = fourBytes;
  readonly putSize = putInt32;

  message({ name, kind, serial }: MessageHead): this {
    return this.byte(BINARY_MARK).byte(VERSION).i16(kind).string(name).i32(serial);
  }

  field(type: Type, id: number): this {
    return this.byte(type).i16(id);
  }

  list(itemType: Type, size: number): this {
    return this.byte(itemType).size(size);
  }

  map(keyType: Type, valueType: Type, size: number): this {
    return this.byte(keyType).list(valueType, size);
  }

  bool(value: boolean): this {
    return this.byte(Number(value));
  }

  i16(value: number): this {
    return this.wroteUpTo(this.roomy().writeInt16BE(value, this.length));
  }

  i32(value: number): this {
    return this.size(value);
  }

  i64(value: bigint): this {
    return this.wroteUpTo(this.roomy().writeBigInt64BE(value, this.length));
  }

  double(value: number): this {
    return this.wroteUpTo(this.roomy().writeDoubleBE(value, this.length));
  }
}

const compact = (type: Type): number => COMPACT_TYPES.indexOf(type);

class CompactWriter extends ThriftWriter {
  readonly encoding = 'compact';
  readonly widthOf = sizeOfVarint;
  readonly putSize = putVarint;
  /** The head of a field whose value goes into it. */
  #boolFieldAt: number | undefined;

  message({ name, kind, serial }: MessageHead): this {
    return this.byte(COMPACT_MARK)
      .byte((kind << 5) | VERSION)
      .size(serial)
      .string(name);
  }

  field(type: Type, id: number, previousId: number): this {
    if (type === Type.BOOL) this.#boolFieldAt = this.length;
    const step = id - previousId;
    return step > 0 && step <= 0x0f ? this.byte((step << 4) | compact(type)) : this.byte(compact(type)).i16(id);
  }

  list(itemType: Type, size: number): this {
    this.byte((Math.min(size, 0x0f) << 4) | compact(itemType));
    return size < 0x0f ? this : this.size(size);
  }

  map(keyType: Type, valueType: Type, size: number): this {
    this.size(size);
    return size === 0 ? this : this.byte((compact(keyType) << 4) | compact(valueType));
  }

  bool(value: boolean): this {
    const code = value ? COMPACT_TRUE : COMPACT_FALSE;
    const at = this.#boolFieldAt;
    if (at === undefined) return this.byte(code);
    this.buffer[at] = (this.buffer[at]! & 0xf0) | code;
    this.#boolFieldAt = undefined;
    return this;
  }

  i16(value: number): this {
    return this.i32(value);
  }

  i32(value: number): this {
    return this.size((value << 1) ^ (value >> 31));
  }

  i64(value: bigint): this {
    return this.wroteUpTo(putBigVarint(this.roomy(), this.length, toZigzag(value)));
  }

  double(value: number): this {
    return this.wroteUpTo(this.roomy().writeDoubleLE(value, this.length));
  }
}
