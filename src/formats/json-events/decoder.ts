import { Batch } from '../../core/batch.ts';
import { type Block, columnIn } from '../../core/blocks.ts';
import { LF } from '../../core/bytes.ts';
import { HeaderRuns } from '../../core/header-runs.ts';
import { keepShapeOf } from '../../core/shapes.ts';
import { RepeatedText } from '../repeated-text.ts';
import { CLOSE_ARRAY, CLOSE_OBJECT, COLON, END, JsonReader, OPEN_ARRAY, OPEN_OBJECT, Passage } from './reader.ts';

const BODY = Buffer.from('body');
const HEADERS = Buffer.from('headers');
const BOM = Buffer.from('\uFEFF');
/** What some senders put first, so that a browser cannot run their JSON. */
const GUARD = Buffer.from(")]}'\n");
const MOST_HEADERS = 1024;
const FOREIGN_FIELD =
  'an event has only headers and body (set handler = ndjson to make a body of each line), but has more';

/** The texts of the first headers of an event, which the next event is likely to repeat. Decoding never overlaps. */
const recentTexts = Array.from({ length: 32 }, () => new RepeatedText((text) => text));
/** The last event up to the value of its body. An event that opens with the same bytes has the same headers. */
const opening = new Passage();

/**
 * Decodes Flume's `[{"headers": {...}, "body": "..."}]`. A `sequence` is such objects one after the other, with no
 * array around them. The bodies become lines in `bytes`, which is overwritten. Throws a `JsonError`,
 * or a `RangeError` past `mostEvents`. Given a `block`, the batches are valid only while it is held.
 */
export function decodeJsonEvents(
  bytes: Buffer,
  shape: 'array' | 'sequence',
  mostEvents = Infinity,
  block?: Block,
): Batch[] {
  opening.length = 0;
  return new Decoder(bytes, shape, mostEvents).decode(block);
}

class Decoder {
  readonly #reader: JsonReader;
  readonly #runs = new HeaderRuns();
  readonly #starts: number[] = [];
  readonly #ends: number[] = [];
  /** The bodies so far end here. What lies between this and the reader is free for names and values. */
  #filled = 0;
  /** Names and values by turns: of this event, and of the run that the last event belongs to. */
  readonly #texts: string[] = [];
  #textCount = 0;
  #runTexts: readonly string[] | undefined;

  constructor(
    private readonly bytes: Buffer,
    private readonly shape: 'array' | 'sequence',
    private readonly mostEvents: number,
  ) {
    this.#reader = new JsonReader(bytes);
  }

