import { Condition } from '../core/async.ts';
import { type Batch, numberedOrigin } from '../core/batch.ts';
import { messageOf, StoppedError } from '../core/errors.ts';
import type { Platform } from '../core/platform.ts';
import type { Letter, LetterPart } from './dead-letter-files.ts';
import type { DeadLetters } from './dead-letters.ts';
import type { Flow } from './flow.ts';
import type { Junction } from './junction.ts';
import type { Ledger } from './ledger.ts';

const STREAM_PREFIX = '.letter-';
/** For a state folder on a mount that reports no changes. */
const POLL_MS = 10_000;

/**
 * Feeds the dead letters that are marked for replay back in where they were set aside. Each is a replayable stream,
 * and is removed only when it is safe, so a replay is exactly once too.
 */
export class Replayer {
  readonly #begun = new Set<string>();
  readonly #removals = new Set<Promise<void>>();
  readonly #ledgers: readonly Ledger[];
  readonly #stopping = new AbortController();
  #running: Promise<void> = Promise.resolve();
  #isClosed = false;

  constructor(
    private readonly platform: Platform,
    private readonly deadLetters: DeadLetters,
    private readonly flows: ReadonlyMap<string, Flow>,
    private readonly junctions: ReadonlyMap<string, Junction>,
  ) {
    this.#ledgers = [deadLetters.ledger, ...[...junctions.values()].map(({ ledger }) => ledger)];
  }

  start(): void {
    this.#running = this.#run(this.#stopping.signal);
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    if (this.#begun.size > 0) for (const junction of this.junctions.values()) junction.hurry();
    return this.#running;
  }

  /** Waits for the letters that have become safe to be gone. The others are the next replayer's. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#removals);
  }

  async #run(stopping: AbortSignal): Promise<void> {
    const { disk, clock, log } = this.platform;
    const due = new Condition();
    let isDue = true;
    const wake = (): void => {
      isDue = true;
      due.notify();
    };
    let unwatch = (): void => {};
    try {
      unwatch = disk.watch(this.deadLetters.files.directory, (name) => name?.endsWith('.replay') && wake());
    } catch (error) {
      log.debug(`cannot watch for dead letters to replay: ${messageOf(error)}`);
    }
    while (!stopping.aborted) {
      isDue = false;
      await this.#replayMarked(stopping).catch((error: unknown) => log.error(messageOf(error)));
      const cancelPoll = clock.after(POLL_MS, wake);
      await due.until(() => isDue, stopping);
      cancelPoll();
    }
    unwatch();
  }

  async #replayMarked(stopping: AbortSignal): Promise<void> {
    const { files } = this.deadLetters;
    const letters = await files.list();
    const streams = new Set(letters.map(({ id }) => STREAM_PREFIX + id));
    for (const ledger of this.#ledgers) {
      for (const stream of ledger.streams(STREAM_PREFIX)) if (!streams.has(stream)) ledger.forget(stream);
    }
    for (const letter of letters) {
      if (stopping.aborted) return;
      if (letter.stage !== 'replay' || this.#begun.has(letter.id)) continue;
      this.#begun.add(letter.id);
      await this.#replay(letter).catch(async (error: unknown) => {
        if (stopping.aborted) return;
        this.platform.log.error(`cannot replay dead letter ${letter.id}: ${messageOf(error)}`);
        await files.move(letter, 'letter');
        this.#begun.delete(letter.id);
      });
    }
  }

  async #replay(letter: Letter): Promise<void> {
    const { files } = this.deadLetters;
    const arrivals: Promise<void>[] = [];
    let next = 0n;
    for (const { batch, label } of await files.read(letter)) {
      if (this.#stopping.signal.aborted) throw new StoppedError();
      const origin = numberedOrigin(STREAM_PREFIX + letter.id, next, batch.count);
      next = origin.to;
      arrivals.push((await this.#feed(batch.with({ origin }), label)).safe);
    }
    void Promise.all(arrivals).then(() => {
      if (this.#isClosed) return;
      const removal = files.remove(letter).then(
        () => this.platform.log.info(`replayed ${next} event(s) of dead letter ${letter.id}`),
        (error: unknown) => this.platform.log.error(messageOf(error)),
      );
      this.#removals.add(removal);
      void removal.then(() => this.#removals.delete(removal));
    });
  }

  async #feed(batch: Batch, stop: LetterPart['label']): Promise<{ safe: Promise<void> }> {
    if ('source' in stop) {
      const flow = this.flows.get(stop.source);
      if (!flow) throw new Error(`source ${stop.source} is no longer in the config, or has not started`);
      return flow.emit(batch, [], stop.passed);
    }
    const junction = this.junctions.get(stop.channel);
    if (!junction) throw new Error(`channel ${stop.channel} is no longer in the config, or is not open yet`);
    await junction.put(batch);
    return { safe: junction.ledger.whenTaken(batch.origin!) };
  }
}
