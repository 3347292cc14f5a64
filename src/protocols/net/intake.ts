import type { Duplex, Readable } from 'node:stream';
import { Condition } from '../../core/async.ts';
import type { Clock } from '../../core/clock.ts';
import { type Holder, MemoryBudget } from './memory-budget.ts';

/** Under back-pressure only this many readers hold decoded input. The others leave theirs with the system. */
const TURNS = 32;
/** At a stop, what is already on its way is still read: each peer is waited for this long, and all get this much. */
const LAST_WAIT_MS = 200;
const LAST_BYTES = 32 << 20;

/** Why input ended: the peer finished, the connection broke, or the server is stopping. */
export type Ending = 'finished' | 'broken' | 'stopped';

/** A protocol's side of a stream. Calls never overlap, and may wait for the channels but never for the peer. */
export interface Receiver {
  /** The bytes of unfinished messages that it keeps. */
  readonly heldBytes: number;
  /** It has all of a part whose length it knew, so the end of the stream is not waited for. */
  readonly isWhole?: boolean;
  /** The chunk is the receiver's to keep. Nothing more is read until the result resolves. */
  receive(chunk: Buffer): Promise<void> | void;
  /** Hands over what is left. Not called if `receive` threw. */
  end?(ending: Ending): Promise<void> | void;
}

/** Reads all the streams of one server, in turns and within one memory budget. */
export class Intake {
  readonly budget: MemoryBudget;
  readonly #readers = new Set<Reader>();
  readonly #left = new Condition();
  readonly #queue: (() => void)[] = [];
  #freeTurns = TURNS;
  isStopping = false;
  lastBytes = LAST_BYTES;

  constructor(
    limitBytes: number,
    readonly clock: Clock,
  ) {
    this.budget = new MemoryBudget(limitBytes, clock);
  }

  /**
   * Feeds a connection, or a `part` of it, to `receiver` until it ends. Throws what the receiver throws, or the reason
   * for an eviction.
   */
  async read(connection: Duplex, receiver: Receiver, part?: Readable): Promise<Ending> {
    const reader = new Reader(this, part ?? connection, receiver, part ? undefined : connection);
    this.#readers.add(reader);
    try {
      return await reader.run();
    } finally {
      this.#readers.delete(reader);
      this.#left.notify();
    }
  }

  /** Resolves once every receiver has handed over all it had. */
  stop(): Promise<void> {
    this.isStopping = true;
    for (const reader of this.#readers) reader.wake();
    return this.#left.until(() => this.#readers.size === 0);
  }

  async inTurn(work: () => Promise<void> | void): Promise<void> {
    if (this.#freeTurns > 0) this.#freeTurns--;
    else await new Promise<void>((resolve) => this.#queue.push(resolve));
    try {
      await work();
    } finally {
      const next = this.#queue.shift();
      if (next) next();
      else this.#freeTurns++;
    }
  }
}

const WAKING_EVENTS = ['readable', 'drain', 'end', 'close'];

class Reader implements Holder {
  readonly #changed = new Condition();
  #waitedMs = 0;
  #waitingSince: number | undefined;
  #lastWaitMs = LAST_WAIT_MS;
  #isEvicted = false;
  #isListening = false;

  constructor(
    private readonly intake: Intake,
    private readonly stream: Readable,
    private readonly receiver: Receiver,
    private readonly replies: Duplex | undefined,
  ) {}

  readonly wake = (): void => this.#changed.notify();

  get stalledMs(): number {
    return this.#waitingSince === undefined ? 0 : this.#waitedMs + this.intake.clock.now() - this.#waitingSince;
  }

  evict(): void {
    this.#isEvicted = true;
    this.wake();
  }

  async run(): Promise<Ending> {
    const { intake, stream, receiver } = this;
    // A connection may be flowing, which listening ends. A small part is mostly here already, and needs no listeners.
    if (this.replies) this.#listen();
    try {
      const ending = await this.#readAll();
      if (receiver.end) await intake.inTurn(() => receiver.end!(ending));
      if (this.#isEvicted) throw new Error('it left a large message unfinished while others waited for memory');
      return ending;
    } finally {
      if (this.#isListening) for (const event of WAKING_EVENTS) stream.off(event, this.wake);
      intake.budget.update(this, 0);
    }
  }

  #listen(): void {
    if (!this.#isListening) for (const event of WAKING_EVENTS) this.stream.on(event, this.wake);
    this.#isListening = true;
  }

  async #readAll(): Promise<Ending> {
    const { intake, stream } = this;
    for (;;) {
      if (this.#isEvicted) return 'broken';
      if (intake.lastBytes <= 0) return 'stopped';
      // A peer that does not read its replies is not read either.
      if (stream.readableLength > 0 && !this.replies?.writableNeedDrain) {
        if (!intake.budget.allows(this)) await intake.budget.room(this);
        await intake.inTurn(this.#passOn);
      } else if (stream.readableEnded || this.receiver.isWhole) return 'finished';
      else if (stream.destroyed) return 'broken';
      else if (this.#lastWaitMs <= 0) return 'stopped';
      else await this.#waitForPeer();
    }
  }

  readonly #passOn = async (): Promise<void> => {
    const chunk: Buffer | null = this.stream.read();
    if (!chunk) throw new Error('its stream failed with input unread');
    if (this.intake.isStopping) this.intake.lastBytes -= chunk.length;
    await this.receiver.receive(chunk);
    if (this.intake.budget.update(this, this.receiver.heldBytes)) this.#waitedMs = 0;
  };

  async #waitForPeer(): Promise<void> {
    const { clock, isStopping } = this.intake;
    const changed = this.#changed.changed();
    this.#listen();
    // Only a read that finds nothing asks for the next `readable` event, or for `end`.
    if (this.stream.readableLength === 0) this.stream.read(0);
    const cancel = isStopping ? clock.after(this.#lastWaitMs, this.wake) : undefined;
    const since = clock.now();
    this.#waitingSince = since;
    await changed;
    cancel?.();
    this.#waitingSince = undefined;
    const waitedMs = clock.now() - since;
    this.#waitedMs += waitedMs;
    if (isStopping) this.#lastWaitMs -= waitedMs;
  }
}
