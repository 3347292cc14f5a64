import { copyBytes, wordsOf } from '../../core/bytes.ts';
import { keepShapeOf } from '../../core/shapes.ts';
import { type Column, type ColumnType, NULL_CELL, type Rows } from '../../core/table.ts';
import { ByteWriter } from '../../protocols/rpc/byte-writer.ts';
import { CLOSE_ARRAY, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT } from '../json-events/reader.ts';
import { ABSENT, JsonFields } from '../json-fields.ts';
import {
  afterColon,
  endOfString,
  endOfValue,
  isJsonNull,
  jsonText,
  nextMember,
  passed,
  QUOTE,
  skipSpace,
} from '../json-scan.ts';
import {
  decimalReader,
  integerReader,
  LONG_DIGITS,
  type ReadValue,
  readBoolean,
  readDouble,
  readFloat,
} from './numbers.ts';
import { hiveTypeName, storedType } from './schema.ts';
import { readDate, readTimestamp } from './times.ts';

/** Few enough for their cells to stay in the processor's cache while one column after the other is taken. */
export const ROWS_AT_ONCE = 512;
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;

/** How many words a value takes, and for the types of fixed size, how it is read. */
type Layout = readonly [width: number, read?: ReadValue];

/** Code that was compiled for a reader is thrown away with it, so readers outlive the files that use them. */
const layouts = new Map<string, Layout>();

export function layoutOf(type: ColumnType): Layout {
  const key = type.kind === 'decimal' ? `${type.precision},${type.scale}` : type.kind;
  if (!layouts.has(key)) layouts.set(key, newLayout(type));
  return layouts.get(key)!;
}

function newLayout(type: ColumnType): Layout {
  switch (type.kind) {
    case 'boolean':
      return [1, readBoolean];
    case 'int8':
    case 'int16':
    case 'int32':
    case 'int64':
      return [type.kind === 'int64' ? 2 : 1, integerReader(Number(type.kind.slice('int'.length)))];
    case 'float':
      return [1, readFloat];
    case 'double':
      return [2, readDouble];
    case 'decimal':
      return [type.precision! > LONG_DIGITS ? 4 : 2, decimalReader(type.precision!, type.scale ?? 0)];
    case 'date':
      return [1, readDate];
    case 'timestamp':
    case 'instant':
      return [3, readTimestamp];
    default:
      return [type.kind === 'struct' ? 0 : 1];
  }
}

function childrenOf(type: ColumnType): readonly Column[] {
  if (type.kind === 'list') return [{ name: 'element', type: type.element }];
  if (type.kind !== 'map') return type.kind === 'struct' ? type.fields : [];
  return [
    { name: 'key', type: type.key },
    { name: 'value', type: type.value },
  ];
}

export function fromBase64(text: string): Buffer | undefined {
  return BASE64.test(text) && text.length % 4 !== 1 ? Buffer.from(text, 'base64') : undefined;
}

export function fitsLength(bytes: Buffer, start: number, end: number, characters: number): boolean {
  let count = end - start;
  for (let at = start; at < end && count > characters; at++) if (bytes[at]! >> 6 === 2) count--;
  return count <= characters;
}

/**
 * The values of one column, or of one part of a nested column, which is what both Parquet and ORC are made from.
 * A slot is NULL or has a value. Children have slots only for their parent's values.
 */
export class Vector {
  readonly name: string;
  readonly type: ColumnType;
  readonly children: readonly Vector[];
  readonly width: number;
  slots = 0;
  /** 1 for each slot that has a value. */
  present = new Uint8Array(64);
  values = 0;
  /** `width` for each value. The word of a string, a list or a map is where it ends in `text` or in the children. */
  words: Int32Array;
  readonly text: ByteWriter | undefined;
  readonly #read: ReadValue | undefined;
  readonly #fields: JsonFields | undefined;
  readonly #mostCharacters: number;

