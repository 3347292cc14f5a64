import { Condition, mayGoUnheard, Serial } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { BLOCK_BYTES } from '../../core/blocks.ts';
import { finishesWithin } from '../../core/clock.ts';
import { Backoff } from '../../core/retry.ts';
import { footprint } from '../../engine/backlog.ts';
import type { ChannelContext, Put } from '../../engine/channel.ts';
import type { Ledger } from '../../engine/ledger.ts';
import type { KafkaWriter } from '../../engine/shared/kafka/writer.ts';
import { SavedBacklog } from '../../engine/shared/saved-backlog.ts';

const UNANSWERED_BYTES = 8 * BLOCK_BYTES;
/** How long a stop waits for the brokers. */
const FAREWELL_MS = 5000;

/** The channel's way into its topic. A put is committed when Kafka has it, and is tried until then. */
export class Inlet {
  /** Those that Kafka does not have yet. */
  events = 0;
  #bytes = 0;
  /** Of those events, the ones that no source can read again. */
  readonly #irreplaceable = new Set<Batch>();
  readonly #saved: SavedBacklog;
  readonly #changed = new Condition();
  readonly #turns = new Serial();
  readonly #closing = new AbortController();
  readonly #backoff: Backoff;

  constructor(
    private readonly writer: KafkaWriter,
    private readonly topic: string,
    private readonly ledger: Ledger,
    private readonly context: ChannelContext,
  ) {
    this.#backoff = new Backoff(context.clock, context.log);
    this.#saved = new SavedBacklog(context, ledger);
    context.stopping.addEventListener('abort', () => this.#changed.notify());
  }

  /** Puts in what earlier stops have saved. */
  async restore(): Promise<void> {
    for (const batch of await this.#saved.load()) this.squeezeIn(batch);
  }

  async put(batch: Batch, giveUp?: AbortSignal): Promise<Put | undefined> {
    const fits = (): boolean => this.context.stopping.aborted || this.#bytes < UNANSWERED_BYTES;
    await this.#changed.until(fits, giveUp);
    return fits() ? this.squeezeIn(batch) : undefined;
  }

  squeezeIn(batch: Batch): Put {
    batch.block?.hold();
    this.#count(batch, 1);
    if (!batch.origin) this.#irreplaceable.add(batch);
    const committed = this.#store(batch).finally(() => {
      batch.block?.release();
      this.#count(batch, -1);
      this.#irreplaceable.delete(batch);
      this.#changed.notify();
    });
    return { committed: mayGoUnheard(committed) };
  }

  async close(): Promise<void> {
    const emptied = this.#changed.until(() => this.events === 0);
    await finishesWithin(this.context.clock, FAREWELL_MS, emptied);
    const unconfirmed = [...this.#irreplaceable];
    for (const { block } of unconfirmed) block?.hold();
    this.#closing.abort();
    this.writer.close();
    await emptied;
    await this.#saved.save(unconfirmed);
  }

  async #store(batch: Batch): Promise<void> {
    const { writing } = await this.#turns.run(async () => {
      await this.#backoff.persist(() => this.writer.lookUp(this.topic), this.#closing.signal);
      return { writing: this.writer.write(this.topic, batch) };
    });
    await this.context.setAside(await writing);
    if (batch.origin) await this.ledger.record([batch.origin]);
  }

  #count(batch: Batch, sign: 1 | -1): void {
    this.events += sign * batch.count;
    this.#bytes += sign * footprint(batch);
  }
}
