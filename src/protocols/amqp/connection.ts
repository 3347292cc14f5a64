import { randomUUID } from 'node:crypto';
import type { Duplex } from 'node:stream';
import rhea, {
  type Connection,
  type ConnectionOptions,
  type EventContext,
  type Receiver,
  type Sender,
  type Source,
} from 'rhea';
import { deferred } from '../../core/async.ts';
import { finishesWithin } from '../../core/clock.ts';
import { messageOf, StoppedError } from '../../core/errors.ts';
import {
  brokerError,
  type ConsumerOptions,
  type Destination,
  GOODBYE_MS,
  type LinkOptions,
  LOGIN_REFUSED,
} from '../jms/links.ts';
import { connect } from '../net/connect.ts';

/** The broker is asked for a sign of life this often, and given up after twice as long. */
const HEARTBEAT_MS = 30_000;
/** rhea's window counts frames, so it has to be wider than the number of messages in flight. */
const SPARE_FRAMES = 4096;
/** rhea decodes only messages of format 0. */
const UNDECODED_FORMAT = 1;
/** A durable subscription keeps its messages, and outlasts every connection. */
const DURABLE = { durable: 2, expiry_policy: 'never' };
const ENDINGS = ['connection', 'session', 'sender', 'receiver'].map((part) => `${part}_close`);

type AmqpOptions = LinkOptions & { readonly window: number };

/** A connection for one link, by the AMQP JMS mapping. */
export class AmqpConnection {
  readonly #ended = deferred<never>();
  /** Rejects with the reason once the connection is gone. */
  readonly ended = this.#ended.promise;
  readonly #connection: Connection;

  private constructor(
    private readonly stream: Duplex,
    private readonly options: AmqpOptions,
  ) {
    stream.once('data', (greeting: Buffer) => {
      if (greeting.includes('ActiveMQ', 5) && greeting[4] === 1)
        this.#fail('it speaks OpenWire, so write tcp:// or ssl:// in providerURL');
    });
    this.#connection = this.#start();
    for (const ending of ENDINGS) this.#connection.on(ending, (context) => this.#fail(reasonIn(context)));
    for (const event of ['error', 'protocol_error'])
      this.#connection.on(event, (error) => this.#fail(messageOf(error)));
    this.#connection.on('disconnected', ({ error }) => this.#fail(messageOf(error ?? 'the connection was closed')));
  }

  static async open(options: AmqpOptions): Promise<AmqpConnection> {
    const opened = new AmqpConnection(await connect({ ...options, ...options.broker }), options);
    await opened.#answer((done) => opened.#connection.once('connection_open', done));
    return opened;
  }

  async openSender(destination: Destination): Promise<Sender> {
    const sender = this.#connection.open_sender({ target: this.#terminusOf(destination), snd_settle_mode: 0 });
    // A broker refuses a link by attaching with no terminus, and tells why when it detaches.
    await this.#answer((done) => sender.once('sender_open', () => sender.target && done()));
    return sender;
  }

