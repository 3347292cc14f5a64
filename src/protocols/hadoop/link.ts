import type { Duplex } from 'node:stream';
import { deferred } from '../../core/async.ts';
import type { Clock } from '../../core/clock.ts';
import { codedError } from '../../core/errors.ts';
import type { Address } from '../net/address.ts';
import { connect } from '../net/connect.ts';

const LONGEST_FRAME_BYTES = 128 << 20;
const LONGEST_DELIMITED_BYTES = 1 << 20;

export interface LinkOptions {
  readonly clock: Clock;
  /** How long a server may keep us waiting. */
  readonly timeoutMs: number;
  /** Closes every link. */
  readonly signal: AbortSignal;
}

/** Bytes both ways, over a socket or over another stream. It has one reader at a time. */
export class ByteStream {
  #unread: Buffer = Buffer.alloc(0);

  constructor(
    private readonly receive: () => Promise<Buffer>,
    /** The chunks go out together, after those of earlier calls, and are the caller's again when it resolves. */
    readonly write: (chunks: readonly Buffer[]) => Promise<void>,
  ) {}

  async readSome(most = Number.POSITIVE_INFINITY): Promise<Buffer> {
    while (this.#unread.length === 0) this.#unread = await this.receive();
    const piece = this.#unread.subarray(0, most);
    this.#unread = this.#unread.subarray(piece.length);
    return piece;
  }

  async read(length: number): Promise<Buffer> {
    if (length < 0 || length > LONGEST_FRAME_BYTES) throw notHadoop();
    const pieces: Buffer[] = [];
    for (let left = length; left > 0; left -= pieces.at(-1)!.length) pieces.push(await this.readSome(left));
    return pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces);
  }

  /** Bytes with their length in front as a 32-bit integer. */
  async readFrame(): Promise<Buffer> {
    return this.read((await this.read(4)).readInt32BE());
  }

  /** Bytes with their length in front as a varint. */
  async readDelimited(): Promise<Buffer> {
    for (let length = 0, scale = 1; scale < LONGEST_DELIMITED_BYTES; scale *= 128) {
      const byte = (await this.readSome(1))[0]!;
      length += (byte & 0x7f) * scale;
      if (byte < 0x80) return this.read(length);
    }
    throw notHadoop();
  }
}

function notHadoop(): Error {
  return new Error("the answer is not in Hadoop's protocol; is this the right port?");
}

/** A connection to a Hadoop daemon. */
export class Link {
  /** A handshake replaces it with a stream that signs or encrypts. */
  stream: ByteStream;
  #failure: Error | undefined;

  private constructor(
    private readonly socket: Duplex,
    private readonly options: LinkOptions,
  ) {
    const incoming: AsyncIterator<Buffer> = socket[Symbol.asyncIterator]();
    this.stream = new ByteStream(
      () => this.#receive(incoming),
      (chunks) => this.#write(chunks),
    );
    const abort = (): void => this.close(options.signal.reason);
    options.signal.addEventListener('abort', abort);
    socket.once('close', () => options.signal.removeEventListener('abort', abort));
    if (options.signal.aborted) abort();
  }

  /** Connects, and closes the link again unless `handshake` succeeds in time. */
  static async open<T>(address: Address, options: LinkOptions, handshake: (link: Link) => Promise<T>): Promise<T> {
    const link = new Link(await connect({ ...address, ...options }), options);
    try {
      return await link.inTime(handshake(link));
    } catch (error) {
      link.close();
      throw error;
    }
  }

  /** Closes the link and rejects if `work` takes too long. */
  inTime<T>(work: Promise<T>): Promise<T> {
    const { clock, timeoutMs } = this.options;
    const late = deferred<never>();
    const cancel = clock.after(timeoutMs, () => {
      const error = codedError('ETIMEDOUT', `no answer in ${timeoutMs} ms`);
      late.reject(error);
      this.close(error);
    });
    return Promise.race([work, late.promise]).finally(cancel);
  }

  /** Tells the server that nothing more will come. */
  end(): void {
    this.socket.end();
  }

  /** Reads and writes fail with `reason` from now on. */
  close(reason: Error = codedError('ECONNRESET', 'the connection was closed')): void {
    this.#failure ??= reason;
    this.socket.destroy();
  }

  async #receive(incoming: AsyncIterator<Buffer>): Promise<Buffer> {
    const next = await incoming.next().catch((error: Error) => this.close(error));
    if (next && !next.done) return next.value;
    this.close();
    throw this.#failure;
  }

  #write(chunks: readonly Buffer[]): Promise<void> {
    return new Promise((resolve, reject) => {
      // A write that `destroy` cuts short is reported without an error.
      const done = (error?: Error | null): void =>
        error || this.#failure ? reject(this.#failure ?? error) : resolve();
      this.socket.cork();
      for (const [index, chunk] of chunks.entries())
        this.socket.write(chunk, index === chunks.length - 1 ? done : undefined);
      this.socket.uncork();
    });
  }
}
