/** Rows as the lines that Hive's `LazySimpleSerDe` reads. Each level of nesting has a separator of its own. */
import { CR, LF } from '../../core/bytes.ts';
import { type Column, type ColumnType, NULL_CELL, type Rows } from '../../core/table.ts';
import { ByteWriter } from '../../protocols/rpc/byte-writer.ts';
import { ABSENT, JsonFields } from '../json-fields.ts';
import { afterColon, endOfValue, isJsonNull, jsonText, nextMember, QUOTE, skipSpace } from '../json-scan.ts';
import { cellCheck } from './cell-checks.ts';
import { Cells } from './cells.ts';
import { readBoolean } from './numbers.ts';
import { isNested } from './schema.ts';

const [TRUE, FALSE, UTC] = ['true', 'false', ' UTC'].map((text) => Buffer.from(text)) as [Buffer, Buffer, Buffer];
const [LETTER_N, LETTER_R] = [0x6e, 0x72];
const NOT_SPECIAL = 255;
/** What numbers, times, truth values and base64 are made of. */
const IN_PLAIN_VALUES = /[\w .:+/=-]/;
const REWRITTEN = ['binary', 'boolean', 'instant'];
const truth = new Int32Array(1);

export interface HiveTextSyntax {
  /** A byte for each level: between fields, between items, between a key and its value, and so on. */
  readonly separators: readonly number[];
  readonly nullText: string;
  readonly escape: number | undefined;
  readonly escapesLineEnds: boolean;
}

/** Writes `bytes[start .. end]`, and says whether Hive will read it back as that value. */
type Put = (bytes: Buffer, start: number, end: number) => boolean;

const unfitForText = ({ name }: Column): string =>
  `the column ${name} holds a line end or a delimiter that the text table cannot escape`;

export class HiveTextEncoder {
  readonly #puts: Put[];
  readonly #null: Buffer;
  /** For each byte, the first level at which a value cannot simply hold it. */
  readonly #specialFrom = new Uint8Array(256).fill(NOT_SPECIAL);
  /** The columns whose values may hold a special byte. */
  readonly #risky: number[];
  readonly #isVerbatim: boolean[];
  readonly #output = new ByteWriter();

  /** Throws if a type is nested more deeply than there are separators. */
  constructor(
    columns: readonly Column[],
    private readonly syntax: HiveTextSyntax,
  ) {
    this.#null = Buffer.from(syntax.nullText);
    for (const [level, byte] of [...syntax.separators.entries()].reverse()) this.#specialFrom[byte] = level + 1;
    for (const byte of [CR, LF, syntax.escape ?? LF]) this.#specialFrom[byte] = 0;
    this.#puts = columns.map(({ type }) => this.#putOf(type, 1));
    const isAnyRisky = IN_PLAIN_VALUES.test(String.fromCharCode(syntax.separators[0]!, syntax.escape ?? 0));
    const isRisky = columns.map(({ type }) => isAnyRisky || type.kind === 'string' || isNested(type));
    this.#risky = isRisky.flatMap((holds, column) => (holds ? column : []));
    this.#isVerbatim = columns.map(({ type }, column) => !isRisky[column] && !REWRITTEN.includes(type.kind));
  }

  /** Tells `refuse` of each row that Hive would misread. It may hear of a row once for each such cell. */
  check({ columns, count, bytes, starts, ends }: Rows, refuse: (row: number, reason: string) => void): void {
    const width = this.#puts.length;
    for (const column of this.#risky) {
      const put = this.#puts[column]!;
      for (let row = 0, cell = column; row < count; row++, cell += width) {
        this.#output.length = 0;
        if (starts[cell] !== NULL_CELL && !put(bytes, starts[cell]!, ends[cell]!))
          refuse(row, unfitForText(columns[column]!));
      }
    }
  }

  /** The lines, which are valid until the next call. Throws if Hive would misread one. */
  encode({ columns, count, bytes, starts, ends }: Rows): Buffer {
    const output = this.#output;
    const puts = this.#puts;
    const isVerbatim = this.#isVerbatim;
    const separator = this.syntax.separators[0]!;
    output.length = 0;
    for (let row = 0, cell = 0; row < count; row++) {
      for (let column = 0; column < puts.length; column++, cell++) {
        const start = starts[cell]!;
        const end = ends[cell]!;
        if (start === NULL_CELL) output.fixed(this.#null);
        else if (isVerbatim[column]) {
          output.reserve(end - start);
          const { buffer } = output;
          let to = output.length;
          for (let at = start; at < end; at++) buffer[to++] = bytes[at]!;
          output.length = to;
        } else if (!puts[column]!(bytes, start, end)) throw new Error(unfitForText(columns[column]!));
        this.#byte(column === puts.length - 1 ? LF : separator);
      }
    }
    return output.finish();
  }

  #byte(byte: number): void {
    this.#output.reserve(1);
    this.#output.buffer[this.#output.length++] = byte;
  }

