import { type Block, columnIn } from './blocks.ts';
import { copyBytes, LF, wordsOf } from './bytes.ts';
import { partitionPoint, type Range, type RangeSet } from './ranges.ts';

/** One value for the whole batch, or a column with a value for each event that has the header. */
export type Header = string | readonly (string | undefined)[];
export type Headers = ReadonlyMap<string, Header>;

/** A stretch of a named stream, such as a file or a partition. */
export interface Span extends Range {
  readonly stream: string;
}

/** Where a batch came from. The span describes the input, so it stays whole when events are filtered out. */
export interface Origin extends Span {
  /** Event `i` began at position `base + marks[i]`, inside the span. Marks never descend. */
  readonly base: bigint;
  readonly marks: Uint32Array;
}

export interface BatchParts {
  readonly bytes: Buffer;
  /** Body `i` is `bytes[starts[i] .. ends[i]]`. Bodies are in order, and may have any bytes between them. */
  readonly starts: Uint32Array;
  readonly ends: Uint32Array;
  /** Each body is followed by one LF and then by the next body, so a text sink can write the bytes as they stand. */
  readonly isLines?: boolean | undefined;
  readonly headers?: Headers | undefined;
  readonly origin?: Origin | undefined;
  /** The block that `bytes` and the offsets may lie in. Whoever keeps the batch holds the block meanwhile. */
  readonly block?: Block | undefined;
  /** When its source handed it to the engine. */
  readonly emittedAtMs?: number | undefined;
  /** The name of that source, in whose account the events are. */
  readonly source?: string | undefined;
}

const NO_HEADERS: Headers = new Map();
/** A view costs about as much as copying this. */
const LEAST_CHUNK_BYTES = 1024;

/** Events in columns. A batch never changes: every method returns a view of the same bytes. */
export class Batch implements BatchParts {
  readonly bytes: Buffer;
  readonly starts: Uint32Array;
  readonly ends: Uint32Array;
  readonly isLines: boolean;
  readonly headers: Headers;
  readonly origin: Origin | undefined;
  readonly block: Block | undefined;
  readonly emittedAtMs: number | undefined;
  readonly source: string | undefined;

  constructor(parts: BatchParts) {
    this.bytes = parts.bytes;
    this.starts = parts.starts;
    this.ends = parts.ends;
    this.isLines = parts.isLines ?? false;
    this.headers = parts.headers ?? NO_HEADERS;
    this.origin = parts.origin;
    this.block = parts.block;
    this.emittedAtMs = parts.emittedAtMs;
    this.source = parts.source;
  }

  get count(): number {
    return this.starts.length;
  }

  /** The bytes from the start of the first body to the end of the last, with its LF if the batch `isLines`. */
  get extent(): Buffer {
    if (this.count === 0) return this.bytes.subarray(0, 0);
    return this.bytes.subarray(this.starts[0], this.ends[this.count - 1]! + Number(this.isLines));
  }

  /** The sum of the bodies' lengths. */
  get bodyBytes(): number {
    if (this.isLines) return this.extent.length - this.count;
    let sum = 0;
    for (let row = 0; row < this.count; row++) sum += this.ends[row]! - this.starts[row]!;
    return sum;
  }

  body(row: number): Buffer {
    return this.bytes.subarray(this.starts[row], this.ends[row]);
  }

  header(name: string, row: number): string | undefined {
    return valueAt(this.headers.get(name), row);
  }

  with(changes: Partial<BatchParts>): Batch {
    if (!this.block || !('block' in changes) || changes.block === this.block) return new Batch({ ...this, ...changes });
    // The batch leaves its block, so the offsets that it keeps must not stay behind there.
    const { starts = this.starts.slice(), ends = this.ends.slice() } = changes;
    const origin = this.origin && { ...this.origin, marks: this.origin.marks.slice() };
    return new Batch({ ...this, origin, ...changes, starts, ends });
  }

  /** Sets a header, or removes it when given `undefined`. */
  withHeader(name: string, value: Header | undefined): Batch {
    const headers = new Map(this.headers);
    if (value === undefined) headers.delete(name);
    else headers.set(name, value);
    return this.with({ headers });
  }

  /**
   * Rows `from` up to `to`, with their share of the span: adjoining slices have adjoining spans.
   * No span describes a part of one input, so a slice that parts the events of a split has no origin.
   */
  slice(from: number, to = this.count): Batch {
    if (from === 0 && to === this.count) return this;
    const origin = this.continuesInput(from) || this.continuesInput(to) ? undefined : this.origin;
    const edge = (row: number): bigint =>
      row === this.count ? origin!.to : origin!.base + BigInt(origin!.marks[row]!);
    return this.with({
      starts: this.starts.subarray(from, to),
      ends: this.ends.subarray(from, to),
      headers: mapColumns(this.headers, (column) => column.slice(from, to)),
      origin: origin && {
        ...origin,
        from: from === 0 ? origin.from : edge(from),
        to: to === 0 ? origin.from : edge(to),
        marks: origin.marks.subarray(from, to),
      },
    });
  }

  /** Whether the event was split from the same input as the one before it. Such events are settled together. */
  continuesInput(row: number): boolean {
    const marks = this.origin?.marks;
    return marks !== undefined && row > 0 && row < this.count && marks[row] === marks[row - 1];
  }

