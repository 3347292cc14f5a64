import { copyBytes } from '../../core/bytes.ts';
import type { Column, Rows } from '../../core/table.ts';
import { ByteWriter } from '../../protocols/rpc/byte-writer.ts';
import type { TextLayout } from '../delimited/layout.ts';
import { CellError } from './cell-error.ts';
import { FieldMarker, type TextReader } from './field-marker.ts';
import type { EncodedRows } from './records.ts';
import { copy, mostBytes, type TextForm, textFormOf } from './text-forms.ts';

export interface TextOptions {
  readonly layout: TextLayout;
  readonly reader: TextReader;
  /** Refuses a string that is spelt like NULL. Whoever has chosen the spelling is taken to know their data. */
  readonly guardsNull: boolean;
}

interface Field {
  readonly form: TextForm | undefined;
  /** Its text is longer than it is, so it cannot be changed where it lies. */
  readonly isBinary: boolean;
  /** That of the spelling of NULL, if this field must not have it. */
  readonly guardedLength: number;
  /** If every value has it. */
  readonly encloser: Buffer | undefined;
  /** A string may, and so may the text of a number or a date, if the marks are such as `-` or a space. */
  readonly mayHoldMarks: boolean;
  readonly nullText: Buffer;
  readonly delimiter: Buffer;
  /** -1 if it has several. */
  readonly delimiterByte: number;
}

const IN_OTHER_TYPES = /[\w :.+-]/;
/** A call, or even an imported constant, costs the loop a fifth of its time. */
const MOST_GROWTH = mostBytes(1) - mostBytes(0);

/** Rows as Sqoop's delimited text. It throws a `CellError` rather than write what could not be read back. */
export class TextEncoder {
  readonly #output = new ByteWriter(Buffer.allocUnsafe(65_536));
  readonly #fields: readonly Field[];
  readonly #marker: FieldMarker;
  readonly #guarded: Buffer;
  /** Room for the marks around one field, or for its NULL. */
  readonly #framingBytes: number;

  constructor(columns: readonly Column[], { layout, reader, guardsNull }: TextOptions) {
    const { field, line, enclose: encloser = '', escape: escapeMark = '', nullString, nullOther } = layout;
    this.#marker = new FieldMarker(layout, reader);
    this.#guarded = Buffer.from(nullString);
    this.#fields = columns.map(({ type }, index) => {
      const isString = type.kind === 'string';
      const nullText = Buffer.from(isString ? nullString : nullOther);
      const marked = new ByteWriter();
      // Hive looks for NULL before it removes escapes.
      if (reader === 'hive') marked.fixed(nullText);
      else this.#marker.put(nullText, 0, nullText.length, marked);
      const delimiter = Buffer.from(index === columns.length - 1 ? line : field);
      return {
        form: textFormOf(type),
        isBinary: type.kind === 'binary',
        guardedLength: isString && guardsNull && reader !== 'nobody' ? nullText.length : -1,
        encloser: layout.alwaysEncloses && encloser ? Buffer.from(encloser) : undefined,
        mayHoldMarks: isString || IN_OTHER_TYPES.test(field + line + encloser + escapeMark),
        nullText: marked.finish(),
        delimiter,
        delimiterByte: delimiter.length === 1 ? delimiter[0]! : -1,
      };
    });
    this.#framingBytes = Math.max(...this.#fields.map(({ nullText }) => nullText.length)) + mostBytes(0) + 16;
  }

  /** The result is overwritten by the next. */
  encode(rows: Rows): EncodedRows {
    const { count, bytes, starts, ends } = rows;
    const fields = this.#fields;
    const output = this.#output;
    const rowEnds = new Uint32Array(count);
    const source = viewOf(bytes);
    const marker = this.#marker;
    let { buffer } = output;
    let target = viewOf(buffer);
    let room = buffer.length - this.#framingBytes;
    let at = 0;
    for (let row = 0, cell = 0; row < count; row++) {
      for (let column = 0; column < fields.length; column++, cell++) {
        const field = fields[column]!;
        const start = starts[cell]!;
        const isNull = start < 0;
        const end = isNull ? start : ends[cell]!;
        const before = at;
        if (at + MOST_GROWTH * (end - start) > room) {
          buffer = this.#reserve(at, end - start);
          target = viewOf(buffer);
          room = buffer.length - this.#framingBytes;
        }
        if (isNull) at = copy(field.nullText, 0, field.nullText.length, buffer, at);
        else {
          if (field.encloser) at = copy(field.encloser, 0, field.encloser.length, buffer, at);
          const text = at;
          if (field.isBinary) at = (field.form ?? copy)(bytes, start, end, buffer, at);
          else {
            at = copyBytes(source, start, end, target, at);
            if (field.form) at = field.form(buffer, text, at, buffer, text);
          }
          if (end - start === field.guardedLength) this.#guardNull(rows, row, column);
          if (field.mayHoldMarks && marker.mayBeIn(target, text, at)) {
            at = this.#mark(before, text, at, row, column);
            if (buffer !== output.buffer) target = viewOf(output.buffer);
            buffer = output.buffer;
          } else if (field.encloser) at = copy(field.encloser, 0, field.encloser.length, buffer, at);
        }
        if (field.delimiterByte >= 0) buffer[at++] = field.delimiterByte;
        else at = copy(field.delimiter, 0, field.delimiter.length, buffer, at);
      }
      rowEnds[row] = at;
    }
    return { bytes: buffer.subarray(0, at), ends: rowEnds };
  }

  #reserve(filled: number, cellBytes: number): Buffer {
    this.#output.length = filled;
    this.#output.reserve(MOST_GROWTH * cellBytes + this.#framingBytes);
    return this.#output.buffer;
  }

  /** Writes a field of the output again, with its marks, and returns its new end. */
  #mark(start: number, textStart: number, end: number, row: number, column: number): number {
    const output = this.#output;
    const text = Buffer.from(output.buffer.subarray(textStart, end));
    output.length = start;
    const problem = this.#marker.put(text, 0, text.length, output);
    if (problem) throw new CellError(row, column, problem);
    this.#reserve(output.length, 0);
    return output.length;
  }

  #guardNull({ columns, bytes, starts }: Rows, row: number, column: number): void {
    const guarded = this.#guarded;
    const start = starts[row * columns.length + column]!;
    for (let index = 0; index < guarded.length; index++) if (bytes[start + index] !== guarded[index]) return;
    const mend = "choose another spelling for NULL with --null-string, such as '\\\\N'";
    throw new CellError(row, column, `is the text "${guarded}", which would be read back as NULL; ${mend}`);
  }
}

function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
