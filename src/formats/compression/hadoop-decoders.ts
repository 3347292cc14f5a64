/** The way back from `hadoop-codecs.ts`, for Hadoop's files too. Damage and a missing end are errors. */
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { createGunzip, createInflate, type Gunzip, type Inflate } from 'node:zlib';
import { StreamInput } from '../stream-input.ts';
import { blockDecoder } from './block-decoders.ts';
import { HADOOP_CODECS } from './hadoop-codecs.ts';
import { expandLzo } from './lzo-expand.ts';

export type Decoder = (packed: AsyncIterable<Buffer>) => AsyncIterable<Buffer>;
/** `size` is the most that the block can hold. */
type Expand = (packed: Buffer, size: number) => Buffer | Promise<Buffer>;

const MOST_BLOCK_BYTES = 256 << 20;
const MOST_FRAME_BYTES = 64 << 20;
/** What goes into a decoder at once, so that what comes out of it at once is bounded. */
const STEP_BYTES = 32 << 10;
const ZLIB = { chunkSize: 256 << 10 };

const DECODERS: Record<keyof typeof HADOOP_CODECS, Decoder> = {
  gzip: zlibStreams(() => createGunzip(ZLIB)),
  default: zlibStreams(() => createInflate(ZLIB)),
  deflate: zlibStreams(() => createInflate(ZLIB)),
  bzip2: unbzip2,
  zstandard: unzstd,
  snappy: framed(async (packed, size) => (await blockDecoder('snappy'))(packed, size)),
  lz4: framed(async (packed, size) => (await blockDecoder('lz4'))(packed, size)),
  lzo: framed(expandLzo),
  lzop: unlzop,
};

/** By the codec's class, or by the ending of a file's name. */
export function decoderOf(name: string): Decoder | undefined {
  const codecs = Object.entries(HADOOP_CODECS);
  const found = codecs.find(([, { className, extension }]) => name === className || name.endsWith(extension));
  return found && DECODERS[found[0] as keyof typeof DECODERS];
}

/** For a block of a container, which is held whole. */
export async function decodeBlock(decoder: Decoder, packed: Buffer): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of decoder(Readable.from([packed]))) {
    size += piece.length;
    if (size > MOST_BLOCK_BYTES) throw new Error('a compressed block holds more than 256 MiB');
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}

async function* inSteps(packed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of packed) {
    for (let at = 0; at < chunk.length; at += STEP_BYTES) yield chunk.subarray(at, at + STEP_BYTES);
  }
}

/** Node stops at the end of a zlib stream, and a file may have many. */
function zlibStreams(create: () => Inflate | Gunzip): Decoder {
  return async function* (packed) {
    const output: Buffer[] = [];
    let open: { stream: Inflate | Gunzip; ended: Promise<void> } | undefined;
    for await (let step of inSteps(packed)) {
      while (step.length > 0) {
        if (!open) {
          const stream = create().on('data', (chunk: Buffer) => output.push(chunk));
          open = { stream, ended: finished(stream, { writable: false }) };
        }
        const { stream, ended } = open;
        const before = stream.bytesWritten;
        await new Promise<void>((resolve, reject) => {
          stream.once('error', reject).write(step, (error) => {
            if (!error) resolve(void stream.off('error', reject));
          });
          if (before === 0) ended.catch(() => {});
        });
        step = step.subarray(stream.bytesWritten - before);
        if (step.length > 0) open = void (await ended);
        yield* output.splice(0);
      }
    }
    open?.stream.end();
    await open?.ended;
    yield* output;
  };
}

async function* unbzip2(packed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const output: Buffer[] = [];
  // The stream works within `write` and `end`, and with nobody listening it throws its errors from there.
  const stream = (await import('unbzip2-stream')).default().on('data', (chunk: Buffer) => output.push(chunk));
  let isEmpty = true;
  for await (const step of inSteps(packed)) {
    isEmpty = false;
    stream.write(step);
    yield* output.splice(0);
  }
  if (!isEmpty) stream.end();
  yield* output;
}

async function* unzstd(packed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const output: Buffer[] = [];
  const stream = new (await import('fzstd')).Decompress((chunk) => output.push(Buffer.from(chunk)));
  let held: Buffer | undefined;
  for await (const step of inSteps(packed)) {
    if (held) stream.push(held);
    held = step;
    yield* output.splice(0);
  }
  if (held) stream.push(held, true);
  yield* output;
}

async function frameSize(input: StreamInput): Promise<number> {
  const size = (await input.take(4)).readUInt32BE();
  if (size > MOST_FRAME_BYTES) throw new Error('a compressed block is damaged, or larger than 64 MiB');
  return size;
}

/** A block's size, then as many compressed pieces, each after its own size, as fill it. */
function framed(expand: Expand): Decoder {
  return async function* (packed) {
    const input = new StreamInput(packed);
    while (!(await input.isAtEnd())) {
      for (let left = await frameSize(input); left > 0; ) {
        const piece = await expand(await input.take(await frameSize(input)), left);
        left -= piece.length;
        yield piece;
      }
    }
  };
}

const LZOP_FLAGS = { dataChecksums: [0x1, 0x100], packedChecksums: [0x2, 0x200], extraField: 0x40, filter: 0x800 };

async function* unlzop(packed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const input = new StreamInput(packed);
  if (await input.isAtEnd()) return;
  const head = await input.take(34);
  const flags = head.readUInt32BE(17);
  if (!head.subarray(0, 9).equals(HADOOP_CODECS.lzop.header.subarray(0, 9))) throw new Error('it is not an lzop file');
  if (flags & (LZOP_FLAGS.extraField | LZOP_FLAGS.filter)) throw new Error('it uses a filter or extra field of lzop');
  const checksumBytes = (kinds: number[]): number => 4 * kinds.filter((kind) => flags & kind).length;
  const nameBytes = head[33]!;
  await input.take(nameBytes + 4);
  for (let size = await frameSize(input); size > 0; size = await frameSize(input)) {
    const packedSize = await frameSize(input);
    const isStored = packedSize >= size;
    await input.take(
      checksumBytes(LZOP_FLAGS.dataChecksums) + (isStored ? 0 : checksumBytes(LZOP_FLAGS.packedChecksums)),
    );
    const block = await input.take(packedSize);
    yield isStored ? block : expandLzo(block, size);
  }
}
