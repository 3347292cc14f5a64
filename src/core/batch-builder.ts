import { Batch, type Header } from './batch.ts';
import { type Block, columnIn } from './blocks.ts';
import { LF } from './bytes.ts';
import { keepShapeOf } from './shapes.ts';

/** These keep a joined text small enough to die young. */
const MOST_JOINED = 64;
const LONGEST_JOINED = 2048;

/** Collects events one at a time, for decoders whose input is not already a run of bodies. */
export class BatchBuilder {
  #bytes: Buffer;
  #filled = 0;
  #count = 0;
  /** Each body begins after the LF of the one before. */
  readonly #ends: number[];
  readonly #block: Block | undefined;
  readonly #columns = new Map<string, (string | undefined)[]>();

  /** `room` is the size to expect, or a block to fill, which becomes the batch's. Either may be outgrown. */
  constructor(room: number | Block = 256, expectedCount = 0) {
    this.#block = typeof room === 'number' ? undefined : room;
    this.#bytes = typeof room === 'number' ? Buffer.allocUnsafe(room) : room.bytes;
    this.#ends = new Array(expectedCount);
  }

  get count(): number {
    return this.#count;
  }

  get byteLength(): number {
    return this.#filled;
  }

  /** Copies a body in as the next event. */
  add(source: Buffer, start = 0, end = source.length): void {
    this.#reserve(end - start);
    this.#endBody(source.copy(this.#bytes, this.#filled, start, end));
  }

  /** Adds a whole body, which is written as UTF-8 if it is text. */
  addBody(body: string | Uint8Array): void {
    const isText = typeof body === 'string';
    // Measuring a text costs as much as writing it, so it is only done near the end of the room.
    const isRoomy = isText && this.#filled + body.length * 3 < this.#bytes.length;
    if (!isRoomy) this.#reserve(Buffer.byteLength(body));
    if (!isText) this.#bytes.set(body, this.#filled);
    this.#endBody(isText ? this.#bytes.write(body, this.#filled) : body.length);
  }

  /** Adds many bodies. Texts are mostly ASCII, and then one call writes them all. */
  addBodies(bodies: readonly (string | Uint8Array)[]): void {
    for (let from = 0; from < bodies.length; from += MOST_JOINED) {
      const some = bodies.slice(from, from + MOST_JOINED);
      const text = isJoinable(some) ? some.join('\n') : undefined;
      if (text === undefined || Buffer.byteLength(text) !== text.length) {
        for (const body of some) this.addBody(body);
        continue;
      }
      this.#reserve(text.length);
      this.#bytes.write(text, this.#filled, 'latin1');
      for (let index = 0; index < some.length; index++) this.#endBody(some[index]!.length);
    }
  }

  #reserve(bodyBytes: number): void {
    const needed = this.#filled + bodyBytes + 1;
    if (needed > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(needed, this.#bytes.length * 2));
      this.#bytes.copy(larger, 0, 0, this.#filled);
      this.#bytes = larger;
    }
  }

  #endBody(length: number): void {
    this.#filled += length;
    this.#ends[this.#count++] = this.#filled;
    this.#bytes[this.#filled++] = LF;
  }

  /** Sets a header of the event in `row`, by default the one added last. */
  setHeader(name: string, value: string, row = this.count - 1): void {
    let column = this.#columns.get(name);
    if (!column) {
      column = [];
      this.#columns.set(name, column);
    }
    column[row] = value;
  }

  /** The builder must not be used afterwards. */
  finish(): Batch {
    const headers = new Map<string, Header>();
    for (const [name, column] of this.#columns) {
      column.length = this.count;
      headers.set(name, soleValue(column) ?? column);
    }
    const block = this.#block;
    const starts = columnIn(block, this.#count);
    const ends = columnIn(block, this.#count);
    for (let row = 0, start = 0; row < ends.length; start = ends[row++]! + 1) {
      starts[row] = start;
      ends[row] = this.#ends[row]!;
    }
    return new Batch({ bytes: this.#bytes.subarray(0, this.#filled), starts, ends, isLines: true, headers, block });
  }
}

keepShapeOf(new BatchBuilder(0));

function isJoinable(bodies: readonly (string | Uint8Array)[]): boolean {
  for (let index = 0; index < bodies.length; index++) {
    const body = bodies[index]!;
    if (typeof body !== 'string' || body.length > LONGEST_JOINED) return false;
  }
  return true;
}

function soleValue(column: readonly (string | undefined)[]): string | undefined {
  for (let row = 1; row < column.length; row++) if (column[row] !== column[0]) return undefined;
  return column[0];
}