  constructor({ name, type }: Column) {
    this.name = name;
    this.type = storedType(type);
    this.children = childrenOf(type).map((child) => new Vector(child));
    [this.width, this.#read] = layoutOf(this.type);
    this.words = new Int32Array(this.present.length * this.width);
    this.text = this.type.kind === 'string' || type.kind === 'binary' ? new ByteWriter() : undefined;
    const paths = this.children.map((child) => [child.name]);
    this.#fields = type.kind === 'struct' ? new JsonFields(paths, true) : undefined;
    this.#mostCharacters = (type.kind === 'string' && type.length) || 0;
  }

  get bytes(): number {
    const own = this.slots + this.values * this.width * 4 + (this.text?.length ?? 0);
    return this.children.reduce((sum, child) => sum + child.bytes, own);
  }

  /** Where a string, a list or a map begins. */
  startOf(value: number): number {
    return value === 0 ? 0 : this.words[value - 1]!;
  }

  clear(): void {
    this.slots = this.values = 0;
    if (this.text) this.text.length = 0;
    for (const child of this.children) child.clear();
  }

  /** Of a vector that is not nested: a new one with some of its values. */
  picked(values: Int32Array): Vector {
    const { words, width, text } = this;
    const picked = new Vector(this);
    for (const value of values) {
      const at = picked.addSlot();
      for (let word = 0; word < width; word++) picked.words[at + word] = words[value * width + word]!;
      if (!text) continue;
      picked.text!.copy(text.buffer, this.startOf(value), words[value]!);
      picked.words[at] = picked.text!.length;
    }
    return picked;
  }

  /** Makes room for so many more slots. */
  reserve(slots: number): void {
    if (this.slots + slots > this.present.length) this.#grow(this.slots + slots);
  }

  /**
   * Of a struct: adds rows as its values. A cell that does not fit is passed to `onMisfit`, and by default thrown.
   * The vector then has to be cleared.
   */
  addRows(rows: Rows, from: number, to: number, onMisfit?: (row: number, column: number) => void): void {
    const { length } = this.children;
    for (let column = 0; column < length; column++) {
      const child = this.children[column]!;
      for (let cell = from * length + column, end = to * length; ; cell += length) {
        child.reserve(to - from);
        cell = child.#addCells(rows, cell, end, length);
        if (cell >= end) break;
        if (!onMisfit)
          throw new Error(`a value of the column ${child.name} does not fit its type, ${hiveTypeName(child.type)}`);
        onMisfit((cell - column) / length, column);
      }
    }
    this.reserve(to - from);
    this.present.fill(1, this.slots, this.slots + to - from);
    this.slots += to - from;
    this.values += to - from;
  }

  /** Adds every `step`th cell up to `end`, or up to the first that does not fit. Returns where it has stopped. */
  #addCells(rows: Rows, first: number, end: number, step: number): number {
    if (this.#read) return this.#addFixed(this.#read, rows, first, end, step);
    if (this.text && this.#mostCharacters === 0) return this.#addTexts(this.text, rows, first, end, step);
    const { bytes, starts, ends } = rows;
    let cell = first;
    for (; cell < end; cell += step) {
      if (starts[cell] === NULL_CELL) this.addNull();
      else if (!this.add(bytes, starts[cell]!, ends[cell]!)) break;
    }
    return cell;
  }

  #addFixed(read: ReadValue, { bytes, starts, ends }: Rows, first: number, end: number, step: number): number {
    const { present, words, width } = this;
    let { slots, values } = this;
    let cell = first;
    for (; cell < end; cell += step) {
      const start = starts[cell]!;
      present[slots++] = start < 0 ? 0 : 1;
      if (start >= 0 && !read(bytes, start, ends[cell]!, words, values++ * width)) break;
    }
    this.slots = slots;
    this.values = values;
    return cell;
  }

  #addTexts(text: ByteWriter, { bytes, starts, ends }: Rows, first: number, end: number, step: number): number {
    let size = 0;
    for (let cell = first; cell < end; cell += step) if (starts[cell]! >= 0) size += ends[cell]! - starts[cell]!;
    text.reserve(size);
    const from = wordsOf(bytes);
    const to = wordsOf(text.buffer);
    const { present, words } = this;
    let { slots, values } = this;
    for (let cell = first, at = text.length; cell < end; cell += step) {
      const start = starts[cell]!;
      present[slots++] = start < 0 ? 0 : 1;
      if (start >= 0) words[values++] = at = copyBytes(from, start, ends[cell]!, to, at);
    }
    this.slots = slots;
    this.values = values;
    text.length += size;
    return end;
  }

