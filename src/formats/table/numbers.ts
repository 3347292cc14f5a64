/** Numbers from their text, as the 32-bit words of their little-endian form. No digit is rounded away. */

/** Puts the value of `bytes[start .. end]` at `words[at]`, or says that the text is no such value. */
export type ReadValue = (bytes: Buffer, start: number, end: number, words: Int32Array, at: number) => boolean;

export const WORD = 2 ** 32;
/** The most digits of a decimal that 64 bits hold. */
export const LONG_DIGITS = 18;
const PLUS = 0x2b;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const [TRUE, ALSE] = ['true', 'alse'].map((word) => Buffer.from(word).readInt32BE());
const EXACT_DIGITS = 15;
export const POWERS_OF_TEN = Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
const ANY_DOUBLE = /^[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|Infinity|NaN)$/;
const ANY_DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?$/;

const scratch = new Int32Array(2);
const scratchDouble = new Float64Array(scratch.buffer);
const scratchFloat = new Float32Array(scratch.buffer);

/**
 * Puts a 64-bit integer from its exact low word and its value as a double. The double may be off by some thousands,
 * which is too little to mistake the high word. Says whether it fits.
 */
export function putLong(words: Int32Array, at: number, low: number, nearly: number): boolean {
  const high = Math.floor((nearly - (low >>> 0)) * 2 ** -32 + 0.5);
  words[at] = low;
  words[at + 1] = high;
  return (high | 0) === high;
}

/** Puts an integer that a double holds, as two words or four. */
export function putWide(words: Int32Array, at: number, width: number, value: number): void {
  putLong(words, at, value | 0, value);
  if (width === 4) words[at + 2] = words[at + 3] = words[at + 1]! >> 31;
}

export function putBigInt(words: Int32Array, at: number, width: number, value: bigint): void {
  for (let word = 0; word < width; word++) words[at + word] = Number(BigInt.asIntN(32, value >> BigInt(32 * word)));
}

/** Exact up to 2^53. */
export const longAt = (words: Int32Array, at: number): number => words[at + 1]! * WORD + (words[at]! >>> 0);

export function bigIntAt(words: Int32Array, at: number, width: number): bigint {
  let value = BigInt(words[at + width - 1]!);
  for (let word = width - 2; word >= 0; word--) value = (value << 32n) | BigInt(words[at + word]! >>> 0);
  return value;
}

export const readBoolean: ReadValue = (bytes, start, end, words, at) => {
  const first = bytes[start]! | 0x20;
  words[at] = Number(first === 0x74 || bytes[start] === 0x31);
  if (end - start === 1) return first === 0x74 || first === 0x66 || (bytes[start]! | 1) === 0x31;
  if (end - start !== (first === 0x74 ? 4 : 5)) return false;
  const last =
    (bytes[end - 4]! << 24) | (bytes[end - 3]! << 16) | (bytes[end - 2]! << 8) | bytes[end - 1]! | 0x20202020;
  return first === 0x74 ? last === TRUE : first === 0x66 && last === ALSE;
};

/** What `readDigits` found: the digits as `high * 1e9 + low`, and how many follow the point. */
const found = new Int32Array(3);
const [HIGH, LOW, PLACES] = [0, 1, 2];

/** Reads up to 18 digits, with a point or without, in arithmetic of 32 bits. */
function readDigits(bytes: Buffer, start: number, end: number): boolean {
  let high = 0;
  let low = 0;
  let point = -1;
  let count = 0;
  for (let at = end - 1, unit = 1; at >= start; at--) {
    const digit = bytes[at]! - ZERO;
    if (digit >>> 0 > 9) {
      if (digit !== POINT - ZERO || point >= 0) return false;
      point = count;
      continue;
    }
    if (count < 9) low = (low + Math.imul(digit, unit)) | 0;
    else high = (high + Math.imul(digit, unit)) | 0;
    unit = ++count === 9 ? 1 : Math.imul(unit, 10);
  }
  found[HIGH] = high;
  found[LOW] = low;
  found[PLACES] = Math.max(point, 0);
  // Nineteen digits that begin with 1 are common as ids, and still fit.
  return count > 0 && (count <= LONG_DIGITS || (count === LONG_DIGITS + 1 && bytes[start] === ZERO + 1));
}

/**
 * Puts the digits times ten to the `scale` in `scratch`, if that is quickly seen to be a whole number below `limit`.
 */
function readScaled(bytes: Buffer, start: number, end: number, scale: number, limit: number): boolean {
  const sign = bytes[start]!;
  if (!readDigits(bytes, sign === MINUS || sign === PLUS ? start + 1 : start, end) || found[PLACES]! > scale)
    return false;
  let low = (Math.imul(found[HIGH]!, 1e9) + found[LOW]!) | 0;
  let nearly = found[HIGH]! * 1e9 + found[LOW]!;
  for (let missing = scale - found[PLACES]!; missing > 0; missing--) {
    low = Math.imul(low, 10);
    nearly *= 10;
  }
  if (nearly >= limit) return false;
  if (nearly < 0x7fffffff) {
    scratch[0] = sign === MINUS ? -low : low;
    scratch[1] = scratch[0] >> 31;
    return true;
  }
  return sign === MINUS ? putLong(scratch, 0, -low | 0, -nearly) : putLong(scratch, 0, low, nearly);
}

