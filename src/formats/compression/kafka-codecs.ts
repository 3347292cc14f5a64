/** The codecs as Kafka's record batches frame them. Batches are small, so they are decompressed on the main thread. */
import { gunzipSync } from 'node:zlib';
import type { Codecs } from '../../protocols/kafka/record-batch.ts';
import { blockDecoder } from './block-decoders.ts';
import { gzip, lz4Frame, snappy, zstd } from './compressors.ts';
import { lz4Library, zstdLibrary } from './libraries.ts';

const MOST_BATCH_BYTES = 256 << 20;
/** Java's snappy writes this, two versions of four bytes, and then blocks after their lengths. Others write one block. */
const SNAPPY_JAVA = Buffer.from('\x82SNAPPY\0', 'latin1');

async function unsnappy(data: Buffer): Promise<Buffer> {
  const expand = await blockDecoder('snappy');
  if (!data.subarray(0, SNAPPY_JAVA.length).equals(SNAPPY_JAVA)) return expand(data, MOST_BATCH_BYTES);
  const blocks: Buffer[] = [];
  for (let at = SNAPPY_JAVA.length + 8; at < data.length; ) {
    const end = at + 4 + data.readUInt32BE(at);
    blocks.push(expand(data.subarray(at + 4, end), MOST_BATCH_BYTES));
    at = end;
  }
  return Buffer.concat(blocks);
}

/** Java's frames do not say how large they are, and the library has to be told. */
async function unzstd(data: Buffer): Promise<Buffer> {
  const { decompress } = await zstdLibrary();
  for (let defaultHeapSize = 2 << 20; ; defaultHeapSize *= 2) {
    try {
      const { buffer, byteOffset, length } = decompress(data, { defaultHeapSize });
      return Buffer.from(buffer, byteOffset, length);
    } catch {
      if (defaultHeapSize >= MOST_BATCH_BYTES) throw new Error('a zstd batch is damaged, or larger than 256 MiB');
    }
  }
}

export const kafkaCodecs: Codecs = {
  gzip: { compress: gzip, decompress: async (data) => gunzipSync(data, { maxOutputLength: MOST_BATCH_BYTES }) },
  snappy: { compress: snappy, decompress: unsnappy },
  lz4: { compress: lz4Frame, decompress: async (data) => (await lz4Library()).decompressFrameSync(data) },
  zstd: { compress: zstd, decompress: unzstd },
};