  decode(block: Block | undefined): Batch[] {
    const reader = this.#reader;
    if (this.#holds(BOM, 0)) reader.at = BOM.length;
    if (reader.peek() !== END && this.#holds(GUARD, reader.at)) reader.at += GUARD.length;
    if (this.shape === 'sequence') {
      while (reader.peek() !== END) this.#event();
    } else {
      if (reader.peek() !== OPEN_ARRAY) reader.fail('expected an array of events, as in [{"body": "text"}],');
      for (let more = reader.begin(CLOSE_ARRAY); more; more = reader.next(CLOSE_ARRAY)) this.#event();
      if (reader.peek() !== END) reader.fail('expected nothing after the array');
    }
    const [starts, ends] = [columnIn(block, this.#starts.length), columnIn(block, this.#ends.length)];
    starts.set(this.#starts);
    ends.set(this.#ends);
    return this.#runs.applyTo(new Batch({ bytes: this.bytes, starts, ends, isLines: true }));
  }

  #event(): void {
    const reader = this.#reader;
    if (reader.peek() !== OPEN_OBJECT) reader.fail('expected an event, as in {"body": "text"},');
    if (this.#starts.length === this.mostEvents) throw new RangeError(`more than ${this.mostEvents} events`);
    const start = this.#filled;
    const end = reader.takeAgain(opening) ? this.#restOfRepeat() : this.#wholeEvent();
    this.#starts.push(start);
    this.#ends.push(end);
    this.bytes[end] = LF;
    this.#filled = end + 1;
  }

  /** Returns where the event's body ends, as the next three do. */
  #wholeEvent(): number {
    const reader = this.#reader;
    const eventAt = reader.at;
    this.#textCount = 0;
    opening.length = 0;
    let end = this.#filled;
    for (let more = reader.begin(CLOSE_OBJECT); more; more = reader.next(CLOSE_OBJECT))
      end = this.#member(end, eventAt);
    this.#noteHeaders();
    return end;
  }

  #restOfRepeat(): number {
    let end = this.#body();
    while (this.#reader.next(CLOSE_OBJECT)) end = this.#member(end);
    // More headers came after the body.
    if (opening.length === 0) this.#noteHeaders();
    return end;
  }

  #body(): number {
    return Math.max(this.#reader.scalar(this.#filled), this.#filled);
  }

  /** The body so far ends at `end`. Given where the event began, its opening is kept. */
  #member(end: number, eventAt?: number): number {
    const reader = this.#reader;
    const length = reader.name(end) - end;
    if (length === BODY.length && this.#holds(BODY, end)) {
      // The opening must not have been written over, nor end in a `=` that may be half of `=>` the next time.
      const isIntact = eventAt !== undefined && end + (reader.at - eventAt) <= eventAt;
      if (isIntact && end === this.#filled && this.bytes[reader.at - 1] === COLON) reader.keep(eventAt, opening);
      return this.#body();
    }
    if (length === HEADERS.length && this.#holds(HEADERS, end)) this.#headers(end);
    else if (this.shape === 'array') reader.skip(end);
    else reader.fail(FOREIGN_FIELD);
    return end;
  }

  #headers(scratch: number): void {
    const reader = this.#reader;
    opening.length = 0;
    this.#textCount = 0;
    if (reader.peek() === OPEN_OBJECT) {
      for (let more = reader.begin(CLOSE_OBJECT); more; more = reader.next(CLOSE_OBJECT)) {
        this.#header(this.#textAt(this.#textCount, scratch, reader.name(scratch)), scratch);
      }
    } else if (reader.peek() === OPEN_ARRAY) {
      for (let more = reader.begin(CLOSE_ARRAY); more; more = reader.next(CLOSE_ARRAY)) this.#pair(scratch);
    } else if (reader.scalar(scratch) >= 0) {
      reader.fail('expected an object of headers');
    }
  }

  /** Gson also reads a map from `[[name, value], ...]`. */
  #pair(scratch: number): void {
    const reader = this.#reader;
    const nameEnd = reader.take(OPEN_ARRAY) ? reader.scalar(scratch) : -1;
    if (nameEnd < 0 || !reader.next(CLOSE_ARRAY)) reader.fail('expected an object of headers');
    this.#header(this.#textAt(this.#textCount, scratch, nameEnd), scratch);
    if (!reader.take(CLOSE_ARRAY)) reader.fail('expected ]');
  }

  #header(name: string, scratch: number): void {
    const end = this.#reader.scalar(scratch);
    if (end < 0) return;
    const count = this.#textCount;
    if (count === MOST_HEADERS * 2) this.#reader.fail(`an event has more than ${MOST_HEADERS} headers`);
    this.#texts[count] = name;
    this.#texts[count + 1] = this.#textAt(count + 1, scratch, end);
    this.#textCount += 2;
  }

  #textAt(place: number, start: number, end: number): string {
    return recentTexts[place]?.read(this.bytes, start, end) ?? this.bytes.toString('utf8', start, end);
  }

  #noteHeaders(): void {
    const texts = this.#texts;
    const count = this.#textCount;
    const run = this.#runTexts;
    let hasSameNames = run?.length === count;
    let hasSameValues = true;
    for (let index = 0; hasSameNames && index < count; index += 2) {
      hasSameNames = texts[index] === run![index];
      hasSameValues &&= texts[index + 1] === run![index + 1];
    }
    if (hasSameNames && hasSameValues) return;
    this.#runTexts = texts.slice(0, count);
    if (!hasSameNames && new Set(this.#runTexts.filter((_, index) => index % 2 === 0)).size < count / 2) {
      this.#reader.fail('an event has the same header twice, and ends');
    }
    this.#runs.begin(this.#starts.length);
    for (let index = 0; index < count; index += 2) this.#runs.set(texts[index]!, texts[index + 1]!);
  }

  #holds(word: Buffer, start: number): boolean {
    for (let index = 0; index < word.length; index++) if (this.bytes[start + index] !== word[index]) return false;
    return true;
  }
}

keepShapeOf(new Decoder(Buffer.alloc(0), 'array', Infinity));