  addNull(): void {
    this.reserve(1);
    this.present[this.slots++] = 0;
  }

  /** Adds a slot with a value, and returns where its words go. */
  addSlot(): number {
    this.reserve(1);
    this.present[this.slots++] = 1;
    return this.values++ * this.width;
  }

  /** Adds a value from its text, and says whether that fits the type. If not, the vector has to be cleared. */
  add(bytes: Buffer, start: number, end: number): boolean {
    const at = this.addSlot();
    if (this.#read) return this.#read(bytes, start, end, this.words, at);
    const { text } = this;
    if (!text) return this.#addNested(bytes, skipSpace(bytes, start, end), end, at);
    text.copy(bytes, start, end);
    this.words[at] = text.length;
    return this.#mostCharacters === 0 || fitsLength(bytes, start, end, this.#mostCharacters);
  }

  #addNested(bytes: Buffer, start: number, end: number, word: number): boolean {
    const isList = this.type.kind === 'list';
    if (start >= end || bytes[start] !== (isList ? OPEN_ARRAY : OPEN_OBJECT)) return false;
    if (this.#fields) return this.#addFields(this.#fields, bytes, start, end);
    const close = isList ? CLOSE_ARRAY : CLOSE_OBJECT;
    const items = this.children[isList ? 0 : 1]!;
    let at = skipSpace(bytes, start + 1, end);
    while (at >= 0 && at < end && bytes[at] !== close) {
      if (!isList) at = bytes[at] === QUOTE ? afterColon(bytes, this.children[0]!.#addNext(bytes, at, end), end) : -1;
      at = nextMember(bytes, items.#addNext(bytes, at, end), end, close);
    }
    this.words[word] = items.slots;
    return at >= 0 && at < end && skipSpace(bytes, at + 1, end) === end;
  }

  #addFields(fields: JsonFields, bytes: Buffer, start: number, end: number): boolean {
    if (!fields.scan(bytes, start, end)) return false;
    for (let field = 0; field < this.children.length; field++) {
      if (fields.starts[field] === ABSENT) this.children[field]!.addNull();
      else if (this.children[field]!.#addNext(bytes, fields.starts[field]!, end) < 0) return false;
    }
    return true;
  }

  /** Adds the JSON value that begins at `start`, and returns the position after it, or -1. */
  #addNext(bytes: Buffer, start: number, limit: number): number {
    const { escapes } = passed;
    const isString = bytes[start] === QUOTE;
    const end = isString ? endOfString(bytes, start, limit) : endOfValue(bytes, start, limit);
    if (end < 0) return -1;
    if (isJsonNull(bytes, start)) {
      this.addNull();
      return end;
    }
    const isBinary = this.type.kind === 'binary';
    if (!isString) return !isBinary && this.add(bytes, start, end) ? end : -1;
    if (!isBinary && escapes === passed.escapes) return this.add(bytes, start + 1, end - 1) ? end : -1;
    const text = jsonText(bytes, start, end);
    const value = isBinary ? fromBase64(text) : Buffer.from(text);
    return value && this.add(value, 0, value.length) ? end : -1;
  }

  /** By a large step: memory that is never touched costs nothing, and a copy does. */
  #grow(slots: number): void {
    const { present, words } = this;
    this.present = new Uint8Array(Math.max(slots, 4 * present.length));
    this.present.set(present);
    this.words = new Int32Array(this.present.length * this.width);
    this.words.set(words);
  }
}

/** A vector whose values are rows. */
export const tableVector = (columns: readonly Column[]): Vector =>
  new Vector({ name: '', type: { kind: 'struct', fields: columns } });

/** Depth first, which is how ORC numbers its columns. */
export const withAllBelow = (vector: Vector): Vector[] => [vector, ...vector.children.flatMap(withAllBelow)];

keepShapeOf(tableVector([{ name: '', type: { kind: 'string' } }]));
