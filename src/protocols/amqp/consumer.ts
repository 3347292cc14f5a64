import type { Delivery, Receiver } from 'rhea';
import { type Consumer, type ConsumerOptions, type JmsMessage, linkOn, PREFETCH_BYTES } from '../jms/links.ts';
import { AmqpConnection } from './connection.ts';
import { decodeMessage } from './messages.ts';

/** The window starts small, and grows for as long as the messages in it stay below `PREFETCH_BYTES`. */
const FIRST_WINDOW = 8;

export async function openConsumer(options: ConsumerOptions): Promise<Consumer> {
  return linkOn(
    await AmqpConnection.open(options),
    async (connection) => new AmqpConsumer(connection, await connection.openReceiver(options), options),
  );
}

class AmqpConsumer implements Consumer {
  readonly ended: Promise<never>;
  readonly #arrived: { readonly message: Buffer; readonly delivery: Delivery }[] = [];
  #takenCount = 0;
  /** The messages that the broker may send or has sent, and that are not acknowledged. */
  #outstanding = 0;
  #window = FIRST_WINDOW;

  constructor(
    private readonly connection: AmqpConnection,
    private readonly receiver: Receiver,
    private readonly options: ConsumerOptions,
  ) {
    this.ended = connection.ended;
    receiver.on('message', ({ message, delivery }) => {
      this.#arrived.push({ message, delivery });
      if (this.waitingCount === 1) options.onArrival();
    });
    this.#giveCredit();
  }

  get waitingCount(): number {
    return this.#arrived.length - this.#takenCount;
  }

  next(): JmsMessage {
    return decodeMessage(this.#arrived[this.#takenCount++]!.message);
  }

  endBatch(): () => void {
    const taken = this.#arrived.splice(0, this.#takenCount);
    this.#takenCount = 0;
    const largest = taken.reduce((most, { message }) => Math.max(most, message.length), 1);
    this.#window = Math.min(2 * this.#window, this.options.window, Math.ceil(PREFETCH_BYTES / largest));
    const deliveries = taken.map(({ delivery }) => delivery);
    return () => {
      for (const delivery of deliveries) delivery.accept();
      this.#outstanding -= deliveries.length;
      this.#giveCredit();
    };
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  destroy(): void {
    this.connection.destroy();
  }

  #giveCredit(): void {
    const credit = this.#window - this.#outstanding;
    if (credit <= 0) return;
    this.#outstanding += credit;
    this.receiver.add_credit(credit);
  }
}
