import type { Batch } from '../core/batch.ts';
import type { Lineage } from '../core/lineage.ts';
import type { Changes, Store } from '../core/store.ts';
import { type Component, type ComponentContext, definer, type Reject } from './component.ts';

/**
 * A sink holds no transaction, retry or counting code. An event that it can never take goes to `reject`; if it cannot
 * tell which event is at fault, `write` throws a `BadEventError`, having written none, and the engine halves the batch.
 *
 * Any other error is an outage, and the outcome of all that was not committed is unknown. The engine closes the sink,
 * rolls its events back and creates it again, so recovering from an outage and from a crash is the same code.
 */
export interface Sink {
  /** Its destination tells a repeat by the events' origin, and not by a receipt. */
  readonly goesByOrigin?: boolean;
  /** The least time between commits while traffic is light, for a sink whose commits cost more than a sync. */
  readonly commitIntervalMs?: number | undefined;
  /** False while it has only settled what its destination took before an outage, which may not be over. */
  isInTouch?(): boolean;
  /** How many files its next `flush` would sync. The more, the more a commit has to cover to be worth them. */
  unsyncedFiles?(): number;
  /**
   * Never overlaps another `write`. The batch's bytes stay valid until the commit that covers it. A slow sink may stop
   * early and return how many rows, at least one, it wrote or rejected: the rest go back to the channel.
   */
  write(batch: Batch, reject: Reject): Promise<void> | Promise<number | undefined>;
  /**
   * Makes durable all that was written before the call. It is called between writes and never overlaps another
   * `flush`, but the next `write` does not wait for it. `isLast` tells that the agent is stopping. `reject` takes
   * those of the written events that the destination has refused since.
   */
  flush?(isLast: boolean, reject: Reject): Promise<Commit | undefined>;
  /** Lets go of files and sockets without waiting for a peer. Calls that are under way must then fail soon. */
  close?(): Promise<void>;
}

export interface Commit {
  /** Changes to the sink's `receipts`, stored in the same atomic write that settles the events. */
  readonly receipt: Changes;
  /** Runs once that write is durable. Later commits do not wait for it; a failure is an outage. */
  committed(): Promise<void>;
}

export interface SinkContext extends ComponentContext {
  /** What the sink has to know after a crash. A key that is a URI is a file, reported if the sink is removed. */
  readonly receipts: Store;
  /** The receipts of all the channel's sinks, each key behind its sink's name and a dot. */
  readonly channelReceipts: Store;
  /** Aborts when the sink is to end, for one whose `flush` waits for a peer that may never come. */
  readonly finishing: AbortSignal;
  /** Asks for a `flush` even though nothing was written, as when a file is due to roll. */
  requestFlush(): void;
  /** The channel has settled all of the stream before the returned position, and never hands it out again. */
  settledBefore(stream: string): bigint;
  /** Whether the source has retired a stream that the channel has handed out. */
  hasEnded(stream: string): boolean;
  /** Tells this channel apart from every other, on any host, for as long as its state lasts. */
  readonly channelId: string;
  /** Tells the channel apart from copies of its state. Ask anew before each write. */
  lineage(): Promise<Lineage>;
}

export type SinkComponent = Component<'sink', SinkContext, Sink>;
export const defineSink = definer<'sink', SinkContext, Sink>('sink');
