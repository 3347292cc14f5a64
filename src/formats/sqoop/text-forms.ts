/** Values as the `toString` of their Java classes has them, which is how Sqoop writes them. */
import type { ColumnType } from '../../core/table.ts';
import { javaDouble } from '../java/number-text.ts';
import { POWERS_OF_TEN, readBoolean, readDouble } from '../table/numbers.ts';
import { WHOLE_SECONDS_BYTES } from '../table/times.ts';

/**
 * Writes a cell at `output[at]`, where there is room for `mostBytes`, and returns the position after it. Unless it is
 * binary, the cell may be lying there already.
 */
export type TextForm = (bytes: Buffer, start: number, end: number, output: Buffer, at: number) => number;

export const mostBytes = (length: number): number => 3 * length + 32;

const [SPACE, MINUS, POINT, ZERO, NINE, COLON] = [0x20, 0x2d, 0x2e, 0x30, 0x39, 0x3a];
const HEX = Buffer.from('0123456789abcdef');
const [TRUE, FALSE] = [Buffer.from('true'), Buffer.from('false')];
/** Outside 0.001 to 10,000,000, Java uses an exponent. */
const [MOST_WHOLE_DIGITS, MOST_LEADING_ZEROS] = [7, 2];
/** No two numbers of this many digits are the same float. */
const FLOAT_DIGITS = 6;

const words = new Int32Array(2);
const double = new Float64Array(words.buffer);

/** `undefined` where the type's own form is Java's. A cell that is no value of its type, as `infinity`, is copied. */
export function textFormOf({ kind }: ColumnType): TextForm | undefined {
  return FORMS[kind];
}

export const copy: TextForm = (bytes, start, end, output, at) => {
  if (bytes === output && start === at) return end;
  for (let from = start; from < end; from++) output[at + from - start] = bytes[from]!;
  return at + end - start;
};

const putBoolean: TextForm = (bytes, start, end, output, at) => {
  if (!readBoolean(bytes, start, end, words, 0)) return copy(bytes, start, end, output, at);
  const word = words[0] ? TRUE : FALSE;
  return copy(word, 0, word.length, output, at);
};

const putBinary: TextForm = (bytes, start, end, output, at) => {
  let to = at;
  for (let from = start; from < end; from++) {
    if (from > start) output[to++] = SPACE;
    output[to++] = HEX[bytes[from]! >> 4]!;
    output[to++] = HEX[bytes[from]! & 15]!;
  }
  return to;
};

/** Always with a fraction, which ends in no zero unless it is 0. */
const putTimestamp: TextForm = (bytes, start, end, output, at) => {
  const point = start + WHOLE_SECONDS_BYTES;
  if (end === point && bytes[point - 3] === COLON) return putNoFraction(output, copy(bytes, start, end, output, at));
  const hasFraction = end > point + 1 && bytes[point] === POINT;
  return copy(bytes, start, hasFraction ? endOfFraction(bytes, point, end) : end, output, at);
};

/** Java would drop the fraction. Here only one of 0 goes. */
const putTime: TextForm = (bytes, start, end, output, at) => {
  let point = start;
  while (point < end && bytes[point] !== POINT) point++;
  const last = point < end ? endOfFraction(bytes, point, end) : end;
  return copy(bytes, start, last === point + 2 && bytes[point + 1] === ZERO ? point : last, output, at);
};

function endOfFraction(bytes: Buffer, point: number, end: number): number {
  let last = end;
  while (last > point + 2 && bytes[last - 1] === ZERO) last--;
  return last;
}

function putNoFraction(output: Buffer, at: number): number {
  output[at] = POINT;
  output[at + 1] = ZERO;
  return at + 2;
}

/** Databases send the shortest digits, as Java does, so a number of ordinary size needs no arithmetic. */
function putPlain(bytes: Buffer, start: number, end: number, output: Buffer, at: number): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let point = end;
  for (let index = first; index < end; index++) {
    const byte = bytes[index]!;
    if (byte === POINT) point = index;
    else if (byte < ZERO || byte > NINE) return -1;
  }
  if (point === first || point === end - 1 || point - first > MOST_WHOLE_DIGITS) return -1;
  if (point === end) return putNoFraction(output, copy(bytes, start, end, output, at));
  const last = endOfFraction(bytes, point, end);
  let zeros = 0;
  if (bytes[first] === ZERO) while (point + zeros + 2 < last && bytes[point + zeros + 1] === ZERO) zeros++;
  return zeros > MOST_LEADING_ZEROS ? -1 : copy(bytes, start, last, output, at);
}

const putDouble: TextForm = (bytes, start, end, output, at) => {
  const after = putPlain(bytes, start, end, output, at);
  if (after >= 0) return after;
  if (!readDouble(bytes, start, end, words, 0)) return copy(bytes, start, end, output, at);
  return at + output.write(javaDouble(double[0]!), at, 'latin1');
};

const putFloat: TextForm = (bytes, start, end, output, at) => {
  if (end - start <= FLOAT_DIGITS + 1 || !readDouble(bytes, start, end, words, 0)) {
    return putDouble(bytes, start, end, output, at);
  }
  return at + output.write(javaDouble(shortestFloat(Math.fround(double[0]!))), at, 'latin1');
};

/** The double of the fewest digits that is this float. */
function shortestFloat(value: number): number {
  const wholeDigits = Math.floor(Math.log10(Math.abs(value))) + 1;
  for (let digits = FLOAT_DIGITS; digits <= 9 && Number.isFinite(wholeDigits); digits++) {
    const factor = POWERS_OF_TEN[digits - wholeDigits];
    const rounded = factor ? Math.round(value * factor) / factor : Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return rounded;
  }
  return value;
}

const FORMS: Partial<Record<ColumnType['kind'], TextForm>> = {
  boolean: putBoolean,
  binary: putBinary,
  float: putFloat,
  double: putDouble,
  time: putTime,
  timestamp: putTimestamp,
  instant: putTimestamp,
};
