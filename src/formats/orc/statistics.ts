import type { ColumnType } from '../../core/table.ts';
import type { Draft, ValueOf } from '../../protocols/protobuf.ts';
import { extremesOf, floatsOf } from '../table/extremes.ts';
import { countOf } from '../table/loops.ts';
import { bigIntAt, decimalText } from '../table/numbers.ts';
import { DAY_SECONDS, secondsAt } from '../table/times.ts';
import type { Vector } from '../table/vector.ts';
import type { ColumnStatistics } from './messages.ts';

const MOST_BOUND_BYTES = 256;
const LAST_CHARACTER = Buffer.from('\u{10ffff}').toString('latin1');
const DAY_MS = DAY_SECONDS * 1000;

/** Text has a character for each byte, and so compares as ORC does. */
type Bound = bigint | number | string;

/** What is known of a column in a row group, a stripe or a file. */
export interface Summary {
  readonly values: number;
  readonly hasNull: boolean;
  /** The bytes of text, the booleans that are true, or NaN if a number is. */
  readonly sum: number;
  readonly bounds?: readonly [least: Bound, greatest: Bound] | undefined;
}

export const NO_VALUES: Summary = { values: 0, hasNull: false, sum: 0 };

export function summarise(vector: Vector, from: number, to: number, slots: number): Summary {
  const { type, words } = vector;
  const counts = { values: to - from, hasNull: to - from < slots };
  let sum = vector.text ? vector.startOf(to) - vector.startOf(from) : 0;
  if (type.kind === 'boolean') sum = countOf(new Uint8Array(words.subarray(from, to)), 1, 0, to - from);
  const hasOrder = vector.children.length === 0 && type.kind !== 'boolean' && type.kind !== 'binary';
  if (from === to || !hasOrder) return { ...counts, sum };
  const extremes = extremesOf(vector, from, to);
  if (!extremes) return { ...counts, sum: Number.NaN, bounds: [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY] };
  return { ...counts, sum, bounds: [boundAt(vector, extremes[0], false), boundAt(vector, extremes[1], true)] };
}

export function merge(one: Summary, other: Summary): Summary {
  const bounds = [...(one.bounds ?? []), ...(other.bounds ?? [])].sort((left, right) =>
    left < right || (left === right && Object.is(left, -0)) ? -1 : 1,
  );
  return {
    values: one.values + other.values,
    hasNull: one.hasNull || other.hasNull,
    sum: one.sum + other.sum,
    bounds: bounds.length > 0 ? [bounds[0]!, bounds.at(-1)!] : undefined,
  };
}

function boundAt(vector: Vector, value: number, isGreatest: boolean): Bound {
  const { words, width, text } = vector;
  const at = value * width;
  if (width === 3) return secondsAt(words, at) * 1000 + Math.floor(words[at + 2]! / 1e6);
  // Java puts -0 before 0.
  if (!text) return floatsOf(vector) ? floatsOf(vector)![value]! || (isGreatest ? 0 : -0) : bigIntAt(words, at, width);
  const start = vector.startOf(value);
  let end = Math.min(words[value]!, start + MOST_BOUND_BYTES);
  // A long text is cut before a character that something sorts after.
  while (end < words[value]! && (text.buffer[end]! >> 6 === 2 || text.buffer[end] === 0xf4)) end++;
  return text.buffer.toString('latin1', start, end) + (isGreatest && end < words[value]! ? LAST_CHARACTER : '');
}

export function statisticsOf(type: ColumnType, summary: Summary): Draft<ValueOf<typeof ColumnStatistics>> {
  const { values, hasNull, sum } = summary;
  const range = <T>(convert: (bound: never) => T) => {
    const [least, greatest] = (summary.bounds ?? []).map((bound) => convert(bound as never));
    return { least, greatest };
  };
  const counts = { values, hasNull };
  switch (type.kind) {
    case 'list':
    case 'map':
    case 'struct':
      return counts;
    case 'boolean':
      return { ...counts, booleans: { trues: [sum] } };
    case 'binary':
      return { ...counts, binaries: { sum } };
    case 'string':
      return { ...counts, strings: { ...range((text: string) => Buffer.from(text, 'latin1')), sum } };
    case 'float':
    case 'double':
      return { ...counts, doubles: { ...range(Number), sum: Number.isNaN(sum) ? sum : undefined } };
    case 'decimal':
      return { ...counts, decimals: range((unscaled: bigint) => decimalText(unscaled, type.scale ?? 0)) };
    case 'date':
      return { ...counts, dates: range(BigInt) };
    case 'timestamp':
    case 'instant': {
      const { least, greatest } = range(Number);
      if (least === undefined || greatest === undefined) return { ...counts, timestamps: {} };
      // Old readers take the first two as times of their own zone.
      const timestamps = { least: least - DAY_MS, greatest: greatest + DAY_MS, leastUtc: least, greatestUtc: greatest };
      return { ...counts, timestamps };
    }
    default:
      return { ...counts, integers: range(BigInt) };
  }
}
