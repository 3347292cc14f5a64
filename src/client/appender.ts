import { type Deferred, deferred } from '../core/async.ts';
import type { Batch } from '../core/batch.ts';
import { Block } from '../core/blocks.ts';
import { batchOf, copyOf, type EventOrText } from '../core/event.ts';

export interface Event {
  /** Text is sent as UTF-8. */
  readonly body: string | Uint8Array;
  readonly headers?: Readonly<Record<string, string>>;
}

/** A larger event travels alone, so that it fails alone if it is more than the agent takes. */
const MOST_SHARED_BYTES = 32 << 10;

/** Turns an application's events into batches, in the order of its calls. */
export class Appender {
  readonly #unanswered = new Set<Promise<void>>();
  /** The single events of this turn of the event loop. */
  #gathered: { readonly events: EventOrText[]; readonly answered: Deferred<void> } | undefined;
  #isClosed = false;

  constructor(
    private readonly deliver: (batch: Batch) => Promise<void>,
    /** The most single events that share a batch. */
    private readonly batchSize: number,
  ) {}

  async append(event: Event | string): Promise<void> {
    this.#checkOpen();
    const input = inputOf(event);
    if (sizeOf(input) > MOST_SHARED_BYTES) return this.appendBatch([input]);
    if (!this.#gathered) {
      this.#gathered = { events: [], answered: deferred() };
      process.nextTick(() => this.#sendGathered());
    }
    const { events, answered } = this.#gathered;
    // A copy, because the caller may use its buffer and its headers again at once.
    if (events.push(copyOf(input)) === this.batchSize) this.#sendGathered();
    return answered.promise;
  }

  async appendBatch(events: Iterable<Event | string>): Promise<void> {
    this.#checkOpen();
    if (typeof events === 'string') throw new TypeError('expected a list of events, not one string');
    const batch = batchOf(inputsOf(events), Block.fitting);
    this.#sendGathered();
    return this.#send(batch);
  }

  /** Takes no more events, and waits for the outcome of those that it took. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#sendGathered();
    await Promise.allSettled(this.#unanswered);
  }

  #checkOpen(): void {
    if (this.#isClosed) throw new Error('the client is closed');
  }

  #sendGathered(): void {
    if (!this.#gathered) return;
    const { events, answered } = this.#gathered;
    this.#gathered = undefined;
    this.#send(batchOf(events, Block.fitting)).then(answered.resolve, answered.reject);
  }

  #send(batch: Batch): Promise<void> {
    const answered = this.deliver(batch);
    const forget = (): boolean => this.#unanswered.delete(answered);
    this.#unanswered.add(answered);
    // After a failure a socket may still be reading the block, so it is left to the collector.
    void answered.then(() => batch.block?.release()).then(forget, forget);
    return answered;
  }
}

function inputsOf(events: Iterable<Event | string>): EventOrText[] {
  // A generator may use its buffer and its headers again for the next event.
  if (!Array.isArray(events)) return Array.from(events, (event) => copyOf(inputOf(event)));
  const inputs = new Array<EventOrText>(events.length);
  for (let row = 0; row < events.length; row++) inputs[row] = inputOf(events[row]);
  return inputs;
}

function inputOf(event: Event | string): EventOrText {
  if (typeof event === 'string') return event;
  const { body, headers = {} } = event;
  for (const [name, value] of Object.entries(headers)) {
    if (typeof value !== 'string') throw new TypeError(`the header ${name} is a ${typeof value}, not a string`);
  }
  if (typeof body === 'string') return { body, headers };
  if (body instanceof Uint8Array) return { body: Buffer.from(body.buffer, body.byteOffset, body.length), headers };
  throw new TypeError('an event is a string, or has a body that is a string or a Uint8Array');
}

function sizeOf(input: EventOrText): number {
  if (typeof input === 'string') return input.length;
  const { body, headers = {} } = input;
  return Object.entries(headers).reduce((size, [name, value]) => size + name.length + value.length, body.length);
}
