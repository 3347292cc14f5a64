/** The raw algorithms. None holds up the main thread, and each loads its library on first use. */
import { availableParallelism } from 'node:os';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import * as zlib from 'node:zlib';
import { Semaphore } from '../../core/semaphore.ts';
import { lz4Library, snappyLibrary } from './libraries.ts';
import { compressInWorker } from './workers.ts';

export type Compress = (data: Buffer) => Promise<Buffer>;

/** Node has four threads for this and for the disk, and a sync must not have to queue. */
const threads = new Semaphore(Math.min(availableParallelism(), 3));

/** Snappy is done with less before another thread has woken. */
const WORTH_A_THREAD_BYTES = 32 << 10;

/** Also bounds memory: a compressor's tables exist only while it runs, however many files are open. */
function inTurn(compress: Compress): Compress {
  return (data) => threads.run(() => compress(data));
}

function withZlib(method: typeof zlib.gzip, level = zlib.constants.Z_DEFAULT_COMPRESSION): Compress {
  const compress = promisify<Buffer, zlib.ZlibOptions, Buffer>(method);
  // Every chunk of output is a trip back to the main thread, so one should hold it all.
  return inTurn((data) => compress(data, { level, chunkSize: 256 + (data.length >> 2) }));
}

export const gzip = withZlib(zlib.gzip);
export const zlibDeflate = withZlib(zlib.deflate);
export const rawDeflate = withZlib(zlib.deflateRaw);
/** Values that are encoded by column gain little from a longer search. */
export const quickRawDeflate = withZlib(zlib.deflateRaw, 1);

export const snappy: Compress = async (data) => {
  const { compress, compressSync } = await snappyLibrary();
  // Without the copy, the result keeps a buffer larger than the input alive.
  const options = { copyOutputData: true };
  return data.length < WORTH_A_THREAD_BYTES ? compressSync(data, options) : threads.run(() => compress(data, options));
};
// The library puts the size in front of the block.
export const lz4 = inTurn(async (data) => (await (await lz4Library()).compress(data)).subarray(4));
export const lz4Frame = inTurn(async (data) => (await lz4Library()).compressFrame(data));

export const xz = inTurn(async (data) => {
  const { default: lzma } = await import('lzma-native');
  return buffer(lzma.createCompressor({ preset: 6 }).end(data));
});

export const bzip2 = inTurn((data) => compressInWorker('bzip2', data));
export const zstd = inTurn((data) => compressInWorker('zstd', data));
export const lzo = inTurn((data) => compressInWorker('lzo', data));
