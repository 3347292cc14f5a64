import { mayGoUnheard } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { type Clock, finishesWithin } from '../../core/clock.ts';
import { messageOf, StoppedError } from '../../core/errors.ts';
import type { Message } from '../../core/message-pieces.ts';
import type { GssContext } from '../kerberos/gss-context.ts';
import type { Receiver } from '../net/intake.ts';
import type { Connection, TcpProtocol } from '../net/tcp-server.ts';
import { FrameDecoder, FrameTooLargeError, NotThriftError } from './frames.ts';
import { readerOf } from './reader.ts';
import { codeReply, exceptionReply, PROTOCOL_ERROR, UNKNOWN_METHOD } from './replies.ts';
import { SaslHandshake, saslRefusal } from './sasl.ts';
import { type CallShape, type EventService, STORED, TRY_AGAIN } from './service.ts';
import { Kind, MalformedThriftError, type MessageHead } from './types.ts';

const NOT_THRIFT_REPLY = 'Refused: this port takes events by framed Thrift.\n';
const UNREAD_CALL: MessageHead = { name: '', kind: Kind.CALL, serial: 0 };

export interface ResponderOptions {
  readonly service: EventService;
  readonly maxMessageBytes: number;
  /** The property that sets it, for refusals. */
  readonly limitName: string;
  /** Gives a context for each client, which must then authenticate in time. */
  readonly kerberos?: (() => Promise<GssContext>) | undefined;
  readonly handshakeTimeoutMs: number;
  readonly clock: Clock;
  /** Resolves when there was room for the events. If it or `accepted` rejects, the client is told to try again. */
  handle(shape: CallShape, batches: readonly Batch[]): Promise<{ readonly accepted: Promise<unknown> }>;
}

/** The server of a service that takes events. It answers each call in the encoding of that call. */
export function thriftProtocol(options: ResponderOptions): TcpProtocol {
  return { serve: (connection) => new Responder(connection, options).serve() };
}

class Responder implements Receiver {
  readonly #frames: FrameDecoder;
  /** Until the client is admitted. */
  #handshake: SaslHandshake | undefined;
  /** The call that is being read, for a refusal. */
  #head = UNREAD_CALL;
  #answered: Promise<void> | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly options: ResponderOptions,
  ) {
    this.#frames = new FrameDecoder(options.maxMessageBytes);
    this.#handshake = options.kerberos && new SaslHandshake(connection.stream);
  }

  get heldBytes(): number {
    return (this.#handshake ?? this.#frames).heldBytes;
  }

  async serve(): Promise<void> {
    const reading = mayGoUnheard(this.connection.read(this));
    if (this.#handshake) await this.#authenticate(this.#handshake);
    try {
      await reading.finally(() => this.#answered);
    } catch (error) {
      this.#send(this.#refusalOf(error));
      throw error;
    }
  }

  async receive(chunk: Buffer): Promise<void> {
    if (this.#handshake) return this.#handshake.push(chunk);
    for (const frame of this.#frames.push(chunk)) {
      try {
        await this.#take(frame);
      } finally {
        frame.block?.release();
      }
    }
  }

  end(): void {
    // A client that hangs up between two messages, as a health check does, is no refusal.
    this.#handshake?.fail(new StoppedError());
  }

  async #authenticate(handshake: SaslHandshake): Promise<void> {
    const { kerberos, clock, handshakeTimeoutMs } = this.options;
    const verdict = handshake.asServer(kerberos!);
    try {
      if (!(await finishesWithin(clock, handshakeTimeoutMs, verdict))) {
        throw new Error(`no Kerberos handshake within ${handshakeTimeoutMs} ms`);
      }
    } catch (error) {
      handshake.fail(error as Error);
      // The cause may name the keytab, and stays in our log.
      this.#send(saslRefusal('this port admits only clients that authenticate by Kerberos'));
      throw error;
    }
    this.#handshake = undefined;
    this.#send(await verdict);
  }

  async #take({ message, block }: Message): Promise<void> {
    const { service, handle } = this.options;
    // Clients expect their replies in order.
    await this.#answered;
    const reader = readerOf(message);
    const head = reader.message();
    this.#head = head;
    if (head.kind !== Kind.CALL) throw new MalformedThriftError('the message is not a call');
    const shape = service.methods.get(head.name);
    const batches = shape && new service.Decoder(reader).readArguments(shape, block);
    this.#head = UNREAD_CALL;
    if (!batches) {
      const reason = `there is no method "${head.name}"`;
      this.connection.refuse(reason);
      return this.#send(exceptionReply(reader.encoding, head, UNKNOWN_METHOD, reason));
    }
    const { encoding } = reader;
    const stored = (): void => this.#send(codeReply(encoding, head, STORED));
    const failed = (): void => this.#send(codeReply(encoding, head, TRY_AGAIN));
    await handle(shape, batches).then(({ accepted }) => {
      this.#answered = accepted.then(stored, failed);
    }, failed);
  }

  #refusalOf(error: unknown): Buffer | string {
    if (error instanceof NotThriftError)
      return error.isSasl ? saslRefusal('this port has no Kerberos') : NOT_THRIFT_REPLY;
    const limit = error instanceof FrameTooLargeError ? ` (${this.options.limitName})` : '';
    return exceptionReply(this.#frames.encoding, this.#head, PROTOCOL_ERROR, messageOf(error) + limit);
  }

  #send(reply: Buffer | string): void {
    if (this.connection.stream.writable) this.connection.stream.write(reply);
  }
}
