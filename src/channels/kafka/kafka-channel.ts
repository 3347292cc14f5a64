import { join } from 'node:path';
import { allFinished, Condition } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { BLOCK_BYTES } from '../../core/blocks.ts';
import { Backlog, spansOf } from '../../engine/backlog.ts';
import type { Channel, ChannelContext, Lease, Put } from '../../engine/channel.ts';
import { LEDGER_NAME, Ledger, type Settlement } from '../../engine/ledger.ts';
import { unwrapEvents } from '../../engine/shared/kafka/flume-events.ts';
import { KafkaReader } from '../../engine/shared/kafka/reader.ts';
import { KafkaWriter } from '../../engine/shared/kafka/writer.ts';
import { StreamBook } from '../../engine/stream-book.ts';
import { Inlet } from './inlet.ts';
import { type KafkaChannelSettings, topicOf } from './settings.ts';

/** The partitions are replayable streams of the engine's own: events leave with their offsets, and are settled by them. */
const STREAM_OWNER = '.kafka';
const READ_AHEAD_BYTES = BLOCK_BYTES;
const KEY_ONLY = { timeHeader: undefined, headers: [] };

export class KafkaChannel implements Channel {
  readonly isDurable = true;
  readonly isShared = true;
  readonly keepAliveMs: number;
  readonly #backlog: Backlog;
  readonly #taken = new Condition();
  readonly #deliveries = new Set<Promise<unknown>>();
  #reader!: KafkaReader;

  private constructor(
    readonly ledger: Ledger,
    private readonly book: StreamBook,
    private readonly inlet: Inlet,
    private readonly settings: KafkaChannelSettings,
    private readonly context: ChannelContext,
  ) {
    this.keepAliveMs = settings['keep-alive'] * 1000;
    this.#backlog = new Backlog(context.announce);
  }

  static async open(settings: KafkaChannelSettings, context: ChannelContext): Promise<KafkaChannel> {
    const topic = topicOf(settings);
    const writer = await KafkaWriter.open(
      settings,
      { layout: KEY_ONLY, isFlumeFormat: settings.parseAsFlumeEvent, neverGivesUp: true },
      context,
    );
    const ledger = await Ledger.open(context, join(context.stateDirectory, LEDGER_NAME));
    let book: StreamBook | undefined;
    try {
      // The one ledger is all that reads these streams.
      const readers = { required: [ledger], optional: [], deadLetters: ledger, rules: '', routing: null };
      book = await StreamBook.open(readers, { ...context, name: STREAM_OWNER }, context.stopping);
      const channel = new KafkaChannel(ledger, book, new Inlet(writer, topic, ledger, context), settings, context);
      const defaultStart = settings.readSmallestOffset ? 'earliest' : 'latest';
      const wanted = { ...KEY_ONLY, isWrapped: settings.parseAsFlumeEvent };
      const deliver = (values: Batch) => channel.#deliver(values);
      channel.#reader = await KafkaReader.open(
        settings,
        { topics: [topic], wanted, defaultStart, streams: book, deliver },
        context,
      );
      await channel.inlet.restore();
      return channel;
    } catch (error) {
      await book?.close();
      await ledger.close();
      throw error;
    }
  }

  /** As far as this agent can see: what Kafka has yet to confirm, and the lag of the partitions that it reads. */
  get size(): number {
    return this.inlet.events + this.#reader.lag;
  }

  put(batch: Batch, giveUp?: AbortSignal): Promise<Put | undefined> {
    return this.inlet.put(batch, giveUp);
  }

  squeezeIn(batch: Batch): Put {
    return this.inlet.squeezeIn(batch);
  }

  take(): Lease | undefined {
    // Not before: a channel without a sink must not take partitions away from agents that have one.
    this.#reader.start(this.context.stopping);
    const lease = this.#backlog.take();
    if (lease) this.#taken.notify();
    return lease;
  }

  shorten(lease: Lease, count: number): Lease {
    return this.#backlog.shorten(lease, count);
  }

  async settle(leases: readonly Lease[], settlement: Settlement): Promise<void> {
    const spans = spansOf(leases);
    await this.ledger.record(spans, settlement);
    for (const span of spans) this.book.markSafe(span);
    this.#backlog.remove(leases);
  }

  rollBack(leases: readonly Lease[]): void {
    this.#backlog.rollBack(leases);
  }

  async close(): Promise<void> {
    try {
      await allFinished([this.inlet.close(), this.#reader.close()]);
    } finally {
      await Promise.allSettled(this.#deliveries);
      await this.book.close();
      await this.ledger.close();
    }
  }

  async #deliver(values: Batch): Promise<{ safe: Promise<unknown> }> {
    const { stream, from, to } = values.origin!;
    const admitting = this.#admit(values);
    this.#deliveries.add(admitting);
    await admitting.finally(() => this.#deliveries.delete(admitting));
    const safe = this.ledger.whenTaken({ stream, from, to }).then(() => this.book.markSafe({ stream, from, to }));
    await this.#taken.until(() => this.#backlog.waitingBytes < READ_AHEAD_BYTES, this.context.stopping);
    return { safe };
  }

  async #admit(values: Batch): Promise<void> {
    const { batches, rejected } = this.settings.parseAsFlumeEvent
      ? unwrapEvents(values, 'parseAsFlumeEvent')
      : { batches: [values], rejected: [] };
    await this.context.setAside(rejected);
    for (const part of batches.flatMap((batch) => this.ledger.admit(batch))) {
      if (part.count > 0) this.#backlog.add(part);
      else await this.ledger.record([part.origin!]);
    }
  }
}
