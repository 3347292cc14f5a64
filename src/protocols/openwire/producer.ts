import { mayGoUnheard } from '../../core/async.ts';
import {
  brokerError,
  type Producer,
  type ProducerOptions,
  type Properties,
  type Send,
  tooLarge,
} from '../jms/links.ts';
import { message } from './commands.ts';
import { differsInJava, toJavaUtf8 } from './java-utf8.ts';
import { FieldReader, marshal } from './marshal.ts';
import { marshalPairs } from './primitives.ts';
import { marshalDestination, Session, type Transaction } from './session.ts';

/** An older broker may commit a transaction in which a message has failed. */
const OLDEST_SAFE_VERSION = 12;
const DEFAULT_PRIORITY = 4;
const GROUP_ID = 'JMSXGroupID';
const LONG_NAME = `a header's name, or the value of ${GROUP_ID}, is longer than 65535 bytes`;
/**
 * The broker holds a transaction in its queue's memory, and waits for ever if that is full. Many a queue has 1 MiB, of
 * which a backlog leaves 30%. It counts each message as larger than it is.
 */
const TRANSACTION_BYTES = 256 << 10;
const MESSAGE_OVERHEAD_BYTES = 1024;
const NO_BYTES = Buffer.alloc(0);

const fields = new FieldReader(message);

export function openProducer(options: ProducerOptions): Promise<Producer> {
  return Session.open(options, async (session, { version, maxFrameBytes }) => {
    if (version < OLDEST_SAFE_VERSION) {
      throw brokerError(
        options.broker,
        `with OpenWire ${version} it could drop a message unnoticed, so send to its amqp:// port`,
      );
    }
    const link = {
      producerId: marshal('ProducerId', session.linkId),
      destination: marshalDestination(options.destination),
    };
    await session.wire.request('ProducerInfo', link);
    return new OpenWireProducer(session, link, Math.min(options.maxMessageBytes, maxFrameBytes), options);
  });
}

class OpenWireProducer implements Producer {
  readonly #messageId: Buffer;
  #transaction: Transaction;
  #transactionBytes = 0;
  readonly #commits: Promise<void>[] = [];
  #lastSequenceId = 0;

  constructor(
    private readonly session: Session,
    private readonly link: { readonly producerId: Buffer; readonly destination: Buffer },
    private readonly maxBytes: number,
    private readonly options: ProducerOptions,
  ) {
    this.#messageId = marshal('MessageId', link);
    this.#transaction = session.begin();
  }

  /** The messages differ from one model in their transaction, their number and their content. */
  senderWith(properties: Properties<string>): Send {
    let model: Buffer;
    try {
      model = this.#modelWith(properties);
    } catch {
      return () => LONG_NAME;
    }
    // An id ends in two longs: the producer's number for the message, and the broker's.
    const sequenceAt = fields.locate(model).endOf('messageId') - 16;
    const contentAt = fields.startOf('content') + 1;
    const beforeTransaction = model.subarray(0, fields.startOf('transactionId') + 1);
    const beforeSequence = model.subarray(fields.endOf('transactionId'), sequenceAt);
    const beforeContent = model.subarray(sequenceAt + 8, contentAt);
    const rest = model.subarray(contentAt + 4);
    const isText = this.options.kind === 'text';
    const send = (bytes: Buffer, from: number, to: number): string | undefined => {
      const contentBytes = to - from + (isText ? 4 : 0);
      const frameBytes = model.length + contentBytes;
      if (frameBytes > this.maxBytes) return tooLarge(this.maxBytes);
      const { id, output } = this.#transaction;
      output.number(frameBytes, 4).fixed(beforeTransaction).fixed(id);
      output.fixed(beforeSequence).long(++this.#lastSequenceId);
      output.fixed(beforeContent).number(contentBytes, 4);
      if (isText) output.number(to - from, 4);
      output.copy(bytes, from, to);
      output.fixed(rest);
      this.#transactionBytes += frameBytes + MESSAGE_OVERHEAD_BYTES;
      if (this.#transactionBytes >= TRANSACTION_BYTES) this.#commit();
      return undefined;
    };
    return (_id, bytes, from, to) => {
      if (!isText || !differsInJava(bytes, from, to)) return send(bytes, from, to);
      const text = toJavaUtf8(bytes.subarray(from, to));
      return send(text, 0, text.length);
    };
  }

  async confirm(): Promise<ReadonlyMap<number, string>> {
    if (this.#transactionBytes > 0) this.#commit();
    await Promise.all(this.#commits.splice(0));
    return new Map();
  }

  destroy(): void {
    this.session.wire.destroy();
  }

  #commit(): void {
    this.#commits.push(mayGoUnheard(this.session.commit(this.#transaction)));
    this.#transaction = this.session.begin();
    this.#transactionBytes = 0;
  }

  #modelWith(properties: Properties<string>): Buffer {
    const { kind, isPersistent, clock } = this.options;
    const own = properties.filter(([name]) => name !== GROUP_ID);
    return marshal(kind === 'text' ? 'TextMessage' : 'BytesMessage', {
      ...this.link,
      transactionId: this.#transaction.id,
      messageId: this.#messageId,
      groupId: properties.find(([name]) => name === GROUP_ID)?.[1],
      persistent: isPersistent,
      priority: DEFAULT_PRIORITY,
      timestamp: clock.now(),
      content: NO_BYTES,
      properties: own.length > 0 ? marshalPairs(own) : undefined,
    });
  }
}
