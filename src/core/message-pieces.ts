import { Block } from './blocks.ts';
import { discard } from './discard.ts';

/** So many loose pieces are joined, or a message that came byte by byte would cost an object for each. */
const MOST_LOOSE_PIECES = 256;

export interface Message {
  readonly message: Buffer;
  /** Where the message lies, if it had to be put together. Its taker releases it. */
  readonly block: Block | undefined;
}

/** A message as far as it has come. It takes memory for the bytes that came, never for those that were announced. */
export class MessagePieces {
  #pieces: Buffer[] = [];
  #joinedPieces = 0;
  length = 0;

  /** Takes the piece over. If it is a whole buffer, that is gone after `take`. */
  add(piece: Buffer): void {
    this.length += piece.length;
    if (this.#pieces.push(piece) - this.#joinedPieces < MOST_LOOSE_PIECES) return;
    this.#pieces.push(Buffer.concat(this.#pieces.splice(this.#joinedPieces++)));
  }

  /** Puts the pieces together, and begins the next message. */
  take(): Message {
    const pieces = this.#pieces;
    const block = pieces.length === 1 ? undefined : joined(pieces, this.length);
    const message = block?.bytes ?? pieces[0]!;
    this.#pieces = [];
    this.#joinedPieces = 0;
    this.length = 0;
    return { message, block };
  }
}

function joined(pieces: readonly Buffer[], length: number): Block {
  const block = Block.fitting(length);
  let at = 0;
  for (const piece of pieces) {
    block.bytes.set(piece, at);
    at += piece.length;
    discard(piece);
  }
  return block;
}
