import { Batch, type Headers } from '../../core/batch.ts';
import type { Block } from '../../core/blocks.ts';
import { type Charset, startsWithBom, UTF8 } from './charset.ts';
import { convert, type MalformedPolicy } from './convert.ts';
import { groupLines, type Multiline } from './records.ts';
import { closeUp, type LineRules, type Lines, scanLines } from './scan.ts';

export const DEFAULT_MAX_LINE_BYTES = 16 << 20;

/** Set to `true` on an event that a limit cut short: the next event of the same input goes on with it. */
export const CONTINUED_HEADER = 'continued';

export interface FramingOptions {
  /** The longest line or record, in bytes of the input: 4 or more. A longer one is delivered in pieces. */
  readonly maxBytes?: number | undefined;
  /** A second limit on a line, in UTF-16 units as Flume counts: 2 or more. */
  readonly maxCharacters?: number | undefined;
  readonly keepsCr?: boolean | undefined;
  readonly multiline?: Multiline | undefined;
  readonly charset?: Charset | undefined;
  readonly outputCharset?: Charset | undefined;
  /** Without it, bytes that stay in their charset pass unchecked, and a conversion rejects. */
  readonly malformed?: MalformedPolicy | undefined;
}

/** Where the bytes lie in their input. */
export interface Edges {
  /** They are its very first, so a byte-order mark is dropped. */
  readonly isStart?: boolean | undefined;
  /** Nothing follows: an unfinished line and an open record are given up. */
  readonly isEnd?: boolean | undefined;
  /** Nothing has followed for a while: an open record is given up, but an unfinished line is not. */
  readonly isQuiet?: boolean | undefined;
  /** The input's first two bytes or more. Needed past the start, and only if the framer `needsHead`. */
  readonly head?: Buffer | undefined;
}

export interface Marked {
  readonly batch: Batch;
  /** Where each event began in the bytes that were framed. */
  readonly marks: Uint32Array;
}

export interface Framed extends Marked {
  /** The next call begins here. While this is 0, it needs more bytes: at most `LineFramer.mostBytesNeeded`. */
  readonly consumed: number;
  /** Records that could not be converted, with their bytes as they were. */
  readonly rejected: readonly (Marked & { readonly reason: string })[];
  /** How many events carry `CONTINUED_HEADER`. */
  readonly continued: number;
}

/** Cuts bytes into events. It keeps nothing between calls, so every buffer size and restart gives the same events. */
export class LineFramer {
  readonly #rules: LineRules;

  constructor(private readonly options: FramingOptions = {}) {
    const { charset = UTF8, maxBytes = DEFAULT_MAX_LINE_BYTES, maxCharacters, keepsCr = false } = options;
    this.#rules = { charset, maxBytes, maxCharacters, keepsCr };
  }

  get needsHead(): boolean {
    return this.#rules.charset.byHead !== undefined;
  }

  get joinsLines(): boolean {
    return this.options.multiline !== undefined;
  }

  /** Given this many bytes, `frame` always consumes some: a record, the line after it, their ends and a mark. */
  get mostBytesNeeded(): number {
    return this.#rules.maxBytes * (this.joinsLines ? 2 : 1) + 16;
  }

  /**
   * May overwrite the bytes that it consumes, and the batch may lie in them. The rest is left as it was. Given the
   * bytes' `block`, the offsets lie there too.
   */
  frame(
    bytes: Buffer,
    { isStart = false, isEnd = false, isQuiet = false, head = bytes }: Edges = {},
    block?: Block,
  ): Framed {
    const { byHead } = this.#rules.charset;
    const rules = byHead ? { ...this.#rules, charset: byHead(isStart ? bytes : head) } : this.#rules;
    const { charset } = rules;
    const from = isStart && startsWithBom(bytes, charset) ? charset.bom.length : 0;
    const lines = scanLines(bytes, from, isEnd, rules, block);
    const { multiline } = this.options;
    const records = multiline && groupLines(bytes, lines, isEnd || isQuiet, rules, multiline);

    const lineCount = records ? records.bounds.at(-1)! : lines.starts.length;
    const consumed = lineCount === 0 && !isEnd ? 0 : (lines.starts[lineCount] ?? lines.next);
    const isLines = charset.newline.length === 1 && areTerminated(lines, lineCount, consumed);
    let marks = lines.starts;
    let starts = lines.hasCr ? closeUp(bytes, lines, lineCount, charset.newline) : marks;
    let { ends } = lines;
    if (records) {
      const firstLines = Uint32Array.from(records.bounds).subarray(0, -1);
      marks = firstLines.map((line) => marks[line]!);
      starts = firstLines.map((line) => starts[line]!);
      ends = firstLines.map((_, row) => ends[records.bounds[row + 1]! - 1]!);
    }
    if (from > 0 && marks.length > 0) marks = marks.with(0, 0);

    const { cut } = records ?? lines;
    const batch = new Batch({ bytes, starts, ends, isLines, headers: markCut(cut, starts.length) });
    return this.#converted({ batch, marks, consumed, rejected: [], continued: cut.length }, charset);
  }

  #converted(framed: Framed, from: Charset): Framed {
    const { outputCharset: to = UTF8, malformed } = this.options;
    if (framed.batch.count === 0 || (from === to && !malformed)) return framed;
    const { batch, kept, refused } = convert(framed.batch, { from, to, policy: malformed ?? 'reject' });
    if (!kept || !refused?.length) return { ...framed, batch };
    const marksOf = (rows: readonly number[]) => Uint32Array.from(rows, (row) => framed.marks[row]!);
    const reason = `the line is not valid ${from.name}${to === UTF8 ? '' : `, or cannot be written in ${to.name}`}`;
    const rejected = [{ batch: framed.batch.select(refused), marks: marksOf(refused), reason }];
    return { ...framed, batch, marks: marksOf(kept), rejected };
  }
}

function areTerminated(lines: Lines, count: number, consumed: number): boolean {
  return count > 0 && (lines.cut[0] ?? count) >= count && lines.ends[count - 1]! < consumed;
}

function markCut(rows: readonly number[], count: number): Headers | undefined {
  if (rows.length === 0) return undefined;
  const column = new Array<string | undefined>(count).fill(undefined);
  for (const row of rows) column[row] = 'true';
  return new Map([[CONTINUED_HEADER, column]]);
}
