import { Condition } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { withDeadline } from '../../core/clock.ts';
import { Backoff } from '../../core/retry.ts';
import type { Holdings } from '../../engine/accounts.ts';
import { spansOf } from '../../engine/backlog.ts';
import type { Channel, ChannelContext, Lease, Put } from '../../engine/channel.ts';
import type { Ledger, Settlement } from '../../engine/ledger.ts';
import { type DiskOptions, openFileChannel } from '../../engine/shared/file-channel/file-channel.ts';
import { MemoryChannel } from '../../engine/shared/memory-channel/memory-channel.ts';
import type { QueueChannel } from '../../engine/shared/queue-channel/queue-channel.ts';
import { readHead, removeHead, writeHead } from './head.ts';
import { isPinned, pin, unpinSettled } from './pins.ts';

/** After puts have waited in vain for the disk to drain, they do not for this long. */
const RETURN_INTERVAL_MS = 30_000;

export interface SpillLimits {
  readonly memoryCapacity: number;
  readonly overflowCapacity: number;
  readonly overflowTimeout: number;
  readonly overflowDeactivationThreshold: number;
  readonly byteCapacity: number;
  readonly 'keep-alive': number;
}

/**
 * A memory channel in front of a file channel, on one ledger. Once it spills, every put goes to disk until the disk
 * is drained. So the events in memory are always the older ones, and no record of the order is needed.
 */
export class SpillableChannel implements Channel {
  readonly isVolatile = true;
  readonly ledger: Ledger;
  readonly holdings: Holdings;
  readonly keepAliveMs: number;
  #isSpilling: boolean;
  /** Pinned events have come into memory since the head was written. */
  #isHeadBehind = false;
  #nextReturnAt = 0;
  readonly #fromMemory = new WeakSet<Lease>();
  readonly #settled = new Condition();

