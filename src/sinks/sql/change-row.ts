import { NULL_CELL } from '../../core/table.ts';
import type { SqlColumn } from '../../db/connection.ts';
import { isNumeric } from '../../db/sql.ts';
import { OPEN_OBJECT } from '../../formats/json-events/reader.ts';
import { ABSENT, JsonFields } from '../../formats/json-fields.ts';
import { JsonMembers } from '../../formats/json-members.ts';
import { isJsonNull, jsonText, QUOTE } from '../../formats/json-scan.ts';
import { fromBase64 } from '../../formats/table/vector.ts';
import type { Steps } from './steps.ts';

const [LOWER_F, LOWER_T] = [0x66, 0x74];
const binary = new JsonFields([['base64']]);

/** The `before` or the `after` of a change, as cells of a table's columns. One serves for all of a table's events. */
export class ChangeRow {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly present: Uint8Array;
  readonly #members: JsonMembers<number>;

  constructor(
    private readonly columns: readonly SqlColumn[],
    /** The index of a member's column, or -1 to pass it over. */
    columnOf: (member: string) => number,
  ) {
    this.starts = new Int32Array(columns.length);
    this.ends = new Int32Array(columns.length);
    this.present = new Uint8Array(columns.length);
    this.#members = new JsonMembers(columnOf);
  }

  /** `bytes` are well-formed JSON, and lie in the steps' bytes at `shift`. Says whether they hold a row. */
  read(bytes: Buffer, start: number, end: number, shift: number, steps: Steps): boolean {
    this.present.fill(0);
    if (start === ABSENT || bytes[start] !== OPEN_OBJECT) return false;
    const members = this.#members;
    for (members.open(bytes, start, end); members.next(); ) {
      const { target: column, start: from, end: to } = members;
      if (column < 0) continue;
      this.present[column] = 1;
      const isString = bytes[from] === QUOTE;
      if (isString && !members.hasEscapes) this.#set(column, shift + from + 1, shift + to - 1);
      else if (isString) this.#set(column, steps.append(jsonText(bytes, from, to)), steps.bytes.length);
      else if (!this.#takeOther(column, bytes, from, to, shift, steps)) return false;
    }
    return true;
  }

  /** Takes a column's value from the other row. */
  borrow(column: number, other: ChangeRow): void {
    this.present[column] = other.present[column]!;
    this.#set(column, other.starts[column]!, other.ends[column]!);
  }

  isSame(column: number, other: ChangeRow, bytes: Buffer): boolean {
    const [start, otherStart] = [this.starts[column]!, other.starts[column]!];
    const length = this.ends[column]! - start;
    let same = 0;
    while (same < length && bytes[start + same] === bytes[otherStart + same]) same++;
    return same === length && length === other.ends[column]! - otherStart;
  }

  #takeOther(column: number, bytes: Buffer, from: number, to: number, shift: number, steps: Steps): boolean {
    const first = bytes[from];
    if (isJsonNull(bytes, from)) this.#set(column, NULL_CELL, NULL_CELL);
    else if (first === OPEN_OBJECT) {
      binary.scan(bytes, from, to);
      const value =
        bytes[binary.starts[0]!] === QUOTE && fromBase64(jsonText(bytes, binary.starts[0]!, binary.ends[0]!));
      if (!value) return false;
      this.#set(column, steps.bytes.length, steps.bytes.fixed(value).length);
    } else if ((first === LOWER_T || first === LOWER_F) && isNumeric(this.columns[column]!.type)) {
      this.#set(column, steps.append(first === LOWER_T ? '1' : '0'), steps.bytes.length);
    } else this.#set(column, shift + from, shift + to);
    return true;
  }

  #set(column: number, start: number, end: number): void {
    this.starts[column] = start;
    this.ends[column] = end;
  }
}
