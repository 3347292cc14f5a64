import { Condition, type Deferred, deferred } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { BadEventError, messageOf } from '../../core/errors.ts';
import { RangeSet } from '../../core/ranges.ts';
import { formatAddress } from '../net/address.ts';
import type { Dial, Endpoint } from './link.ts';
import { Pipeline, type PipelineOptions } from './pipeline.ts';
import { Rotation, type Strategy } from './rotation.ts';

export interface SenderOptions extends PipelineOptions {
  readonly hosts: readonly Endpoint[];
  readonly strategy: Strategy;
  /** How often a request may fail, on one host after the other. */
  readonly maxAttempts: number;
  readonly maxBackoffMs: number;
  /** A connection of this age is replaced before its next request. 0 is never. */
  readonly resetIntervalMs: number;
  /** A host failed, and its requests are tried again. */
  readonly onRetry?: ((error: Error) => void) | undefined;
}

export interface SendOptions {
  /** The rows that a peer has. They are left out, and the sender adds to them as replies come. */
  readonly delivered?: RangeSet;
  /** Takes an event that is more than the peer takes. If it returns false, or is missing, the batch fails. */
  readonly setAside?: (event: Batch, reason: string) => boolean;
}

export interface Sending {
  /** Every request has left, so the next batch will not have to queue. That is the back-pressure. */
  readonly sent: Promise<void>;
  readonly answered: Promise<void>;
  /** Takes back the last rows, if they have not left and are not all. Returns how many rows that leaves. */
  shorten(): number | undefined;
}

interface Order extends SendOptions {
  readonly batch: Batch;
  readonly sent: Deferred<void>;
  readonly answered: Deferred<void>;
  unsentRows: number;
  unansweredRows: number;
}

/** Some rows of an order: what is left to send, or one request. */
interface Parcel {
  readonly order: Order;
  from: number;
  readonly to: number;
  attempts: number;
}

interface Connection {
  readonly pipeline: Pipeline<Parcel>;
  readonly openedAt: number;
}

/**
 * Sends batches in order, to one host or several, in any protocol. It connects when there is something to send. When a
 * request has had all its attempts, everything behind it fails with it, so nothing overtakes it.
 */
export class Sender {
  /** A peer has taken a request. */
  hasBeenAnswered = false;
  readonly #connections: (Connection | undefined)[] = [];
  readonly #rotation: Rotation;
  readonly #changed = new Condition();
  readonly #closing = new AbortController();
  readonly #queue: Parcel[] = [];
  #isPumping = false;

  constructor(
    private readonly dial: Dial,
    private readonly options: SenderOptions,
  ) {
    this.#rotation = new Rotation(options.hosts.length, options.strategy, options.maxBackoffMs, options.clock);
  }

