import { randomBytes } from 'node:crypto';
import { sleep } from '../../core/clock.ts';
import { hasCode, messageOf } from '../../core/errors.ts';
import { type Address, formatAddress } from '../net/address.ts';
import { CALLS, type Method, type Request, type Response } from './namenode-calls.ts';
import { RpcConnection, type RpcOptions } from './rpc-connection.ts';
import { type CallIdentity, isRemote, RemoteError } from './rpc-wire.ts';

const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1_000;
const STANDBY = ['StandbyException', 'ObserverRetryOnActiveException'];
const NOT_REPLICATED_YET = 'NotReplicatedYetException';
const BUSY = ['RetriableException', NOT_REPLICATED_YET];
const OUTAGES = ['ECONNREFUSED', 'ECONNRESET', 'EPIPE', 'ETIMEDOUT', 'EHOSTUNREACH', 'ENETUNREACH'];

/** Which NameNode answered last. It outlives a client, so that the next does not begin by waiting for a dead host. */
export interface Preference {
  active: number;
}

interface Refusal {
  readonly address: Address;
  readonly error: unknown;
}

/** Calls whichever NameNode of a name service is active. */
export class NameNode {
  readonly #clientId = randomBytes(16);
  readonly #connections = new Map<Address, Promise<RpcConnection>>();
  #nextCallId = 0;
  #lastAnswered: RpcConnection | undefined;

  constructor(
    private readonly addresses: readonly Address[],
    private readonly preference: Preference,
    private readonly options: RpcOptions,
  ) {}

  /** Whether the last answer came from a NameNode that has Kerberos. */
  get isSecure(): boolean {
    return this.#lastAnswered?.isSecure ?? false;
  }

  async call<Name extends Method>(method: Name, request: Request<Name>): Promise<Response<Name>> {
    const encoded = CALLS[method].request.encode(request as never);
    return CALLS[method].response.decode(await this.#callActive(method, encoded)) as Response<Name>;
  }

  /**
   * Asks each NameNode in turn. A client that has been working keeps that up for one timeout, which carries an open
   * file through a restart or a failover. One that never was answered says so at once: its address may be wrong.
   */
  async #callActive(method: Method, request: Buffer): Promise<Buffer> {
    const { clock, timeoutMs, signal } = this.options;
    const deadline = clock.now() + timeoutMs;
    const identity = { clientId: this.#clientId, callId: this.#nextCallId, retries: 0 };
    this.#nextCallId = (this.#nextCallId + 1) % 2 ** 31;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      const refusals: Refusal[] = [];
      for (const address of this.#activeFirst()) {
        signal.throwIfAborted();
        try {
          return await this.#callOne(address, identity, method, request);
        } catch (error) {
          if (error instanceof RemoteError && !isRemote(error, ...STANDBY, ...BUSY)) throw error;
          refusals.push({ address, error });
          identity.retries++;
          // Only the active one says this, and another may be a dead host that takes long to rule out.
          if (isRemote(error, NOT_REPLICATED_YET)) break;
        }
      }
      const mayPass = refusals.some(({ error }) => error instanceof RemoteError || hasCode(error, ...OUTAGES));
      if (!this.#lastAnswered || !mayPass || clock.now() >= deadline)
        throw new Error(refusals.map(describe).sort().join('; '));
      await sleep(clock, pauseMs, signal);
    }
  }

  #activeFirst(): Address[] {
    const { active } = this.preference;
    return [...this.addresses.slice(active), ...this.addresses.slice(0, active)];
  }

  async #callOne(address: Address, identity: CallIdentity, method: Method, request: Buffer): Promise<Buffer> {
    const connection = await this.#connectionTo(address);
    const answer = await connection.call(identity, method, request);
    this.#lastAnswered = connection;
    this.preference.active = this.addresses.indexOf(address);
    return answer;
  }

  async #connectionTo(address: Address): Promise<RpcConnection> {
    const known = this.#connections.get(address);
    const connection = await known;
    if (connection && !connection.isBroken) return connection;
    // Another call may have begun to connect in the meantime.
    const current = this.#connections.get(address);
    if (current && current !== known) return current;
    const opening = RpcConnection.open(address, this.#clientId, this.options);
    this.#connections.set(address, opening);
    opening.catch(() => this.#connections.delete(address));
    return opening;
  }
}

function describe({ address, error }: Refusal): string {
  const where = formatAddress(address.host, address.port);
  if (isRemote(error, ...STANDBY)) return `the NameNode at ${where} is on standby`;
  if (hasCode(error, 'ENOTFOUND')) return `${address.host} is neither a known host nor a name service of hdfs-site.xml`;
  const message = messageOf(error);
  return message.includes(where) ? message : `the NameNode at ${where}: ${message}`;
}
