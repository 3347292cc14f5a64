/** Canal shows every value as text, with a code from `java.sql.Types` that can depend on the value. */
import { type CapturedColumn, type RowChanges, UNCHANGED_CELL } from '../../../core/changes.ts';
import { NULL_CELL, type Rows } from '../../../core/table.ts';
import { ByteWriter } from '../../../protocols/rpc/byte-writer.ts';
import { SECOND_MS, type TimeZone } from '../../java/time-zone.ts';
import { mostBytes, type TextForm, textFormOf } from '../../sqoop/text-forms.ts';
import { readBoolean } from '../../table/numbers.ts';
import { putSeconds, readTimestamp, secondsAt, WHOLE_SECONDS_BYTES, writeTimestamp } from '../../table/times.ts';
import { hasChanged } from '../cells.ts';

const [BIT, TINYINT, BIGINT, CHAR, DECIMAL, INTEGER, SMALLINT, REAL, DOUBLE, VARCHAR] = [
  -7, -6, -5, 1, 3, 4, 5, 7, 8, 12,
];
const [DATE, TIME, TIMESTAMP, OTHER, BLOB, CLOB] = [91, 92, 93, 1111, 2004, 2005];
const ZERO = 0x30;

/** For each declared type its code, and the code of its NULL if that differs. */
const CODES: readonly (readonly [RegExp, code: number, ofNull?: number])[] = [
  [/^tinyint\b/, TINYINT],
  [/^smallint\b/, SMALLINT],
  [/^(mediumint|int|integer|enum)\b/, INTEGER],
  [/^bigint\b/, BIGINT],
  [/^(decimal|numeric)\b/, DECIMAL],
  [/^float\b/, REAL],
  [/^(double|real)\b/, DOUBLE],
  [/^bit\b/, BIT],
  [/^set\b/, BIT, BLOB],
  [/^char\b/, CHAR],
  [/^(tiny|medium|long)?text\b/, CLOB],
  [/^date$/, DATE],
  [/^time\b/, TIME],
  [/^(datetime|timestamp)\b/, TIMESTAMP],
  [/^json\b/, VARCHAR, OTHER],
];

/** An unsigned value past the signed range has the code of the next wider type. */
const WIDENINGS: readonly (readonly [RegExp, mostSigned: string, code: number])[] = [
  [/^tinyint\b.*unsigned/, '127', SMALLINT],
  [/^smallint\b.*unsigned/, '32767', INTEGER],
  [/^int(eger)?\b.*unsigned/, '2147483647', BIGINT],
  [/^bigint\b.*unsigned/, '9223372036854775807', DECIMAL],
];

export interface ValueOptions {
  /** In which a TIMESTAMP is shown. */
  readonly zone: TimeZone;
  readonly showsLabels: boolean;
}

const scratch = new ByteWriter();
const words = new Int32Array(3);

/** One column. `show` leaves the text of a cell in `bytes[start .. end]`, until any column shows another. */
export class ColumnValues {
  /** Of an ordinary value, of NULL, and of a widened value: `codeIndex` chooses. */
  readonly codes: readonly [number, number, number];
  /** Its text is made here, of numbers, so it needs no escapes. */
  readonly isNumerals: boolean;
  bytes: Buffer = scratch.buffer;
  start = 0;
  end = 0;
  readonly #mostSigned: Buffer | undefined;
  readonly #form: TextForm | undefined;

  constructor(column: CapturedColumn, options: ValueOptions) {
    const declared = column.declared.toLowerCase();
    const isLabelled = column.labels !== undefined && options.showsLabels;
    const fallback = column.type.kind === 'binary' ? BLOB : VARCHAR;
    const [, code = fallback, ofNull = code] = (!isLabelled && CODES.find(([type]) => type.test(declared))) || [];
    const [, mostSigned, widened = code] = WIDENINGS.find(([type]) => type.test(declared)) ?? [];
    this.codes = [code, ofNull, widened];
    this.#mostSigned = mostSigned === undefined ? undefined : Buffer.from(mostSigned);
    this.#form = isLabelled ? undefined : formOf(column, declared, options.zone);
    this.isNumerals = this.#form !== undefined && this.#form !== putLatin1;
  }

