import type { Batch } from '../core/batch.ts';

const SAMPLE_BYTES = 2048;
/** Node finds a needle of up to this length by scanning for its first byte, at the speed of memory if that is rare. */
const NEEDLE_BYTES = 7;
/** A row that is let through costs as much as the search does at this many copies of the needle's first byte. */
const COST_OF_A_HIT = 30;

export type Sieve = (row: number) => boolean;

/**
 * Tells, for ascending rows, whether a body may contain an ASCII `text`. One search passes over all the rows that do
 * not, for a fraction of what a regular expression would spend on each.
 */
export function sieve(batch: Batch, text: string): Sieve {
  if (text.length < 2) return () => true;
  const { extent, starts, ends } = batch;
  const needle = cheapestPart(Buffer.from(text), extent.subarray(0, SAMPLE_BYTES));
  const base = starts[0] ?? 0;
  let found = -1;
  return (row) => {
    if (found < starts[row]!) {
      const at = extent.indexOf(needle, starts[row]! - base);
      found = at < 0 ? base + extent.length : base + at;
    }
    return found < ends[row]!;
  };
}

/** The part of the text that would cost least in the sample: it is rare there, and so is its first byte. */
function cheapestPart(text: Buffer, sample: Buffer): Buffer {
  const counts = new Uint16Array(256);
  for (let at = 0; at < sample.length; at++) counts[sample[at]!]!++;
  const haystack = sample.toString('latin1');
  let [best, leastCost] = [0, Number.POSITIVE_INFINITY];
  for (let from = 0; from < text.length - 1; from++) {
    let cost = counts[text[from]!]!;
    if (cost >= leastCost) continue;
    const part = text.toString('latin1', from, from + NEEDLE_BYTES);
    for (let at = haystack.indexOf(part); at >= 0 && cost < leastCost; at = haystack.indexOf(part, at + 1)) {
      cost += COST_OF_A_HIT;
    }
    if (cost < leastCost) [best, leastCost] = [from, cost];
  }
  return text.subarray(best, best + NEEDLE_BYTES);
}
