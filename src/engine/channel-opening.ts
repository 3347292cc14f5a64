import { setMaxListeners } from 'node:events';
import type { Planned } from '../config/plan.ts';
import { Condition, deferred, mayGoUnheard } from '../core/async.ts';
import { Backoff } from '../core/retry.ts';
import type { Channel, ChannelComponent, ChannelContext } from './channel.ts';
import { type ComponentContext, create } from './component.ts';
import type { Rejected } from './source.ts';

type SetAside = (rejected: readonly Rejected[], channel: ComponentContext, stopping: AbortSignal) => Promise<void>;

/** A channel on its way to being open. While it waits for a peer, the flows that do not need it can go ahead. */
export class ChannelOpening {
  readonly activity = new Condition();
  readonly stopping = new AbortController();
  readonly #waitsForPeer = deferred<undefined>();
  readonly #opened: Promise<Channel>;
  /** Set once the agent has gone ahead. No failure can stop it then, so each is followed by another attempt. */
  #isLate = false;

  constructor(
    readonly planned: Planned,
    readonly context: ComponentContext,
    setAside: SetAside,
  ) {
    const stopping = this.stopping.signal;
    setMaxListeners(0, stopping);
    const opening = this.#open({
      ...context,
      stopping,
      announce: () => this.activity.notify(),
      setAside: (rejected) => setAside(rejected, context, stopping),
      waitsForPeer: () => this.#waitsForPeer.resolve(undefined),
    });
    this.#opened = mayGoUnheard(opening);
  }

  /**
   * Rejects if the channel cannot be opened, or `giveUp` aborts. With `whenLate` it does not wait for a peer: it
   * resolves to nothing, and that is called once the channel is open.
   */
  async wait(giveUp?: AbortSignal, whenLate?: () => void): Promise<Channel | undefined> {
    const abort = (): void => this.stopping.abort();
    giveUp?.addEventListener('abort', abort);
    const waiting = whenLate ? Promise.race([this.#opened, this.#waitsForPeer.promise]) : this.#opened;
    const channel = await waiting.finally(() => giveUp?.removeEventListener('abort', abort));
    if (!channel && !this.#isLate) this.#opened.then(whenLate, () => {});
    this.#isLate ||= !channel;
    this.context.probe.isFailing = !channel;
    return channel;
  }

  async abandon(): Promise<void> {
    this.stopping.abort();
    const channel = await this.#opened.catch(() => undefined);
    await channel?.close(() => true);
  }

  async #open(context: ChannelContext): Promise<Channel> {
    const backoff = new Backoff(context.clock, context.log);
    for (;;) {
      try {
        return await create<ChannelComponent>(this.planned, context);
      } catch (error) {
        if (this.#isLate) await backoff.failed(error, context.stopping);
        if (!this.#isLate || context.stopping.aborted) throw error;
      }
    }
  }
}
