import type { Delivery, Sender } from 'rhea';
import { Condition } from '../../core/async.ts';
import { linkOn, type Producer, type ProducerOptions, type Properties, type Send, tooLarge } from '../jms/links.ts';
import { AmqpConnection } from './connection.ts';
import { encodeHead, encodeMessage } from './messages.ts';

/** Every other refusal speaks of the broker, as a full store or a missing right does. */
const OF_THE_MESSAGE = new Set(['amqp:decode-error', 'amqp:invalid-field', 'amqp:link:message-size-exceeded']);
const UNTRANSLATED =
  'the broker would hand Java consumers undecoded AMQP: write its OpenWire port in providerURL, as tcp://host:61616, ' +
  "or add transport.transformer=jms to the options of this port's transportConnector in activemq.xml, " +
  'or set javaConsumers = false if all consumers speak AMQP';

export async function openProducer(options: ProducerOptions): Promise<Producer> {
  return linkOn(await AmqpConnection.open(options), async (connection) => {
    if (options.hasJavaConsumers && !(await connection.translatesToJms())) throw new Error(UNTRANSLATED);
    return new AmqpProducer(connection, await connection.openSender(options.destination), options);
  });
}

class AmqpProducer implements Producer {
  readonly #changed = new Condition();
  readonly #maxBytes: number;
  readonly #unconfirmed = new Map<Delivery, number>();
  #refusals = new Map<number, string>();
  #failure: { error: unknown } | undefined;

  constructor(
    private readonly connection: AmqpConnection,
    private readonly sender: Sender,
    private readonly options: ProducerOptions,
  ) {
    this.#maxBytes = Math.min(options.maxMessageBytes, Number(sender.max_message_size) || Number.POSITIVE_INFINITY);
    sender.on('accepted', ({ delivery }) => this.#settled(delivery));
    sender.on('rejected', ({ delivery }) => this.#refused(delivery));
    sender.on('released', () =>
      this.#fail(new Error('the broker has not taken a message; check that the destination exists')),
    );
    connection.ended.catch((error: unknown) => this.#fail(error));
  }

  senderWith(properties: Properties<string>): Send {
    if (this.#failure) throw this.#failure.error;
    const head = encodeHead(this.options.kind, this.options.isPersistent, properties);
    return (id, bytes, start, end) => {
      if (head.length + end - start > this.#maxBytes) return tooLarge(this.#maxBytes);
      this.#unconfirmed.set(this.sender.send(encodeMessage(head, bytes, start, end), undefined, 0), id);
      return undefined;
    };
  }

  async confirm(): Promise<ReadonlyMap<number, string>> {
    await this.#changed.until(() => this.#unconfirmed.size === 0 || this.#failure !== undefined);
    if (this.#unconfirmed.size > 0) throw this.#failure!.error;
    const refusals = this.#refusals;
    this.#refusals = new Map();
    return refusals;
  }

  destroy(): void {
    this.connection.destroy();
  }

  #settled(delivery: Delivery): void {
    this.#unconfirmed.delete(delivery);
    if (this.#unconfirmed.size === 0) this.#changed.notify();
  }

  #refused(delivery: Delivery): void {
    const { condition, description } = delivery.remote_state?.error ?? {};
    if (OF_THE_MESSAGE.has(condition)) {
      this.#refusals.set(this.#unconfirmed.get(delivery)!, `the broker refused the message: ${condition}`);
      this.#settled(delivery);
    } else this.#fail(new Error(`the broker takes no messages: ${description} (${condition})`));
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#changed.notify();
  }
}