  /** The given rows, which ascend. The span stays whole. */
  select(rows: ArrayLike<number>): Batch {
    if (rows.length === this.count) return this;
    return this.#pick(rows, this.isLines && rows.length > 0 && rows[rows.length - 1]! - rows[0]! === rows.length - 1);
  }

  /** Like `select`, but a row may repeat, for a caller that goes on to give each event a body of its own. */
  spread(rows: ArrayLike<number>): Batch {
    return this.#pick(rows, false);
  }

  /** The same events with the bodies of a batch that has no block. */
  withBodiesOf({ bytes, starts, ends, isLines }: Batch): Batch {
    return this.with({ bytes, starts, ends, isLines, block: undefined });
  }

  #pick(rows: ArrayLike<number>, isLines: boolean): Batch {
    const pick = (column: Uint32Array): Uint32Array => {
      const picked = columnIn(this.block, rows.length);
      for (let index = 0; index < rows.length; index++) picked[index] = column[rows[index]!]!;
      return picked;
    };
    const pickValues = (column: readonly (string | undefined)[]): (string | undefined)[] => {
      const picked = new Array<string | undefined>(rows.length);
      for (let index = 0; index < rows.length; index++) picked[index] = column[rows[index]!];
      return picked;
    };
    return this.with({
      starts: pick(this.starts),
      ends: pick(this.ends),
      isLines,
      headers: mapColumns(this.headers, pickValues),
      origin: this.origin && { ...this.origin, marks: pick(this.origin.marks) },
    });
  }

  /** The parts whose positions `taken` lacks, each with its own span. A batch with no origin is always new. */
  missingFrom(taken: RangeSet): Batch[] {
    const { origin } = this;
    if (!origin) return [this];
    const rowAt = (position: bigint): number => {
      const mark = Number(position - origin.base);
      return partitionPoint(this.count, (row) => origin.marks[row]! < mark);
    };
    return taken.gapsIn(origin).map((gap) => {
      if (gap.from === origin.from && gap.to === origin.to) return this;
      const part = this.slice(rowAt(gap.from), rowAt(gap.to));
      return part.with({ origin: { ...part.origin!, ...gap } });
    });
  }

  /** The same events as lines. They are copied to a buffer of their own unless they are lines already. */
  asLines(): Batch {
    if (this.isLines) return this;
    const { count } = this;
    const starts = new Uint32Array(count);
    const ends = new Uint32Array(count);
    for (let row = 0, filled = 0; row < count; row++, filled++) {
      starts[row] = filled;
      filled += this.ends[row]! - this.starts[row]!;
      ends[row] = filled;
    }
    return this.with({ bytes: this.copyLines(), starts, ends, isLines: true, block: undefined });
  }

  /** A new buffer of the bodies, each with an LF. */
  copyLines(): Buffer {
    const bytes = Buffer.allocUnsafe(this.bodyBytes + this.count);
    const [from, to] = [wordsOf(this.bytes), wordsOf(bytes)];
    for (let row = 0, filled = 0; row < this.count; ) {
      const runEnd = this.#endOfRun(row);
      filled = copyBytes(from, this.starts[row]!, this.ends[runEnd - 1]!, to, filled);
      bytes[filled++] = LF;
      row = runEnd;
    }
    return bytes;
  }

  /** The bodies, each with an LF, where they lie. Nothing if they lack the LF or their runs are short: copy them. */
  lineViews(): Buffer[] | undefined {
    if (this.isLines) return this.count > 0 ? [this.extent] : [];
    const { starts, ends, count } = this;
    let runs = 1;
    for (let row = 1; row < count; row++) if (starts[row] !== ends[row - 1]! + 1) runs++;
    if ((runs - 1) * LEAST_CHUNK_BYTES > this.bodyBytes) return undefined;
    const chunks: Buffer[] = [];
    for (let row = 0; row < count; ) {
      const runEnd = this.#endOfRun(row);
      const end = ends[runEnd - 1]!;
      if (this.bytes[end] !== LF) return undefined;
      chunks.push(this.bytes.subarray(starts[row], end + 1));
      row = runEnd;
    }
    return chunks;
  }

  /** The row after those that follow `first` with just an LF between them. */
  #endOfRun(first: number): number {
    const { bytes, starts, ends } = this;
    let row = first + 1;
    while (row < starts.length && starts[row] === ends[row - 1]! + 1 && bytes[ends[row - 1]!] === LF) row++;
    return row;
  }
}

export function valueAt(header: Header | undefined, row: number): string | undefined {
  return typeof header === 'object' ? header[row] : header;
}

function mapColumns(headers: Headers, change: (column: readonly (string | undefined)[]) => Header): Headers {
  let changed: Map<string, Header> | undefined;
  for (const [name, header] of headers) {
    if (typeof header === 'string') continue;
    changed ??= new Map(headers);
    changed.set(name, change(header));
  }
  return changed ?? headers;
}

let counting = new Uint32Array(0);

/** The origin of `count` events that are numbered one by one from `first`. */
export function numberedOrigin(stream: string, first: bigint, count: number): Origin {
  if (counting.length < count) counting = new Uint32Array(count * 2).map((_, index) => index);
  return { stream, from: first, to: first + BigInt(count), base: first, marks: counting.subarray(0, count) };
}
