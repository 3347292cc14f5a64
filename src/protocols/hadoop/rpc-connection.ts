import { type Deferred, deferred } from '../../core/async.ts';
import { clientPrincipal } from '../kerberos/login.ts';
import type { Address } from '../net/address.ts';
import { int, message, string } from '../protobuf.ts';
import { Link, type LinkOptions } from './link.ts';
import { authenticateRpc, type RpcSecurity } from './rpc-sasl.ts';
import { type CallIdentity, CONTEXT_CALL_ID, preamble, RemoteError, readResponse, requestFrame } from './rpc-wire.ts';

const PROTOCOL = 'org.apache.hadoop.hdfs.protocol.ClientProtocol';

const Users = message({ effective: [1, string], real: [2, string] });
const ConnectionContext = message({ users: [2, Users], protocol: [3, string] });
const MethodHeader = message({ method: [1, string], protocol: [2, string], version: [3, int] });

export interface RpcOptions extends LinkOptions {
  /** Who we are where there is no Kerberos. */
  readonly user: string;
  /** On whose behalf we act. */
  readonly proxyUser: string | undefined;
  readonly security: RpcSecurity | undefined;
}

/** One connection to one NameNode, on which calls overlap. */
export class RpcConnection {
  readonly #waiting = new Map<number, Deferred<Buffer>>();
  #failure: unknown;

  private constructor(
    private readonly link: Link,
    readonly isSecure: boolean,
  ) {
    this.#readResponses().catch((error: Error) => {
      this.#failure = error;
      link.close(error);
      for (const call of this.#waiting.values()) call.reject(error);
    });
  }

  static open(address: Address, clientId: Buffer, options: RpcOptions): Promise<RpcConnection> {
    const { security, proxyUser } = options;
    return Link.open(address, options, async (link) => {
      await link.stream.write([preamble(security !== undefined)]);
      const isSecure = security !== undefined && (await authenticateRpc(link, address.host, security));
      const user = security ? await clientPrincipal(security.identity) : options.user;
      // Kerberos has told the server who the real user is.
      const users = { effective: proxyUser ?? user, real: proxyUser && !isSecure ? user : undefined };
      const context = ConnectionContext.encode({ users, protocol: PROTOCOL });
      await link.stream.write(requestFrame({ callId: CONTEXT_CALL_ID, clientId, retries: -1 }, context));
      return new RpcConnection(link, isSecure);
    });
  }

  get isBroken(): boolean {
    return this.#failure !== undefined;
  }

  call(identity: CallIdentity, method: string, request: Buffer): Promise<Buffer> {
    if (this.isBroken) return Promise.reject(this.#failure);
    const answer = deferred<Buffer>();
    this.#waiting.set(identity.callId, answer);
    const header = MethodHeader.encode({ method, protocol: PROTOCOL, version: 1 });
    // If this fails the reader does too, and it may have the server's reason.
    this.link.stream.write(requestFrame(identity, header, request)).catch(() => {});
    return this.link.inTime(answer.promise);
  }

  async #readResponses(): Promise<never> {
    for (;;) {
      const { callId, result } = await readResponse(this.link.stream);
      const call = this.#waiting.get(callId);
      this.#waiting.delete(callId);
      if (result instanceof RemoteError) call?.reject(result);
      else call?.resolve(result);
    }
  }
}
