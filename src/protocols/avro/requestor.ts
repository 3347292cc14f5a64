import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Batch } from '../../core/batch.ts';
import { Block } from '../../core/blocks.ts';
import type { Clock } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import { formatAddress } from '../net/address.ts';
import { connect, layered } from '../net/connect.ts';
import type { ClientTls } from '../net/tls.ts';
import { awaitHandshake, Caller } from '../rpc/caller.ts';
import type { Dial, Link } from '../rpc/link.ts';
import { AvroReader } from './binary.ts';
import { readFailure, writeAppendBatch, writeAppendLines, writePing } from './calls.ts';
import { DeflateLayer } from './deflate.ts';
import { FRAME_OVERHEAD_BYTES, FrameDecoder, frameWriter, sealFrame } from './frames.ts';
import { NO_METADATA, readHandshakeResponse, writeHandshakeRequest } from './handshake.ts';
import { type Greeting, greetingMetadata, type Hop, hopMetadata, readGreeting } from './hop.ts';
import { fitsAppendLines } from './lines.ts';

const MOST_REPLY_BYTES = 1 << 20;
/** Flume states no limit. This is the longest buffer that a frame can announce. */
const MOST_JAVA_MESSAGE_BYTES = 2 ** 31 - 1;
const ENVELOPE_BYTES = 1024;
/** The room for a line's length and for its position. The line itself is sent from where it lies. */
const LINE_OVERHEAD_BYTES = 10;

export interface AvroDialOptions {
  /** For the connection, and again for the handshake. */
  readonly connectTimeoutMs: number;
  readonly clock: Clock;
  readonly tls?: ClientTls | undefined;
  /** Flume compresses inside TLS up to 1.9, and outside it from 1.10. */
  readonly deflate?: { readonly level: number; readonly isInsideTls: boolean } | undefined;
  /** Called for each connection to Millrace. The result says where the events of each call came from. */
  readonly hops?: (() => (events: Batch) => Hop | undefined) | undefined;
}

export function avroDial({ connectTimeoutMs: timeoutMs, clock, tls, deflate, hops }: AvroDialOptions): Dial {
  const compress = (carrier: Duplex): Duplex => new DeflateLayer(carrier, { level: deflate!.level });
  return async (endpoint, signal) => {
    const underTls = deflate && !deflate.isInsideTls ? compress : undefined;
    const secured = await connect({ ...endpoint, clock, timeoutMs, tls, underTls, signal });
    const link = new AvroLink(deflate?.isInsideTls ? layered(secured as Socket, compress(secured)) : secured);
    try {
      await awaitHandshake(link.shakeHands(hops), () => link.close(), { clock, timeoutMs, signal });
      return link;
    } catch (cause) {
      const failure = `no Avro handshake with ${formatAddress(endpoint.host, endpoint.port)}: ${messageOf(cause)}`;
      throw new Error(`${failure} (both ends must agree on ssl and compression-type)`, { cause });
    }
  };
}

/** The calling end of a connection. */
class AvroLink extends Caller<AvroReader> implements Link {
  readonly #frames = new FrameDecoder(MOST_REPLY_BYTES);
  #greeting: Greeting | undefined;
  #hopOf: ((events: Batch) => Hop | undefined) | undefined;

  get isOrdered(): boolean {
    return this.#greeting !== undefined;
  }

  get maxRequestBytes(): number {
    return this.#greeting?.maxMessageBytes ?? MOST_JAVA_MESSAGE_BYTES;
  }

  /** A ping goes first, so that no events are sent before it is known who takes them. */
  async shakeHands(hops: AvroDialOptions['hops']): Promise<void> {
    const writer = frameWriter();
    writeHandshakeRequest(writer, greetingMetadata({ maxMessageBytes: MOST_REPLY_BYTES }));
    writePing(writer);
    this.#greeting = readGreeting(readHandshakeResponse(await this.exchange(sealFrame(writer, this.serial))));
    this.#hopOf = this.#greeting && hops?.();
  }

  call(events: Batch, expectedBytes: number): Promise<void> | undefined {
    const hop = this.#hopOf?.(events);
    const metadata = hop ? hopMetadata(hop) : NO_METADATA;
    const asLines = this.#greeting !== undefined && fitsAppendLines(events);
    const block = Block.fitting((asLines ? events.count * LINE_OVERHEAD_BYTES : expectedBytes) + ENVELOPE_BYTES);
    const writer = frameWriter(block.bytes);
    const rest = asLines ? writeAppendLines(writer, events, metadata) : undefined;
    if (!asLines) writeAppendBatch(writer, events, metadata);
    const restBytes = rest?.length ?? 0;
    if (writer.length - FRAME_OVERHEAD_BYTES + restBytes > this.maxRequestBytes) {
      block.release();
      return undefined;
    }
    return this.exchange(sealFrame(writer, this.serial, restBytes), block, rest).then((reply) => {
      const failure = readFailure(reply);
      if (!failure) return;
      const causes = this.isOrdered ? 'is full or stopping' : 'is full, or its transactionCapacity is below batch-size';
      throw new Error(failure.endsWith('FAILED') ? `${failure}: its channel ${causes}` : failure);
    });
  }

  protected *repliesIn(chunk: Buffer): Iterable<[number, AvroReader]> {
    for (const { serial, message } of this.#frames.push(chunk)) yield [serial, new AvroReader(message)];
  }
}
