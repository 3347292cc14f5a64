import { isIP, type Socket } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { apiVersionsV0, Connection, type ConnectionOptions, type SASLOptions } from '@platformatic/kafka';
import { discard } from '../../core/discard.ts';
import { StoppedError } from '../../core/errors.ts';
import { type Address, formatAddress, KEEP_ALIVE_MS } from '../net/address.ts';
import type { ClientTls } from '../net/tls.ts';
import { explained } from './errors.ts';

/** A broker remembers this many batches of a producer, and so can tell a repeat of no more. */
export const MOST_IN_FLIGHT = 5;

export interface BrokerOptions {
  readonly clientId: string;
  readonly connectTimeoutMs: number;
  readonly requestTimeoutMs: number;
  readonly tls: ClientTls | undefined;
  readonly sasl: SASLOptions | undefined;
}

/** One connection to a broker. It is not reopened: whoever finds it `isBroken` makes another. */
export class Broker {
  readonly #connection: Connection;
  readonly #name: string;
  readonly #ready: Promise<void>;
  readonly #versions = new Map<number, number>();
  #isBroken = false;

  constructor(address: Address, options: BrokerOptions) {
    this.#name = `Kafka at ${formatAddress(address.host, address.port)}`;
    this.#connection = new Connection(options.clientId, connectionOptions(address, options));
    this.#connection.on('error', () => this.close()).on('close', () => this.close());
    this.#ready = this.#open(address, options);
  }

  get isBroken(): boolean {
    return this.#isBroken;
  }

  /** Requests reach the broker in the order of the calls. */
  async call<Response>(request: (connection: Connection) => Promise<Response>): Promise<Response> {
    await this.#ready;
    return request(this.#connection).catch((error: unknown) => Promise.reject(explained(error, this.#name)));
  }

  /** For use inside `call`. */
  speaks({ key, version }: { key: number; version: number }): boolean {
    return (this.#versions.get(key) ?? -1) >= version;
  }

  /** Calls that are under way fail. */
  close(): void {
    if (this.#isBroken) return;
    this.#isBroken = true;
    // Without an error, the library would wait out its timeout for a connection that is still being made.
    this.#connection.socket?.on('error', () => {}).destroy(new StoppedError());
    if (this.#connection.isConnected()) this.#connection.close(() => {});
  }

  async #open({ host, port }: Address, { tls, sasl }: BrokerOptions): Promise<void> {
    try {
      await new Promise<void>((resolve, reject) =>
        this.#connection.connect(host, port, (error) => (error ? reject(error) : resolve())),
      );
      discardWhenSent(this.#connection.socket);
      const { apiKeys } = await apiVersionsV0.api.async(this.#connection, '', '');
      for (const { apiKey, maxVersion } of apiKeys) this.#versions.set(apiKey, maxVersion);
    } catch (error) {
      this.close();
      const { message } = explained(error, `cannot connect to ${this.#name}`);
      const protocol = sasl ? `SASL_${tls ? 'SSL' : 'PLAINTEXT'}` : tls ? 'SSL' : 'PLAINTEXT';
      throw new Error(/closed|TLS/.test(message) ? `${message} (is ${protocol} its security.protocol?)` : message);
    }
  }
}

/** The library copies each request into a new buffer, which it keeps until the answer but never reads again. */
function discardWhenSent(socket: Socket): void {
  const write = socket.write.bind(socket);
  socket.write = (request: Buffer) => write(request, (error) => error || discard(request));
}

function connectionOptions({ host }: Address, options: BrokerOptions): ConnectionOptions {
  const { tls, sasl } = options;
  return {
    connectTimeout: options.connectTimeoutMs,
    requestTimeout: options.requestTimeoutMs,
    maxInflights: MOST_IN_FLIGHT,
    keepAlive: { initialDelay: KEEP_ALIVE_MS },
    tlsServerName: !isIP(host),
    ...(sasl && { sasl }),
    ...(tls && {
      tls: {
        secureContext: tls.context,
        rejectUnauthorized: tls.checks !== 'nothing',
        checkServerIdentity: (_, peer) => (tls.checks === 'chain' ? undefined : checkServerIdentity(host, peer)),
      },
    }),
  };
}
