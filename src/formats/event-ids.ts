import { createCipheriv, createHash, randomBytes, randomUUID } from 'node:crypto';
import { type Batch, numberedOrigin, type Origin } from '../core/batch.ts';
import { wordsOf } from '../core/bytes.ts';
import { discard } from '../core/discard.ts';

export const ID_BYTES = 16;
export const ID_LENGTH = 36;
/** The two hexadecimal digits of each byte, as one number. */
const DIGIT_PAIRS = Uint16Array.from({ length: 256 }, (_, byte) =>
  Buffer.from(byte.toString(16).padStart(2, '0')).readUInt16BE(),
);

/** A version 4 UUID for each event. Different `purposes` give one event different ids. */
export function idsOf({ count, origin }: Batch, purpose: string, prefix: string): string[] {
  const bits = origin ? scrambledPositions(origin, purpose) : randomBytes(count * ID_BYTES);
  const digits = uuidDigits(bits);
  const text = digits.toString('latin1');
  discard(bits);
  discard(digits);
  const ids = new Array<string>(count);
  for (let row = 0; row < count; row++) ids[row] = prefix + text.slice(row * ID_LENGTH, (row + 1) * ID_LENGTH);
  return ids;
}

/** The UUIDs that `bits` make, one after the other. */
export function uuidDigits(bits: Buffer): Buffer {
  const count = bits.length / ID_BYTES;
  const digits = Buffer.alloc(count * ID_LENGTH, '-');
  const [from, to] = [wordsOf(bits), wordsOf(digits)];
  for (let first = 0, at = 0; first < bits.length; first += ID_BYTES, at += ID_LENGTH) {
    const withVersion = (from.getInt32(first + 4) & ~0xf000) | 0x4000;
    const withVariant = (from.getInt32(first + 8) & 0x3fffffff) | 0x80000000;
    putDigits(to, at, at + 4, from.getInt32(first));
    putDigits(to, at + 9, at + 14, withVersion);
    putDigits(to, at + 19, at + 24, withVariant);
    putDigits(to, at + 28, at + 32, from.getInt32(first + 12));
  }
  return digits;
}

/** Four digits for each half of the word. */
function putDigits(to: DataView, highAt: number, lowAt: number, word: number): void {
  to.setInt32(highAt, (DIGIT_PAIRS[word >>> 24]! << 16) | DIGIT_PAIRS[(word >>> 16) & 0xff]!);
  to.setInt32(lowAt, (DIGIT_PAIRS[(word >>> 8) & 0xff]! << 16) | DIGIT_PAIRS[word & 0xff]!);
}

/** A block cipher keyed by the stream turns all the positions into random-looking bits in one call. */
function scrambledPositions({ stream, base, marks }: Origin, purpose: string, salts?: Int32Array): Buffer {
  const blocks = new DataView(new ArrayBuffer(marks.length * ID_BYTES));
  const [high, low] = [Number(BigInt.asUintN(32, base >> 32n)), Number(BigInt.asUintN(32, base))];
  let twin = 0;
  for (let row = 0; row < marks.length; row++) {
    // Events may share a position, as the records of one compressed block do.
    twin = row > 0 && marks[row] === marks[row - 1] ? twin + 1 : 0;
    const sum = low + marks[row]!;
    blocks.setUint32(row * ID_BYTES, high + Math.floor(sum / 2 ** 32));
    blocks.setUint32(row * ID_BYTES + 4, sum);
    blocks.setUint32(row * ID_BYTES + 8, twin);
    if (salts) blocks.setInt32(row * ID_BYTES + 12, salts[row]!);
  }
  const key = createHash('sha256')
    .update(JSON.stringify([stream, purpose]))
    .digest();
  return createCipheriv('aes-256-ecb', key, null).setAutoPadding(false).update(blocks);
}

/** A memory channel hands out the same batch again after a failure, and this outlives the sink that failed. */
const madeUpOrigins = new WeakMap<Batch, Origin>();

/** Events that cannot be read again have no origin, and are given one for as long as they are in memory. */
export function originOf(batch: Batch): Origin {
  const origin = batch.origin ?? madeUpOrigins.get(batch) ?? numberedOrigin(randomUUID(), 0n, batch.count);
  if (!batch.origin) madeUpOrigins.set(batch, origin);
  return origin;
}

/** `ID_BYTES` for each event, which are the same when a sink is handed that event again. */
export function repeatableBits(batch: Batch, channelId: string): Buffer {
  return scrambledPositions(originOf(batch), channelId, bodyHashes(batch));
}

/** A position can come to hold another event, in a cloned agent or a recreated topic. That must not pass for a repeat. */
function bodyHashes({ bytes, starts, ends, count }: Batch): Int32Array {
  const words = wordsOf(bytes);
  const hashes = new Int32Array(count);
  for (let row = 0; row < count; row++) {
    const end = ends[row]!;
    let at = starts[row]!;
    let hash = end - at;
    for (; at + 4 <= end; at += 4) hash = mix(hash, words.getInt32(at, true));
    for (; at < end; at++) hash = mix(hash, bytes[at]!);
    hashes[row] = hash;
  }
  return hashes;
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}
