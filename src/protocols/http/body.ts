import type { IncomingMessage } from 'node:http';
import type { Transform } from 'node:stream';
import { createUnzip } from 'node:zlib';
import { StoppedError } from '../../core/errors.ts';
import type { Ending, Receiver } from '../net/intake.ts';
import type { Connection } from '../net/tcp-server.ts';
import { HttpRefusal } from './refusal.ts';

/** Collects a request's body within the server's memory budget. `consent` is called unless the headers rule it out. */
export async function readBody<T>(
  message: IncomingMessage,
  connection: Connection,
  maxBytes: number,
  use: (chunks: Buffer[]) => Promise<T>,
  consent: () => void,
): Promise<T> {
  const tooLarge = (): Error => new HttpRefusal(413, `the request is larger than ${maxBytes} bytes`);
  const length = Number(message.headers['content-length']);
  if (length > maxBytes) throw tooLarge();
  const unzip = decompressorOf(message);
  consent();
  const chunks: Buffer[] = [];
  let result: T | undefined;
  const receiver = {
    heldBytes: 0,
    isWhole: false as boolean,
    receive(chunk: Buffer) {
      receiver.heldBytes += chunk.length;
      if (receiver.heldBytes > maxBytes) throw tooLarge();
      chunks.push(chunk);
      receiver.isWhole = !unzip && receiver.heldBytes === length;
    },
    async end(ending: Ending) {
      if (ending === 'stopped') throw new StoppedError();
      if (unzip?.errored) throw new HttpRefusal(400, `the body cannot be decompressed: ${unzip.errored.message}`);
      if (ending === 'broken') throw new HttpRefusal(408, 'the body was left unfinished');
      result = await use(chunks);
    },
  } satisfies Receiver;
  try {
    await connection.read(receiver, unzip ?? message);
    return result as T;
  } finally {
    if (unzip) {
      message.unpipe().resume();
      unzip.destroy();
    }
  }
}

function decompressorOf(message: IncomingMessage): Transform | undefined {
  const coding = message.headers['content-encoding']?.toLowerCase() || 'identity';
  if (coding === 'identity') return undefined;
  if (!['gzip', 'x-gzip', 'deflate'].includes(coding)) {
    throw new HttpRefusal(415, 'the Content-Encoding must be gzip or deflate', { 'Accept-Encoding': 'gzip, deflate' });
  }
  const unzip = createUnzip({ chunkSize: 64 << 10 }).on('error', () => {});
  message.once('close', () => message.readableEnded || unzip.destroy());
  return message.pipe(unzip);
}
