/** The codecs of small blocks that have no frame, such as Parquet's pages and ORC's chunks. */
import { gunzipSync, inflateRawSync } from 'node:zlib';
import { lz4Library, snappyLibrary } from './libraries.ts';

/** `mostBytes` is the size of the result, or more. */
export type DecodeBlock = (data: Buffer, mostBytes: number) => Buffer;

const LOADERS = {
  gzip: async () => (data, most) => gunzipSync(data, { maxOutputLength: most || 1 }),
  deflate: async () => (data, most) => inflateRawSync(data, { maxOutputLength: most, chunkSize: Math.max(most, 64) }),
  async snappy() {
    const { uncompressSync } = await snappyLibrary();
    return (data) => uncompressSync(data, { copyOutputData: true }) as Buffer;
  },
  async lz4() {
    const { uncompressSync } = await lz4Library();
    // The library wants the size in front of the block.
    return (data, most) => uncompressSync(Buffer.concat([Buffer.from(Uint32Array.of(most).buffer), data]));
  },
  async zstd() {
    const { decompress } = await import('fzstd');
    return (data) => Buffer.from(decompress(data));
  },
} satisfies Record<string, () => Promise<DecodeBlock>>;

export const blockDecoder = (codec: keyof typeof LOADERS): Promise<DecodeBlock> => LOADERS[codec]();
