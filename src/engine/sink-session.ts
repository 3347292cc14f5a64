import { allFinished } from '../core/async.ts';
import type { Batch } from '../core/batch.ts';
import { BLOCK_BYTES } from '../core/blocks.ts';
import type { Cancel } from '../core/clock.ts';
import { BadEventError } from '../core/errors.ts';
import { footprint } from './backlog.ts';
import type { Lease } from './channel.ts';
import type { ComponentContext, Reject } from './component.ts';
import type { DeadLetters, Refusal } from './dead-letters.ts';
import { eventsIn, type Junction } from './junction.ts';
import type { Sink, SinkContext } from './sink.ts';
import type { SinkGroup } from './sink-group.ts';

/** The most that is written and not settled: enough to go on writing during a commit. */
const WINDOW_BYTES = 8 * BLOCK_BYTES;
/** A commit syncs every file that was written to, so a sink of thousands of files has a wider window. */
const WINDOW_BYTES_PER_FILE = 24 << 10;
const WIDEST_WINDOW_BYTES = 64 * BLOCK_BYTES;
/** This much is worth a commit at once. Less waits for the interval, so that a trickle shares its syncs. */
const COMMIT_BYTES = 4 * BLOCK_BYTES;
const COMMIT_INTERVAL_MS = 20;
/** Several times what the sync of a file costs, so that a sink of thousands does more than sync them. */
const COMMIT_INTERVAL_MS_PER_FILE = 0.5;

export interface SinkPlace {
  readonly junction: Junction;
  readonly group: SinkGroup;
  readonly deadLetters: DeadLetters;
  readonly context: ComponentContext;
  /** Take nothing more, commit and end. */
  readonly finishing: AbortSignal;
  /** Called after each commit that shows the destination to work. */
  progressed(): void;
}

/** What the next commit will cover. */
class Written {
  readonly leases: Lease[] = [];
  readonly refusals: Refusal[] = [];
  bytes = 0;
}

/** One life of a sink, from its creation to a stop or an outage: takes and writes, and commits in the background. */
export class SinkSession {
  readonly #held = new Set<Lease>();
  #heldBytes = 0;
  #written = new Written();
  #isFlushRequested = false;
  #isCommitting = false;
  /** Set from the start of a commit until the interval has passed. */
  #cancelPause: Cancel | undefined;
  readonly #background = new Set<Promise<void>>();
  #failure: { error: unknown } | undefined;
  #sink: Sink | undefined;
  #closed: Promise<void> | undefined;

  constructor(private readonly place: SinkPlace) {}

