import { Condition, mayGoUnheard } from '../../core/async.ts';
import { finishesWithin } from '../../core/clock.ts';
import { openJmsLink } from '../../engine/shared/jms.ts';
import type { Source, SourceContext } from '../../engine/source.ts';
import type { Consumer } from '../../protocols/jms/links.ts';
import { Converter } from './converter.ts';
import type { JmsSourceSettings } from './settings.ts';

/** Enough for the broker to go on sending while it stores an acknowledgement. Over AMQP a stop waits for a sync of each. */
const LEAST_WINDOW = { amqp: 1000, openwire: 2000 };
/** Compressed messages may be far larger than what was fetched. */
const BATCH_BYTES = 8 << 20;
const LAST_COMMITS_MS = 5000;
const PROTOCOLS = {
  amqp: () => import('../../protocols/amqp/consumer.ts'),
  openwire: () => import('../../protocols/openwire/consumer.ts'),
};

export class JmsSource implements Source {
  #acknowledged: Promise<unknown> = Promise.resolve();
  #failure: { error: unknown } | undefined;

  private constructor(
    private readonly consumer: Consumer,
    private readonly changed: Condition,
    private readonly settings: JmsSourceSettings,
    private readonly context: SourceContext,
  ) {
    consumer.ended.catch((error: unknown) => this.#fail(error));
  }

  static async open(settings: JmsSourceSettings, context: SourceContext): Promise<JmsSource> {
    const changed = new Condition();
    const consumer = await openJmsLink(settings, context, async (link) =>
      (await PROTOCOLS[link.broker.protocol]()).openConsumer({
        ...link,
        selector: settings.messageSelector,
        durableName: settings.createDurableSubscription ? settings.durableSubscriptionName : undefined,
        window: Math.max(LEAST_WINDOW[link.broker.protocol], 2 * settings.batchSize),
        maxMessageBytes: settings.maxMessageBytes,
        onArrival: () => changed.notify(),
        onTooLarge: (bytes) =>
          context.log.error(`a message of ${bytes} bytes is left with the broker: raise maxMessageBytes to take it`),
      }),
    );
    return new JmsSource(consumer, changed, settings, context);
  }

  async run(stopping: AbortSignal): Promise<void> {
    const { consumer } = this;
    while (!stopping.aborted && !this.#failure) {
      if (consumer.waitingCount > 0) await this.#emitBatch();
      else await this.changed.until(() => consumer.waitingCount > 0 || this.#failure !== undefined, stopping);
    }
    // The broker sends again what is not acknowledged, except to a subscriber that is not durable.
    if (this.settings.destinationType === 'topic' && !this.settings.createDurableSubscription) {
      for (let left = consumer.waitingCount; left > 0; ) left -= await this.#emitBatch();
    }
    if (this.#failure) throw this.#failure.error;
  }

  async close(): Promise<void> {
    if (this.#failure) return this.consumer.destroy();
    await finishesWithin(this.context.clock, LAST_COMMITS_MS, this.#acknowledged);
    await this.consumer.close();
  }

  /** Returns how many of the waiting messages it has dealt with. */
  async #emitBatch(): Promise<number> {
    const { consumer } = this;
    const waitingBefore = consumer.waitingCount;
    const converter = new Converter(this.settings['converter.converter.charset']);
    while (consumer.waitingCount > 0 && converter.byteLength < BATCH_BYTES) converter.add(consumer.next());
    const count = waitingBefore - consumer.waitingCount;
    const acknowledge = consumer.endBatch();
    const { accepted } = await this.context.emit(...converter.finish());
    const earlier = this.#acknowledged;
    const acknowledged = accepted.then(
      () => this.#failure ?? acknowledge(),
      (error) => this.#fail(error),
    );
    this.#acknowledged = mayGoUnheard(acknowledged.then(() => earlier));
    return count;
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.changed.notify();
  }
}
