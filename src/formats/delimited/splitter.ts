import { CR, LF, wordsOf } from '../../core/bytes.ts';

/** Each is a byte, or text of any length. Without `line`, a record is all that it is given. */
export interface Marks {
  readonly field: number | string;
  readonly line?: number | string | undefined;
  readonly enclose?: number | string | undefined;
  readonly escape?: number | string | undefined;
  /** A field that is just one of these keeps its escapes, as the `\N` of Hive and MySQL must. */
  readonly verbatim?: readonly string[] | undefined;
}

/** The bytes end inside the record, and more may come. */
export const INCOMPLETE = -1;
/** An enclosed field is never closed, or something other than a delimiter follows it. */
export const MALFORMED = -2;

const NONE = Buffer.alloc(0);
const bytesOf = (mark: number | string | undefined): Buffer =>
  typeof mark === 'number' ? Buffer.of(mark) : mark === undefined ? NONE : Buffer.from(mark);

function isAt(mark: Buffer, bytes: Buffer, at: number, to: number): boolean {
  if (mark.length === 0 || at + mark.length > to) return false;
  for (let index = 0; index < mark.length; index++) if (bytes[at + index] !== mark[index]) return false;
  return true;
}

/**
 * Splits delimited records into cells. The character after an escape stands for itself. A field that begins with the
 * encloser runs to the next one that is neither escaped nor doubled. Where lines end in LF, they may end in CRLF.
 */
export class FieldSplitter {
  /** How many fields the last record had. Those past the width are counted, but not stored. */
  fields = 0;
  /** Whether the last record's last field was empty. */
  endsEmpty = false;
  readonly #field: Buffer;
  readonly #line: Buffer;
  readonly #enclose: Buffer;
  readonly #escape: Buffer;
  readonly #verbatim: readonly Buffer[];
  readonly #dropsCr: boolean;
  /** The only mark is one byte between fields. */
  readonly #isPlain: boolean;
  /** By byte: whether a mark begins with it. */
  readonly #beginsMark = new Uint8Array(256);
  /** By field: 1 if it has escapes to remove, 2 if it is enclosed as well. */
  readonly #escaped: Uint8Array;

