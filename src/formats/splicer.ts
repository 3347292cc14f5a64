import type { Batch } from '../core/batch.ts';
import { LF } from '../core/bytes.ts';
import { keepShapeOf } from '../core/shapes.ts';

/** Up to this many characters a loop beats a call. */
const SHORT_TEXT = 32;

/** Collects changes to the bodies of a batch, in the order of their positions, and makes them all in one copy. */
export class Splicer {
  /** The start and the end of each stretch that is replaced. */
  readonly #bounds: number[] = [];
  readonly #texts: string[] = [];
  /** For each body, how many changes there are up to its end. */
  readonly #totals: number[] = [];
  #growth = 0;

  /** The positions are in the batch's bytes, and the text has a character for each byte. */
  replace(start: number, end: number, text: string): void {
    this.#bounds.push(start, end);
    this.#texts.push(text);
    this.#growth += Math.max(0, text.length - (end - start));
  }

  endBody(): void {
    this.#totals.push(this.#texts.length);
  }

  /** `events` are those whose bodies were ended. As in `RecordWriter`, they are copied in whole and then move forward. */
  applyTo(events: Batch): Batch {
    if (this.#texts.length === 0) return events;
    const { extent, count } = events;
    const [bounds, texts, totals] = [this.#bounds, this.#texts, this.#totals];
    const room = this.#growth + count;
    const bytes = Buffer.allocUnsafe(room + extent.length);
    bytes.set(extent, room);
    const shift = room - events.starts[0]!;
    const [starts, ends] = [new Uint32Array(count), new Uint32Array(count)];
    let filled = 0;
    for (let row = 0, change = 0; row < count; row++) {
      starts[row] = filled;
      let from = events.starts[row]! + shift;
      for (; change < totals[row]!; change++) {
        filled = put(bytes, move(bytes, filled, from, bounds[2 * change]! + shift), texts[change]!);
        from = bounds[2 * change + 1]! + shift;
      }
      filled = move(bytes, filled, from, events.ends[row]! + shift);
      ends[row] = filled;
      bytes[filled++] = LF;
    }
    return events.with({ bytes: bytes.subarray(0, filled), starts, ends, isLines: true, block: undefined });
  }
}

keepShapeOf(new Splicer());

function move(bytes: Buffer, to: number, start: number, end: number): number {
  if (end > start) bytes.copyWithin(to, start, end);
  return to + end - start;
}

function put(bytes: Buffer, at: number, text: string): number {
  if (text.length > SHORT_TEXT) bytes.write(text, at, 'latin1');
  else for (let index = 0; index < text.length; index++) bytes[at + index] = text.charCodeAt(index);
  return at + text.length;
}