/** The usual integer: nothing but digits, and too few of them to overflow. */
function readPlainInteger(
  bytes: Buffer,
  start: number,
  end: number,
  words: Int32Array,
  at: number,
  bits: number,
): boolean {
  if (start === end || end - start > (bits === 64 ? LONG_DIGITS : 9)) return false;
  let high = 0;
  let low = 0;
  for (let position = start; position < end; position++) {
    const digit = bytes[position]! - ZERO;
    if (digit >>> 0 > 9) return false;
    if (end - position > 9) high = (high * 10 + digit) | 0;
    else low = (low * 10 + digit) | 0;
  }
  if (bits === 64) return putLong(words, at, Math.imul(high, 1e9) + low, high * 1e9 + low);
  words[at] = low;
  return true;
}

function readAnyInteger(bytes: Buffer, start: number, end: number): boolean {
  const text = bytes.toString('latin1', start, end);
  const value = /e/i.test(text) ? undefined : unscaled(text, 0);
  if (value === undefined || BigInt.asIntN(64, value) !== value) return false;
  putBigInt(scratch, 0, 2, value);
  return true;
}

export function integerReader(bits: number): ReadValue {
  const spare = 32 - bits;
  return (bytes, start, end, words, at) => {
    if (bits >= 32 && readPlainInteger(bytes, start, end, words, at, bits)) return true;
    if (!readScaled(bytes, start, end, 0, 1e19) && !readAnyInteger(bytes, start, end)) return false;
    const low = scratch[0]!;
    words[at] = low;
    if (bits < 64) return scratch[1] === low >> 31 && (low << spare) >> spare === low;
    words[at + 1] = scratch[1]!;
    return true;
  };
}

/** Two words of the unscaled value, or four beyond `LONG_DIGITS`. */
export function decimalReader(precision: number, scale: number): ReadValue {
  const width = precision > LONG_DIGITS ? 4 : 2;
  // Close to the limit, only exact arithmetic can tell.
  const surelyFits = precision > EXACT_DIGITS ? 0.999 * 10 ** Math.min(precision, LONG_DIGITS) : 10 ** precision;
  const limit = 10n ** BigInt(precision);
  return (bytes, start, end, words, at) => {
    if (readScaled(bytes, start, end, scale, surelyFits)) {
      words[at] = scratch[0]!;
      words[at + 1] = scratch[1]!;
      if (width === 4) words[at + 2] = words[at + 3] = scratch[1]! >> 31;
      return true;
    }
    const value = unscaled(bytes.toString('latin1', start, end), scale);
    if (value === undefined || value >= limit || -value >= limit) return false;
    putBigInt(words, at, width, value);
    return true;
  };
}

function unscaled(text: string, scale: number): bigint | undefined {
  const [, sign, whole, fraction = '', exponent = '0'] = (text.length < 256 && ANY_DECIMAL.exec(text)) || [];
  if (whole === undefined) return undefined;
  const digits = BigInt(`${sign}0${whole}${fraction}`);
  const shift = scale + Number(exponent) - fraction.length;
  const factor = 10n ** BigInt(Math.abs(shift));
  if (shift >= 0) return digits * factor;
  return digits % factor === 0n ? digits / factor : undefined;
}

export function decimalText(unscaledValue: bigint, scale: number): string {
  const digits = String(unscaledValue < 0n ? -unscaledValue : unscaledValue).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return `${unscaledValue < 0n ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}`;
}

export const readDouble: ReadValue = (bytes, start, end, words, at) => {
  if (!readShortDouble(bytes, start, end) && !readAnyDouble(bytes.toString('latin1', start, end))) return false;
  words[at] = scratch[0]!;
  words[at + 1] = scratch[1]!;
  return true;
};

export const readFloat: ReadValue = (bytes, start, end, words, at) => {
  if (!readDouble(bytes, start, end, scratch, 0)) return false;
  const value = scratchDouble[0]!;
  scratchFloat[0] = value;
  words[at] = scratch[0]!;
  return Number.isFinite(scratchFloat[0]) || !Number.isFinite(value);
};

/** A few digits and a power of ten are both exact, so their quotient is rounded correctly. */
function readShortDouble(bytes: Buffer, start: number, end: number): boolean {
  const first = bytes[start] === MINUS ? start + 1 : start;
  if (end - first > EXACT_DIGITS || !readDigits(bytes, first, end)) return false;
  const digits = found[HIGH]! * 1e9 + found[LOW]!;
  scratchDouble[0] = (first > start ? -digits : digits) / POWERS_OF_TEN[found[PLACES]!]!;
  return true;
}

function readAnyDouble(text: string): boolean {
  scratchDouble[0] = Number(text);
  return ANY_DOUBLE.test(text) && (Number.isFinite(scratchDouble[0]) || !/\d/.test(text));
}
