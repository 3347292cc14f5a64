import type { Block } from '../../core/blocks.ts';
import { LF } from '../../core/bytes.ts';
import { MessagePieces } from '../../core/message-pieces.ts';
import type { Edges, Framed, LineFramer } from './framer.ts';

export interface Buffered extends Framed {
  /** Where the events lie, if they had to be put together. Its taker may release it. */
  readonly block: Block | undefined;
}

/** Frames what cannot be read again, such as a pipe or a socket, by keeping what the framer has not consumed. */
export class LineBuffer {
  readonly #held = new MessagePieces();
  #lastByte: number | undefined;
  #head: Buffer | undefined;

  constructor(private readonly framer: LineFramer) {}

  /** The bytes of an unfinished line or an open record. */
  get heldBytes(): number {
    return this.#held.length;
  }

  /** Takes the chunk over. `undefined` if it completes nothing. */
  push(chunk: Buffer): Buffered | undefined {
    // In UTF-16LE, the byte that completes a line feed follows the 0x0A.
    const mayEndLine = chunk.includes(LF) || this.#lastByte === LF;
    this.#lastByte = chunk.at(-1);
    this.#held.add(chunk);
    // A long line is copied once, not once for every chunk of it.
    return mayEndLine || this.heldBytes >= this.framer.mostBytesNeeded ? this.#frame({}) : undefined;
  }

  /** Gives up an open multi-line record, when nothing has come for a while. An unfinished line stays. */
  flush(): Buffered | undefined {
    return this.#frame({ isQuiet: true });
  }

  /** Gives up everything, at the end of the input. */
  end(): Buffered | undefined {
    return this.#frame({ isEnd: true });
  }

  #frame(edges: Edges): Buffered | undefined {
    const { message: bytes, block } = this.#held.take();
    const isStart = this.#head === undefined;
    const head = this.#head ?? Buffer.from(bytes.subarray(0, 2));
    const framed = this.framer.frame(bytes, { ...edges, isStart, head }, block);
    if (framed.consumed < bytes.length) this.#held.add(Buffer.from(bytes.subarray(framed.consumed)));
    if (framed.consumed === 0) return void block?.release();
    this.#head = head;
    return { ...framed, block };
  }
}
