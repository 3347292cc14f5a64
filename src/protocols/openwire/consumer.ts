import { type Cancel, finishesWithin } from '../../core/clock.ts';
import { type Consumer, type ConsumerOptions, GOODBYE_MS, type JmsMessage, PREFETCH_BYTES } from '../jms/links.ts';
import { decodeDispatch, hasMessage, identityOf } from './dispatches.ts';
import { marshal, type ValuesOf } from './marshal.ts';
import { marshalDestination, Session } from './session.ts';
import type { Listener } from './wire.ts';

const STANDARD_ACK = 2;
/** As in Java. A stock broker drops messages for a plain subscriber that is 1000 behind its window. */
const TOPIC_WINDOW = 32_767;
/** The broker writes each message by itself. After a batch nothing is read for this long, so that one read gets many. */
const GATHER_MS = 20;

/** Acknowledges a run of messages by its first and last. */
type Range = ValuesOf<'MessageAck'>;

export function openConsumer(options: ConsumerOptions): Promise<Consumer> {
  return Session.open(options, async (session) => {
    const { destination, selector, durableName, window } = options;
    const consumer = new OpenWireConsumer(session, options);
    const wishes = new URLSearchParams(destination.name.split('?')[1]);
    session.wire.listen(options.maxMessageBytes, consumer);
    await session.wire.request('ConsumerInfo', {
      consumerId: consumer.id,
      destination: marshalDestination(destination),
      prefetchSize: destination.type === 'topic' && durableName === undefined ? Math.max(window, TOPIC_WINDOW) : window,
      dispatchAsync: true,
      selector,
      subscriptionName: durableName,
      exclusive: wishes.get('consumer.exclusive') === 'true',
      retroactive: wishes.get('consumer.retroactive') === 'true',
      priority: Math.min(127, Math.max(0, Number.parseInt(wishes.get('consumer.priority') ?? '', 10) || 0)),
    });
    return consumer;
  });
}

class OpenWireConsumer implements Consumer, Listener {
  readonly id: Buffer;
  readonly ended: Promise<never>;
  readonly #frames: Buffer[] = [];
  /** The frames that came after a message that was passed over. No range may reach across that. */
  readonly #afterGap = new WeakSet<Buffer>();
  #isAtGap = false;
  #takenCount = 0;
  #waitingBytes = 0;
  /** Gathered while a commit is under way, for the next. */
  #due: Range[] = [];
  #committing: Promise<void> | undefined;
  #endGathering: Cancel | undefined;
  #isClosing = false;

  constructor(
    private readonly session: Session,
    private readonly options: ConsumerOptions,
  ) {
    this.id = marshal('ConsumerId', session.linkId);
    this.ended = session.wire.ended;
  }

  get waitingCount(): number {
    return this.#frames.length - this.#takenCount;
  }

  onDispatch(frame: Buffer): void {
    if (this.#isClosing || !hasMessage(frame)) return;
    if (this.#isAtGap) this.#afterGap.add(frame);
    this.#isAtGap = false;
    this.#frames.push(frame);
    this.#waitingBytes += frame.length;
    if (this.#waitingBytes >= PREFETCH_BYTES) this.#regulate();
    // By then all that the system holds has been read, and makes one batch.
    if (this.waitingCount === 1) setImmediate(this.options.onArrival);
  }

  onTooLarge(bytes: number): void {
    this.#isAtGap = true;
    this.options.onTooLarge(bytes);
  }

  next(): JmsMessage {
    const frame = this.#frames[this.#takenCount++]!;
    this.#waitingBytes -= frame.length;
    return decodeDispatch(frame, this.options.maxMessageBytes);
  }

  endBatch(): () => void {
    const ranges = this.#rangesOf(this.#frames.splice(0, this.#takenCount));
    this.#takenCount = 0;
    this.#endGathering ??= this.options.clock.after(GATHER_MS, () => {
      this.#endGathering = undefined;
      this.#regulate();
    });
    this.#regulate();
    return () => {
      this.#due.push(...ranges);
      this.#committing ??= this.#commitDue().catch((error: Error) => this.session.wire.destroy(error));
    };
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    this.#regulate();
    const goodbye = Promise.resolve(this.#committing).then(() => this.session.logOut());
    await finishesWithin(this.options.clock, GOODBYE_MS, goodbye).catch(() => {});
    this.destroy();
  }

  destroy(): void {
    this.#endGathering?.();
    this.session.wire.destroy();
  }

  #regulate(): void {
    const waits = this.#endGathering !== undefined || this.#waitingBytes >= PREFETCH_BYTES;
    if (waits && !this.#isClosing) this.session.wire.stream.pause();
    else this.session.wire.stream.resume();
  }

  #rangesOf(frames: readonly Buffer[]): Range[] {
    const ranges: Range[] = [];
    for (let first = 0, end = 1; end <= frames.length; end++) {
      if (end < frames.length && !this.#afterGap.has(frames[end]!)) continue;
      const { destination, messageId: lastMessageId } = identityOf(frames[end - 1]!);
      const firstMessageId = identityOf(frames[first]!).messageId;
      ranges.push({ destination, firstMessageId, lastMessageId, messageCount: end - first });
      first = end;
    }
    return ranges;
  }

  async #commitDue(): Promise<void> {
    do {
      const transaction = this.session.begin();
      for (const range of this.#due.splice(0)) {
        transaction.output.frame('MessageAck', {
          ...range,
          transactionId: transaction.id,
          consumerId: this.id,
          ackType: STANDARD_ACK,
        });
      }
      await this.session.commit(transaction);
    } while (this.#due.length > 0);
    this.#committing = undefined;
  }
}
