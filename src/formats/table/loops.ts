/**
 * The encoders keep each loop over values in a small function, with nothing after the loop. V8 compiles such a function
 * once and quickly. A larger one is compiled again whenever one of its branches is first taken. These are the shared ones.
 */

/** From here on, a call into the runtime is quicker than a loop. */
const LONG_BYTES = 256;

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

export function countOf(values: Uint8Array, wanted: number, from: number, to: number): number {
  let count = 0;
  for (let at = from; at < to; at++) count += ((values[at]! ^ wanted) - 1) >>> 31;
  return count;
}
