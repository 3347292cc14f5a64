/**
 * Avro's object container file.
 *
 *   header  "Obj" 1, metadata with the schema and the codec, marker
 *   block   long count of values, long size, the values compressed, marker
 */
import { randomBytes } from 'node:crypto';
import { crc32 } from '@node-rs/crc32';
import type { Batch } from '../../core/batch.ts';
import { int32 } from '../../core/bytes.ts';
import { AvroWriter } from '../../protocols/avro/binary.ts';
import type { BlockFormat } from '../block-format.ts';
import { bzip2, type Compress, rawDeflate, snappy, xz, zstd } from '../compression/compressors.ts';

const CODECS = {
  null: async (data) => data,
  deflate: rawDeflate,
  snappy: async (data) => Buffer.concat([await snappy(data), int32(crc32(data))]),
  bzip2,
  xz,
  zstandard: zstd,
} satisfies Record<string, Compress>;

export interface ContainerOptions {
  readonly codec: keyof typeof CODECS;
  readonly syncIntervalBytes: number;
}

interface Content {
  /** Of a file that starts with these events. */
  schema(lines: Batch): string;
  /** One value for each event. */
  encode(batches: readonly Batch[]): Buffer;
}

export function containerFormat({ codec, syncIntervalBytes }: ContainerOptions, content: Content): BlockFormat {
  return {
    extension: '',
    compresses: codec !== 'null',
    blockBytes: syncIntervalBytes,
    startFile() {
      const marker = randomBytes(16);
      return async (batches, isFirst) => {
        const writer = new AvroWriter();
        if (isFirst) {
          const schema = Buffer.from(content.schema(batches[0]!));
          const metadata = new Map(Object.entries({ 'avro.schema': schema, 'avro.codec': Buffer.from(codec) }));
          writer.fixed(Buffer.from('Obj\x01')).metadata(metadata).fixed(marker);
        }
        if (batches.length === 0) return [writer.finish()];
        const values = await CODECS[codec](content.encode(batches));
        writer.long(batches.reduce((sum, { count }) => sum + count, 0)).long(values.length);
        return [writer.finish(), values, marker];
      };
    },
  };
}
