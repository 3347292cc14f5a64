import { integer } from '../config/property.ts';
import { defineSink } from '../engine/sink.ts';
import { javaMapText, renderHeaders } from '../formats/headers.ts';

const ROW_BYTES = 16;
const HEX_DIGITS = Buffer.from('0123456789ABCDEF');
const [SPACE, DOT, TILDE] = [0x20, 0x2e, 0x7e];
/** A space, three characters for each byte in hex, and one in ASCII. */
const cells = Buffer.alloc(1 + 4 * ROW_BYTES);

export default defineSink({
  type: 'logger',
  aliases: ['org.apache.flume.sink.LoggerSink'],
  summary: "Shows each event's headers and the start of its body in the agent's log, at level INFO.",
  properties: {
    maxBytesToLog: integer().default(16).describe('How much of each body is shown.'),
  },
  review: (_, review) => review.is('discarding'),
  create: ({ maxBytesToLog }, { log }) => ({
    async write(batch) {
      if (!log.shows('info')) return;
      const { bytes, starts, ends } = batch;
      const headers = renderHeaders(batch, javaMapText);
      for (let row = 0; row < batch.count; row++) {
        const body = hexDump(bytes, starts[row]!, Math.min(ends[row]!, starts[row]! + maxBytesToLog));
        log.info(`Event: { headers:${headers[row]} body:${body} }`, row < batch.count - 1);
      }
    },
  }),
});

/** Rows of hex and of ASCII. Each but the first starts with its offset. */
function hexDump(bytes: Buffer, start: number, end: number): string {
  let dump = '';
  for (let from = start; from < end; from += ROW_BYTES) {
    if (from > start) dump += `\n${(from - start).toString(16).toUpperCase().padStart(8, '0')}`;
    const count = Math.min(end - from, ROW_BYTES);
    for (let at = 0; at <= 3 * ROW_BYTES; at++) cells[at] = SPACE;
    for (let index = 0; index < count; index++) {
      const byte = bytes[from + index]!;
      cells[1 + 3 * index] = HEX_DIGITS[byte >> 4]!;
      cells[2 + 3 * index] = HEX_DIGITS[byte & 0x0f]!;
      cells[1 + 3 * ROW_BYTES + index] = byte >= SPACE && byte <= TILDE ? byte : DOT;
    }
    dump += cells.toString('latin1', 0, 1 + 3 * ROW_BYTES + count);
  }
  return dump;
}
