import { once } from 'node:events';
import { createConnection, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { deferred } from '../../core/async.ts';
import type { Clock } from '../../core/clock.ts';
import { codedError, messageOf, StoppedError } from '../../core/errors.ts';
import { formatAddress, KEEP_ALIVE_MS } from './address.ts';
import { type ClientTls, initiateTls } from './tls.ts';

export interface ConnectOptions {
  readonly host: string;
  readonly port: number;
  readonly clock: Clock;
  /** For the name look-up, the connection and the TLS handshake together. */
  readonly timeoutMs: number;
  readonly tls?: ClientTls | undefined;
  /** A layer between the socket and TLS, such as compression. */
  readonly underTls?: ((socket: Socket) => Duplex) | undefined;
  /** How much a plain socket goes on reading while it is paused. */
  readonly readAheadBytes?: number | undefined;
  /** Gives up the attempt. It has no effect on a connection that was made. */
  readonly signal?: AbortSignal | undefined;
}

/** Opens a connection. Its layers close together, and an error that nobody listens for only closes it. */
export async function connect(options: ConnectOptions): Promise<Duplex> {
  const { host, port, clock, timeoutMs, signal } = options;
  if (signal?.aborted) throw new StoppedError();
  const socket = createConnection({
    host,
    port,
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: KEEP_ALIVE_MS,
    ...(options.readAheadBytes && { readableHighWaterMark: options.readAheadBytes }),
  });
  const givenUp = deferred<never>();
  const stop = (): void => givenUp.reject(new StoppedError());
  const cancel = clock.after(timeoutMs, () => givenUp.reject(codedError('ETIMEDOUT', `no answer in ${timeoutMs} ms`)));
  signal?.addEventListener('abort', stop);
  try {
    return await Promise.race([establish(socket, options), givenUp.promise]);
  } catch (error) {
    socket.destroy();
    if (error instanceof StoppedError) throw error;
    // A name with several addresses fails with one error for each.
    const cause: NodeJS.ErrnoException = error instanceof AggregateError ? error.errors[0] : error;
    const reason = cause.code === 'ECONNREFUSED' ? 'the connection was refused' : messageOf(cause);
    throw codedError(cause.code ?? 'EPROTO', `cannot connect to ${formatAddress(host, port)}: ${reason}`, error);
  } finally {
    cancel();
    signal?.removeEventListener('abort', stop);
  }
}

async function establish(socket: Socket, { host, tls, underTls }: ConnectOptions): Promise<Duplex> {
  socket.on('error', () => {});
  await once(socket, 'connect');
  const carrier = underTls ? layered(socket, underTls(socket)) : socket;
  return tls ? initiateTls(carrier, host, tls) : carrier;
}

/** Makes a layer fail with its socket, and the socket close with the layer. */
export function layered(socket: Socket, layer: Duplex): Duplex {
  socket.on('error', (error) => layer.destroy(error));
  socket.once('close', () => socket.readableEnded || layer.destroy());
  layer.on('error', () => {}).once('close', () => (layer.writableFinished ? socket.destroySoon() : socket.destroy()));
  return layer;
}
