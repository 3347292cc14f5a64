import type { Batch } from '../core/batch.ts';
import { byteLength, LF } from '../core/bytes.ts';
import type { BlockFormat } from './block-format.ts';
import { javaMapText, renderHeaders } from './headers.ts';
import { RecordWriter } from './record-writer.ts';

export interface TextOptions {
  readonly withHeaders: boolean;
  readonly appendNewline: boolean;
}

/** Flume's `text` and `header_and_text` serializers. */
export function textFormat(options: TextOptions): BlockFormat {
  const isBareLines = options.appendNewline && !options.withHeaders;
  const encode = (lines: Batch): Buffer => (isBareLines ? lines.extent : rewrite(lines, options));
  return {
    extension: '',
    compresses: false,
    blockBytes: 0,
    isBareLines,
    startFile: () => (batches) => batches.map(encode),
  };
}

/** The bodies with nothing between them. */
export function bodiesOf(lines: Batch): Buffer {
  return rewrite(lines, { withHeaders: false, appendNewline: false });
}

function rewrite(lines: Batch, { withHeaders, appendNewline }: TextOptions): Buffer {
  const prefixes = withHeaders ? renderHeaders(lines, (pairs) => Buffer.from(`${javaMapText(pairs)} `)) : [];
  const writer = new RecordWriter(lines, byteLength(prefixes) + lines.count);
  for (let row = 0; row < lines.count; row++) {
    if (withHeaders) writer.raw(prefixes[row]!);
    writer.body(row);
    if (appendNewline) writer.byte(LF);
  }
  return writer.finish();
}
