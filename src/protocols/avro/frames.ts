import { type Message, MessagePieces } from '../../core/message-pieces.ts';
import { AvroWriter } from './binary.ts';

/**
 * The framing of Avro's Netty transport, which is not that of the specification. All numbers are big-endian int32:
 *
 *     serial | number of buffers | length | bytes | length | bytes ...
 *
 * The buffers together are the message, and may be split anywhere. A reply repeats the serial of its call.
 */
export interface Frame extends Message {
  readonly serial: number;
}

const HEAD_BYTES = 8;
const LENGTH_BYTES = 4;
export const FRAME_OVERHEAD_BYTES = HEAD_BYTES + LENGTH_BYTES;
/** Java's buffers are of 8 KiB. Text, TLS, zlib and Thrift all read as far larger counts. */
const MOST_BUFFERS = 1 << 20;

export class NotAvroError extends Error {
  override readonly name = 'NotAvroError';

  constructor(head: Buffer) {
    const isZlib = head[0] === 0x78 && head.readUInt16BE(0) % 31 === 0;
    super(isZlib ? 'it compresses, and this end has no compression-type = deflate' : 'it does not speak Avro RPC');
  }
}

export class FrameTooLargeError extends Error {
  override readonly name = 'FrameTooLargeError';

  constructor(
    readonly serial: number,
    maxBytes: number,
  ) {
    super(`a message is over the limit of ${maxBytes} bytes`);
  }
}

/** A writer for a message, with room before it for `sealFrame`. */
export function frameWriter(room?: Buffer): AvroWriter {
  const writer = new AvroWriter(room);
  writer.reserve(FRAME_OVERHEAD_BYTES);
  writer.length = FRAME_OVERHEAD_BYTES;
  return writer;
}

/** `restBytes` more of the message follow the result. */
export function sealFrame(writer: AvroWriter, serial: number, restBytes = 0): Buffer {
  const frame = writer.finish();
  frame.writeInt32BE(serial, 0);
  frame.writeInt32BE(1, 4);
  frame.writeInt32BE(frame.length - FRAME_OVERHEAD_BYTES + restBytes, HEAD_BYTES);
  return frame;
}

/** Cuts a connection's bytes into frames. */
export class FrameDecoder {
  /** The head of a frame or the length of a buffer, as far as it has come. */
  readonly #field = Buffer.alloc(HEAD_BYTES);
  #fieldFilled = 0;
  #serial = 0;
  /** With the one that is being read. 0 between frames. */
  #buffersLeft = 0;
  /** Of the buffer that is being read. -1 before its length is known. */
  #bytesLeft = -1;
  readonly #pieces = new MessagePieces();

  constructor(private readonly maxBytes: number) {}

  get heldBytes(): number {
    return this.#pieces.length;
  }

  /** Takes the chunk over. After an error the connection is of no more use. */
  *push(chunk: Buffer): Generator<Frame> {
    for (let at = 0; at < chunk.length; ) {
      if (this.#bytesLeft < 0) {
        at = this.#readField(chunk, at);
      } else {
        const piece = chunk.subarray(at, at + this.#bytesLeft);
        this.#pieces.add(piece);
        this.#bytesLeft -= piece.length;
        at += piece.length;
      }
      if (this.#bytesLeft !== 0) continue;
      this.#bytesLeft = -1;
      if (--this.#buffersLeft === 0) yield { serial: this.#serial, ...this.#pieces.take() };
    }
  }

  #readField(chunk: Buffer, from: number): number {
    const size = this.#buffersLeft === 0 ? HEAD_BYTES : LENGTH_BYTES;
    let at = from;
    while (this.#fieldFilled < size && at < chunk.length) this.#field[this.#fieldFilled++] = chunk[at++]!;
    if (this.#fieldFilled < size) return at;
    this.#fieldFilled = 0;
    if (size === HEAD_BYTES) {
      this.#serial = this.#field.readInt32BE(0);
      this.#buffersLeft = this.#field.readUInt32BE(4);
      if (this.#buffersLeft === 0 || this.#buffersLeft > MOST_BUFFERS) throw new NotAvroError(this.#field);
    } else {
      this.#bytesLeft = this.#field.readUInt32BE(0);
      if (this.heldBytes + this.#bytesLeft > this.maxBytes) throw new FrameTooLargeError(this.#serial, this.maxBytes);
    }
    return at;
  }
}
