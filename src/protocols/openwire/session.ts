import { randomUUID } from 'node:crypto';
import { finishesWithin } from '../../core/clock.ts';
import { brokerError, type Destination, type LinkOptions, LOGIN_REFUSED, linkOn } from '../jms/links.ts';
import { connect } from '../net/connect.ts';
import { DataWriter, marshal } from './marshal.ts';
import { type Terms, Wire } from './wire.ts';

const BEGIN = 0;
const COMMIT_ONE_PHASE = 2;
/** A commit fails if a command before it did, and the broker tells why on another thread. */
const EXPLANATION_MS = 1000;
/** As the last message that was delivered: none, so that those fetched ahead do not count as redelivered. */
const NONE_DELIVERED = -1;

/** The commands of a transaction are gathered in `output`, and leave with its commit. */
export interface Transaction {
  readonly id: Buffer;
  readonly output: DataWriter;
}

/** A login with one transacted session. ActiveMQ syncs its journal once for a transaction, else for each message. */
export class Session {
  readonly #name = `ID:millrace-${randomUUID()}`;
  readonly #connectionId = marshal('ConnectionId', { value: this.#name });
  /** Makes the id of the session's one consumer or producer. */
  readonly linkId = { connectionId: this.#name, sessionId: 1, value: 1 };
  #transactions = 0;

  private constructor(
    readonly wire: Wire,
    private readonly options: LinkOptions,
  ) {}

  /** Logs in and opens a link, or leaves no connection. */
  static async open<Link>(
    options: LinkOptions,
    openLink: (session: Session, terms: Terms) => Promise<Link>,
  ): Promise<Link> {
    const { clock, timeoutMs } = options;
    return linkOn(
      new Wire(await connect({ ...options, ...options.broker, readAheadBytes: 1 }), options),
      async (wire) => {
        const cancel = clock.after(timeoutMs, () => wire.fail(`no answer in ${timeoutMs} ms`));
        try {
          const terms = await wire.terms;
          const session = new Session(wire, options);
          await session.#logIn();
          return await openLink(session, terms);
        } finally {
          cancel();
        }
      },
    );
  }

  begin(): Transaction {
    const id = marshal('LocalTransactionId', { value: ++this.#transactions, connectionId: this.#connectionId });
    const begin = { connectionId: this.#connectionId, transactionId: id, type: BEGIN };
    return { id, output: new DataWriter().frame('TransactionInfo', begin) };
  }

  async commit({ id, output }: Transaction): Promise<void> {
    try {
      const commit = { connectionId: this.#connectionId, transactionId: id, type: COMMIT_ONE_PHASE };
      await this.wire.request('TransactionInfo', commit, output);
    } catch (error) {
      await finishesWithin(this.options.clock, EXPLANATION_MS, this.wire.ended);
      throw error;
    }
  }

  /** Once this resolves, the client id is free. */
  async logOut(): Promise<void> {
    await this.wire.request('RemoveInfo', { objectId: this.#connectionId, lastDeliveredSequenceId: NONE_DELIVERED });
    this.wire.send('ShutdownInfo', {});
  }

  async #logIn(): Promise<void> {
    const { broker, clientId, userName, password } = this.options;
    await this.wire
      .request('ConnectionInfo', { connectionId: this.#connectionId, clientId, userName, password, clientMaster: true })
      .catch((error: Error) =>
        Promise.reject(/SecurityException/.test(error.message) ? brokerError(broker, LOGIN_REFUSED) : error),
      );
    await this.wire.request('SessionInfo', { sessionId: marshal('SessionId', this.linkId) });
  }
}

/** The broker itself splits a list of names, and drops the options after a `?`. */
export function marshalDestination({ type, name }: Destination): Buffer {
  return marshal(type === 'queue' ? 'Queue' : 'Topic', { name: name.replace(new RegExp(`^${type}://`), '') });
}
