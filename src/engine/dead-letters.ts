import { join } from 'node:path';
import { messageOf } from '../core/errors.ts';
import type { Platform } from '../core/platform.ts';
import { Backoff } from '../core/retry.ts';
import type { ComponentContext } from './component.ts';
import { DeadLetterFiles, type Letter, type LetterPart, newLetterId, type Stop } from './dead-letter-files.ts';
import { eventsIn } from './junction.ts';
import { LEDGER_NAME, Ledger } from './ledger.ts';
import type { Rejected } from './source.ts';

const WARNING_INTERVAL_MS = 10_000;

export type Refusal = Rejected & { readonly stop: Stop };

/** A letter that is on disk, and counts once a ledger has its id. */
export interface PendingLetter {
  readonly id: string;
  readonly events: number;
  publish(): Promise<void>;
}

/** Sets events aside exactly once: a letter becomes visible only by the commit that takes its events out of the flow. */
export class DeadLetters {
  readonly #warnedAt = new Map<ComponentContext, number>();
  readonly #recovered = new Set<string>();

  private constructor(
    private readonly platform: Platform,
    readonly files: DeadLetterFiles,
    /** Of the events that were set aside before they reached a channel. */
    readonly ledger: Ledger,
    private readonly leftPending: Set<Letter>,
  ) {}

  static async open(platform: Platform, stateDirectory: string): Promise<DeadLetters> {
    const files = new DeadLetterFiles(platform.disk, stateDirectory);
    const ledger = await Ledger.open(platform, join(files.directory, LEDGER_NAME));
    const pending = (await files.list()).filter(({ stage }) => stage.endsWith('.pending'));
    return new DeadLetters(platform, files, ledger, new Set(pending));
  }

  /** Publishes or removes what an earlier run left pending. Call it before a channel's first sink starts. */
  async recover(channels: readonly Ledger[], areAll: boolean): Promise<void> {
    const ledgers = [this.ledger, ...channels].filter(({ id }) => !this.#recovered.has(id));
    for (const letter of this.leftPending) {
      const owner = ledgers.find((each) => letter.stage === pendingIn(each));
      if (!owner && !areAll) continue;
      // Nobody can vouch for the letter of a removed channel, and keeping it is the safe side.
      const counts = !owner || owner.letters().includes(letter.id);
      await (counts ? this.files.move(letter, 'letter') : this.files.remove(letter));
      this.leftPending.delete(letter);
    }
    for (const ledger of ledgers) {
      for (const id of ledger.letters()) ledger.forgetLetter(id);
      this.#recovered.add(ledger.id);
    }
  }

  /** Writes a letter whose id the caller then commits to `ledger`. */
  async prepare(refusals: readonly Refusal[], ledger: Ledger, component: ComponentContext): Promise<PendingLetter> {
    const atMs = this.platform.clock.now();
    const letter: Letter = { id: newLetterId(atMs), stage: pendingIn(ledger) };
    const parts = refusals.map(
      ({ events, reason, stop }): LetterPart => ({ batch: events, label: { ...stop, reason, atMs } }),
    );
    await this.files.write(letter, parts);
    const events = eventsIn(parts);
    return {
      id: letter.id,
      events,
      publish: async () => {
        await this.files.move(letter, 'letter');
        ledger.forgetLetter(letter.id);
        this.#report(component, events, refusals[0]!.reason);
      },
    };
  }

  /** Sets aside what a source, an interceptor or a selector refused, unless an earlier pass did. Returns how many. */
  async keep(refusals: readonly Refusal[], source: ComponentContext, stopping: AbortSignal): Promise<number> {
    const news = refusals.flatMap((refusal) => {
      const { events } = refusal;
      const parts = events.origin ? events.missingFrom(this.ledger.taken(events.origin.stream)) : [events];
      return parts.filter(({ count }) => count > 0).map((part) => ({ ...refusal, events: part }));
    });
    if (news.length === 0) return 0;
    const backoff = new Backoff(source.clock, source.log);
    const letter = await backoff.persist(() => this.prepare(news, this.ledger, source), stopping);
    const spans = news.flatMap(({ events }) => events.origin ?? []);
    await this.ledger.record(spans, { sink: '', receipt: new Map(), letter: letter.id });
    // The next start publishes it otherwise, and the rest of the batch must not wait for that.
    await letter.publish().catch((error: unknown) => source.log.error(messageOf(error)));
    return letter.events;
  }

  /** Not by their span, of which an interceptor may have set other events aside: after a crash they can repeat. */
  async keepForChannel(rejected: readonly Rejected[], channel: ComponentContext, stopping: AbortSignal): Promise<void> {
    const stop = { channel: channel.name };
    const refusals = rejected.map(({ events, reason }) => ({
      events: events.with({ origin: undefined }),
      reason,
      stop,
    }));
    await this.keep(refusals, channel, stopping);
  }

  #report(component: ComponentContext, events: number, reason: string): void {
    const { counters, clock, log } = component;
    counters.add('DeadLetterCount', events);
    if (clock.now() - (this.#warnedAt.get(component) ?? 0) < WARNING_INTERVAL_MS) return;
    this.#warnedAt.set(component, clock.now());
    log.warn(`set ${events} event(s) aside as dead letters: ${reason}; see "millrace dead-letters list"`);
  }
}

const pendingIn = (ledger: Ledger): string => `${ledger.id}.pending`;
