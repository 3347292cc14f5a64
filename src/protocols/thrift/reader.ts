import { fromZigzag, readBigVarint } from '../../core/varint.ts';
import {
  BINARY_MARK,
  COMPACT_MARK,
  COMPACT_TRUE,
  COMPACT_TYPES,
  type Encoding,
  MalformedThriftError,
  type MessageHead,
  TruncatedThriftError,
  Type,
  VERSION,
} from './types.ts';

/** What `field` returns at the end of a struct. No field has this id. */
export const NO_FIELD = 1 << 16;
export const MOST_DEPTH = 64;
const MOST_NAME_BYTES = 256;

/** A reader in the encoding that the message's first byte shows. */
export function readerOf(message: Buffer): ThriftReader {
  return message[0] === COMPACT_MARK ? new CompactReader(message) : new BinaryReader(message);
}

/** Whatever the buffer holds, a read returns or throws a `MalformedThriftError`, and takes no more than is there. */
export abstract class ThriftReader {
  abstract readonly encoding: Encoding;
  readonly end: number;
  position = 0;
  /** Of the field, the list's items or the map's values whose head was read last. */
  type = 0;
  keyType = 0;

  constructor(readonly buffer: Buffer) {
    this.end = buffer.length;
  }

  get remaining(): number {
    return this.end - this.position;
  }

  abstract message(): MessageHead;
  /** Reads the head of a struct's next field and returns its id. The id before the first is 0. */
  abstract field(previousId: number): number;
  /** Reads the head of a list or a set, and returns its size. */
  abstract list(): number;
  abstract map(): number;
  abstract bool(): boolean;
  abstract i16(): number;
  abstract i32(): number;
  abstract i64(): bigint;
  abstract double(): number;
  protected abstract size(): number;

  byte(): number {
    return (this.unsigned() << 24) >> 24;
  }

  /** Steps over bytes or a string, and returns where their content starts. It ends at `position`. */
  skipBinary(): number {
    return this.advance(this.size());
  }

  /** A view, not a copy. */
  binary(): Buffer {
    return this.buffer.subarray(this.skipBinary(), this.position);
  }

  string(): string {
    return this.buffer.toString('utf8', this.skipBinary(), this.position);
  }

  /** Reads a struct. `read` reads a field that it knows and returns true; the others are skipped. */
  struct(read: (id: number, type: number) => boolean): void {
    for (let id = this.field(0); id !== NO_FIELD; id = this.field(id)) if (!read(id, this.type)) this.skip(this.type);
  }

  /** Every value takes a byte or more, so the time that this takes is bounded by the buffer. */
  skip(type: number, depth = 0): void {
    if (depth > MOST_DEPTH) throw new MalformedThriftError(`values are nested more than ${MOST_DEPTH} deep`);
    if (type === Type.STRUCT) {
      for (let id = this.field(0); id !== NO_FIELD; id = this.field(id)) this.skip(this.type, depth + 1);
    } else if (type === Type.LIST || type === Type.SET) {
      for (let left = this.list(), item = this.type; left > 0; left--) this.skip(item, depth + 1);
    } else if (type === Type.MAP) {
      for (let left = this.map(), key = this.keyType, value = this.type; left > 0; left--) {
        this.skip(key, depth + 1);
        this.skip(value, depth + 1);
      }
    } else {
      this.#skipScalar(type);
    }
  }

  protected unsigned(): number {
    if (this.position >= this.end) throw new TruncatedThriftError('the message ends in the middle of a value');
    return this.buffer[this.position++]!;
  }

  /** Returns the position before. */
  protected advance(size: number): number {
    const start = this.position;
    this.position += this.fitting(size);
    return start;
  }

  /** A number of bytes, or of items. */
  protected fitting(size: number): number {
    if (size >= 0 && size <= this.remaining) return size;
    throw new (size < 0 ? MalformedThriftError : TruncatedThriftError)(
      `a size of ${size} with ${this.remaining} bytes left`,
    );
  }

  protected name(): string {
    const name = this.binary();
    if (name.length > MOST_NAME_BYTES) throw new MalformedThriftError(`a method's name has ${name.length} bytes`);
    return name.toString();
  }

