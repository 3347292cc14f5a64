import type { Batch } from '../core/batch.ts';
import type { Holdings } from './accounts.ts';
import { type Component, type ComponentContext, definer } from './component.ts';
import type { Ledger, Settlement } from './ledger.ts';
import type { Rejected } from './source.ts';

/** Events that a sink has taken. Leases overlap and are settled in any order; unsettled means rolled back. */
export interface Lease {
  readonly batch: Batch;
}

export interface Put {
  /** The channel has the events as safely as it can have them. Rejects only if the agent stops first. */
  readonly committed: Promise<void>;
}

/** The settings that can change while a channel is open. */
export type ChannelLimits = {
  readonly capacity: number;
  readonly 'keep-alive': number;
  readonly byteCapacity?: number;
};
export const CHANNEL_LIMITS: readonly string[] = ['capacity', 'keep-alive', 'byteCapacity'];

export interface Channel {
  /**
   * A durable channel notes a batch's span there with the put; any other records it when the events are settled.
   * The engine consults it first, so `put` never sees a span twice.
   */
  readonly ledger: Ledger;
  /** The events that were put and are not settled. */
  readonly size: number;
  /** Whose they are. If the channel cannot tell, a put into it counts as a delivery. */
  readonly holdings?: Holdings;
  /** Other agents take from it too, and it claims a share of the events for this one's sinks. */
  readonly isShared?: boolean;
  /** Whether they outlive the process by themselves, so that a stop need not wait for them. */
  readonly isDurable: boolean;
  /** It can hold events that a crash would lose. */
  readonly isVolatile?: boolean;
  /** How long a put into an optional channel waits for room. */
  readonly keepAliveMs: number;
  /** Resolves when there was room, or to `undefined` if `giveUp` aborted first. Never overlaps another `put`. */
  put(batch: Batch, giveUp?: AbortSignal): Promise<Put | undefined>;
  /** A `put` that waits for no room, so that a source can stop while the channel goes on. */
  squeezeIn?(batch: Batch): Put;
  /** Takes new limits and keeps its events, even if they no longer fit. Without it, a reload opens the channel anew. */
  resize?(limits: ChannelLimits): void;
  /** The oldest events that nobody holds, if any are ready. */
  take(): Lease | undefined;
  /** Resolves once the events would leave with the same origin after any crash. Without it, they always do. */
  pin?(lease: Lease): Promise<void>;
  /** Returns all but the first `count` events to the head, and a lease on those in place of this one. */
  shorten(lease: Lease, count: number): Lease;
  /** Ends the leases for good, in one atomic write with the settlement. */
  settle(leases: readonly Lease[], settlement: Settlement): Promise<void>;
  /** Returns the events to their places at the head. They are taken again as the very same batches. */
  rollBack(leases: readonly Lease[]): void;
  /**
   * Events that are not durable must be saved, unless their stream is read again. A lease that is still out, with a sink
   * that hangs, counts as rolled back.
   */
  close(isReadAgain: (stream: string) => boolean): Promise<void>;
}

export interface ChannelContext extends ComponentContext {
  /** From then on `put` waits for no room, so that sources can hand over what only they hold. */
  readonly stopping: AbortSignal;
  /** Wakes the channel's sinks: there may be something to take. */
  announce(): void;
  /** For `create`: it may take as long as an outage, so flows that do not need the channel should not wait. */
  waitsForPeer(): void;
  /** Resolves once events that the channel's store can never take, or has garbled, are dead letters. */
  setAside(rejected: readonly Rejected[]): Promise<void>;
}

export const defineChannel = definer<'channel', ChannelContext, Channel>('channel');
export type ChannelComponent = Component<'channel', ChannelContext, Channel>;
