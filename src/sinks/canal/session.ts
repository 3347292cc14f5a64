import { randomBytes } from 'node:crypto';
import { Condition } from '../../core/async.ts';
import { type Clock, withDeadline } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import type { SinkContext } from '../../engine/sink.ts';
import { compileFilter } from '../../formats/changes/canal/rules.ts';
import {
  ackFrame,
  Get,
  handshakeFrame,
  Login,
  messagesFrame,
  NO_BATCH,
  PACKET_TYPE,
  Packet,
  requestFrames,
  Subscription,
  Verdict,
} from '../../protocols/canal/packets.ts';
import { provesPassword } from '../../protocols/canal/password.ts';
import type { Connection } from '../../protocols/net/tcp-server.ts';
import type { ValueOf } from '../../protocols/protobuf.ts';
import type { Outbox, Wish } from './outbox.ts';
import type { CanalSinkSettings } from './settings.ts';

export const LOGIN_MS = 20_000;
const SEED_BYTES = 8;
const DEFAULT_BATCH_SIZE = 1000;
/** Of requests that wait behind one that is being answered. Only acknowledgements and rollbacks ever should. */
const MOST_WAITING_BYTES = 2 << 20;
/** The values of Java's `TimeUnit`, in milliseconds. */
const UNITS_MS = [1e-6, 1e-3, 1, 1000, 60_000, 3_600_000, 86_400_000];

const quoted = (filter: string): string => `"${filter.slice(0, 1000).replace(/\p{Cc}/gu, ' ')}"`;

export interface Destination {
  readonly settings: CanalSinkSettings;
  readonly context: SinkContext;
  readonly outbox: Outbox;
  readonly closing: AbortSignal;
  countSubscriber(change: 1 | -1): void;
}

/** One client's connection. It is read while a `get` waits, so that a client that has gone is noticed at once. */
export class Session {
  readonly #seed = randomBytes(SEED_BYTES);
  readonly #requests: Buffer[] = [];
  #waitingBytes = 0;
  readonly #changed = new Condition();
  readonly #ended = new AbortController();
  #login: ValueOf<typeof Login> | undefined;
  readonly #subscriptions = new Map<Destination, Wish['admits']>();

  constructor(
    private readonly connection: Connection,
    private readonly destinations: ReadonlyMap<string, Destination>,
    private readonly clock: Clock,
  ) {}