  protected expectVersion(version: number): void {
    if (version !== VERSION) throw new MalformedThriftError(`the ${this.encoding} protocol has no version ${version}`);
  }

  #skipScalar(type: number): void {
    if (type === Type.BINARY) this.skipBinary();
    else if (type === Type.BOOL) this.bool();
    else if (type === Type.BYTE) this.byte();
    else if (type === Type.I16) this.i16();
    else if (type === Type.I32) this.i32();
    else if (type === Type.I64) this.i64();
    else if (type === Type.DOUBLE) this.double();
    else if (type === Type.UUID) this.advance(16);
    else throw new MalformedThriftError('a value is of no known type');
  }
}

/** Numbers and sizes are big-endian and of fixed width. */
class BinaryReader extends ThriftReader {
  readonly encoding = 'binary';

  message(): MessageHead {
    if (this.buffer[this.position] !== BINARY_MARK)
      return { name: this.name(), kind: this.unsigned(), serial: this.i32() };
    const first = this.i32();
    this.expectVersion((first >> 16) & 0xff);
    return { name: this.name(), kind: first & 0xff, serial: this.i32() };
  }

  field(): number {
    this.type = this.unsigned();
    return this.type === 0 ? NO_FIELD : this.i16();
  }

  list(): number {
    this.type = this.unsigned();
    return this.fitting(this.size());
  }

  map(): number {
    this.keyType = this.unsigned();
    return this.list();
  }

  bool(): boolean {
    return this.unsigned() === 1;
  }

  i16(): number {
    return this.buffer.readInt16BE(this.advance(2));
  }

  i32(): number {
    const { buffer } = this;
    const at = this.advance(4);
    // Every size is one of these, and `readInt32BE` checks again what has just been checked.
    return (buffer[at]! << 24) | (buffer[at + 1]! << 16) | (buffer[at + 2]! << 8) | buffer[at + 3]!;
  }

  i64(): bigint {
    return this.buffer.readBigInt64BE(this.advance(8));
  }

  double(): number {
    return this.buffer.readDoubleBE(this.advance(8));
  }

  protected size(): number {
    return this.i32();
  }
}

/** Sizes are varints, and numbers zigzag varints. A type shares its byte with a small size, or with a step in the ids. */
class CompactReader extends ThriftReader {
  readonly encoding = 'compact';
  /** The value of a field that came with its head. */
  #fieldBool: boolean | undefined;

  message(): MessageHead {
    this.advance(1);
    const second = this.unsigned();
    this.expectVersion(second & 0x1f);
    return { kind: second >> 5, serial: this.size(), name: this.name() };
  }

  field(previousId: number): number {
    const head = this.unsigned();
    if (head === 0) return NO_FIELD;
    this.type = COMPACT_TYPES[head & 0x0f] ?? 0;
    if (this.type === Type.BOOL) this.#fieldBool = (head & 0x0f) === COMPACT_TRUE;
    return ((head > 0x0f ? previousId + (head >> 4) : this.i16()) << 16) >> 16;
  }

  list(): number {
    const head = this.unsigned();
    this.type = COMPACT_TYPES[head & 0x0f] ?? 0;
    return this.fitting(head < 0xf0 ? head >> 4 : this.size());
  }

  map(): number {
    const size = this.fitting(this.size());
    const types = size === 0 ? 0 : this.unsigned();
    this.keyType = COMPACT_TYPES[types >> 4] ?? 0;
    this.type = COMPACT_TYPES[types & 0x0f] ?? 0;
    return size;
  }

  bool(): boolean {
    const value = this.#fieldBool ?? this.unsigned() === COMPACT_TRUE;
    this.#fieldBool = undefined;
    return value;
  }

  i16(): number {
    return this.i32();
  }

  i32(): number {
    const zigzag = this.size();
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  i64(): bigint {
    const zigzag = readBigVarint(() => this.unsigned());
    if (zigzag === undefined) throw new MalformedThriftError('a number is too large');
    return fromZigzag(zigzag);
  }

  double(): number {
    return this.buffer.readDoubleLE(this.advance(8));
  }

  protected size(): number {
    let value = 0;
    for (let shift = 0; shift < 32; shift += 7) {
      const byte = this.unsigned();
      if (shift === 28 && byte > 0x0f) break;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw new MalformedThriftError('a number is too large');
  }
}