  /** The batch's bytes must stay valid until it is answered or has failed. */
  send(batch: Batch, options: SendOptions = {}): Sending {
    const order: Order = {
      ...options,
      batch,
      sent: deferred(),
      answered: deferred(),
      unsentRows: 0,
      unansweredRows: 0,
    };
    for (const gap of (options.delivered ?? new RangeSet()).gapsIn({ from: 0n, to: BigInt(batch.count) })) {
      this.#queue.push({ order, from: Number(gap.from), to: Number(gap.to), attempts: 0 });
      order.unansweredRows = order.unsentRows += Number(gap.to - gap.from);
    }
    account(order, 0, 0);
    if (this.#closing.signal.aborted) this.close();
    else if (!this.#isPumping) void this.#pump();
    return { sent: order.sent.promise, answered: order.answered.promise, shorten: () => this.#shorten(order) };
  }

  /** Whatever is unanswered fails. */
  close(): void {
    this.#closing.abort();
    for (const host of this.#connections.keys()) this.#queue.push(...this.#disconnect(host));
    this.#failQueued(new Error('the connection was closed before the reply'));
    this.#changed.notify();
  }

  #shorten(order: Order): number | undefined {
    const last = this.#queue.at(-1);
    if (last?.order !== order || last.from === 0 || last.to !== order.batch.count || last.attempts > 0)
      return undefined;
    this.#queue.pop();
    account(order, last.to - last.from, last.to - last.from);
    return last.from;
  }

  async #pump(): Promise<void> {
    this.#isPumping = true;
    while (this.#queue.length > 0) {
      const host = this.#rotation.choose();
      try {
        const pipeline = await this.#withRoom(host);
        if (!pipeline.isClosed && this.#queue.length > 0) this.#dispatch(pipeline, this.#queue[0]!);
      } catch (error) {
        this.#hostFailed(host, error as Error, this.#queue.splice(0, 1));
      }
    }
    this.#isPumping = false;
  }

  /** The result has room for a request, unless it has closed meanwhile. */
  async #withRoom(host: number): Promise<Pipeline<Parcel>> {
    const { clock, resetIntervalMs } = this.options;
    const open = this.#connections[host];
    if (!open) return this.#connect(host);
    const { pipeline, openedAt } = open;
    const isDue = resetIntervalMs > 0 && clock.now() - openedAt >= resetIntervalMs;
    await this.#changed.until(() => pipeline.isIdle || (pipeline.hasRoom && !isDue));
    if (!isDue || pipeline.isClosed) return pipeline;
    this.#disconnect(host);
    return this.#connect(host);
  }

  async #connect(host: number): Promise<Pipeline<Parcel>> {
    const { hosts, clock } = this.options;
    const endpoint = hosts[host]!;
    const link = await this.dial(endpoint, this.#closing.signal);
    const pipeline = new Pipeline<Parcel>(link, this.options, {
      answered: ({ order, from, to }) => {
        order.delivered?.add({ from: BigInt(from), to: BigInt(to) });
        account(order, 0, to - from);
        this.hasBeenAnswered = true;
        this.#rotation.succeeded(host);
        this.#changed.notify();
      },
      broke: (cause, unanswered) => {
        this.#disconnect(host);
        const message = `cannot send to ${formatAddress(endpoint.host, endpoint.port)}: ${messageOf(cause)}`;
        for (const { order, from, to } of unanswered) order.unsentRows += to - from;
        // A peer may hang up on an idle connection, but one that does so at once must not be dialled for ever.
        if (unanswered.length > 0) this.#hostFailed(host, new Error(message, { cause }), unanswered);
        else if (!pipeline.isProven) this.#hostFailed(host, new Error(message, { cause }), this.#queue.splice(0, 1));
        this.#changed.notify();
      },
    });
    this.#connections[host] = { pipeline, openedAt: clock.now() };
    if (this.#closing.signal.aborted) this.#disconnect(host);
    return pipeline;
  }

  #disconnect(host: number): Parcel[] {
    const open = this.#connections[host];
    this.#connections[host] = undefined;
    return open?.pipeline.close() ?? [];
  }

  /** Sends the first rows of the parcel at the head of the queue. */
  #dispatch(pipeline: Pipeline<Parcel>, head: Parcel): void {
    const { order, from } = head;
    let cut = pipeline.cut(order.batch, from, head.to);
    for (;;) {
      // A request that parts the events of a split has no positions, and could be repeated.
      let whole = cut.count;
      while (whole > 0 && order.batch.continuesInput(from + whole)) whole--;
      if (whole > 0 && whole < cut.count) cut = pipeline.cut(order.batch, from, from + whole);
      const to = from + cut.count;
      const events = order.batch.slice(from, to);
      if (pipeline.send(events, cut.bytes, { ...head, to })) break;
      if (cut.count === 1) {
        refuse(order, events, `the event is over the receiver's limit of ${pipeline.link.maxRequestBytes} bytes`);
        break;
      }
      cut = pipeline.cut(order.batch, from, from + (cut.count >> 1));
    }
    head.from += cut.count;
    head.attempts = 0;
    if (head.from === head.to) this.#queue.shift();
    account(order, cut.count, 0);
  }

  #hostFailed(host: number, error: Error, parcels: Parcel[]): void {
    if (parcels.length === 0) return;
    const { maxAttempts, onRetry } = this.options;
    this.#rotation.failed(host);
    this.#queue.unshift(...parcels);
    for (const parcel of parcels) parcel.attempts++;
    if (parcels.some(({ attempts }) => attempts >= maxAttempts)) this.#failQueued(error);
    else onRetry?.(error);
  }

  #failQueued(error: Error): void {
    for (const { order } of this.#queue.splice(0)) fail(order, error);
  }
}

function account(order: Order, sentRows: number, answeredRows: number): void {
  order.unsentRows -= sentRows;
  order.unansweredRows -= answeredRows;
  // Resolving a promise a second time is a call into Node, which a mere answer need not pay for.
  if (order.unsentRows === 0 && (sentRows > 0 || answeredRows === 0)) order.sent.resolve();
  if (order.unansweredRows === 0) order.answered.resolve();
}

function refuse(order: Order, event: Batch, reason: string): void {
  if (order.setAside?.(event, reason)) account(order, 0, 1);
  else fail(order, new BadEventError(reason));
}

function fail(order: Order, error: Error): void {
  order.sent.reject(error);
  order.answered.reject(error);
}
