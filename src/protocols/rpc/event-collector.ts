import { Batch, type BatchParts } from '../../core/batch.ts';
import { type Block, columnIn } from '../../core/blocks.ts';
import { LF } from '../../core/bytes.ts';
import { HeaderRuns } from '../../core/header-runs.ts';

export const MOST_EVENTS = 1 << 20;
/** A header costs far more in memory than on the wire. Those that repeat the event before are not counted. */
const MOST_HEADERS = 1 << 20;

/** A string that was decoded, and where. The next event is likely to have the same bytes in the same place. */
interface SeenText {
  start: number;
  end: number;
  text: string;
}

interface Cursor {
  readonly buffer: Buffer;
  readonly end: number;
  position: number;
}

/**
 * Makes batches of the events that a decoder finds in one reader's buffer. The decoder tells it of an event's headers,
 * unless they repeat the last ones, and then of its body.
 */
export class EventCollector<Reader extends Cursor> {
  readonly #words: DataView;
  readonly #headers = new HeaderRuns();
  readonly #seen: SeenText[] = [];
  #starts: Uint32Array = new Uint32Array(0);
  #ends: Uint32Array = new Uint32Array(0);
  #count = 0;
  #headerCount = 0;
  /** Where the last headers that were read lie. */
  #mapStart = 0;
  #mapSize = 0;
  /** How many of `#seen` are their names and values, by turns. -1 once an event has them. */
  #texts = -1;

  constructor(
    protected readonly reader: Reader,
    private readonly Malformed: new (message: string) => Error,
  ) {
    this.#words = new DataView(reader.buffer.buffer, reader.buffer.byteOffset, reader.buffer.length);
  }

  get count(): number {
    return this.#count;
  }

  /** The bodies are views of the reader's buffer. There is one batch, unless the events have few headers in common. */
  views(parts: Pick<BatchParts, 'origin' | 'block' | 'isLines'> = {}): Batch[] {
    const starts = this.#starts.subarray(0, this.#count);
    const ends = this.#ends.subarray(0, this.#count);
    return this.#headers.applyTo(new Batch({ ...parts, bytes: this.reader.buffer, starts, ends }));
  }

  /** As `views`, but first moves the bodies together as lines, which overwrites the records and all between them. */
  lines(parts: Pick<BatchParts, 'origin' | 'block'> = {}): Batch[] {
    const { buffer } = this.reader;
    const starts = this.#starts;
    const ends = this.#ends;
    // A body follows at least two bytes, which leaves room for the LF.
    for (let row = 0, at = starts[0]! - 1; row < this.#count; row++) {
      const start = starts[row]!;
      const end = ends[row]!;
      buffer.copyWithin(at, start, end);
      starts[row] = at;
      at += end - start;
      ends[row] = at;
      buffer[at++] = LF;
    }
    return this.views({ ...parts, isLines: true });
  }

  /** Makes room for `count` more events. `block` is the one that the batches will have. */
  reserve(count: number, block?: Block): void {
    if (this.#count + count <= this.#starts.length) return;
    const grown = (column: Uint32Array) => {
      const larger = columnIn(block, Math.max(this.#count + count, column.length * 2));
      larger.set(column);
      return larger;
    };
    this.#starts = grown(this.#starts);
    this.#ends = grown(this.#ends);
  }

  /** Steps over the headers if they are the last ones again. They end themselves, so the same bytes are the same. */
  protected skipRepeatedHeaders(): boolean {
    if (this.#mapSize === 0 || !this.repeats(this.#mapStart, this.reader.position, this.#mapSize)) return false;
    this.reader.position += this.#mapSize;
    return true;
  }

  protected beginHeaders(): void {
    this.#mapStart = this.reader.position;
    this.#mapSize = 0;
    this.#texts = 0;
  }

  protected expectHeaders(count: number): void {
    if (this.#headerCount + this.#texts / 2 + count <= MOST_HEADERS) return;
    throw new this.Malformed(`the events have over ${MOST_HEADERS} headers`);
  }

  /** A name or a value, from `start` up to the reader's position. */
  protected addText(start: number): void {
    const end = this.reader.position;
    const seen = this.#nextText();
    if (end - start === seen.end - seen.start && this.repeats(seen.start, start, end - start)) return;
    seen.start = start;
    seen.end = end;
    seen.text = this.reader.buffer.toString('utf8', start, end);
  }

  /** A name that is not on the wire. A decoder that uses it reads no names. */
  protected addName(name: string): void {
    this.#nextText().text = name;
  }

  protected endHeaders(): void {
    this.#mapSize = this.reader.position - this.#mapStart;
  }

  /** Completes an event, for which room was reserved. */
  protected addBody(start: number, end: number): void {
    if (this.#texts >= 0) this.#beginRun();
    this.#starts[this.#count] = start;
    this.#ends[this.#count++] = end;
  }

  protected repeats(earlier: number, later: number, size: number): boolean {
    if (later + size > this.reader.end) return false;
    const words = this.#words;
    let index = 0;
    for (; index + 4 <= size; index += 4) {
      if (words.getInt32(earlier + index, true) !== words.getInt32(later + index, true)) return false;
    }
    for (; index < size; index++) if (words.getUint8(earlier + index) !== words.getUint8(later + index)) return false;
    return true;
  }

  #nextText(): SeenText {
    if (this.#texts === this.#seen.length) this.#seen.push({ start: 0, end: 0, text: '' });
    return this.#seen[this.#texts++]!;
  }

  #beginRun(): void {
    this.#headerCount += this.#texts / 2;
    this.#headers.begin(this.#count);
    for (let index = 0; index < this.#texts; index += 2) {
      this.#headers.set(this.#seen[index]!.text, this.#seen[index + 1]!.text);
    }
    this.#texts = -1;
  }
}
