// Does only the part of a case that no agent on Node can avoid. Arguments: METRICS-PORT KIND ARGUMENT...
import { createSocket } from 'node:dgram';
import { readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { createServer } from 'node:http';

const LOOPBACK = '127.0.0.1';
const BLOCKS_AT_ONCE = 3;
const [metricsPort, kind, ...args] = process.argv.slice(2);
let events = 0;

const FLOORS = {
  udp: (port) =>
    createSocket({ type: 'udp4', recvBufferSize: 4 << 20 })
      .on('message', () => events++)
      .bind(Number(port), LOOPBACK),

  'http-server': (port, eventsARequest) =>
    createServer((incoming, response) => {
      incoming.resume().on('end', () => {
        events += Number(eventsARequest);
        response.end();
      });
    }).listen(Number(port), LOOPBACK),

  /** Every 16 MiB or so is synced, as by a file sink. */
  async copy(file, lines) {
    const [from, to] = [await open(file), await open('copy', 'w')];
    const piece = Buffer.alloc((await from.stat()).size);
    for (let round = 1; ; round++, events += Number(lines)) {
      await from.read(piece, 0, piece.length, 0);
      await to.write(piece);
      if (round % Math.ceil((16 << 20) / piece.length) === 0) await to.datasync();
    }
  },

  async codec(name, file, lines) {
    const compress = (await import('../../../dist/formats/compression/compressors.js'))[name];
    const piece = readFileSync(file);
    const compressForever = async () => {
      for (; ; events += Number(lines)) await compress(piece);
    };
    await Promise.all(Array.from({ length: BLOCKS_AT_ONCE }, compressForever));
  },
};

createServer((_, response) => response.end(JSON.stringify({ floor: { EventDrainSuccessCount: events } }))).listen(
  Number(metricsPort),
  LOOPBACK,
);
await FLOORS[kind](...args);