  /** Resolves after the last commit. When it rejects, all that was not committed is back in the channel. */
  async run(open: (context: SinkContext) => Promise<Sink>): Promise<void> {
    const { junction, context } = this.place;
    try {
      this.#sink = await open({
        ...context,
        receipts: junction.ledger.receipts(context.name),
        channelReceipts: junction.ledger.receipts(),
        finishing: this.place.finishing,
        channelId: junction.ledger.id,
        lineage: () => junction.ledger.lineage.current(),
        settledBefore: (stream) => junction.ledger.taken(stream).firstMissing(0n),
        hasEnded: (stream) => !junction.ledger.knows(stream),
        requestFlush: () => {
          this.#isFlushRequested = true;
          junction.activity.notify();
        },
      });
      await this.#deliver(this.#sink);
    } catch (error) {
      this.fail(error);
    }
    await this.#windDown();
    if (this.#failure) throw this.#failure.error;
  }

  /** Ends the session. Closing the sink makes the calls that it hangs in fail. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    void this.#closeSink();
    this.place.junction.activity.notify();
  }

  async #deliver(sink: Sink): Promise<void> {
    const { junction, group, context, finishing } = this.place;
    while (!this.#failure && !finishing.aborted) {
      if (this.#isCommitDue(sink)) this.#startCommit(sink, false);
      const hasRoom = this.#heldBytes < WINDOW_BYTES || this.#heldBytes < wideWindowOf(sink);
      group.report(context.name, junction, hasRoom ? 'ready' : 'busy');
      const lease = hasRoom && group.mayTake(context.name) ? junction.take() : undefined;
      if (lease) {
        group.took(context.name);
        group.report(context.name, junction, 'busy');
        await this.#write(sink, lease);
      } else await junction.activity.changed();
    }
    await junction.activity.until(() => !this.#isCommitting);
    if (!this.#failure) this.#startCommit(sink, true);
  }

  async #write(sink: Sink, taken: Lease): Promise<void> {
    const { context, junction } = this.place;
    const stop = { sink: context.name, channel: junction.name };
    const refusals: Refusal[] = [];
    this.#held.add(taken);
    if (sink.goesByOrigin && junction.channel.pin) await junction.channel.pin(taken);
    const reject: Reject = (events, reason) =>
      refusals.push({ events: events.with({ source: taken.batch.source }), reason, stop });
    const done = await context.probe.waitFor(writeWholeInputs(sink, taken.batch, reject));
    const lease = done < taken.batch.count ? junction.channel.shorten(taken, done) : taken;
    this.#held.delete(taken);
    this.#held.add(lease);
    context.counters.add('EventDrainAttemptCount', done);
    context.probe.edge(junction.name).pass(lease.batch);
    this.#written.leases.push(lease);
    for (const refusal of refusals) this.#written.refusals.push(refusal);
    this.#written.bytes += footprint(lease.batch);
    this.#heldBytes += footprint(lease.batch);
  }

  #isCommitDue(sink: Sink): boolean {
    if (this.#isCommitting) return false;
    const { leases, bytes } = this.#written;
    const isHeavy = bytes >= COMMIT_BYTES && bytes >= wideWindowOf(sink) / 2;
    return this.#isFlushRequested || isHeavy || (leases.length > 0 && !this.#cancelPause);
  }

  #startCommit(sink: Sink, isLast: boolean): void {
    const { junction, context } = this.place;
    const written = this.#written;
    this.#written = new Written();
    this.#isFlushRequested = false;
    this.#isCommitting = true;
    this.#cancelPause?.();
    const isLight = written.bytes < COMMIT_BYTES;
    const intervalMs = (isLight && sink.commitIntervalMs) || COMMIT_INTERVAL_MS;
    const syncsMs = (sink.unsyncedFiles?.() ?? 0) * COMMIT_INTERVAL_MS_PER_FILE;
    this.#cancelPause = context.clock.after(Math.max(intervalMs, syncsMs), () => {
      this.#cancelPause = undefined;
      junction.activity.notify();
    });
    this.#inBackground(this.#commit(sink, written, isLast), () => {
      this.#isCommitting = false;
      junction.activity.notify();
    });
  }

  async #commit(sink: Sink, { leases, refusals, bytes }: Written, isLast: boolean): Promise<void> {
    const { junction, context, deadLetters } = this.place;
    const stop = { sink: context.name, channel: junction.name };
    const reject: Reject = (events, reason) => refusals.push({ events, reason, stop });
    const commit = await context.probe.waitFor(sink.flush?.(isLast, reject));
    const letter = refusals.length > 0 ? await deadLetters.prepare(refusals, junction.ledger, context) : undefined;
    const settlement = { sink: context.name, receipt: commit?.receipt ?? new Map(), letter: letter?.id };
    const dead = refusals.map(({ events }) => events);
    await junction.settle(leases, settlement, dead);
    for (const lease of leases) this.#held.delete(lease);
    this.#heldBytes -= bytes;
    this.#inBackground(allFinished([commit?.committed(), letter?.publish()]));
    if (leases.length === 0) return;
    context.counters.add('EventDrainSuccessCount', eventsIn(leases) - (letter?.events ?? 0));
    context.counters.add('BatchCompleteCount');
    for (const { batch } of leases) context.probe.delivered(batch);
    if (sink.isInTouch?.() ?? true) this.place.progressed();
  }

  #inBackground(work: Promise<void>, afterwards?: () => void): void {
    const task = work
      .catch((error: unknown) => this.fail(error))
      .then(() => {
        this.#background.delete(task);
        afterwards?.();
      });
    this.#background.add(task);
  }

  async #windDown(): Promise<void> {
    // What a sink with nothing to flush has written is delivered, and would only be repeated.
    if (this.#sink && !this.#sink.flush && this.#written.leases.length > 0) {
      this.#inBackground(this.#commit(this.#sink, this.#written, false));
    }
    while (this.#background.size > 0) await Promise.all(this.#background);
    this.#cancelPause?.();
    await this.#closeSink();
    this.place.junction.channel.rollBack([...this.#held]);
  }

  #closeSink(): Promise<void> | undefined {
    this.#closed ??= this.#sink?.close?.().catch(() => {});
    return this.#closed;
  }
}

function wideWindowOf(sink: Sink): number {
  return Math.min((sink.unsyncedFiles?.() ?? 0) * WINDOW_BYTES_PER_FILE, WIDEST_WINDOW_BYTES);
}

/** A ledger knows an input only as a whole, so a sink that stops among the events of a split is given their rest. */
async function writeWholeInputs(sink: Sink, batch: Batch, reject: Reject): Promise<number> {
  let done = await writeAround(sink, batch, reject);
  let end = done;
  while (batch.continuesInput(end)) end++;
  while (done < end) done += await writeAround(sink, batch.slice(done, end), reject);
  return done;
}

/**
 * Writes a batch, halving it for as long as the sink finds fault with it, down to the events that are to blame.
 * Returns how many rows are dealt with.
 */
async function writeAround(sink: Sink, batch: Batch, reject: Reject): Promise<number> {
  const rejected: Parameters<Reject>[] = [];
  try {
    const done = await sink.write(batch, (...refusal) => rejected.push(refusal));
    for (const refusal of rejected) reject(...refusal);
    return done ?? batch.count;
  } catch (error) {
    if (!(error instanceof BadEventError)) throw error;
    if (batch.count === 1) {
      reject(batch, error.message);
      return 1;
    }
    const half = batch.count >>> 1;
    const done = await writeAround(sink, batch.slice(0, half), reject);
    return done < half ? done : half + (await writeAround(sink, batch.slice(half), reject));
  }
}
