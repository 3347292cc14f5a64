/**
 * HBase's RPC. After the preamble and the connection's header, each request and each response is a frame:
 *
 *     length (4) | delimited header | delimited message | cell block
 */
import { type Deferred, deferred } from '../../core/async.ts';
import { byteLength, int32 } from '../../core/bytes.ts';
import { Link, type LinkOptions } from '../hadoop/link.ts';
import { RemoteError } from '../hadoop/rpc-wire.ts';
import type { Address } from '../net/address.ts';
import { delimited, ProtobufReader } from '../protobuf.ts';
import { ConnectionHeader, RequestHeader, ResponseHeader } from './messages.ts';
import { authenticate, type HBaseSecurity, type Service } from './sasl.ts';

const AUTHENTICATION = { simple: 80, kerberos: 81 };
const CELL_CODEC = 'org.apache.hadoop.hbase.codec.KeyValueCodec';

export interface ConnectionOptions extends LinkOptions {
  /** Who we are where there is no Kerberos. */
  readonly user: string;
  readonly security: HBaseSecurity | undefined;
}

export interface Endpoint extends Address {
  readonly service: Service;
  /** Cells travel after the messages, both ways, which costs a server less than protobuf does. */
  readonly hasCellBlocks?: boolean;
}

/** A trace begins with the names of the exceptions that wrap one another. */
export function remoteError({ name, trace }: { name: string; trace: string }): RemoteError {
  return new RemoteError(name, trace.replace(/^(?:(?:\w+\.)+[\w$]+: )+/, ''));
}

/** One connection to one server, on which calls overlap. */
export class Connection {
  /** Rejects with the reason once the connection is of no more use. */
  readonly broken: Promise<never>;
  readonly #calls = new Map<number, Deferred<Buffer>>();
  #lastCallId = 0;
  #failure: Error | undefined;

  private constructor(
    private readonly link: Link,
    private readonly timeoutMs: number,
  ) {
    this.broken = this.#dispatch();
    this.broken.catch((error: Error) => {
      this.#failure = error;
      link.close(error);
      for (const call of this.#calls.values()) call.reject(error);
    });
  }

  static open(endpoint: Endpoint, options: ConnectionOptions): Promise<Connection> {
    const { host, port, service, hasCellBlocks } = endpoint;
    const { security, user } = options;
    return Link.open({ host, port }, options, async (link) => {
      await link.stream.write([Buffer.from('HBas'), Buffer.of(0, AUTHENTICATION[security ? 'kerberos' : 'simple'])]);
      const isSecure = security !== undefined && (await authenticate(link, host, service, security));
      const header = ConnectionHeader.encode({
        user: isSecure ? undefined : { name: user },
        service,
        cellCodec: hasCellBlocks ? CELL_CODEC : undefined,
      });
      await link.stream.write([int32(header.length), header]);
      return new Connection(link, options.timeoutMs);
    });
  }

  call(method: string, request: Buffer, cells?: Buffer): Promise<Buffer> {
    return this.#send(method, cells, (header) => {
      const frame = [...header, ...delimited(request), ...(cells ? [cells] : [])];
      return [int32(byteLength(frame)), ...frame];
    });
  }

  /** Sends only the length and the header of a request. A server that would take so much waits for the rest. */
  announce(method: string, requestBytes: number): Promise<Buffer> {
    return this.#send(method, undefined, (header) => [int32(requestBytes), ...header]);
  }

  close(): void {
    this.link.close();
  }

  #send(method: string, cells: Buffer | undefined, chunksOf: (header: Buffer[]) => Buffer[]): Promise<Buffer> {
    if (this.#failure) return Promise.reject(this.#failure);
    this.#lastCallId = (this.#lastCallId + 1) % 2 ** 31;
    const callId = this.#lastCallId;
    const answer = deferred<Buffer>();
    this.#calls.set(callId, answer);
    const cellBlock = cells && { length: cells.length };
    const header = RequestHeader.encode({ callId, method, hasParameter: true, cellBlock, timeoutMs: this.timeoutMs });
    // The reader fails as well, perhaps with the server's own words.
    this.link.stream.write(chunksOf(delimited(header))).catch(() => {});
    return this.link.inTime(answer.promise);
  }

  async #dispatch(): Promise<never> {
    for (;;) {
      const frame = new ProtobufReader(await this.link.stream.readFrame());
      const { callId, exception } = ResponseHeader.decode(frame.delimited());
      const call = this.#calls.get(callId);
      if (!call) throw exception ? remoteError(exception) : new Error('HBase answered a call that was not made');
      if (exception) call.reject(remoteError(exception));
      else call.resolve(frame.delimited());
      this.#calls.delete(callId);
    }
  }
}
