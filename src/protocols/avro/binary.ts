/** Avro's binary encoding. Numbers are zigzag varints; bytes and strings follow their length. */

import { keepShapeOf } from '../../core/shapes.ts';
import { fromZigzag, LONGEST_VARINT, putBigVarint, putWideVarint, readBigVarint, toZigzag } from '../../core/varint.ts';
import { ByteWriter } from '../rpc/byte-writer.ts';

/** The bytes are not the Avro that was expected. */
export class MalformedAvroError extends Error {
  override readonly name = 'MalformedAvroError';
}

const LONGEST_INT = 5;

/** Writes a length, or any other number that is not negative. Returns the position after it. */
export function putLength(bytes: Uint8Array, position: number, length: number): number {
  // Nearly every line is of this size.
  if (length >= 0x40 && length < 0x2000) {
    bytes[position] = (length << 1) | 0x80;
    bytes[position + 1] = length >> 6;
    return position + 2;
  }
  return putWideVarint(bytes, position, length * 2);
}

export function sizeOfLength(length: number): number {
  let size = 1;
  for (let limit = 0x40; length >= limit; limit *= 0x80) size++;
  return size;
}

export class AvroWriter extends ByteWriter {
  /** Also an int, an enum, a union's branch and the count of a block. */
  long(value: number | bigint): this {
    this.reserve(LONGEST_VARINT);
    this.length =
      typeof value === 'number' && value >= 0
        ? putLength(this.buffer, this.length, value)
        : putBigVarint(this.buffer, this.length, toZigzag(BigInt(value)));
    return this;
  }

  /** Writes `higher[i] - lower[i]`, which is not negative, for each item of `higher`. */
  differences(higher: Uint32Array, lower: Uint32Array): this {
    this.reserve(higher.length * LONGEST_INT);
    const { buffer } = this;
    let at = this.length;
    for (let index = 0; index < higher.length; index++) at = putLength(buffer, at, higher[index]! - lower[index]!);
    this.length = at;
    return this;
  }

  boolean(value: boolean): this {
    this.reserve(1);
    this.buffer[this.length++] = Number(value);
    return this;
  }

  bytes(value: Uint8Array): this {
    return this.long(value.length).fixed(value);
  }

  string(value: string): this {
    const size = Buffer.byteLength(value);
    this.long(size).reserve(size);
    this.length += this.buffer.write(value, this.length);
    return this;
  }

  /** A map of bytes, as the metadata of a file or a call is. */
  metadata(entries: ReadonlyMap<string, Uint8Array>): this {
    if (entries.size > 0) this.long(entries.size);
    for (const [key, value] of entries) this.string(key).bytes(value);
    return this.long(0);
  }
}

/** Reads `buffer` from `position` up to `end`. Whatever it holds, a read returns or throws a `MalformedAvroError`. */
export class AvroReader {
  constructor(
    readonly buffer: Buffer,
    public position = 0,
    public end = buffer.length,
  ) {}

  get remaining(): number {
    return this.end - this.position;
  }

  /** Also an int, an enum and a union's branch. For numbers beyond 2^48 there is `bigLong`. */
  long(): number {
    let byte = this.#byte();
    const isNegative = byte & 1;
    let magnitude = (byte & 0x7f) >> 1;
    for (let scale = 0x40; byte > 0x7f; scale *= 0x80) {
      if (scale > 2 ** 41) throw new MalformedAvroError('a number is too large');
      byte = this.#byte();
      magnitude += (byte & 0x7f) * scale;
    }
    return isNegative ? -magnitude - 1 : magnitude;
  }

  bigLong(): bigint {
    const zigzag = readBigVarint(() => this.#byte());
    if (zigzag === undefined) throw new MalformedAvroError('a number is too large');
    return fromZigzag(zigzag);
  }

  boolean(): boolean {
    return this.#byte() !== 0;
  }

  /** Steps over bytes or a string, and returns where their content starts. It ends at `position`. */
  skipBytes(): number {
    return this.#skip(this.long());
  }

  /** A view, not a copy. */
  fixed(size: number): Buffer {
    return this.buffer.subarray(this.#skip(size), this.position);
  }

  /** A view, not a copy. */
  bytes(): Buffer {
    return this.fixed(this.long());
  }

  string(): string {
    return this.buffer.toString('utf8', this.skipBytes(), this.position);
  }

  /** The number of items in the next block of an array or a map, each of a byte or more. 0 ends the blocks. */
  blockCount(): number {
    const signed = this.long();
    // A negative count is followed by the block's size in bytes.
    if (signed < 0) this.long();
    const count = Math.abs(signed);
    if (count > this.remaining) throw new MalformedAvroError(`${count} items cannot fit in ${this.remaining} bytes`);
    return count;
  }

  /** A number of items that follow, each of a byte or more. */
  count(most: number): number {
    const count = this.blockCount();
    if (count > most) throw new MalformedAvroError(`${count} items where at most ${most} are allowed`);
    return count;
  }

  /** The running sums of `count` numbers that are not negative. */
  sums(count: number): Uint32Array {
    const sums = new Uint32Array(count);
    for (let index = 0, sum = 0; index < count; index++) {
      const step = this.long();
      sum += step;
      if (step < 0 || sum > 0xffff_ffff) throw new MalformedAvroError('a position is out of order or out of range');
      sums[index] = sum;
    }
    return sums;
  }

  /** A map of bytes, as the metadata of a file or a call is. The values are views. */
  metadata(mostEntries = 1024): Map<string, Buffer> {
    const entries = new Map<string, Buffer>();
    for (let count = this.blockCount(); count > 0; count = this.blockCount()) {
      if (entries.size + count > mostEntries) throw new MalformedAvroError(`over ${mostEntries} entries of metadata`);
      while (count-- > 0) entries.set(this.string(), this.bytes());
    }
    return entries;
  }

  #byte(): number {
    if (this.position >= this.end) throw new MalformedAvroError('the data ends in the middle of a value');
    return this.buffer[this.position++]!;
  }

  #skip(size: number): number {
    if (size < 0 || size > this.remaining) {
      throw new MalformedAvroError(`a length of ${size} with ${this.remaining} bytes left`);
    }
    this.position += size;
    return this.position - size;
  }
}

keepShapeOf(new AvroWriter());
keepShapeOf(new AvroReader(Buffer.alloc(0)));
