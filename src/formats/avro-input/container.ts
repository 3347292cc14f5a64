import { buffer } from 'node:stream/consumers';
import { crc32, inflateRawSync } from 'node:zlib';
import { Batch } from '../../core/batch.ts';
import { AvroReader, MalformedAvroError } from '../../protocols/avro/binary.ts';
import { type Skip, skipperOf } from '../../protocols/avro/datum.ts';
import { blockDecoder } from '../compression/block-decoders.ts';
import { type Input, readBytes, readingAhead } from '../input.ts';
import { canonicalForm } from './canonical-form.ts';

const MAGIC = Buffer.from('Obj\x01');
const SYNC_BYTES = 16;
const LONGEST_BLOCK_PREFIX = 20;
const FIRST_HEADER_BYTES = 16 << 10;
const MOST_HEADER_BYTES = 16 << 20;
const MOST_BLOCK_BYTES = 256 << 20;
/** Writers close a block at 64 KB, which is too little to be worth a batch. */
const BATCH_BYTES = 1 << 20;
/** However small a block is, it keeps alive the whole buffer that it was read or inflated into. */
const MOST_JOINED_BLOCKS = 64;

type Unpack = (packed: Buffer) => Buffer | Promise<Buffer>;

const CODECS = new Map<string, Unpack>([
  ['null', (packed) => packed],
  ['deflate', (packed) => inflateRawSync(packed, { maxOutputLength: MOST_BLOCK_BYTES })],
  ['snappy', unsnap],
  ['bzip2', (packed) => unpackAs('.bz2', packed)],
  ['xz', async (packed) => buffer((await import('lzma-native')).default.createDecompressor().end(packed))],
  ['zstandard', (packed) => unpackAs('.zst', packed)],
]);

async function unpackAs(extension: string, packed: Buffer): Promise<Buffer> {
  const { decodeBlock, decoderOf } = await import('../compression/hadoop-decoders.ts');
  return decodeBlock(decoderOf(extension)!, packed);
}

async function unsnap(packed: Buffer): Promise<Buffer> {
  const bytes = (await blockDecoder('snappy'))(packed.subarray(0, -4), MOST_BLOCK_BYTES);
  if (crc32(bytes) !== packed.readUInt32BE(packed.length - 4)) throw new MalformedAvroError('a checksum is wrong');
  return bytes;
}

/** An Avro container file, read as the binary encodings of its records. */
export class AvroContainer {
  readonly canonicalSchema: string;
  readonly #skip: Skip;

  private constructor(
    private readonly input: Input,
    private readonly metadata: ReadonlyMap<string, Buffer>,
    private readonly sync: Buffer,
    private readonly firstBlock: number,
  ) {
    this.canonicalSchema = canonicalForm(this.meta('avro.schema') ?? '');
    // This form has no defaults, which Java lets a writer get wrong.
    this.#skip = skipperOf(this.canonicalSchema);
  }

  static async open(input: Input): Promise<AvroContainer> {
    for (let size = FIRST_HEADER_BYTES; ; size *= 4) {
      const head = await readBytes(input, 0, size);
      if (!MAGIC.equals(head.subarray(0, MAGIC.length))) throw new MalformedAvroError('it is not an Avro file');
      try {
        const reader = new AvroReader(head, MAGIC.length);
        return new AvroContainer(input, reader.metadata(), reader.fixed(SYNC_BYTES), reader.position);
      } catch (error) {
        if (head.length < size || size >= MOST_HEADER_BYTES) throw error;
      }
    }
  }

  meta(key: string): string | undefined {
    return this.metadata.get(key)?.toString();
  }

  /** Leaves out the file's first `skipped` records. The blocks before a damaged one come before its error. */
  async *records(skipped = 0): AsyncGenerator<Batch> {
    const blocks: Batch[] = [];
    let size = 0;
    try {
      for await (const block of this.#blocks(skipped)) {
        blocks.push(block);
        size += block.bytes.length + block.ends.byteLength;
        if (size < BATCH_BYTES && blocks.length < MOST_JOINED_BLOCKS) continue;
        size = 0;
        yield joined(blocks.splice(0));
      }
    } finally {
      if (blocks.length > 0) yield joined(blocks);
    }
  }

  async *#blocks(skipped: number): AsyncGenerator<Batch> {
    const read = readingAhead(this.input);
    const codec = this.meta('avro.codec') ?? 'null';
    const unpack = CODECS.get(codec);
    if (!unpack) throw new MalformedAvroError(`its codec is ${codec}, not one of ${[...CODECS.keys()].join(', ')}`);
    for (let position = this.firstBlock, passed = 0; ; ) {
      const prefix = new AvroReader(await read(position, LONGEST_BLOCK_PREFIX));
      if (prefix.remaining === 0) return;
      const [count, size] = [prefix.long(), prefix.long()];
      if (count < 0 || size < 0 || Math.max(count, size) > MOST_BLOCK_BYTES) {
        throw new MalformedAvroError(`the block at byte ${position} is damaged, or larger than 256 MiB`);
      }
      position += prefix.position;
      if (count > 0 && passed + count > skipped) {
        const block = await read(position, size + SYNC_BYTES);
        if (!this.sync.equals(block.subarray(size))) {
          throw new MalformedAvroError(`the Avro block at byte ${position} is damaged or incomplete`);
        }
        yield this.#split(await unpack(block.subarray(0, size)), count).slice(Math.max(0, skipped - passed));
      }
      passed += count;
      position += size + SYNC_BYTES;
    }
  }

  #split(bytes: Buffer, count: number): Batch {
    const reader = new AvroReader(bytes);
    const bounds = new Uint32Array(count + 1);
    for (let row = 1; row <= count; row++) {
      this.#skip(reader);
      bounds[row] = reader.position;
    }
    if (reader.remaining > 0) throw new MalformedAvroError('an Avro block does not match its schema');
    return new Batch({ bytes, starts: bounds.subarray(0, count), ends: bounds.subarray(1) });
  }
}

/** The records of a block lie back to back, and so do those of the result. */
function joined(blocks: readonly Batch[]): Batch {
  if (blocks.length === 1) return blocks[0]!;
  const bounds = new Uint32Array(blocks.reduce((sum, { count }) => sum + count, 1));
  let rows = 0;
  for (const { starts, ends, count } of blocks) {
    const shift = bounds[rows]! - starts[0]!;
    for (let row = 0; row < count; row++) bounds[++rows] = ends[row]! + shift;
  }
  const bytes = Buffer.concat(blocks.map(({ extent }) => extent));
  return new Batch({ bytes, starts: bounds.subarray(0, rows), ends: bounds.subarray(1) });
}
