import type { RpcClientSettings } from '../../config/shared/rpc.ts';
import { mayGoUnheard } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { finishesWithin } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import { RangeSet } from '../../core/ranges.ts';
import { SparseLog } from '../../protocols/net/sparse-log.ts';
import type { Dial } from '../../protocols/rpc/link.ts';
import { Sender, type Sending } from '../../protocols/rpc/sender.ts';
import type { Reject } from '../component.ts';
import type { Sink, SinkContext } from '../sink.ts';
import { senderOptionsOf } from './rpc-options.ts';

/** A write to a slow peer ends after this long, so that its progress is committed and a stop need not wait. */
const LONG_WRITE_MS = 1000;

/**
 * The rows of a batch that a peer has acknowledged, by channel. A batch is many requests, and an outage rolls it back
 * whole: without this, a peer whose channel fills up halfway through would be sent the first half for ever.
 */
const acknowledged = new WeakMap<Batch, Map<string, RangeSet>>();

/** The sink of any RPC protocol. `write` waits only for room in the window, and `flush` for the replies. */
export class RpcSink implements Sink {
  readonly #sender: Sender;
  #answered: Promise<unknown> = Promise.resolve();
  #outage: Error | undefined;

  constructor(
    dial: Dial,
    settings: RpcClientSettings,
    private readonly context: SinkContext,
  ) {
    const { clock, log } = context;
    const warnings = new SparseLog(log, clock);
    const onRetry = (error: Error): void => warnings.warn(`${error.message}; trying the next host`);
    this.#sender = new Sender(dial, { ...senderOptionsOf(settings, clock), onRetry });
  }

  async write(batch: Batch, reject: Reject): Promise<number | undefined> {
    if (this.#outage) throw this.#outage;
    let isWriting = true;
    const setAside = (event: Batch, reason: string): boolean => {
      if (isWriting) reject(event, reason);
      return isWriting;
    };
    const sending = this.#sender.send(batch, { delivered: this.#acknowledgedOf(batch), setAside });
    const earlier = this.#answered;
    this.#answered = mayGoUnheard(sending.answered.catch((error) => this.#fail(error)).then(() => earlier));
    const rows = await this.#untilSent(sending).catch((error) => this.#fail(error));
    isWriting = false;
    return rows;
  }

  async flush(): Promise<undefined> {
    await this.#answered;
  }

  isInTouch(): boolean {
    return this.#sender.hasBeenAnswered;
  }

  async close(): Promise<void> {
    this.#sender.close();
  }

  async #untilSent({ sent, answered, shorten }: Sending): Promise<number | undefined> {
    while (!(await finishesWithin(this.context.clock, LONG_WRITE_MS, sent))) {
      const rows = shorten();
      if (rows === undefined) continue;
      // The engine makes a new batch of these rows, of which `acknowledged` would know nothing after a failure.
      await answered;
      this.context.requestFlush();
      return rows;
    }
    return undefined;
  }

  /** Nothing may be sent after a failure, or it would overtake the events that are rolled back. */
  #fail(cause: unknown): never {
    this.#outage ??= new Error(messageOf(cause), { cause });
    this.#sender.close();
    throw this.#outage;
  }

  #acknowledgedOf(batch: Batch): RangeSet {
    const byChannel = acknowledged.get(batch) ?? new Map<string, RangeSet>();
    const rows = byChannel.get(this.context.channelId) ?? new RangeSet();
    acknowledged.set(batch, byChannel.set(this.context.channelId, rows));
    return rows;
  }
}
