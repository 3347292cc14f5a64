import { crc32 } from 'node:zlib';
import { expect, test } from 'vitest';
import { digitsOf } from '../../src/core/digits.ts';
import { checkPackets } from '../../src/db/mysql/binlog/checksums.ts';
import { parseLsn, showLsn } from '../../src/db/postgres/replication/lsn.ts';

test('numbers that count up are spelt alike across the edges of what is remembered', () => {
  for (const count of [0, 999, 1000, 1001, 1999, 2000, 7, 2 ** 53 - 1, 2n ** 63n])
    expect(digitsOf(count)).toBe(`${count}`);
  for (const text of ['0/1', '0/F', '0/10000', '0/1000A', '1/5', '1/6', '16/B374D848', '16/B3740001', '16/B3750000']) {
    expect(showLsn(parseLsn(text))).toBe(text);
  }
});

test('one checksum of many events notices a flipped bit in any of them, and leaves them as they were', () => {
  const packetOf = (size) => {
    const packet = Buffer.alloc(5 + size, size);
    packet.writeUIntLE(size + 1, 0, 5);
    packet.writeUInt32LE(size, 5 + 9);
    packet.writeUInt32LE(crc32(packet.subarray(5, -4)), 1 + size);
    return packet;
  };
  const sound = Buffer.concat([23, 31, 300].map(packetOf));
  const bytes = Buffer.from(sound);
  expect(checkPackets(bytes, 0, bytes.length)).toEqual({ end: bytes.length, areSound: true });
  expect(checkPackets(bytes, 0, bytes.length - 1)).toEqual({ end: 64, areSound: true });
  expect(bytes).toEqual(sound);
  // A packet's sequence number is not part of its event.
  for (const at of [...sound.keys()].filter((at) => ![3, 31, 67].includes(at))) {
    const damaged = Buffer.from(sound);
    damaged[at] ^= 4;
    const { end, areSound } = checkPackets(damaged, 0, damaged.length);
    expect(areSound && end > at, `byte ${at}`).toBe(false);
  }
});
