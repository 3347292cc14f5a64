import { byteLength } from './bytes.ts';
import { addTo } from './maps.ts';

/** The size of a large read. */
export const BLOCK_BYTES = 2 << 20;
/** Leaves room for the offsets of a large read. */
const POOLED_BYTES = BLOCK_BYTES * 1.25;
const MOST_SPARE_BLOCKS = 16;

/** Less is not worth a large block. */
const LEAST_POOLED_BYTES = 256 << 10;

/** Small blocks have buffers whose sizes are the powers of two between these. */
const LEAST_SMALL_BYTES = 1 << 10;
const MOST_SMALL_BYTES = LEAST_POOLED_BYTES;
/** A file sink lets go of 16 MiB at once, whose buffers may be half empty. */
const MOST_SPARE_SMALL_BYTES = 32 << 20;

/** Spare buffers by their size, up to so many bytes in all. */
class Pool {
  readonly #spare = new Map<number, Buffer[]>();

  constructor(private roomBytes: number) {}

  take(size: number): Buffer {
    const buffer = this.#spare.get(size)?.pop();
    if (buffer) this.roomBytes += size;
    return buffer ?? Buffer.allocUnsafeSlow(size);
  }

  give(buffer: Buffer): void {
    if (buffer.length > this.roomBytes) return;
    this.roomBytes -= buffer.length;
    addTo(this.#spare, buffer.length, buffer);
  }
}

const large = new Pool(MOST_SPARE_BLOCKS * POOLED_BYTES);
const small = new Pool(MOST_SPARE_SMALL_BYTES);

const isSmall = (size: number): boolean => size >= LEAST_SMALL_BYTES && size <= MOST_SMALL_BYTES;

/**
 * A buffer that is used again once everybody has let go of it. The collector frees large buffers late, so at a
 * gigabyte a second plain allocation doubles the agent's memory. A block that is never released is merely collected.
 */
export class Block {
  #holders = 1;
  #usedBytes: number;

  private constructor(
    readonly bytes: Buffer,
    private readonly loan?: { readonly pool: Pool; readonly buffer: Buffer },
  ) {
    this.#usedBytes = Math.ceil(bytes.length / 4) * 4;
  }

  /** A block of `size` bytes with any content, held once by the caller. */
  static take(size: number): Block {
    if (size > POOLED_BYTES || size <= LEAST_POOLED_BYTES) return new Block(Buffer.allocUnsafe(size));
    const buffer = large.take(POOLED_BYTES);
    return new Block(buffer.subarray(0, size), { pool: large, buffer });
  }

  /**
   * As `take`, for input that comes in many small parts, which are pooled too. Buffers that live until a commit are
   * freed only by full collections, and each of those also costs V8 much of its compiled code.
   */
  static fitting(size: number): Block {
    if (!isSmall(size)) return Block.take(size);
    const buffer = small.take(2 ** Math.ceil(Math.log2(size)));
    return new Block(buffer.subarray(0, size), { pool: small, buffer });
  }

  /** A block with the content of the chunks, which can then die young. It is pooled only if it is small. */
  static joining(chunks: readonly Buffer[]): Block {
    const size = byteLength(chunks);
    if (!isSmall(size)) return new Block(Buffer.concat(chunks, size));
    const block = Block.fitting(size);
    let filled = 0;
    for (const chunk of chunks) filled += chunk.copy(block.bytes, filled);
    return block;
  }

  /** A column with any content, which like the bytes is valid only while the block is held. */
  column(count: number): Uint32Array {
    const buffer = this.loan?.buffer;
    const at = this.#usedBytes;
    if (!buffer || at + count * 4 > buffer.length) return new Uint32Array(count);
    this.#usedBytes += count * 4;
    return new Uint32Array(buffer.buffer, buffer.byteOffset + at, count);
  }

  hold(): void {
    if (this.#holders++ === 0) throw new Error('a block was used after its release');
  }

  release(): void {
    if (this.#holders-- === 0) throw new Error('a block was released twice');
    if (this.#holders === 0) this.loan?.pool.give(this.loan.buffer);
  }
}

/** Offsets that lie in the block of their bytes leave nothing for the collector. */
export function columnIn(block: Block | undefined, count: number): Uint32Array {
  return block ? block.column(count) : new Uint32Array(count);
}
