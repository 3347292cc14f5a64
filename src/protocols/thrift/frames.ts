/** Thrift's framed transport: each message follows its length, a big-endian int32. */
import { type Message, MessagePieces } from '../../core/message-pieces.ts';
import { BINARY_MARK, COMPACT_MARK, type Encoding, type MessageHead } from './types.ts';
import { type ThriftWriter, writerOf } from './writer.ts';

export const LENGTH_BYTES = 4;
/** A head and an empty struct. An Avro client's first serial reads as less. */
const LEAST_MESSAGE_BYTES = 5;
/** How the first message of a SASL handshake reads as a length. */
const SASL_START = 0x01_00_00_00;

export class NotThriftError extends Error {
  override readonly name = 'NotThriftError';

  constructor(
    readonly isSasl: boolean,
    what = 'does not speak framed Thrift',
  ) {
    super(isSasl ? 'it asks for Kerberos, and this end has no kerberos = true' : `it ${what}`);
  }
}

export class FrameTooLargeError extends Error {
  override readonly name = 'FrameTooLargeError';
}

/** A writer that has written a message's head, with room before it for `sealFrame`. */
export function frameWriter(encoding: Encoding, head: MessageHead, room?: Buffer): ThriftWriter {
  return writerOf(encoding, room).fixed(NO_LENGTH).message(head);
}

const NO_LENGTH = Buffer.alloc(LENGTH_BYTES);

export function sealFrame(writer: ThriftWriter): Buffer {
  const frame = writer.finish();
  frame.writeInt32BE(frame.length - LENGTH_BYTES);
  return frame;
}

const isMark = (byte: number): boolean => byte === COMPACT_MARK || byte === BINARY_MARK;

/** Cuts a connection's bytes into messages. */
export class FrameDecoder {
  readonly #pieces = new MessagePieces();
  #length = 0;
  #lengthBytes = 0;
  /** Of the last message that began. */
  encoding: Encoding = 'compact';

  constructor(private readonly maxBytes: number) {}

  get heldBytes(): number {
    return this.#pieces.length;
  }

  /** Takes the chunk over. After an error the connection is of no more use. */
  *push(chunk: Buffer): Generator<Message> {
    for (let at = 0; at < chunk.length; ) {
      if (this.#lengthBytes < LENGTH_BYTES) {
        this.#length = (this.#length << 8) | chunk[at++]!;
        if (++this.#lengthBytes === LENGTH_BYTES) this.#checkLength();
        continue;
      }
      if (this.heldBytes === 0) this.#admit(chunk[at]!);
      const piece = chunk.subarray(at, at + this.#length - this.heldBytes);
      this.#pieces.add(piece);
      at += piece.length;
      if (this.heldBytes < this.#length) return;
      this.#lengthBytes = 0;
      yield this.#pieces.take();
    }
  }

  #checkLength(): void {
    if (isMark(this.#length >>> 24)) throw new NotThriftError(false, 'speaks Thrift without the framed transport');
    if (this.#length < LEAST_MESSAGE_BYTES) throw new NotThriftError(false);
  }

  /** The size is judged with the first byte, which tells in what encoding to refuse, and text from Thrift. */
  #admit(first: number): void {
    if (first !== 0 && !isMark(first)) throw new NotThriftError(this.#length === SASL_START);
    this.encoding = first === COMPACT_MARK ? 'compact' : 'binary';
    if (this.#length <= this.maxBytes) return;
    throw new FrameTooLargeError(`a message of ${this.#length} bytes is over the limit of ${this.maxBytes}`);
  }
}
