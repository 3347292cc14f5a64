import { Batch, type Headers } from '../../core/batch.ts';
import { BatchBuilder } from '../../core/batch-builder.ts';
import { Block } from '../../core/blocks.ts';
import { LF } from '../../core/bytes.ts';
import { keepShapeOf } from '../../core/shapes.ts';
import { Messages } from './framer.ts';

/** Bodies that are parts of their messages, in order: the input is copied once, and each part moves up within it. */
export class MovedBodies {
  readonly #block: Block;
  readonly #bytes: Buffer;
  readonly #starts: Uint32Array;
  readonly #ends: Uint32Array;
  #row = 0;
  #filled = 0;

  constructor({ bytes, count }: Messages) {
    // The input begins one byte in for each line feed that may have to be added.
    this.#block = Block.fitting(count + bytes.length);
    this.#bytes = this.#block.bytes;
    this.#bytes.set(bytes, count);
    this.#starts = this.#block.column(count);
    this.#ends = this.#block.column(count);
  }

  append(start: number, end: number): void {
    const shift = this.#starts.length;
    this.#bytes.copyWithin(this.#filled, start + shift, end + shift);
    this.#filled += end - start;
  }

  endEvent(): void {
    const row = this.#row++;
    this.#starts[row] = row === 0 ? 0 : this.#ends[row - 1]! + 1;
    this.#ends[row] = this.#filled;
    this.#bytes[this.#filled++] = LF;
  }

  finish(headers: Headers): Batch {
    const block = this.#block;
    return new Batch({ bytes: this.#bytes, starts: this.#starts, ends: this.#ends, isLines: true, headers, block });
  }
}

keepShapeOf(new MovedBodies(new Messages(Buffer.alloc(0))));

/** Bodies that a custom format may have put together in any way. */
export class CopiedBodies {
  readonly parts: Buffer[] = [];
  readonly #builder: BatchBuilder;

  constructor(private readonly messages: Messages) {
    this.#builder = new BatchBuilder(messages.bytes.length + 1);
  }

  append(start: number, end: number): void {
    this.parts.push(this.messages.bytes.subarray(start, end));
  }

  endEvent(): void {
    this.#builder.add(Buffer.concat(this.parts.splice(0)));
  }

  finish(headers: Headers): Batch {
    return this.#builder.finish().with({ headers });
  }
}
