/**
 * The encoders keep each loop over values in a small function, with nothing after the loop. V8 compiles such a function
 * once and quickly. A larger one is compiled again whenever one of its branches is first taken. These are the shared ones.
 */

export function countOf(values: Uint8Array, wanted: number, from: number, to: number): number {
  let count = 0;
  for (let at = from; at < to; at++) count += ((values[at]! ^ wanted) - 1) >>> 31;
  return count;
}
