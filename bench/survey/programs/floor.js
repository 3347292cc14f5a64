// Does only the part of a case that no agent on Node can avoid. Arguments: METRICS-PORT KIND ARGUMENT...
import { spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { Agent, createServer, request } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { PassThrough } from 'node:stream';

const LOOPBACK = '127.0.0.1';
const BLOCKS_AT_ONCE = 3;
/** As by a file sink. */
const [WRITE_BYTES, SYNC_BYTES] = [1 << 20, 16 << 20];
const [metricsPort, kind, ...args] = process.argv.slice(2);
let events = 0;

/** Writes a stream to a file in large pieces, without looking at it. */
async function store(stream, eventBytes) {
  const to = await open('copy', 'w');
  let [chunks, bytes, unsyncedBytes] = [[], 0, 0];
  for await (const chunk of stream) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes < WRITE_BYTES) continue;
    await to.writev(chunks);
    events += bytes / eventBytes;
    unsyncedBytes = (unsyncedBytes + bytes) % SYNC_BYTES;
    if (unsyncedBytes < bytes) await to.datasync();
    [chunks, bytes] = [[], 0];
  }
}

const FLOORS = {
  udp: (port) =>
    createSocket({ type: 'udp4', recvBufferSize: 4 << 20 })
      .on('message', () => events++)
      .bind(Number(port), LOOPBACK),

  /** With `eventsACall`, it answers as Scribe does whenever it has had a call's worth of bytes. */
  tcp: (port, eventBytes, eventsACall = Infinity) =>
    createTcpServer({ noDelay: true }, async (socket) => {
      async function* answering() {
        let calls = 0;
        for await (const chunk of socket) {
          calls += chunk.length / eventBytes / eventsACall;
          for (; calls >= 1; calls--) socket.write('\x08\0\0\0\0\0\0\0');
          yield chunk;
        }
      }
      await store(answering(), eventBytes);
    }).listen(Number(port), LOOPBACK),

  /** Parses no body, and stores the `share` of it that its events make up. */
  'http-server'(port, eventBytes, share) {
    const bodies = new PassThrough({ objectMode: true, highWaterMark: 256 }).setMaxListeners(0);
    createServer((incoming, response) => {
      const answer = () => response.end();
      incoming.on('data', (chunk) => bodies.write(chunk.subarray(0, chunk.length * share)));
      incoming.on('end', () => (bodies.writableNeedDrain ? bodies.once('drain', answer) : answer()));
    }).listen(Number(port), LOOPBACK);
    return store(bodies, eventBytes);
  },

  /** One request at a time, as the sink's order demands. */
  'http-client'(port, line) {
    const options = { host: LOOPBACK, port, method: 'POST', agent: new Agent({ keepAlive: true }) };
    const body = Buffer.from(line);
    const answered = (response) => {
      events++;
      response.resume().on('close', post);
    };
    // The receiver may not be listening yet.
    const post = () => request(options, answered).on('error', post).end(body);
    post();
  },

  /** With a `pattern`, each line is searched for it. */
  async copy(file, lines, pattern) {
    const [from, to, regex] = [await open(file), await open('copy', 'w'), pattern && new RegExp(pattern)];
    const piece = Buffer.alloc((await from.stat()).size);
    for (let round = 1; ; round++, events += Number(lines)) {
      await from.read(piece, 0, piece.length, 0);
      if (regex) for (const line of piece.toString('latin1').split('\n')) regex.exec(line);
      await to.write(piece);
      if (round % Math.ceil(SYNC_BYTES / piece.length) === 0) await to.datasync();
    }
  },

  pipe: (file, lineBytes) =>
    store(spawn('cat', Array(100).fill(file), { stdio: ['ignore', 'pipe', 'ignore'] }).stdout, lineBytes),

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
