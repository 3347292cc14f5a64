import type { Batch } from '../../core/batch.ts';
import { withDeadline } from '../../core/clock.ts';
import type { Reject } from '../../engine/component.ts';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import { Acknowledged } from './acknowledged.ts';
import { Outbox } from './outbox.ts';
import { offerOnPort } from './ports.ts';
import type { Destination } from './session.ts';
import type { CanalSinkSettings } from './settings.ts';

/** At a stop, how long a client has to acknowledge the batches that it holds. */
const LAST_ACK_MS = 2000;
/** The tag of an entry's header, with which every entry begins. */
const ENTRY_START = 0x0a;

/** A commit is complete when clients have acknowledged all of it, so the channel and the source keep the rest. */
export class CanalSink implements Sink, Destination {
  readonly goesByOrigin = true;
  readonly outbox: Outbox;
  readonly #closing = new AbortController();
  readonly closing: AbortSignal = this.#closing.signal;
  #subscribers = 0;
  #withdraw: (() => Promise<void>) | undefined;

  private constructor(
    readonly settings: CanalSinkSettings,
    readonly context: SinkContext,
    private readonly acknowledged: Acknowledged,
  ) {
    this.outbox = new Outbox(acknowledged.add);
    context.counters.gauge('OpenConnectionCount', () => this.#subscribers);
  }

  static async open(settings: CanalSinkSettings, context: SinkContext): Promise<CanalSink> {
    const sink = new CanalSink(settings, context, await Acknowledged.open(context));
    sink.#withdraw = await offerOnPort(sink);
    return sink;
  }

  async write(batch: Batch, reject: Reject): Promise<void> {
    const rows = [...batch.starts.keys()];
    const isEntry = (row: number): boolean =>
      batch.bytes[batch.starts[row]!] === ENTRY_START && batch.ends[row]! > batch.starts[row]!;
    const entries = batch.select(rows.filter(isEntry));
    if (entries.count < batch.count) {
      reject(batch.select(rows.filter((row) => !isEntry(row))), 'it is no entry: give the source format = canal-entry');
    }
    for (const part of this.acknowledged.restOf(entries)) if (part.count > 0) this.outbox.add(part);
    this.#reportHealth();
  }

  async flush(): Promise<undefined> {
    const { outbox, context } = this;
    const { added } = outbox;
    const isDone = (): boolean => outbox.acknowledged >= added;
    await outbox.changed.until(() => isDone() || this.closing.aborted, context.finishing);
    if (isDone()) return;
    await withDeadline(
      context.clock,
      LAST_ACK_MS,
      (timeUp) => outbox.changed.until(() => !outbox.isLending, timeUp),
      this.closing,
    );
    if (!isDone())
      throw new Error(
        `${outbox.added - outbox.acknowledged} entries are not acknowledged, and are kept for the next start`,
      );
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.outbox.close();
    await Promise.all([this.acknowledged.save(), this.#withdraw?.()]);
  }

  countSubscriber(change: 1 | -1): void {
    this.#subscribers += change;
    this.#reportHealth();
  }

  /** Entries that wait with no client are this sink's outage: it shows, and a stop does not wait for them. */
  #reportHealth(): void {
    const { outbox, context } = this;
    const isFailing = this.#subscribers === 0 && outbox.acknowledged < outbox.added;
    if (this.closing.aborted || isFailing === context.probe.isFailing) return;
    context.probe.isFailing = isFailing;
    context.requestFlush();
  }
}
