import { wordsOf } from '../../core/bytes.ts';
import { dictionaryOf } from '../table/dictionary.ts';
import { compareText } from '../table/extremes.ts';
import { putLong } from '../table/numbers.ts';
import { BEYOND_ORC, isBeyondOrc, secondsAt } from '../table/times.ts';
import type { Vector } from '../table/vector.ts';
import { BASE_SECONDS, Encoding, Stream } from './messages.ts';
import { RunWriter } from './run-writer.ts';

/** The positions at which the row groups of a stripe begin, and then the end. */
export type Cuts = readonly number[];

export interface PlainStream {
  readonly kind: number;
  readonly bytes: Buffer;
  /** For each row group: an offset in `bytes`, and what a reader skips from there. A dictionary has none. */
  readonly marks: readonly (readonly number[])[];
}

export interface EncodedValues {
  readonly encoding: { readonly kind: number; readonly dictionarySize?: number };
  /** In the order in which the row index lists their positions. */
  readonly streams: PlainStream[];
}

export function valueStreams(vector: Vector, cuts: Cuts): EncodedValues {
  const { type, words, width, values } = vector;
  const plain = (...streams: PlainStream[]): EncodedValues => ({ encoding: { kind: Encoding.DIRECT }, streams });
  switch (type.kind) {
    case 'struct':
      return plain();
    case 'boolean':
      return plain(bitStream(Stream.DATA, new Uint8Array(words.subarray(0, values)), cuts));
    case 'int8':
      return plain(byteStream(Stream.DATA, new Uint8Array(words.subarray(0, values)), cuts));
    case 'float':
    case 'double': {
      const bytes = Buffer.from(words.buffer, 0, values * width * 4);
      return plain({ kind: Stream.DATA, bytes, marks: cuts.map((value) => [value * width * 4]) });
    }
    case 'decimal':
      return direct(
        runStream(Stream.DATA, cuts, [], (runs, from, to) => runs.varints(words, width, from, to)),
        integerStream(Stream.SECONDARY, new Int32Array(values).fill(type.scale ?? 0), 1, true, cuts),
      );
    case 'timestamp':
    case 'instant':
      return timestampStreams(vector, cuts);
    case 'list':
    case 'map':
      return direct(lengthStream(vector, cuts));
    case 'string':
    case 'binary':
      return (type.kind === 'string' && dictionaryStreams(vector, cuts)) || textStreams(vector, cuts);
    default:
      return direct(integerStream(Stream.DATA, words, width, true, cuts));
  }
}

export function bitStream(kind: number, flags: Uint8Array, cuts: Cuts): PlainStream {
  const count = cuts.at(-1)!;
  const packed = new Uint8Array((count + 7) >> 3);
  putFlags(flags, count, packed);
  const byteCuts = [...cuts.slice(0, -1).map((bit) => bit >> 3), packed.length];
  const stream = byteStream(kind, packed, byteCuts);
  return { ...stream, marks: stream.marks.map((mark, group) => [...mark, cuts[group]! & 7]) };
}

function putFlags(flags: Uint8Array, count: number, packed: Uint8Array): void {
  for (let bit = 0; bit < count; bit++) packed[bit >> 3]! |= flags[bit]! << (7 - (bit & 7));
}

const direct = (...streams: PlainStream[]): EncodedValues => ({ encoding: { kind: Encoding.DIRECT_V2 }, streams });

/** Each row group begins a run. */
function runStream(
  kind: number,
  cuts: Cuts,
  skips: readonly number[],
  write: (runs: RunWriter, from: number, to: number) => void,
): PlainStream {
  const runs = new RunWriter();
  const marks = cuts.slice(1).map((to, group) => {
    const mark = [runs.length, ...skips];
    write(runs, cuts[group]!, to);
    return mark;
  });
  return { kind, bytes: runs.finish(), marks };
}

function byteStream(kind: number, bytes: Uint8Array, cuts: Cuts): PlainStream {
  return runStream(kind, cuts, [0], (runs, from, to) => runs.bytes(bytes, from, to));
}

function integerStream(kind: number, words: Int32Array, width: number, isSigned: boolean, cuts: Cuts): PlainStream {
  return runStream(kind, cuts, [0], (runs, from, to) => runs.integers(words, width, isSigned, from, to));
}

function lengthStream(vector: Vector, cuts: Cuts): PlainStream {
  return integerStream(Stream.LENGTH, lengthsOf(vector.words.slice(0, vector.values)), 1, false, cuts);
}

/** In place. */
function lengthsOf(ends: Int32Array): Int32Array {
  for (let value = ends.length - 1; value > 0; value--) ends[value]! -= ends[value - 1]!;
  return ends;
}

function textStreams(vector: Vector, cuts: Cuts): EncodedValues {
  const marks = cuts.map((value) => [vector.startOf(value)]);
  return direct({ kind: Stream.DATA, bytes: vector.text!.finish(), marks }, lengthStream(vector, cuts));
}

function dictionaryStreams(vector: Vector, cuts: Cuts): EncodedValues | undefined {
  const dictionary = dictionaryOf(vector);
  if (!dictionary) return undefined;
  const { entries, ids } = dictionary;
  const text = wordsOf(vector.text!.buffer);
  const sorted = entries.toSorted((one, other) => compareText(text, vector.words, one, other));
  const ranks = new Int32Array(sorted.length);
  for (const [rank, value] of sorted.entries()) ranks[ids[value]!] = rank;
  const picked = vector.picked(sorted);
  return {
    encoding: { kind: Encoding.DICTIONARY_V2, dictionarySize: sorted.length },
    streams: [
      integerStream(Stream.DATA, renumbered(ids, ranks), 1, false, cuts),
      { ...lengthStream(picked, [0, sorted.length]), marks: [] },
      { kind: Stream.DICTIONARY_DATA, bytes: picked.text!.finish(), marks: [] },
    ],
  };
}

/** In place. */
function renumbered(ids: Int32Array, ranks: Int32Array): Int32Array {
  for (let value = 0; value < ids.length; value++) ids[value] = ranks[ids[value]!]!;
  return ids;
}

function timestampStreams({ name, words, values }: Vector, cuts: Cuts): EncodedValues {
  const seconds = new Int32Array(2 * values);
  const fractions = new Int32Array(2 * values);
  if (!splitTimes(words, values, seconds, fractions)) throw new Error(`${BEYOND_ORC}, which the column ${name} has`);
  return direct(
    integerStream(Stream.DATA, seconds, 2, true, cuts),
    integerStream(Stream.SECONDARY, fractions, 2, false, cuts),
  );
}

/** Says whether ORC can store them all. */
function splitTimes(words: Int32Array, values: number, seconds: Int32Array, fractions: Int32Array): boolean {
  for (let value = 0; value < values; value++) {
    if (isBeyondOrc(words, 3 * value)) return false;
    let nanos = words[3 * value + 2]!;
    const whole = secondsAt(words, 3 * value);
    // Readers expect what Java's division does to negative milliseconds.
    const stored = whole - BASE_SECONDS + (whole < 0 && nanos > 999_999 ? 1 : 0);
    putLong(seconds, 2 * value, stored | 0, stored);
    // The lowest three bits say how many zeros, less one, are left out at the end.
    let zeros = 0;
    if (nanos > 0 && nanos % 100 === 0) {
      for (nanos = (nanos / 100) | 0, zeros = 1; zeros < 7 && nanos % 10 === 0; zeros++) nanos = (nanos / 10) | 0;
    }
    fractions[2 * value] = (nanos << 3) | zeros;
    fractions[2 * value + 1] = nanos >>> 29;
  }
  return true;
}
