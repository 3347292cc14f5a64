import { join } from 'node:path';
import { Condition } from '../../../core/async.ts';
import type { Batch } from '../../../core/batch.ts';
import { BLOCK_BYTES } from '../../../core/blocks.ts';
import { type Holdings, Tally } from '../../accounts.ts';
import { Backlog, footprint, spansOf } from '../../backlog.ts';
import type { Channel, ChannelContext, ChannelLimits, Lease, Put } from '../../channel.ts';
import { LEDGER_NAME, Ledger, type Settlement } from '../../ledger.ts';
import { SavedBacklog } from '../saved-backlog.ts';

/** While the sinks keep taking, reading a replayable source further ahead than this only costs memory. */
const READ_AHEAD_BYTES = BLOCK_BYTES;
/** After this long without a take, the channel fills up to its capacity. */
const STALL_MS = 1000;

const COMMITTED: Put = { committed: Promise.resolve() };

export class MemoryChannel implements Channel {
  readonly isDurable = false;
  readonly isVolatile = true;
  readonly holdings: Holdings;
  readonly #backlog: Backlog;
  readonly #room = new Condition();
  #takenAt: number;

  private constructor(
    readonly ledger: Ledger,
    private readonly saved: SavedBacklog,
    private limits: ChannelLimits,
    private readonly context: ChannelContext,
  ) {
    this.#backlog = new Backlog(context.announce);
    this.holdings = { waiting: this.#backlog.bySource, found: new Tally(), lost: new Tally() };
    this.#takenAt = context.clock.now();
    context.stopping.addEventListener('abort', () => this.#room.notify());
    context.counters.gauge('ChannelCapacity', () => this.limits.capacity);
  }

  static async open(limits: ChannelLimits, context: ChannelContext): Promise<MemoryChannel> {
    return MemoryChannel.on(await Ledger.open(context, join(context.stateDirectory, LEDGER_NAME)), limits, context);
  }

  static async on(ledger: Ledger, limits: ChannelLimits, context: ChannelContext): Promise<MemoryChannel> {
    const saved = new SavedBacklog(context, ledger);
    const channel = new MemoryChannel(ledger, saved, limits, context);
    for (const batch of await saved.load()) channel.restore(batch);
    return channel;
  }

  get size(): number {
    return this.#backlog.events;
  }

  /** The events that no sink holds. */
  get waitingEvents(): number {
    return this.#backlog.waitingEvents;
  }

  /** Oldest first. */
  get unsettled(): Batch[] {
    return this.#backlog.unsettled;
  }

  /** Adds events of an earlier run. */
  restore(batch: Batch): void {
    this.#backlog.add(batch);
    this.holdings.found.add(batch.source, batch.count);
  }

  get keepAliveMs(): number {
    return this.limits['keep-alive'] * 1000;
  }

  async put(batch: Batch, giveUp?: AbortSignal): Promise<Put | undefined> {
    const { clock, stopping } = this.context;
    const fits = (): boolean => stopping.aborted || (this.#hasRoomFor(batch) && !this.#isFarAhead(batch));
    if (!fits()) {
      const cancel = clock.after(STALL_MS + 1, () => this.#room.notify());
      await this.#room.until(fits, giveUp).finally(cancel);
      if (!stopping.aborted && !this.#hasRoomFor(batch)) return undefined;
    }
    return this.squeezeIn(batch);
  }

  squeezeIn(batch: Batch): Put {
    this.#backlog.add(batch);
    return COMMITTED;
  }

  resize(limits: ChannelLimits): void {
    this.limits = limits;
    this.#room.notify();
  }

  take(): Lease | undefined {
    const lease = this.#backlog.take();
    if (lease) {
      this.#takenAt = this.context.clock.now();
      this.#room.notify();
    }
    return lease;
  }

  shorten(lease: Lease, count: number): Lease {
    return this.#backlog.shorten(lease, count);
  }

  async settle(leases: readonly Lease[], settlement: Settlement): Promise<void> {
    await this.ledger.record(spansOf(leases), settlement);
    this.#backlog.remove(leases);
    this.#room.notify();
  }

  rollBack(leases: readonly Lease[]): void {
    this.#backlog.rollBack(leases);
    // A sink that takes only to fail is not keeping up, and must not hold back the source's other channels.
    this.#takenAt = Number.NEGATIVE_INFINITY;
    this.#room.notify();
  }

  /** All of `close`, but the ledger stays open. */
  async save(isReadAgain: (stream: string) => boolean): Promise<void> {
    const stranded = this.unsettled.filter(({ origin }) => !origin || !isReadAgain(origin.stream));
    await this.saved.save(stranded);
    this.ledger.note(stranded.flatMap(({ origin }) => origin ?? []));
  }

  close(isReadAgain: (stream: string) => boolean): Promise<void> {
    return this.save(isReadAgain).finally(() => this.ledger.close());
  }

  #hasRoomFor(batch: Batch): boolean {
    const { waitingEvents, bytes } = this.#backlog;
    const { capacity, byteCapacity } = this.limits;
    return (
      (waitingEvents === 0 || waitingEvents + batch.count <= capacity) &&
      (bytes === 0 || !byteCapacity || bytes + footprint(batch) <= byteCapacity)
    );
  }

  #isFarAhead(batch: Batch): boolean {
    if (!batch.origin || this.#backlog.waitingBytes < READ_AHEAD_BYTES) return false;
    return this.context.clock.now() - this.#takenAt < STALL_MS;
  }
}
