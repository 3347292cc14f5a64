import { Condition, mayGoUnheard } from '../../../core/async.ts';
import { type Batch, numberedOrigin } from '../../../core/batch.ts';
import { BLOCK_BYTES } from '../../../core/blocks.ts';
import { finishesUnless } from '../../../core/clock.ts';
import type { Json } from '../../../core/json.ts';
import { Backoff } from '../../../core/retry.ts';
import type { QueueCursor } from '../../../storage/disk-queue/disk-queue.ts';
import type { Stretch } from '../../../storage/disk-queue/reader.ts';
import { Backlog, footprint, spansOf } from '../../backlog.ts';
import type { Channel, ChannelContext, ChannelLimits, Lease, Put } from '../../channel.ts';
import { eventsIn } from '../../junction.ts';
import type { Ledger, Settlement } from '../../ledger.ts';
import { Census } from './census.ts';

/** The queue is a replayable stream too: events leave with their numbers as their origin, and are settled by them. */
export const QUEUE = '.queue';
/** The most that waits for a sync, and the most that is read before a sink asks for it. */
const UNSYNCED_BYTES = 2 * BLOCK_BYTES;
const READ_AHEAD_BYTES = BLOCK_BYTES;

/** A batch's span is stored in its record, so the put and the take-over are one write. */
type SpanTag = [stream: string, from: string, to: string] | null;

/** Numbered events in a durable store. `DiskQueue` says what each member does. */
export interface Queue {
  readonly end: number;
  readonly isFailing: boolean;
  readonly hasUnread: boolean;
  append(batch: Batch, tag: Json): Promise<void>;
  read(): Promise<Stretch>;
  discardBefore(head: number): void;
  close(): Promise<void>;
}

/** Events that lie elsewhere, and come before those of the queue. */
export interface Inheritance {
  readonly events: number;
  readonly hasUnread: boolean;
  read(): Promise<{ batch: Batch; lost: number }>;
  close(): Promise<void>;
}

export interface QueueStore {
  readonly ledger: Ledger;
  readonly inheritance?: Inheritance | undefined;
  openQueue(cursor: QueueCursor): Promise<Queue>;
  /** Called last, to let go of locks. */
  release(): Promise<void>;
}

/** A channel that is durable because all of its events go through a queue, on a disk or in a database. */
export class QueueChannel implements Channel {
  readonly ledger: Ledger;
  readonly isDurable = true;
  size: number;
  readonly #backlog: Backlog;
  readonly #changed = new Condition();
  readonly #closing = new AbortController();
  readonly #feeding: Promise<void>;
  #unsyncedBytes = 0;

