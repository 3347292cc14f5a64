/** Numbers in groups of seven bits, lowest first, as Avro, Thrift, protobuf and Parquet write them. */

export const LONGEST_VARINT = 10;

/** Writes the 32 bits of `value` as a number without a sign, and returns the position after it. */
export function putVarint(bytes: Uint8Array, position: number, value: number): number {
  let at = position;
  let rest = value >>> 0;
  for (; rest > 0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

/** The same for any safe integer that is not negative. */
export function putWideVarint(bytes: Uint8Array, position: number, value: number): number {
  let at = position;
  let rest = value;
  for (; rest > 0xffff_ffff; rest = Math.floor(rest / 0x80)) bytes[at++] = rest | 0x80;
  return putVarint(bytes, at, rest);
}

/** The same for the low 64 bits of `value`. */
export function putBigVarint(bytes: Uint8Array, position: number, value: bigint): number {
  let at = position;
  let rest = BigInt.asUintN(64, value);
  for (; rest > 0x7fn; rest >>= 7n) bytes[at++] = Number(rest & 0x7fn) | 0x80;
  return putVarint(bytes, at, Number(rest));
}

/** The bytes that `putVarint` takes. */
export const sizeOfVarint = (value: number): number => (value < 0x80 ? 1 : Math.ceil((32 - Math.clz32(value)) / 7));

/** Reads 64 bits from `nextByte`. There is no result if they do not end in time. */
export function readBigVarint(nextByte: () => number): bigint | undefined {
  let value = 0n;
  for (let shift = 0n; shift < 64n; shift += 7n) {
    const byte = nextByte();
    value |= BigInt(byte & 0x7f) << shift;
    if (byte < 0x80) return BigInt.asUintN(64, value);
  }
  return undefined;
}

/** Makes small negative numbers short too: 0, -1, 1, -2 become 0, 1, 2, 3. */
export const toZigzag = (value: bigint): bigint => (value << 1n) ^ (value >> 63n);
export const fromZigzag = (zigzag: bigint): bigint => (zigzag >> 1n) ^ -(zigzag & 1n);