  /** The value lies between the separators of the levels before `level`. */
  #putOf(type: ColumnType, level: number): Put {
    if (isNested(type)) return this.#nestedPut(type, level);
    const whole = (bytes: Buffer): boolean => this.#text(bytes, 0, bytes.length, level, false);
    if (type.kind === 'binary') return (bytes, start, end) => whole(Buffer.from(bytes.toString('base64', start, end)));
    if (type.kind === 'boolean') {
      return (bytes, start, end) => readBoolean(bytes, start, end, truth, 0) && whole(truth[0] ? TRUE : FALSE);
    }
    if (type.kind === 'instant')
      return (bytes, start, end) => this.#text(bytes, start, end, level, false) && whole(UTC);
    const mayEscape = type.kind === 'string' && this.syntax.escape !== undefined;
    return (bytes, start, end) => this.#text(bytes, start, end, level, mayEscape);
  }

  #text(bytes: Buffer, start: number, end: number, level: number, mayEscape: boolean): boolean {
    const output = this.#output;
    const specialFrom = this.#specialFrom;
    output.reserve(2 * (end - start));
    const { buffer } = output;
    let to = output.length;
    for (let at = start; at < end; at++) {
      let byte = bytes[at]!;
      if (specialFrom[byte]! <= level) {
        const isLineEnd = byte === LF || byte === CR;
        if (!mayEscape || (isLineEnd && !this.syntax.escapesLineEnds)) return false;
        buffer[to++] = this.syntax.escape!;
        if (isLineEnd) byte = byte === LF ? LETTER_N : LETTER_R;
      }
      buffer[to++] = byte;
    }
    output.length = to;
    return true;
  }

  #nestedPut(type: ColumnType, level: number): Put {
    const innerLevel = level + (type.kind === 'map' ? 2 : 1);
    const { separators } = this.syntax;
    if (innerLevel > separators.length) throw new Error('a column is nested too deeply for a text table');
    if (type.kind === 'struct') {
      const fields = new JsonFields(
        type.fields.map(({ name }) => [name]),
        true,
      );
      const puts = type.fields.map((field) => this.#memberPut(field.type, innerLevel));
      return (bytes, start, end) =>
        fields.scan(bytes, start, end) &&
        puts.every((put, index) => {
          if (index > 0) this.#byte(separators[level]!);
          return put(bytes, fields.starts[index]!, fields.ends[index]!);
        });
    }
    const [keyType, valueType] =
      type.kind === 'map' ? [type.key, type.value] : [undefined, (type as { element: ColumnType }).element];
    const putKey = keyType && this.#memberPut(keyType, innerLevel);
    const putValue = this.#memberPut(valueType, innerLevel);
    return (bytes, start, end) => {
      const last = end - 1;
      for (let at = skipSpace(bytes, start + 1, end), isFirst = true; at < last; isFirst = false) {
        if (!isFirst) this.#byte(separators[level]!);
        if (putKey) {
          const keyEnd = endOfValue(bytes, at, end);
          if (!putKey(bytes, at, keyEnd)) return false;
          this.#byte(separators[level + 1]!);
          at = afterColon(bytes, keyEnd, end);
        }
        const valueEnd = endOfValue(bytes, at, end);
        if (!putValue(bytes, at, valueEnd)) return false;
        at = nextMember(bytes, valueEnd, end, bytes[last]!);
      }
      return true;
    };
  }

  /** For a value in JSON, where a scalar of any type may be a string, and a binary one is base64 already. */
  #memberPut(declared: ColumnType, level: number): Put {
    const type: ColumnType = declared.kind === 'binary' ? { kind: 'string' } : declared;
    const put = this.#putOf(type, level);
    const check = cellCheck(type);
    const cells = new Cells(1, 64);
    return (bytes, start, end) => {
      cells.length = 0;
      if (start === ABSENT || isJsonNull(bytes, start)) cells.set(0, NULL_CELL, 0);
      else if (isNested(type)) return put(bytes, start, end);
      else {
        cells.setText(0, bytes[start] === QUOTE ? jsonText(bytes, start, end) : bytes.toString('utf8', start, end));
        if (check && !check(cells, 0)) return false;
      }
      if (cells.starts[0] !== NULL_CELL) return put(cells.buffer, cells.starts[0]!, cells.ends[0]!);
      this.#output.fixed(this.#null);
      return true;
    };
  }
}
