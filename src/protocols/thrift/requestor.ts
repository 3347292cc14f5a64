import type { Duplex } from 'node:stream';
import type { Batch } from '../../core/batch.ts';
import { Block } from '../../core/blocks.ts';
import type { Clock } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import type { GssContext } from '../kerberos/gss-context.ts';
import { formatAddress } from '../net/address.ts';
import { connect } from '../net/connect.ts';
import type { ClientTls } from '../net/tls.ts';
import { awaitHandshake, Caller } from '../rpc/caller.ts';
import type { Dial, Link } from '../rpc/link.ts';
import { appendBatchFrame, STATUS_NAMES } from './flume.ts';
import { FrameDecoder, LENGTH_BYTES } from './frames.ts';
import { readCodeReply } from './replies.ts';
import { SaslHandshake } from './sasl.ts';
import { STORED, TRY_AGAIN } from './service.ts';
import type { Encoding } from './types.ts';

const MOST_REPLY_BYTES = 1 << 20;
const ENVELOPE_BYTES = 64;
/** What the binary encoding may add to an event beyond the sender's estimate, so that a frame seldom has to grow. */
const SLACK_BYTES = 32;

export interface ThriftDialOptions {
  readonly encoding: Encoding;
  /** The receiver's limit. Thrift has no way to ask for it. */
  readonly maxMessageBytes: number;
  /** For the connection, and again for Kerberos. */
  readonly connectTimeoutMs: number;
  readonly clock: Clock;
  readonly tls?: ClientTls | undefined;
  /** Logs in, and begins a conversation with the service on a host. */
  readonly kerberos?: ((host: string) => Promise<GssContext>) | undefined;
}

export function thriftDial(options: ThriftDialOptions): Dial {
  const { connectTimeoutMs: timeoutMs, clock, tls, kerberos } = options;
  return async (endpoint, signal) => {
    const link = new ThriftLink(await connect({ ...endpoint, clock, timeoutMs, tls, signal }), options);
    if (!kerberos) return link;
    try {
      await awaitHandshake(link.authenticate(kerberos(endpoint.host)), () => link.close(), {
        clock,
        timeoutMs,
        signal,
      });
      return link;
    } catch (cause) {
      const address = formatAddress(endpoint.host, endpoint.port);
      throw new Error(`no Kerberos handshake with ${address}: ${messageOf(cause)}`, { cause });
    }
  };
}

class ThriftLink extends Caller<number> implements Link {
  readonly isOrdered = false;
  readonly maxRequestBytes: number;
  readonly #encoding: Encoding;
  readonly #frames = new FrameDecoder(MOST_REPLY_BYTES);
  #handshake: SaslHandshake | undefined;
  #hasAnswered = false;

  constructor(stream: Duplex, { encoding, maxMessageBytes }: ThriftDialOptions) {
    super(stream);
    this.#encoding = encoding;
    this.maxRequestBytes = maxMessageBytes;
  }

  async authenticate(context: Promise<GssContext>): Promise<void> {
    const handshake = new SaslHandshake(this.stream);
    this.#handshake = handshake;
    void this.broken.then((error) => handshake.fail(error));
    await handshake.asClient(await context);
    this.#handshake = undefined;
  }

  call(events: Batch, expectedBytes: number): Promise<void> | undefined {
    const block = Block.fitting(expectedBytes + events.count * SLACK_BYTES + ENVELOPE_BYTES);
    const frame = appendBatchFrame(this.#encoding, this.serial, events, block.bytes);
    if (frame.length - LENGTH_BYTES > this.maxRequestBytes) {
      block.release();
      return undefined;
    }
    return this.exchange(frame, block).then(
      (status) => this.#judge(status),
      (cause: Error) => {
        if (this.#hasAnswered) throw cause;
        // Flume hangs up on a client that differs from it, and says nothing.
        throw new Error(`${cause.message} (both ends must agree on protocol, ssl and kerberos)`, { cause });
      },
    );
  }

  protected *repliesIn(chunk: Buffer): Iterable<[number, number]> {
    if (this.#handshake) return this.#handshake.push(chunk);
    for (const { message } of this.#frames.push(chunk)) {
      this.#hasAnswered = true;
      yield readCodeReply(message);
    }
  }

  #judge(status: number): void {
    if (status === STORED) return;
    const causes = status === TRY_AGAIN ? ': its channel is full, or its transactionCapacity is below batch-size' : '';
    throw new Error(`it answered ${STATUS_NAMES[status] ?? status}${causes}`);
  }
}