  private constructor(
    private readonly memory: MemoryChannel,
    private readonly overflow: QueueChannel,
    private readonly limits: SpillLimits,
    private readonly context: ChannelContext,
  ) {
    this.ledger = overflow.ledger;
    this.holdings = together(memory.holdings, overflow.holdings);
    this.keepAliveMs = memory.keepAliveMs;
    this.#isSpilling = overflow.size > 0 || limits.memoryCapacity === 0;
    context.stopping.addEventListener('abort', () => this.#settled.notify());
    context.counters.gauge('ChannelCapacity', () => limits.memoryCapacity + limits.overflowCapacity);
    context.counters.gauge('OverflowSize', () => overflow.size);
  }

  static async open(limits: SpillLimits, disk: DiskOptions, context: ChannelContext): Promise<SpillableChannel> {
    const overflow = await openFileChannel(disk, { ...limits, capacity: limits.overflowCapacity }, context);
    try {
      const memory = await MemoryChannel.on(overflow.ledger, { ...limits, capacity: limits.memoryCapacity }, context);
      if (overflow.size === 0) await removeHead(context);
      else for (const batch of await readHead(overflow.ledger, context)) memory.restore(batch);
      return new SpillableChannel(memory, overflow, limits, context);
    } catch (error) {
      await overflow.close();
      throw error;
    }
  }

  get size(): number {
    return this.memory.size + this.overflow.size;
  }

  get isDurable(): boolean {
    return this.memory.size === 0;
  }

  async put(batch: Batch, giveUp?: AbortSignal): Promise<Put | undefined> {
    if (this.#staysInMemory(batch)) return this.memory.put(batch, giveUp);
    if (this.#isSpilling) await this.#tryToReturn(giveUp);
    if (!this.#isSpilling) {
      if (this.limits.overflowCapacity === 0) return this.memory.put(batch, giveUp);
      const put = await this.#patiently((timeUp) => this.memory.put(batch, timeUp), giveUp);
      if (put) return put;
      if (!(await this.#saveHead(giveUp))) return undefined;
      this.#isSpilling = true;
      this.context.log.info('is full: new events go to disk until the sinks have caught up');
    }
    if (this.#isHeadBehind && !(await this.#saveHead(giveUp))) return undefined;
    return this.overflow.put(batch, giveUp);
  }

  squeezeIn(batch: Batch): Put {
    return (this.#isSpilling && !this.#staysInMemory(batch) ? this.overflow : this.memory).squeezeIn(batch);
  }

  take(): Lease | undefined {
    const lease = this.memory.take();
    if (lease) this.#fromMemory.add(lease);
    return lease ?? this.overflow.take();
  }

  async pin(lease: Lease): Promise<void> {
    if (this.#fromMemory.has(lease)) await pin(this.ledger, lease.batch, () => this.memory.unsettled);
  }

  shorten(lease: Lease, count: number): Lease {
    if (!this.#fromMemory.has(lease)) return this.overflow.shorten(lease, count);
    const shorter = this.memory.shorten(lease, count);
    this.#fromMemory.add(shorter);
    return shorter;
  }

  async settle(leases: readonly Lease[], settlement: Settlement): Promise<void> {
    const [inMemory, onDisk] = this.#sorted(leases);
    // Both reach the ledger in one tick, and so in one write.
    await Promise.all([
      this.memory.settle(inMemory, settlement),
      onDisk.length > 0 && this.overflow.settle(onDisk, settlement),
    ]);
    unpinSettled(this.ledger, spansOf(inMemory));
    this.#settled.notify();
  }

  rollBack(leases: readonly Lease[]): void {
    const [inMemory, onDisk] = this.#sorted(leases);
    this.memory.rollBack(inMemory);
    this.overflow.rollBack(onDisk);
  }

  close(isReadAgain: (stream: string) => boolean): Promise<void> {
    return this.memory.save(isReadAgain).finally(() => this.overflow.close());
  }

  #sorted(leases: readonly Lease[]): [inMemory: Lease[], onDisk: Lease[]] {
    const isInMemory = (lease: Lease): boolean => this.#fromMemory.has(lease);
    return [leases.filter(isInMemory), leases.filter((lease) => !isInMemory(lease))];
  }

  #patiently<T>(wait: (timeUp: AbortSignal) => Promise<T>, giveUp: AbortSignal | undefined): Promise<T> {
    return withDeadline(this.context.clock, this.limits.overflowTimeout * 1000, wait, giveUp);
  }

  #staysInMemory(batch: Batch): boolean {
    const stays = isPinned(this.ledger, batch);
    this.#isHeadBehind ||= stays;
    return stays;
  }

  /** While the disk fails it keeps trying, until `giveUp` aborts. Resolves to whether it has succeeded. */
  async #saveHead(giveUp = this.context.stopping): Promise<boolean> {
    const { context } = this;
    try {
      await new Backoff(context.clock, context.log).persist(() => writeHead(this.memory.unsettled, context), giveUp);
    } catch {
      return false;
    }
    this.#isHeadBehind = false;
    return true;
  }

  /** Under steady traffic the disk is never empty by itself, so once the sinks have caught up a put waits for that. */
  async #tryToReturn(giveUp: AbortSignal | undefined): Promise<void> {
    const { memory, overflow, limits, context } = this;
    if (limits.memoryCapacity === 0) return;
    const few = (limits.memoryCapacity * limits.overflowDeactivationThreshold) / 100;
    const hasCaughtUp = memory.waitingEvents + overflow.waitingEvents <= few;
    if (overflow.size > 0 && hasCaughtUp && context.clock.now() >= this.#nextReturnAt) {
      const isOver = (): boolean => overflow.size === 0 || context.stopping.aborted;
      await this.#patiently((timeUp) => this.#settled.until(isOver, timeUp), giveUp);
      this.#nextReturnAt = overflow.size > 0 ? context.clock.now() + RETURN_INTERVAL_MS : 0;
    }
    if (overflow.size > 0) return;
    await removeHead(context);
    this.#isSpilling = false;
    context.log.info('has drained its disk: new events stay in memory');
  }
}

function together(a: Holdings, b: Holdings): Holdings {
  return {
    get waiting() {
      return a.waiting.plus(b.waiting);
    },
    get found() {
      return a.found.plus(b.found);
    },
    lost: b.lost,
  };
}
