import { setMaxListeners } from 'node:events';
import { posix } from 'node:path';
import { finishesWithin, sleep } from '../../core/clock.ts';
import { codedError, hasCode, messageOf, StoppedError } from '../../core/errors.ts';
import { isRemote, RemoteError } from '../hadoop/rpc-wire.ts';
import type { Address } from '../net/address.ts';
import { formatAddress } from '../net/address.ts';
import { readNode } from '../zookeeper.ts';
import { Connection, type ConnectionOptions, type Endpoint } from './connection.ts';
import { ServerNode, storedMessage } from './messages.ts';

const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;
/** A split or a move takes less. Anything longer is an outage, of which the caller should hear. */
const PATIENCE_MS = 15_000;
/** No server is set to refuse less than this. */
const SMALL_REQUEST_BYTES = 64 << 10;
const HEADER_BYTES = 64;
const REFUSAL_MS = 2_000;
const TOO_LARGE = /^RPC data length of \d+ .* is greater than max allowed (\d+)/;

const PASSING_EXCEPTIONS = [
  'NotServingRegionException',
  'RegionMovedException',
  'RegionOpeningException',
  'RegionTooBusyException',
  'RegionServerStoppedException',
  'RegionServerAbortedException',
  'ServerNotRunningYetException',
  'CallQueueTooBigException',
  'CallDroppedException',
  'RpcThrottlingException',
  'ThrottlingException',
  'PleaseHoldException',
];
const PASSING_CODES = ['ECONNREFUSED', 'ECONNRESET', 'EPIPE', 'ETIMEDOUT', 'EHOSTUNREACH', 'EAGAIN'];

export interface ClusterOptions extends Omit<ConnectionOptions, 'signal'> {
  readonly quorum: readonly Address[];
  /** HBase's folder in ZooKeeper. */
  readonly znodeParent: string;
}

/** The servers of one HBase, as ZooKeeper knows them, and the connections to them. */
export class Cluster {
  /** The `hbase.ipc.max.request.size` of the servers, once one has said so. */
  mostRequestBytes = Number.POSITIVE_INFINITY;
  readonly #closing = new AbortController();
  readonly #connections = new Map<string, Promise<Connection>>();
  readonly #options: ClusterOptions & ConnectionOptions;

  constructor(options: ClusterOptions) {
    this.#options = { ...options, signal: this.#closing.signal };
    // Each connection listens, and there may be hundreds of servers.
    setMaxListeners(0, this.#closing.signal);
  }

  async call(endpoint: Endpoint, method: string, request: Buffer, cells?: Buffer): Promise<Buffer> {
    try {
      return await (await this.#connectionTo(endpoint)).call(method, request, cells);
    } catch (error) {
      const server = formatAddress(endpoint.host, endpoint.port);
      if (cells && (await this.#learnsLimit(error, endpoint, method, HEADER_BYTES + request.length + cells.length))) {
        throw codedError('EAGAIN', `${server} takes no request above ${this.mostRequestBytes} bytes`, error);
      }
      if (error instanceof RemoteError || error instanceof StoppedError || messageOf(error).includes(server))
        throw error;
      throw codedError((error as NodeJS.ErrnoException).code ?? 'EPROTO', `${server}: ${messageOf(error)}`, error);
    }
  }

  async locate(node: 'master' | 'meta-region-server'): Promise<Address> {
    const { quorum, znodeParent } = this.#options;
    const path = posix.join('/', znodeParent, node);
    const stored = await readNode(quorum, path, this.#options);
    if (stored) return ServerNode.decode(storedMessage(stored)).server;
    throw new Error(`ZooKeeper has no ${path}: HBase is not running, or znodeParent is not ${znodeParent}`);
  }

  /**
   * Repeats `attempt` while it fails as it would during a split, a move or a server's restart. `progress` is a number
   * that changes whenever an attempt gets some of the work done.
   */
  async persist<T>(attempt: () => Promise<T>, progress = (): number => 0): Promise<T> {
    const { clock, signal } = this.#options;
    let stall: { since: number; at: number; pauseMs: number } | undefined;
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (!isRemote(error, ...PASSING_EXCEPTIONS) && !hasCode(error, ...PASSING_CODES)) throw error;
        if (stall?.at !== progress()) stall = { since: clock.now(), at: progress(), pauseMs: FIRST_PAUSE_MS };
        if (clock.now() - stall.since > PATIENCE_MS) throw error;
        await sleep(clock, stall.pauseMs, signal);
        signal.throwIfAborted();
        stall.pauseMs = Math.min(stall.pauseMs * 2, LONGEST_PAUSE_MS);
      }
    }
  }

  close(): void {
    this.#closing.abort(new StoppedError());
  }

  /** A server hangs up on a request that is too large, and its reason is lost unless we have stopped sending by then. */
  async #learnsLimit(failure: unknown, endpoint: Endpoint, method: string, requestBytes: number): Promise<boolean> {
    const isSuspect = hasCode(failure, 'ECONNRESET', 'EPIPE') && requestBytes > SMALL_REQUEST_BYTES;
    const reason = isSuspect
      ? await this.#announce(endpoint, method, requestBytes).catch(messageOf)
      : messageOf(failure);
    const limit = TOO_LARGE.exec(reason ?? '')?.[1];
    if (limit) this.mostRequestBytes = Math.min(this.mostRequestBytes, Number(limit));
    return limit !== undefined;
  }

  async #announce(endpoint: Endpoint, method: string, requestBytes: number): Promise<undefined> {
    const connection = await Connection.open(endpoint, this.#options);
    await finishesWithin(this.#options.clock, REFUSAL_MS, connection.announce(method, requestBytes)).finally(() =>
      connection.close(),
    );
  }

  #connectionTo(endpoint: Endpoint): Promise<Connection> {
    const key = [endpoint.host, endpoint.port, endpoint.service, endpoint.hasCellBlocks].join();
    let connection = this.#connections.get(key);
    if (!connection) {
      connection = Connection.open(endpoint, this.#options);
      this.#connections.set(key, connection);
      connection.then(({ broken }) => broken).catch(() => this.#connections.delete(key));
    }
    return connection;
  }
}