  /** Its `message` events carry undecoded bytes. It has no credit yet, and accepts nothing by itself. */
  async openReceiver({ destination, selector, durableName }: ConsumerOptions): Promise<Receiver> {
    this.#leaveMessagesUndecoded();
    const receiver = this.#connection.open_receiver({
      name: durableName ?? randomUUID(),
      source: {
        ...this.#terminusOf(destination),
        ...(durableName !== undefined && DURABLE),
        ...(selector !== undefined && { filter: rhea.filter.selector(selector) }),
      },
      snd_settle_mode: 0,
      credit_window: 0,
      autoaccept: false,
    });
    await this.#answer((done) => receiver.once('receiver_open', () => receiver.source && done()));
    return receiver;
  }

  /**
   * Whether Java clients get what is sent here as JMS messages. A stock ActiveMQ Classic hands them undecoded AMQP
   * instead, and marks such messages, so two messages through a temporary queue show which it does.
   */
  async translatesToJms(): Promise<boolean> {
    if (!this.#isClassic) return true;
    const filter = rhea.filter.selector('JMS_AMQP_NATIVE = TRUE OR isLast = TRUE');
    const receiver = this.#connection.open_receiver({ source: { dynamic: true, filter } as Source });
    await this.#answer((done) => receiver.once('receiver_open', () => receiver.source && done()));
    const sender = this.#connection.open_sender(receiver.source.address);
    for (const isLast of [false, true]) sender.send({ body: '', application_properties: { isLast } });
    const first = await this.#answer<EventContext>((done) => receiver.once('message', done));
    return first.message?.application_properties?.isLast === true;
  }

  /** Waits a moment for the broker to confirm all that was sent. Closing the link would end a durable subscription. */
  async close(): Promise<void> {
    this.#connection.close();
    await finishesWithin(this.options.clock, GOODBYE_MS, this.ended).catch(() => {});
    this.destroy();
  }

  destroy(): void {
    this.#ended.reject(new StoppedError());
    this.stream.destroy();
  }

  get #isClassic(): boolean {
    return this.#connection.properties?.product === 'ActiveMQ';
  }

  #start(): Connection {
    const { broker, userName, password = '', clientId, window } = this.options;
    const mechanisms = rhea.sasl.client_mechanisms();
    if (userName === undefined) mechanisms.enable_anonymous('anonymous');
    else mechanisms.enable_plain(userName, password);
    const adopt = (_port: number, _host: string, _options: unknown, connected: () => void): object => {
      process.nextTick(connected);
      return socketFor(this.stream);
    };
    return rhea.create_container({ id: clientId }).connect({
      host: broker.host,
      hostname: broker.host,
      connection_details: () => ({ connect: adopt }),
      sasl_mechanisms: mechanisms,
      reconnect: false,
      idle_time_out: HEARTBEAT_MS,
      session_buffer_size: window + SPARE_FRAMES,
    } as unknown as ConnectionOptions);
  }

  /** rhea's decoding forgets the types of numbers, and one malformed message would end every connection. */
  #leaveMessagesUndecoded(): void {
    const onTransfer = this.#connection.on_transfer.bind(this.#connection);
    this.#connection.on_transfer = (frame: { performative: { message_format: number } }) => {
      frame.performative.message_format = UNDECODED_FORMAT;
      onTransfer(frame);
    };
  }

  /** ActiveMQ Classic goes by a prefix, and other brokers by the capability. */
  #terminusOf({ type, name }: Destination): { address: string; capabilities: string[] } {
    return {
      address: this.#isClassic && !name.startsWith(`${type}://`) ? `${type}://${name}` : name,
      capabilities: [type],
    };
  }

  async #answer<T = void>(listen: (done: (answer: T) => void) => void): Promise<T> {
    const { clock, timeoutMs } = this.options;
    const cancel = clock.after(timeoutMs, () => this.#fail(`no answer in ${timeoutMs} ms`));
    return Promise.race([new Promise<T>(listen), this.ended]).finally(cancel);
  }

  #fail(reason: string): void {
    this.#ended.reject(brokerError(this.options.broker, reason));
    this.stream.destroy();
  }
}

function reasonIn({ error, receiver, sender, session, connection }: EventContext): string {
  const cause = (error ?? (receiver ?? sender ?? session ?? connection).error) as
    | { condition?: string; description?: string }
    | undefined;
  if (!cause) return 'it closed the connection';
  const reason = `${cause.description ?? 'it gave no reason'} (${cause.condition})`;
  return reason.startsWith('Failed to authenticate') ? LOGIN_REFUSED : reason;
}

/** What rhea needs of a socket. It writes each frame by itself, so those of one tick are gathered into one call. */
function socketFor(stream: Duplex): object {
  const uncork = (): void => stream.uncork();
  return {
    on: (event: string, listener: () => void) =>
      event === 'end' ? stream.once('close', () => listener()) : stream.on(event, listener),
    write(frame: Buffer) {
      if (!stream.writableCorked) {
        stream.cork();
        process.nextTick(uncork);
      }
      stream.write(frame);
    },
    end: () => stream.end(),
    destroy: () => stream.destroy(),
  };
}