  constructor(
    marks: Marks,
    private readonly width: number,
  ) {
    this.#field = bytesOf(marks.field);
    this.#line = bytesOf(marks.line);
    this.#enclose = bytesOf(marks.enclose);
    this.#escape = bytesOf(marks.escape).equals(this.#enclose) ? NONE : bytesOf(marks.escape);
    this.#verbatim = marks.verbatim?.map(bytesOf) ?? [];
    this.#dropsCr = this.#line.equals(Buffer.of(LF));
    this.#isPlain = this.#field.length === 1 && this.#line.length + this.#enclose.length + this.#escape.length === 0;
    this.#escaped = new Uint8Array(width);
    for (const mark of [this.#field, this.#line, this.#escape, this.#enclose])
      if (mark.length > 0) this.#beginsMark[mark[0]!] = 1;
  }

  /**
   * Stores the record that begins at `from` as the cells from `firstCell` on, and returns where the next begins, or
   * `INCOMPLETE` or `MALFORMED`. Escapes are removed in place, once the record is known to be whole.
   */
  record(
    bytes: Buffer,
    from: number,
    to: number,
    starts: Int32Array,
    ends: Int32Array,
    firstCell: number,
    isLast = true,
  ): number {
    if (this.#isPlain && isLast) return this.#plainRecord(bytes, from, to, starts, ends, firstCell);
    const { width } = this;
    const field = this.#field;
    const beginsMark = this.#beginsMark;
    let hasEscapes = false;
    let at = from;
    for (let count = 0; ; at += field.length) {
      let start = at;
      let end: number;
      let escaped = 0;
      if (isAt(this.#enclose, bytes, at, to)) {
        start += this.#enclose.length;
        for (end = start; ; end++) {
          if (end >= to) return isLast ? MALFORMED : INCOMPLETE;
          const skipped = this.#escapeInside(bytes, end, to);
          if (skipped > 0) escaped = 2;
          else if (isAt(this.#enclose, bytes, end, to)) break;
          end += skipped;
        }
        at = end + this.#enclose.length;
        if (this.#dropsCr && at < to && bytes[at] === CR && !isAt(field, bytes, at, to)) {
          if (at + 1 === to || bytes[at + 1] === LF) at++;
        }
      } else {
        let literalUntil = start;
        for (; at < to; at++) {
          if (beginsMark[bytes[at]!] === 0) continue;
          if (isAt(field, bytes, at, to) || isAt(this.#line, bytes, at, to)) break;
          if (!isAt(this.#escape, bytes, at, to)) continue;
          escaped = 1;
          at += this.#escape.length;
          literalUntil = at + 1;
        }
        end = at = Math.min(at, to);
        if (this.#dropsCr && end > literalUntil && bytes[end - 1] === CR && !isAt(field, bytes, at, to)) end--;
      }
      if (count < width) {
        starts[firstCell + count] = start;
        ends[firstCell + count] = end;
        this.#escaped[count] = escaped;
        hasEscapes ||= escaped > 0;
      }
      count++;
      if (isAt(field, bytes, at, to)) continue;

      if (isAt(this.#line, bytes, at, to)) at += this.#line.length;
      else if (!isLast && to - at < Math.max(field.length, this.#line.length)) return INCOMPLETE;
      else if (at < to) return MALFORMED;
      this.fields = count;
      this.endsEmpty = start === end;
      if (hasEscapes) this.#unescape(bytes, starts, ends, firstCell);
      return at;
    }
  }

  /** Three times as fast as the general loop. */
  #plainRecord(
    bytes: Buffer,
    from: number,
    to: number,
    starts: Int32Array,
    ends: Int32Array,
    firstCell: number,
  ): number {
    const words = wordsOf(bytes);
    const mark = this.#field[0]!;
    const marks = Math.imul(mark, 0x01010101);
    for (let count = 0, start = from, at = from; ; start = ++at) {
      // Four bytes at a time: a delimiter leaves a zero byte, and the lowest bit that is found is the first of those.
      let found = 0;
      for (; found === 0 && at + 4 <= to; at += 4) {
        const word = words.getInt32(at, true) ^ marks;
        found = (word - 0x01010101) & ~word & 0x80808080;
      }
      if (found !== 0) at -= 1 + (Math.clz32(found & -found) >> 3);
      else while (at < to && bytes[at] !== mark) at++;
      if (count < this.width) {
        starts[firstCell + count] = start;
        ends[firstCell + count] = at;
      }
      count++;
      if (at < to) continue;
      this.fields = count;
      this.endsEmpty = start === at;
      return to;
    }
  }

  /** The length of what makes the next character of an enclosed field literal, if that is here. */
  #escapeInside(bytes: Buffer, at: number, to: number): number {
    if (isAt(this.#escape, bytes, at, to)) return this.#escape.length;
    const enclose = this.#enclose;
    return isAt(enclose, bytes, at, to) && isAt(enclose, bytes, at + enclose.length, to) ? enclose.length : 0;
  }

  #isVerbatim(bytes: Buffer, start: number, end: number): boolean {
    for (const text of this.#verbatim) if (text.length === end - start && isAt(text, bytes, start, end)) return true;
    return false;
  }

  #unescape(bytes: Buffer, starts: Int32Array, ends: Int32Array, firstCell: number): void {
    for (let index = 0; index < Math.min(this.fields, this.width); index++) {
      const escaped = this.#escaped[index];
      if (escaped === 0) continue;
      const end = ends[firstCell + index]!;
      let kept = starts[firstCell + index]!;
      if (escaped === 1 && this.#isVerbatim(bytes, kept, end)) continue;
      for (let at = kept; at < end; ) {
        if (escaped === 2) at += this.#escapeInside(bytes, at, end);
        else if (isAt(this.#escape, bytes, at, end - 1)) at += this.#escape.length;
        bytes[kept++] = bytes[at++]!;
      }
      ends[firstCell + index] = kept;
    }
  }
}