  private constructor(
    private readonly store: QueueStore,
    readonly holdings: Census,
    private readonly queue: Queue,
    private limits: ChannelLimits,
    private readonly context: ChannelContext,
  ) {
    const inherited = store.inheritance?.events ?? 0;
    this.ledger = store.ledger;
    this.size = this.#unsettledIn({ first: 0, end: queue.end });
    holdings.begin(queue.end, this.size);
    this.size += inherited;
    holdings.waiting.add(undefined, inherited);
    this.#backlog = new Backlog(context.announce);
    context.stopping.addEventListener('abort', () => this.#changed.notify());
    context.counters.gauge('ChannelCapacity', () => this.limits.capacity);
    context.counters.gauge('Unhealthy', () => Number(queue.isFailing));
    this.#discardSettled();
    this.#feeding = this.#feed();
  }

  static async open(store: QueueStore, limits: ChannelLimits, context: ChannelContext): Promise<QueueChannel> {
    const { ledger } = store;
    const census = new Census(ledger);
    const settled = ledger.taken(QUEUE);
    const queue = await store.openQueue({
      head: Number(settled.firstMissing(0n)),
      leastEnd: Number(settled.end),
      stored(record) {
        census.stored(record.first, record);
        const [stream, from, to] = (record.tag as SpanTag) ?? [];
        if (stream) ledger.note([{ stream, from: BigInt(from!), to: BigInt(to!) }]);
      },
    });
    if (await finishesUnless(context.clock, ledger.flush(), context.stopping)) {
      return new QueueChannel(store, census, queue, limits, context);
    }
    await queue.close();
    throw new Error('cannot store its ledger');
  }

  get keepAliveMs(): number {
    return this.limits['keep-alive'] * 1000;
  }

  /** The events that no sink holds. */
  get waitingEvents(): number {
    return this.size - (this.#backlog.events - this.#backlog.waitingEvents);
  }

  async put(batch: Batch, giveUp?: AbortSignal): Promise<Put | undefined> {
    const fits = (): boolean => this.context.stopping.aborted || this.#hasRoomFor(batch);
    await this.#changed.until(fits, giveUp);
    return fits() ? this.squeezeIn(batch) : undefined;
  }

  squeezeIn(batch: Batch): Put {
    const { count, origin } = batch;
    const lines = batch.asLines();
    const bytes = footprint(lines);
    this.size += count;
    this.holdings.waiting.add(batch.source, count);
    this.#unsyncedBytes += bytes;
    const tag: SpanTag = origin ? [origin.stream, `${origin.from}`, `${origin.to}`] : null;
    const committed = this.queue.append(lines, tag).finally(() => {
      this.#unsyncedBytes -= bytes;
      this.#changed.notify();
    });
    return { committed: mayGoUnheard(committed) };
  }

  resize(limits: ChannelLimits): void {
    this.limits = limits;
    this.#changed.notify();
  }

  take(): Lease | undefined {
    const lease = this.#backlog.take();
    if (lease) this.#changed.notify();
    return lease;
  }

  shorten(lease: Lease, count: number): Lease {
    return this.#backlog.shorten(lease, count);
  }

  async settle(leases: readonly Lease[], settlement: Settlement): Promise<void> {
    for (const { batch } of leases) this.holdings.settling(batch);
    await this.ledger.record(spansOf(leases), settlement);
    this.#backlog.remove(leases);
    this.size -= eventsIn(leases);
    for (const { batch } of leases) this.holdings.settled(batch);
    this.holdings.fitTo(this.size);
    this.#discardSettled();
  }

  rollBack(leases: readonly Lease[]): void {
    this.#backlog.rollBack(leases);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#feeding;
    await this.store.inheritance?.close();
    await this.queue.close();
    await this.ledger.close();
    await this.store.release();
  }

  #hasRoomFor(batch: Batch): boolean {
    const waiting = this.waitingEvents;
    return this.#unsyncedBytes < UNSYNCED_BYTES && (waiting === 0 || waiting + batch.count <= this.limits.capacity);
  }

  #discardSettled(): void {
    this.queue.discardBefore(Number(this.ledger.taken(QUEUE).firstMissing(0n)));
  }

  #unsettledIn({ first, end }: Stretch): number {
    const gaps = this.ledger.taken(QUEUE).gapsIn({ from: BigInt(first), to: BigInt(end) });
    return gaps.reduce((sum, { from, to }) => sum + Number(to - from), 0);
  }

  /** Keeps the head of the channel in memory, ready to be taken. What it has inherited comes first. */
  async #feed(): Promise<void> {
    const { signal } = this.#closing;
    const { queue } = this;
    const { inheritance } = this.store;
    const backoff = new Backoff(this.context.clock, this.context.log);
    const isDue = (): boolean =>
      (inheritance?.hasUnread || queue.hasUnread) && this.#backlog.waitingBytes < READ_AHEAD_BYTES;
    for (;;) {
      await this.#changed.until(isDue, signal);
      if (signal.aborted) return;
      const read = () => (inheritance?.hasUnread ? this.#readInherited(inheritance) : this.#readQueue());
      await backoff.persist(read, signal).catch(() => {});
    }
  }

  async #readQueue(): Promise<void> {
    const stretch = await this.queue.read();
    const { first, batch } = stretch;
    if (!batch) return this.#writeOff(stretch);
    const origin = numberedOrigin(QUEUE, BigInt(first), batch.count);
    for (const part of this.ledger.admit(batch.with({ origin }))) this.#backlog.add(part);
    batch.block?.release();
  }

  async #readInherited(inheritance: Inheritance): Promise<void> {
    const { batch, lost } = await inheritance.read();
    for (const part of this.ledger.admit(batch)) {
      if (part.count > 0) this.#backlog.add(part);
      else mayGoUnheard(this.ledger.record([part.origin!]));
    }
    if (lost > 0) this.#countLost(lost);
  }

  #countLost(events: number): void {
    this.context.counters.add('EventLostCount', events);
    this.size -= events;
    this.holdings.fitTo(this.size);
    this.#changed.notify();
  }

  #writeOff(stretch: Stretch): void {
    const lost = this.#unsettledIn(stretch);
    if (lost === 0) return;
    this.context.log.error(
      `lost ${lost} event(s), numbered from ${stretch.first}: their segment or row is damaged or gone`,
    );
    this.#countLost(lost);
    const span = { stream: QUEUE, from: BigInt(stretch.first), to: BigInt(stretch.end) };
    mayGoUnheard(this.ledger.record([span]).then(() => this.#discardSettled()));
  }
}
