import { type Condition, mayGoUnheard, Serial, whenAll } from '../core/async.ts';
import type { Batch } from '../core/batch.ts';
import { withDeadline } from '../core/clock.ts';
import type { Accounts } from './accounts.ts';
import type { Channel, Lease, Put } from './channel.ts';
import type { ComponentContext } from './component.ts';
import type { Ledger, Settlement } from './ledger.ts';

/** A channel as the engine uses it: puts take turns and skip what it has, and everything is counted. */
export class Junction {
  readonly name: string;
  readonly ledger: Ledger;
  readonly #puts = new Serial();
  #isDropping = false;
  /** Aborts when the puts that are in line now must wait no longer. */
  #patience = new AbortController();

  constructor(
    readonly channel: Channel,
    private readonly context: ComponentContext,
    /** Notified whenever one of the channel's sinks may have something new to do. */
    readonly activity: Condition,
    private readonly accounts: Accounts,
  ) {
    this.name = context.name;
    this.ledger = channel.ledger;
    context.counters.gauge('ChannelSize', () => channel.size);
    if (channel.holdings) accounts.opened(channel.holdings);
  }

  /** Resolves when there was room. An `optional` put drops its events rather than hold the source up for long. */
  put(batch: Batch, optional = false): Promise<Put> {
    const hurried = this.#patience.signal;
    return this.#puts.run(async () => {
      const commits: Promise<void>[] = [];
      for (const part of this.ledger.admit(batch)) {
        const put = part.count > 0 ? await this.#offer(part, optional, hurried) : undefined;
        if (put) commits.push(put.committed);
        // With no events to settle it later, the span is taken over at once.
        else if (part.origin) mayGoUnheard(this.ledger.record([part.origin]));
      }
      return { committed: mayGoUnheard(whenAll(commits)) };
    });
  }

  /** Lets the puts that are in line in, room or not. Each source has one there at most. */
  hurry(): void {
    this.#patience.abort();
    this.#patience = new AbortController();
  }

  take(): Lease | undefined {
    const lease = this.channel.take();
    if (lease) this.context.counters.add('EventTakeAttemptCount', lease.batch.count);
    return lease;
  }

  /** `dead` are those of the events that the settlement's letter holds. */
  async settle(leases: readonly Lease[], settlement: Settlement, dead: readonly Batch[]): Promise<void> {
    await this.channel.settle(leases, settlement);
    this.context.counters.add('EventTakeSuccessCount', eventsIn(leases));
    if (!this.channel.holdings) return;
    for (const { batch } of leases) this.accounts.left(batch.source, 'delivered', batch.count);
    for (const { source, count } of dead) {
      this.accounts.left(source, 'delivered', -count);
      this.accounts.left(source, 'dead', count);
    }
  }

  async close(isReadAgain: (stream: string) => boolean): Promise<void> {
    const { channel, accounts, context } = this;
    await channel.close(isReadAgain).finally(() => {
      if (channel.holdings) accounts.closed(channel.holdings);
      context.counters.gauge('ChannelSize', () => 0);
    });
  }

  async #offer(batch: Batch, optional: boolean, hurried: AbortSignal): Promise<Put | undefined> {
    const { counters, probe } = this.context;
    counters.add('EventPutAttemptCount', batch.count);
    const put = await probe.waitFor(optional ? this.#putOrDrop(batch) : this.#putOrSqueeze(batch, hurried));
    if (put) this.#countPut(batch, put);
    else {
      counters.add('EventDropCount', batch.count);
      this.accounts.passed(batch.source, 'dropped', batch.count);
    }
    return put;
  }

  #countPut({ source, count }: Batch, { committed }: Put): void {
    const { holdings } = this.channel;
    if (holdings) this.accounts.entered(source, count);
    const countCommit = (): void => {
      this.context.counters.add('EventPutSuccessCount', count);
      if (!holdings) this.accounts.passed(source, 'delivered', count);
    };
    committed.then(countCommit, () => {});
  }

  async #putOrSqueeze(batch: Batch, hurried: AbortSignal): Promise<Put | undefined> {
    const { channel } = this;
    return channel.squeezeIn ? ((await channel.put(batch, hurried)) ?? channel.squeezeIn(batch)) : channel.put(batch);
  }

  /** Only the first put into a full channel waits, or each batch of an outage would cost the source a delay. */
  async #putOrDrop(batch: Batch): Promise<Put | undefined> {
    const { clock, log } = this.context;
    const put = await (this.#isDropping
      ? this.channel.put(batch, AbortSignal.abort())
      : withDeadline(clock, this.channel.keepAliveMs, (timeUp) => this.channel.put(batch, timeUp)));
    if (!put && !this.#isDropping) log.warn('is full: optional events are dropped until it has room');
    this.#isDropping = !put;
    return put;
  }
}

export function eventsIn(holders: readonly { readonly batch: Batch }[]): number {
  return holders.reduce((sum, { batch }) => sum + batch.count, 0);
}