  show({ bytes, starts, ends }: Rows, cell: number): void {
    if (this.#form) {
      scratch.reserve(mostBytes(ends[cell]! - starts[cell]!));
      this.bytes = scratch.buffer;
      this.end = this.#form(bytes, starts[cell]!, ends[cell]!, scratch.buffer, 0);
    } else {
      this.bytes = bytes;
      this.start = starts[cell]!;
      this.end = ends[cell]!;
    }
  }

  codeIndex({ bytes, starts, ends }: Rows, cell: number): number {
    const start = starts[cell]!;
    if (start === NULL_CELL) return 1;
    const most = this.#mostSigned;
    if (!most) return 0;
    const excess = ends[cell]! - start - most.length;
    return (excess || bytes.compare(most, 0, most.length, start, ends[cell])) > 0 ? 2 : 0;
  }
}

function formOf({ type, labels }: CapturedColumn, declared: string, zone: TimeZone): TextForm | undefined {
  if (labels) return declared.startsWith('set') ? maskOf(labels) : positionOf(labels);
  if (declared.startsWith('year')) return putYear;
  if (type.kind === 'instant') return wallTimeIn(zone);
  if (type.kind === 'binary') return putLatin1;
  if (type.kind === 'boolean') return putBit;
  return type.kind === 'float' || type.kind === 'double' ? textFormOf(type) : undefined;
}

function positionOf(labels: readonly string[]): TextForm {
  const positions = new Map(labels.map((label, index) => [label, `${index + 1}`]));
  return (bytes, start, end, output, at) =>
    at + output.write(positions.get(bytes.toString('utf8', start, end)) ?? '0', at);
}

function maskOf(labels: readonly string[]): TextForm {
  const bits = new Map(labels.map((label, index) => [label, 1n << BigInt(index)]));
  return (bytes, start, end, output, at) => {
    const members = start === end ? [] : bytes.toString('utf8', start, end).split(',');
    return at + output.write(`${members.reduce((mask, label) => mask | (bits.get(label) ?? 0n), 0n)}`, at);
  };
}

const putYear: TextForm = (bytes, start, end, output, at) => {
  output.fill(ZERO, at, at + 4);
  bytes.copy(output, at + 4 - (end - start), start, end);
  return at + 4;
};

const putBit: TextForm = (bytes, start, end, output, at) => {
  readBoolean(bytes, start, end, words, 0);
  output[at] = ZERO + words[0]!;
  return at + 1;
};

/** Each byte becomes the character of that number. */
const putLatin1: TextForm = (bytes, start, end, output, at) => {
  let to = at;
  for (let from = start; from < end; from++) {
    const byte = bytes[from]!;
    if (byte >= 0x80) output[to++] = 0xc0 | (byte >> 6);
    output[to++] = byte >= 0x80 ? byte & 0xbf : byte;
  }
  return to;
};

/** The fraction keeps its digits, and the zero timestamp stays as it is. */
function wallTimeIn(zone: TimeZone): TextForm {
  return (bytes, start, end, output, at) => {
    let from = start;
    let to = at;
    if (readTimestamp(bytes, start, start + WHOLE_SECONDS_BYTES, words, 0)) {
      const seconds = secondsAt(words, 0);
      putSeconds(words, 0, seconds + zone.offsetAt(seconds * SECOND_MS) / SECOND_MS);
      to = writeTimestamp(output, at, words, 0);
      from += WHOLE_SECONDS_BYTES;
    }
    while (from < end) output[to++] = bytes[from++]!;
    return to;
  };
}

/** The side that Canal calls the data: the row after the change, or before a delete. */
export const dataOf = ({ before, after }: RowChanges): Rows => (after ?? before)!;

/** Whether a cell that `after` has is new or different. */
export function isUpdated(before: Rows | undefined, after: Rows, cell: number): boolean {
  return !before || before.starts[cell] === UNCHANGED_CELL || hasChanged(before, after, cell);
}
