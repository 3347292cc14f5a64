import { isAscii } from 'node:buffer';
import type { Batch } from '../core/batch.ts';
import { keepShapeOf } from '../core/shapes.ts';

/** Small enough for the young generation, where a string that dies soon costs nothing to collect. */
const WINDOW_BYTES = 16 * 1024;

/**
 * Reads the bodies of a batch as UTF-8 text, for a regular expression to search. It is fastest in ascending order:
 * ASCII bodies are slices of one string that covers many of them. Invalid bytes read as U+FFFD.
 */
export class BodyText {
  /** Whether the body that was read last is ASCII. */
  isAscii = true;
  #window = '';
  #from = 0;
  #to = 0;
  /** The window's bytes, unless they are all ASCII. */
  #mixedBytes: DataView | undefined;

  constructor(private readonly batch: Pick<Batch, 'bytes' | 'starts' | 'ends'>) {}

  read(row: number): string {
    const text = this.readLatin1(row);
    return this.isAscii ? text : this.batch.bytes.toString('utf8', this.batch.starts[row], this.batch.ends[row]);
  }

  /** A character for each byte. */
  readLatin1(row: number): string {
    const text = this.latin1Of(row);
    const start = this.batch.starts[row]! - this.#from;
    this.isAscii = !this.#mixedBytes || isAsciiBetween(this.#mixedBytes, start, start + text.length);
    return text;
  }

  /** The same, without finding out whether it `isAscii`. */
  latin1Of(row: number): string {
    const start = this.batch.starts[row]!;
    const end = this.batch.ends[row]!;
    if (end > this.#to || start < this.#from) this.#moveWindow(start, end);
    return this.#window.slice(start - this.#from, end - this.#from);
  }

  #moveWindow(start: number, end: number): void {
    const { bytes, ends } = this.batch;
    this.#from = start;
    this.#to = Math.max(end, Math.min(start + WINDOW_BYTES, ends[ends.length - 1]!));
    const window = bytes.subarray(this.#from, this.#to);
    this.#window = window.toString('latin1');
    this.#mixedBytes = isAscii(window) ? undefined : new DataView(window.buffer, window.byteOffset, window.length);
  }
}

keepShapeOf(new BodyText({ bytes: Buffer.alloc(0), starts: new Uint32Array(), ends: new Uint32Array() }));

/** For one line this is faster than a call of `isAscii`. */
function isAsciiBetween(bytes: DataView, start: number, end: number): boolean {
  let bits = 0;
  let at = start;
  for (; at + 8 <= end; at += 8) bits |= bytes.getInt32(at, true) | bytes.getInt32(at + 4, true);
  for (; at < end; at++) bits |= bytes.getUint8(at);
  return (bits & 0x80808080) === 0;
}
