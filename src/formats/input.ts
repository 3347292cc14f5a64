import { createGunzip } from 'node:zlib';
import { codedError, messageOf } from '../core/errors.ts';

/** Bytes that are read by position. Fewer than were asked for come only at the end. */
export interface Input {
  read(into: Buffer, position: number): Promise<number>;
}

export async function readBytes(input: Input, position: number, length: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, await input.read(bytes, position));
}

const MOST_READ_AHEAD_BYTES = 1 << 20;

/** Like `readBytes`, for many small parts in their order. It reads ahead as far as it has come, up to a limit. */
export function readingAhead(input: Input): (position: number, length: number) => Promise<Buffer> {
  let window: Buffer = Buffer.alloc(0);
  let start = 0;
  return async (position, length) => {
    if (position < start || position + length > start + window.length) {
      window = await readBytes(input, position, length + Math.min(position, MOST_READ_AHEAD_BYTES));
      start = position;
    }
    return window.subarray(position - start, position - start + length);
  };
}

export function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

/** Deflate expands a thousandfold at most, so this bounds what one step holds in memory. */
const COMPRESSED_STEP_BYTES = 16 << 10;

/** The content of a gzip file. Positions must not descend; what lies between two reads is unpacked and dropped. */
export class GzipInput implements Input {
  readonly #gunzip = createGunzip({ chunkSize: 128 << 10 });
  readonly #chunks: Buffer[] = [];
  /** Where the first chunk lies in the content. */
  #position = 0;
  #compressedPosition = 0;
  #isOver = false;
  #failure: Error | undefined;
  #stepDone = (): void => {};

  constructor(private readonly compressed: Input) {
    this.#gunzip.on('data', (chunk: Buffer) => this.#chunks.push(chunk));
    this.#gunzip.on('error', (error) => {
      this.#failure = codedError('MALFORMED', `its gzip data is damaged or incomplete (${messageOf(error)})`, error);
    });
    this.#gunzip.on('close', () => {
      this.#isOver = true;
      this.#stepDone();
    });
  }

  /** Set once a read has come up short because of damage, rather than at the true end. */
  get failure(): Error | undefined {
    return this.#failure;
  }

  async read(into: Buffer, position: number): Promise<number> {
    let filled = 0;
    while (filled < into.length && (this.#chunks.length > 0 || !this.#isOver)) {
      const chunk = this.#chunks[0];
      if (!chunk) {
        await this.#step();
        continue;
      }
      const skipped = Math.min(position + filled - this.#position, chunk.length);
      const copied = chunk.copy(into, filled, skipped);
      filled += copied;
      this.#position += skipped + copied;
      if (skipped + copied === chunk.length) this.#chunks.shift();
      else this.#chunks[0] = chunk.subarray(skipped + copied);
    }
    return filled;
  }

  close(): void {
    this.#gunzip.destroy();
  }

  async #step(): Promise<void> {
    const bytes = await readBytes(this.compressed, this.#compressedPosition, COMPRESSED_STEP_BYTES);
    this.#compressedPosition += bytes.length;
    if (this.#isOver) return;
    await new Promise<void>((resolve) => {
      this.#stepDone = resolve;
      if (bytes.length === 0) this.#gunzip.end();
      else this.#gunzip.write(bytes, (error) => error || resolve());
    });
  }
}
