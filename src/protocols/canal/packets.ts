/** The packets of Canal's TCP protocol, from CanalProtocol.proto. Each travels behind four bytes of length. */

import { byteLength, int32 } from '../../core/bytes.ts';
import { LengthFrames } from '../net/length-frames.ts';
import { bytes, int, message, string } from '../protobuf.ts';
import { closeField, openField, putInt } from '../protobuf-writer.ts';
import { ByteWriter } from '../rpc/byte-writer.ts';

export const PACKET_TYPE = {
  handshake: 1,
  login: 2,
  ack: 3,
  subscribe: 4,
  unsubscribe: 5,
  get: 6,
  messages: 7,
  clientAck: 8,
  rollback: 12,
} as const;
export const PACKET = { version: 2, type: 3, body: 5 } as const;
export const MESSAGES = { batchId: 1, entries: 2 } as const;
/** The id of a batch that has no entries. */
export const NO_BATCH = -1;
const MOST_REQUEST_BYTES = 1 << 20;
const LENGTH_BYTES = 4;

export const Packet = message({ version: [PACKET.version, int], type: [PACKET.type, int], body: [PACKET.body, bytes] });
export const Login = message({ user: [1, string], token: [2, string], destination: [5, string], filter: [7, string] });
export const Subscription = message({ destination: [1, string], filter: [7, string] });
export const Get = message({ destination: [1, string], size: [3, int], timeout: [4, int], unit: [5, int] });
/** An acknowledgement or a rollback. */
export const Verdict = message({ destination: [1, string], batchId: [3, int] });
const Handshake = message({ seed: [2, bytes] });
const Ack = message({ code: [1, int], message: [2, string] });

export function frameOf(type: number, body: Buffer): Buffer {
  const packet = Packet.encode({ version: 1, type, body });
  return Buffer.concat([int32(packet.length), packet]);
}

export const handshakeFrame = (seed: Buffer): Buffer => frameOf(PACKET_TYPE.handshake, Handshake.encode({ seed }));

export function ackFrame(error?: string): Buffer {
  return frameOf(PACKET_TYPE.ack, Ack.encode(error === undefined ? {} : { code: 400, message: error }));
}

/** The frame has its own copy of the entries. */
export function messagesFrame(batchId: number, entries: readonly Buffer[]): Buffer {
  const output = new ByteWriter(Buffer.allocUnsafe(byteLength(entries) + entries.length * 6 + 64));
  output.length = LENGTH_BYTES;
  putInt(output, PACKET.version, 1);
  putInt(output, PACKET.type, PACKET_TYPE.messages);
  const body = openField(output, PACKET.body);
  putInt(output, MESSAGES.batchId, batchId);
  for (const entry of entries) {
    const start = openField(output, MESSAGES.entries);
    closeField(output.fixed(entry), start);
  }
  closeField(output, body);
  output.buffer.writeInt32BE(output.length - LENGTH_BYTES);
  return output.finish();
}

/** Finds a client's packets in its chunks. */
export function requestFrames(): LengthFrames {
  return new LengthFrames(MOST_REQUEST_BYTES, (length) => {
    throw new Error(`its packet has ${length} bytes, and the limit is ${MOST_REQUEST_BYTES}`);
  });
}
