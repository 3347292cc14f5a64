/** The other ends of the network cases. Each prepares its bytes once, so that it is not the slower side. */
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { closeSync, openSync, writevSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { int32, LF } from '../../src/core/bytes.ts';
import { connectTo, LOOPBACK } from '../senders.ts';
import type { Setting, Stage } from './case.ts';

type Peer = NonNullable<Stage['peer']>;

const REQUESTS_UNDER_WAY = 32;
const DATAGRAMS_A_TURN = 64;

export function streaming(port: number, messages: readonly string[]): Peer {
  return async (signal) => {
    const bytes = Buffer.from(`${messages.join('\n')}\n`);
    const socket = (await connectTo(port)).resume().on('error', () => {});
    while (!signal.aborted) if (!socket.write(bytes)) await once(socket, 'drain', { signal });
  };
}

/**
 * Keeps several requests under way, as several clients would, but on one connection, which keeps their order. A refusal
 * stalls the flow, which fails the case.
 */
function calling(port: number, requests: readonly Buffer[], acceptance: string): Peer {
  return async () => {
    const socket = (await connectTo(port)).setNoDelay().on('error', () => {});
    let [unread, next] = ['', 0];
    const call = () => socket.write(requests[next++ % requests.length]!);
    socket.setEncoding('latin1').on('data', (text) => {
      const answers = (unread + text).split(acceptance);
      unread = answers.pop()!;
      answers.forEach(call);
    });
    while (next < REQUESTS_UNDER_WAY) call();
  };
}

export function posting(port: number, bodies: readonly string[]): Peer {
  const head = (body: string) =>
    `POST /?site=shop HTTP/1.1\r\nHost: ${LOOPBACK}\r\nContent-Type: application/json; charset=utf-8\r\n` +
    `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n`;
  const requests = bodies.map((body) => Buffer.from(head(body) + body));
  return calling(port, requests, 'HTTP/1.1 200');
}

/** Scribe's `Log` calls, in Thrift's binary protocol. */
export function scribing(port: number, groups: readonly string[][]): Peer {
  const hex = (digits: string) => Buffer.from(digits, 'hex');
  const sized = (bytes: Buffer) => Buffer.concat([int32(bytes.length), bytes]);
  const entry = (line: string) => [
    hex('0b0001'),
    sized(Buffer.from('web')),
    hex('0b0002'),
    sized(Buffer.from(line)),
    hex('00'),
  ];
  const call = (lines: string[]) => [
    ...[hex('80010001'), sized(Buffer.from('Log')), int32(0)],
    ...[hex('0f00010c'), int32(lines.length), ...lines.flatMap(entry), hex('00')],
  ];
  const requests = groups.map((lines) => sized(Buffer.concat(call(lines))));
  return calling(port, requests, '\x08\0\0\0\0\0\0\0');
}

/** As fast as it can. The kernel drops what the agent has no time for, at the sender's cost. */
export function flooding(port: number, messages: readonly string[]): Peer {
  return async (signal) => {
    const datagrams = messages.map((message) => Buffer.from(message));
    const socket = createSocket('udp4').on('error', () => {});
    socket.bind(0, LOOPBACK).connect(port, LOOPBACK);
    await once(socket, 'connect');
    for (let next = 0; !signal.aborted; next++) {
      socket.send(datagrams[next % datagrams.length]!);
      if (next % DATAGRAMS_A_TURN === 0) await setImmediate();
    }
    socket.close();
  };
}

/** Writes each request's body as a line of the output. */
export function receiving({ port, output }: Setting): Peer {
  return async (signal) => {
    const file = openSync(join(output, 'received'), 'w');
    const server = createServer((request, response) => {
      const chunks: Buffer[] = [];
      request.on('data', (chunk) => chunks.push(chunk));
      request.on('end', () => {
        if (!signal.aborted) writevSync(file, [...chunks, Buffer.of(LF)]);
        response.end();
      });
    });
    server.listen(port, LOOPBACK);
    await once(signal, 'abort');
    server.close().closeAllConnections();
    closeSync(file);
  };
}
