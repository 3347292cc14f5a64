export const LF = 0x0a;
export const CR = 0x0d;

export function byteLength(chunks: readonly Uint8Array[]): number {
  return chunks.reduce((sum, chunk) => sum + chunk.length, 0);
}

/** What is left of `chunks` after the first `count` bytes. */
export function skipBytes(chunks: readonly Buffer[], count: number): Buffer[] {
  let first = 0;
  let left = count;
  while (first < chunks.length && left >= chunks[first]!.length) left -= chunks[first++]!.length;
  return chunks.slice(first).map((chunk, index) => (index === 0 ? chunk.subarray(left) : chunk));
}

/** The first `count` bytes of `chunks`, or all of them if they are fewer. */
export function takeBytes(chunks: readonly Buffer[], count: number): Buffer[] {
  const taken: Buffer[] = [];
  for (let index = 0, left = count; index < chunks.length && left > 0; left -= chunks[index++]!.length) {
    taken.push(chunks[index]!.subarray(0, left));
  }
  return taken;
}

/** Four bytes, big-endian. */
export function int32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeInt32BE(value | 0);
  return bytes;
}

const viewOf = (bytes: Buffer) => ({ bytes, words: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) });
let latest = viewOf(Buffer.alloc(0));
let earlier = latest;

/** For reading four bytes at a time. Asking for the same one or two buffers again and again costs nothing. */
export function wordsOf(bytes: Buffer): DataView {
  if (bytes === latest.bytes) return latest.words;
  const wanted = bytes === earlier.bytes ? earlier : viewOf(bytes);
  earlier = latest;
  latest = wanted;
  return wanted.words;
}

/** From here on, a call into the runtime is quicker than a loop. */
const LONG_BYTES = 128;

/** Copies `from[start .. end]` to `at`, and returns the position after the copy. */
export function copyBytes(from: DataView, start: number, end: number, to: DataView, at: number): number {
  const length = end - start;
  if (length < 4) {
    for (let index = 0; index < length; index++) to.setUint8(at + index, from.getUint8(start + index));
  } else if (length < LONG_BYTES) {
    // The last four bytes overlap those before them.
    const last = length - 4;
    for (let index = 0; index < last; index += 4) to.setInt32(at + index, from.getInt32(start + index, true), true);
    to.setInt32(at + last, from.getInt32(start + last, true), true);
  } else
    new Uint8Array(to.buffer).set(new Uint8Array(from.buffer, from.byteOffset + start, length), to.byteOffset + at);
  return at + length;
}
