import { setMaxListeners } from 'node:events';
import type { PlannedSource } from '../config/plan.ts';
import { Condition, deferred, mayGoUnheard } from '../core/async.ts';
import type { Batch } from '../core/batch.ts';
import { FatalError, messageOf, StoppedError } from '../core/errors.ts';
import { Backoff } from '../core/retry.ts';
import { type ComponentContext, create } from './component.ts';
import { Flow, type FlowParts } from './flow.ts';
import { identityOf } from './renamed-sources.ts';
import { Router } from './router.ts';
import {
  type Delivery,
  type Rejected,
  type Source,
  type SourceComponent,
  type SourceContext,
  STABLE_MS,
} from './source.ts';
import { StreamBook } from './stream-book.ts';

/** Keeps one source running, and tells its streams what has become safe. */
export class SourceRunner {
  readonly #context: SourceContext;
  #source: Source | undefined;
  #first: Promise<Source> | undefined;
  #finished: Promise<void> | undefined;
  /** How many batches are not safe yet. */
  #unsafe = 0;
  readonly #becameSafe = new Condition();
  #isClosed = false;

  private constructor(
    readonly planned: PlannedSource,
    readonly flow: Flow,
    private readonly book: StreamBook,
    private readonly stopping: AbortController,
    context: ComponentContext,
  ) {
    this.#context = { ...context, streams: book, emit: (...args) => mayGoUnheard(this.#emit(...args)) };
  }

  static async open(
    planned: PlannedSource,
    parts: Omit<FlowParts, 'router' | 'stopping'>,
    context: ComponentContext,
    giveUp?: AbortSignal,
  ): Promise<SourceRunner> {
    const router = await Router.open(planned, context);
    const stopping = new AbortController();
    setMaxListeners(0, stopping.signal);
    const flow = new Flow({ ...parts, router, stopping: stopping.signal }, context);
    const route = [planned.selector, ...planned.interceptors]
      .map(({ fingerprint }) => fingerprint)
      .concat(planned.channels);
    const readers = {
      required: flow.required.map(({ ledger }) => ledger),
      optional: flow.optional.map(({ ledger }) => ledger),
      deadLetters: parts.deadLetters.ledger,
      identity: identityOf(planned),
      rules: planned.fingerprint,
      routing: router.selector.isSelective ? route.join(' ') : null,
    };
    const book = await StreamBook.open(readers, context, giveUp);
    return new SourceRunner(planned, flow, book, stopping, context);
  }

  /** Creates the source. Rejects only if that failed in a way that will not pass. */
  async prepare(): Promise<void> {
    this.#first = this.#create();
    await this.#first.catch((error: unknown) => {
      if (error instanceof FatalError) throw new FatalError(`source ${this.planned.name}: ${error.message}`);
    });
  }

  /** Does nothing if it has started. */
  start(): void {
    this.#finished ??= this.#keepRunning(this.#first!, this.stopping.signal);
  }

  /** Resolves when the source has stopped emitting. */
  async stop(): Promise<void> {
    this.stopping.abort();
    // A source is closed only after it has run.
    if (this.#source) this.start();
    await this.#finished;
  }

  reads(stream: string): boolean {
    return this.book.has(stream);
  }

  /** Resolves when all that was emitted is safe. */
  settled(): Promise<void> {
    return this.#becameSafe.until(() => this.#unsafe === 0);
  }

  async close(): Promise<void> {
    await this.#closeSource();
    this.#isClosed = true;
    await this.book.close();
  }

  async #emit(batch: Batch, rejected: readonly Rejected[] = []): Promise<Delivery> {
    if (this.#isClosed) throw new StoppedError();
    const { book } = this;
    const refused = rejected.map((each) => ({ ...each, events: book.withoutHandedOver(each.events) }));
    const delivery = await this.flow.emit(book.withoutHandedOver(batch), refused);
    if (!batch.origin) return delivery;
    const { stream, from, to } = batch.origin;
    const safe = deferred();
    this.#unsafe++;
    void delivery.safe.then(() => {
      // The channels may outlive the source, whose files are its successor's by then.
      if (this.#isClosed) return;
      book.markSafe({ stream, from, to });
      safe.resolve();
      if (--this.#unsafe === 0) this.#becameSafe.notify();
    });
    return { accepted: delivery.accepted, safe: safe.promise };
  }

  async #create(): Promise<Source> {
    this.#source = await create<SourceComponent>(this.planned, this.#context);
    return this.#source;
  }

  async #keepRunning(first: Promise<Source>, stopping: AbortSignal): Promise<void> {
    const { clock, log, counters, probe } = this.#context;
    const backoff = new Backoff(clock, log);
    for (let created = first; ; created = this.#create()) {
      const cancel = clock.after(STABLE_MS, () => {
        probe.isFailing = false;
        backoff.succeeded();
      });
      try {
        await created.then((source) => source.run(stopping)).finally(cancel);
        probe.isFailing = false;
        probe.isFinished = true;
        return;
      } catch (error) {
        if (stopping.aborted) return log.warn(messageOf(error));
        probe.isFailing = true;
        counters.add('GenericProcessingFail');
        await this.#closeSource();
        await backoff.failed(error, stopping);
        if (stopping.aborted) return;
      }
    }
  }

  async #closeSource(): Promise<void> {
    const source = this.#source;
    this.#source = undefined;
    await source?.close?.().catch((error: unknown) => this.#context.log.error(messageOf(error)));
  }
}
