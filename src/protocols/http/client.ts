import { setMaxListeners } from 'node:events';
import {
  Agent,
  type ClientRequest,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  type RequestOptions,
  request,
} from 'node:http';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createSecureContext } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { type Clock, systemClock } from '../../core/clock.ts';
import { hasCode, messageOf, StoppedError } from '../../core/errors.ts';
import { connect } from '../net/connect.ts';
import type { ClientTls } from '../net/tls.ts';

const MOST_TEXT_BYTES = 256 << 20;
const USUAL_SILENCE_MS = 60_000;
/** Below the 5 seconds after which the most impatient servers drop a connection. */
const SPARE_CONNECTION_MS = 4_000;

export interface HttpClientOptions {
  /** How long a server may neither take nor give a byte. 0 is for ever. */
  readonly silenceMs?: number | undefined;
  readonly connectTimeoutMs?: number;
  /** From when there is a connection to the end of the answer. */
  readonly requestTimeoutMs?: number;
  /** For `https:`. By default, the public authorities must vouch for the server's name. */
  readonly tls?: ClientTls | undefined;
  readonly clock?: Clock;
}

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers?: Readonly<OutgoingHttpHeaders> | undefined;
  /** A stream needs a `content-length` header. */
  readonly body?: Buffer | AsyncIterable<Buffer> | undefined;
}

export type Send = (body: HttpRequest['body']) => Promise<IncomingMessage>;

/** No answer came, so the request may or may not have been carried out. */
export class NoAnswerError extends Error {
  override readonly name = 'NoAnswerError';

  /** `wasStale` if the server closed a kept connection just as it was used again. */
  constructor(
    url: URL,
    cause: unknown,
    readonly wasStale: boolean,
  ) {
    super(`no answer from ${url.origin}: ${messageOf(cause)}`);
  }
}

/** Requests over connections that are kept. It follows no redirect, and its errors quote no path or query. */
export class HttpClient {
  /** By scheme. */
  readonly #agents = new Map<string, Agent>();
  readonly #closing = new AbortController();
  readonly #clock: Clock;
  readonly #silenceMs: number;

  constructor(private readonly options: HttpClientOptions = {}) {
    this.#clock = options.clock ?? systemClock;
    this.#silenceMs = options.silenceMs ?? USUAL_SILENCE_MS;
    setMaxListeners(0, this.#closing.signal);
  }

  /** Resolves at the head of the response. The caller reads its body to the end, or destroys it. */
  async send({ body, ...head }: HttpRequest): Promise<IncomingMessage> {
    return this.prepare(head)(body);
  }

  /** For requests that differ only in their bodies. */
  prepare({ method, url, headers }: Omit<HttpRequest, 'body'>): Send {
    // Node copies the options three times for each request, and a URL makes a dozen of them.
    const { protocol, hostname: host, port, path, auth } = urlToHttpOptions(url);
    const agent = this.#agentFor(url.protocol);
    const options = { protocol, host, port, path, method, headers, agent, ...(auth && { auth }) };
    return (body) => this.#exchange(url, options, body);
  }

  /** Makes the requests that are under way fail. */
  close(): void {
    this.#closing.abort();
    for (const agent of this.#agents.values()) agent.destroy();
  }

  #exchange(url: URL, options: RequestOptions, body: HttpRequest['body']): Promise<IncomingMessage> {
    const { signal } = this.#closing;
    return new Promise((resolve, reject) => {
      if (signal.aborted) throw new StoppedError();
      const outgoing = request(options).on('response', (response) => {
        // A server that answers early may not read the rest.
        resolve(response.on('end', () => outgoing.writableFinished || outgoing.destroy()));
      });
      const fail = (error: unknown): void => {
        const wasStale = outgoing.reusedSocket && hasCode(error, 'ECONNRESET', 'EPIPE');
        reject(signal.aborted ? new StoppedError() : new NoAnswerError(url, error, wasStale));
      };
      this.#limit(outgoing.on('error', fail));
      if (body === undefined || Buffer.isBuffer(body)) outgoing.end(body);
      else pipeline(body, outgoing).catch(fail);
    });
  }

  #limit(outgoing: ClientRequest): void {
    const { requestTimeoutMs } = this.options;
    if (this.#silenceMs > 0) {
      outgoing.setTimeout(this.#silenceMs, () =>
        outgoing.destroy(new Error(`it was silent for ${this.#silenceMs / 1000} s`)),
      );
    }
    if (requestTimeoutMs === undefined) return;
    const late = (): void => void outgoing.destroy(new Error(`${requestTimeoutMs} ms have passed`));
    outgoing.on('socket', () => outgoing.on('close', this.#clock.after(requestTimeoutMs, late)));
  }

  #agentFor(protocol: string): Agent {
    const agent = this.#agents.get(protocol) ?? this.#newAgent(protocol);
    this.#agents.set(protocol, agent);
    return agent;
  }

  #newAgent(protocol: string): Agent {
    const isSecure = protocol === 'https:';
    const settings = {
      tls: isSecure ? (this.options.tls ?? publicTrust()) : undefined,
      timeoutMs: this.options.connectTimeoutMs ?? this.#silenceMs,
      clock: this.#clock,
      signal: this.#closing.signal,
    };
    return Object.assign(new Agent({ keepAlive: true, timeout: SPARE_CONNECTION_MS }), {
      protocol,
      defaultPort: isSecure ? 443 : 80,
      createConnection(
        { host, port }: { host: string; port: number },
        made: (error: unknown, stream?: Duplex) => void,
      ) {
        connect({ ...settings, host, port }).then((stream) => made(null, stream), made);
      },
    });
  }
}

const publicTrust = (): ClientTls => ({ context: createSecureContext(), checks: 'chain and name' });

export async function textOf(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MOST_TEXT_BYTES) throw new Error('the answer is larger than 256 MiB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
