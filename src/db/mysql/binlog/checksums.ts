/**
 * A call of zlib's CRC-32 costs more than a small event's bytes do, so one call checks all the events that have arrived.
 * Any bytes followed by their own CRC leave the same state. `RESET` and the zero that begins a packet lead from that
 * state to the initial one, so with it in place of each packet's header, the sum of all is that of one sound event.
 */
import { crc32 } from 'node:zlib';
import { EVENT, HEADER_BYTES, uint32 } from './events.ts';

/** Three bytes of length and a sequence number. A zero and the event follow. */
export const PACKET_HEADER = 4;
const BEFORE_EVENT = PACKET_HEADER + 1;
const RESET = 0x2a_c0_d9_2f;
const SOUND = 0x21_44_df_1c;

/** `bytes[start .. end]` ends in its checksum. */
export function isSound(bytes: Buffer, start: number, end: number): boolean {
  return crc32(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start)) === SOUND;
}

/**
 * Checks the whole packets of plain events from `start` on. Returns where they end, and whether all are sound. Their
 * sequence numbers are lost.
 */
export function checkPackets(bytes: Buffer, start: number, limit: number): { end: number; areSound: boolean } {
  let end = start;
  while (limit - end >= BEFORE_EVENT + HEADER_BYTES) {
    const size = uint32(bytes, end + BEFORE_EVENT + 9);
    const isPlain = bytes[end + PACKET_HEADER] === 0 && bytes[end + BEFORE_EVENT + 4] !== EVENT.formatDescription;
    if (!isPlain || (uint32(bytes, end) & 0xff_ffff) !== size + 1 || BEFORE_EVENT + size > limit - end) break;
    if (size < HEADER_BYTES) break;
    put(bytes, end, RESET);
    end += BEFORE_EVENT + size;
  }
  const areSound = end > start && isSound(bytes, start + BEFORE_EVENT, end);
  for (let at = start; at < end; ) {
    const size = uint32(bytes, at + BEFORE_EVENT + 9);
    put(bytes, at, size + 1);
    at += BEFORE_EVENT + size;
  }
  return { end, areSound };
}

function put(bytes: Buffer, at: number, word: number): void {
  bytes[at] = word;
  bytes[at + 1] = word >> 8;
  bytes[at + 2] = word >> 16;
  bytes[at + 3] = word >> 24;
}
