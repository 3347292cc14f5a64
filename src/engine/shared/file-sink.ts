import type { Batch } from '../../core/batch.ts';
import { type RollingOptions, RollingWriter } from '../../storage/rolling/rolling-writer.ts';
import type { Reject } from '../component.ts';
import type { Sink, SinkContext } from '../sink.ts';

/** Each commit ends a compressed block, and a block of a few lines is larger than the lines. */
const COMPRESSED_COMMIT_INTERVAL_MS = 1000;

export type FileSink = Sink & Pick<RollingWriter, 'endFiles'>;

/** A sink over the rolling writer. `bucketsOf` says which events share a series of files. */
export async function openFileSink(
  options: RollingOptions,
  bucketsOf: (batch: Batch, reject: Reject) => Iterable<[bucket: string, events: Batch]>,
  context: SinkContext,
): Promise<FileSink> {
  const writer = await RollingWriter.open(options, context);
  return {
    commitIntervalMs: options.format.compresses ? COMPRESSED_COMMIT_INTERVAL_MS : undefined,
    unsyncedFiles: () => writer.unsyncedFiles,
    async write(batch, reject) {
      const rows = writer.rowsAtOnce(batch);
      const taken = rows < batch.count ? batch.slice(0, rows) : batch;
      for (const [bucket, events] of bucketsOf(taken, reject)) await writer.write(bucket, events, reject);
      return rows;
    },
    flush: (isLast) => writer.flush(isLast),
    endFiles: (isOver) => writer.endFiles(isOver),
    close: () => writer.close(),
  };
}