  /** After an error, the client is told why and the connection ends: a reply that it does not expect would leave it out of step. */
  async run(): Promise<void> {
    const { stream } = this.connection;
    const ended = this.#ended.signal;
    const cancel = this.clock.after(
      LOGIN_MS,
      () => this.#login || this.#ended.abort(new Error(`no login within ${LOGIN_MS} ms`)),
    );
    stream.write(handshakeFrame(this.#seed));
    this.#read().then(this.#hangUp, (error: unknown) => this.#ended.abort(error));
    try {
      // The last acknowledgement of a client that has hung up still counts.
      while (this.#requests.length > 0 || !ended.aborted) {
        const request = this.#requests.shift();
        if (!request) await this.#changed.until(() => this.#requests.length > 0, ended);
        else {
          this.#waitingBytes -= request.length + 1;
          await this.#answer(Packet.decode(request));
        }
      }
      if (ended.reason !== this) throw ended.reason;
    } catch (error) {
      stream.write(ackFrame(messageOf(error)));
      throw error;
    } finally {
      cancel();
      this.#hangUp();
      for (const destination of this.#subscriptions.keys()) this.#unsubscribe(destination);
    }
  }

  readonly #hangUp = (): void => this.#ended.abort(this);

  #read(): Promise<unknown> {
    const frames = requestFrames();
    return this.connection.read({
      get heldBytes() {
        return frames.heldBytes;
      },
      receive: (chunk) => {
        if (this.#ended.signal.aborted) return;
        frames.push(chunk, (request) => {
          this.#requests.push(Buffer.from(request));
          this.#waitingBytes += request.length + 1;
        });
        if (this.#waitingBytes > MOST_WAITING_BYTES) throw new Error('it sends requests without waiting for answers');
        this.#changed.notify();
      },
    });
  }

  async #answer({ type, body }: ValueOf<typeof Packet>): Promise<void> {
    if (!this.#login) {
      if (type !== PACKET_TYPE.login) throw new Error('the first packet must be a login');
      this.#logIn(Login.decode(body));
    } else if (type === PACKET_TYPE.get) return this.#get(Get.decode(body));
    else if (type === PACKET_TYPE.clientAck || type === PACKET_TYPE.rollback) {
      const { destination, batchId } = Verdict.decode(body);
      const { outbox } = this.#destination(destination);
      return type === PACKET_TYPE.rollback ? outbox.rollBack() : outbox.acknowledge(batchId, this);
    } else if (type === PACKET_TYPE.subscribe) this.#subscribe(Subscription.decode(body));
    else if (type === PACKET_TYPE.unsubscribe)
      this.#unsubscribe(this.#destination(Subscription.decode(body).destination));
    else throw new Error(`packets of type ${type} are not supported`);
    await this.#send(ackFrame());
  }

  #logIn(login: ValueOf<typeof Login>): void {
    if (![...this.destinations.values()].some((each) => this.#mayUse(each, login)))
      throw new Error('auth failed: wrong user or password');
    this.#login = login;
    if (login.destination) this.#subscribe(login);
  }

  #mayUse({ settings: { user, passwd } }: Destination, login: ValueOf<typeof Login>): boolean {
    return (!user || user === login.user) && (!passwd || provesPassword(login.token, passwd, this.#seed));
  }

  #destination(name: string): Destination {
    const destination = this.destinations.get(name);
    if (destination && (this.#subscriptions.has(destination) || this.#mayUse(destination, this.#login!)))
      return destination;
    throw new Error(`there is no destination ${JSON.stringify(name.slice(0, 100))} for this login`);
  }

  #subscribe({ destination: name, filter }: ValueOf<typeof Subscription>): void {
    const destination = this.#destination(name);
    const admits = filter.trim() ? compileFilter(filter) : destination.settings.filter;
    this.#checkFilter(destination, filter);
    if (!this.#subscriptions.has(destination)) {
      destination.countSubscriber(1);
      destination.closing.addEventListener('abort', this.#hangUp);
    }
    this.#subscriptions.set(destination, admits);
    const which = filter.trim() ? `, to the tables that match ${quoted(filter)}` : '';
    destination.context.log.info(`${this.connection.remoteAddress} has subscribed${which}`);
  }

  /** Canal would begin to read the further tables. Here the client would miss their changes without knowing. */
  #checkFilter({ settings }: Destination, filter: string): void {
    const excess = settings.captured?.(filter) ?? [];
    if (excess.length === 0) return;
    const mend = 'add it to canal.instance.filter.regex, or subscribe without a filter';
    throw new Error(`the filter ${quoted(excess.join())} may have tables that are not captured: ${mend}`);
  }

  #unsubscribe(destination: Destination): void {
    if (!this.#subscriptions.delete(destination)) return;
    destination.closing.removeEventListener('abort', this.#hangUp);
    destination.outbox.release(this);
    destination.countSubscriber(-1);
  }

  /** Without a timeout it answers at once. With one it waits for a full batch, and a timeout of 0 has no end. */
  async #get({ destination: name, size, timeout, unit }: ValueOf<typeof Get>): Promise<void> {
    const destination = this.#destination(name);
    if (!this.#subscriptions.has(destination)) throw new Error('the client should subscribe first');
    const { outbox, settings, context } = destination;
    const ended = this.#ended.signal;
    const wanted = size > 0 ? size : DEFAULT_BATCH_SIZE;
    const isByCount = settings['batch.mode'] === 'ITEMSIZE';
    const wish: Wish = {
      entries: isByCount ? wanted : Infinity,
      bytes: isByCount ? Infinity : wanted * settings['batch.unit'],
      isolatesStatements: settings['ddl.isolation'],
      admits: this.#subscriptions.get(destination),
    };
    const isReady = (): boolean => outbox.offer(wish).isFull;
    if (timeout >= 0) {
      const limitMs = timeout === 0 ? Infinity : timeout * (UNITS_MS[unit] ?? 1);
      await withDeadline(this.clock, limitMs, (timeUp) => outbox.changed.until(isReady, timeUp), ended);
    }
    if (ended.aborted) return;
    if (context.finishing.aborted) return this.#send(messagesFrame(NO_BATCH, []));
    const offer = outbox.offer(wish);
    await this.#send(messagesFrame(offer.entries.length > 0 ? outbox.lend(offer, this) : NO_BATCH, offer.entries));
  }

  /** A client that does not read its answers gets no further ones. */
  async #send(frame: Buffer): Promise<void> {
    let isSent = false;
    this.connection.stream.write(frame, () => {
      isSent = true;
      this.#changed.notify();
    });
    await this.#changed.until(() => isSent, this.#ended.signal);
  }
}
