import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { Condition, Serial } from '../../core/async.ts';
import { hasCode, messageOf, StoppedError } from '../../core/errors.ts';
import type { Connection, TcpProtocol } from '../net/tcp-server.ts';
import { readBody } from './body.ts';
import { HttpRefusal } from './refusal.ts';

/** Requests that one client has sent ahead of their answers. */
const MOST_PIPELINED = 256;

export interface Request {
  readonly message: IncomingMessage;
  /** Reads the body, decompressed, and hands it to `use`. Its memory counts as taken until `use` resolves. */
  body<T>(use: (chunks: Buffer[]) => Promise<T>): Promise<T>;
}

/** What `done` resolves to if the answer has content. */
export class Reply {
  constructor(
    readonly headers: ReadonlyMap<string, string>,
    readonly body: Buffer,
  ) {}
}

/**
 * Takes a request in. The answer is 200 once `done` resolves, and meanwhile the client's next request is taken in.
 * Either step may throw an `HttpRefusal`.
 */
export type Endpoint = (request: Request) => Promise<{ readonly done: Promise<unknown> }>;

export interface HttpLimits {
  readonly maxRequestBytes: number;
  readonly maxHeaderBytes: number;
  readonly idleTimeoutMs: number;
  /** Fewer than usual, where answers are large. */
  readonly maxPipelined?: number;
}

class Client {
  readonly turns = new Serial();
  readonly changed = new Condition();
  unanswered = 0;
  isLeaving = false;

  constructor(readonly connection: Connection) {}

  readonly answered = (): void => {
    this.unanswered--;
    if (this.isLeaving) this.changed.notify();
  };

  readonly leave = (): void => {
    this.isLeaving = true;
    this.changed.notify();
  };
}

/** Node's HTTP parser on the connections of a `TcpServer`, whose limits, TLS and memory budget apply. */
export class HttpServer {
  readonly #server: Server;
  readonly #clients = new WeakMap<Duplex, Client>();
  readonly protocol: TcpProtocol = {
    serve: (connection) => this.#serve(connection),
    busyReply: rawReply(503, 'too many connections'),
  };

  constructor(
    private readonly limits: HttpLimits,
    private readonly endpoint: Endpoint,
  ) {
    const options = {
      maxHeaderSize: limits.maxHeaderBytes,
      keepAliveTimeout: limits.idleTimeoutMs,
      connectionsCheckingInterval: Math.min(limits.idleTimeoutMs, 5000),
      headersTimeout: limits.idleTimeoutMs,
      requestTimeout: limits.idleTimeoutMs * 10,
    };
    this.#server = createServer(options, (message, response) => void this.#answer(message, response, false));
    this.#server.on('checkContinue', (message, response) => void this.#answer(message, response, true));
    this.#server.on('clientError', (error, stream) => this.#refuseStream(error, stream));
    // A client that has finished sending is still owed its answer.
    Object.assign(this.#server, { httpAllowHalfOpen: true });
  }

  /** Starts the deadlines, which Node watches only once it believes that it listens. */
  start(): void {
    this.#server.emit('listening');
  }

  close(): void {
    this.#server.close();
  }

  async #serve(connection: Connection): Promise<void> {
    const { stream, stopping } = connection;
    if (stream.destroyed) return;
    const client = new Client(connection);
    this.#clients.set(stream, client);
    this.#server.emit('connection', stream);
    stream.once('close', client.leave);
    void stopping.then(client.leave);
    await client.changed.until(() => client.isLeaving && (client.unanswered === 0 || stream.destroyed));
  }

  async #answer(message: IncomingMessage, response: ServerResponse, awaitsConsent: boolean): Promise<void> {
    const client = this.#clients.get(message.socket)!;
    const body: Request['body'] = (use) =>
      readBody(message, client.connection, this.limits.maxRequestBytes, use, () => {
        if (awaitsConsent) response.writeContinue();
      });
    client.unanswered++;
    response.on('close', client.answered);
    try {
      if (client.unanswered > (this.limits.maxPipelined ?? MOST_PIPELINED))
        throw new HttpRefusal(503, 'too many requests are waiting for an answer');
      const { done } = await client.turns.run(() => {
        if (client.isLeaving) throw new StoppedError();
        return this.endpoint({ message, body });
      });
      const reply = await done;
      if (reply instanceof Reply) response.setHeaders(new Map(reply.headers)).end(reply.body);
      else response.end();
    } catch (error) {
      const refusal = error instanceof HttpRefusal ? error : new HttpRefusal(503, messageOf(error));
      if (!client.isLeaving) client.connection.refuse(`${refusal.status}, ${refusal.message}`);
      response.writeHead(refusal.status, { 'Content-Type': 'text/plain; charset=utf-8', ...refusal.headers });
      response.end(`${refusal.message}\n`);
      // The rest is discarded, not cut off: many clients read no answer until they have sent all.
      message.unpipe().resume();
    }
  }

  #refuseStream(error: Error, stream: Duplex): void {
    const client = this.#clients.get(stream)!;
    if (client.isLeaving) return;
    client.leave();
    const isLate = hasCode(error, 'ERR_HTTP_REQUEST_TIMEOUT');
    if (isLate || ('code' in error && String(error.code).startsWith('HPE_'))) {
      const status = isLate ? 408 : hasCode(error, 'HPE_HEADER_OVERFLOW') ? 431 : 400;
      const reason = isLate ? 'no complete request came in time' : `this is not valid HTTP (${error.message})`;
      client.connection.refuse(`${status}, ${reason}`);
      // An answer out of turn would be taken for that to an earlier request.
      if (client.unanswered === 0) return void stream.write(rawReply(status, reason));
    }
    stream.destroy();
  }
}

function rawReply(status: number, reason: string): string {
  const headers = `Connection: close\r\nContent-Type: text/plain\r\nContent-Length: ${reason.length + 1}`;
  return `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${reason}\n`;
}
