/**
 * A Parquet or ORC file is valid only once its footer is written, so commits go to a log of rows, which can be cut
 * after any of them and becomes the file when it ends. The log is checksummed records (`core/records.ts`):
 *
 *     first:   { version, spec }, as JSON
 *     others:  in version 1, rows of text (`packed-rows.ts`); in version 2, columns of values (`packed-columns.ts`)
 *
 * So a log can be finished whatever the config says by then. A log for Hive holds text, since it may be loaded into
 * a text table, which keeps each value as it was written.
 */
import type { Batch } from '../../core/batch.ts';
import type { Block } from '../../core/blocks.ts';
import { expectVersion, frameRecord, RecordReader } from '../../core/records.ts';
import type { Column, Rows } from '../../core/table.ts';
import type { FileEncoder, FileFormat } from '../file-format.ts';
import type { Input } from '../input.ts';
import { packColumns } from './packed-columns.ts';
import { packRows, rowUnpacker } from './packed-rows.ts';
import { denseBatch, type RecordParser, type RecordSyntax, vectorParser } from './records.ts';
import { openTableWriter, type TableSpec } from './table-file.ts';

const [OF_TEXT, OF_VALUES] = [1, 2];
const SALT = 0;
const NAME = 'a staged log of rows';

type OnDamage = (bytes: number) => void;

/** A format whose files are logs of the records in the events, as text. */
export function textLogFormat(columns: readonly Column[], parse: RecordParser): FileFormat {
  return {
    extension: '',
    compresses: false,
    async sort(batch, reject) {
      const { rows, events } = parse(batch, reject, true);
      return new Map(rows.count > 0 ? [['', packRows(rows, events)]] : []);
    },
    open: () => logEncoder(OF_TEXT, { columns }, (batch) => batch.asLines().extent),
  };
}

/** Parquet or ORC files for the rolling writer. */
export function tableFormat(spec: TableSpec, syntax: RecordSyntax): FileFormat {
  const parse = vectorParser(spec.columns, syntax, spec.format);
  const packed = new WeakMap<Batch, Block>();
  return {
    extension: `.${spec.format}`,
    compresses: false,
    isRowLog: true,
    async sort(batch, reject) {
      const { table, events } = parse(denseBatch(batch), reject);
      if (events.count === 0) return new Map();
      packed.set(events, packColumns(table));
      return new Map([['', events]]);
    },
    open() {
      const unwritten: Block[] = [];
      const payloadOf = (events: Batch): Buffer => {
        // The parts of a batch in which a file has ended are parsed again. All their events fit.
        const block = packed.get(events) ?? packColumns(parse(events, () => {}).table);
        packed.delete(events);
        unwritten.push(block);
        return block.bytes;
      };
      const written = (): void => {
        for (const block of unwritten.splice(0)) block.release();
      };
      return { ...logEncoder(OF_VALUES, spec, payloadOf), written };
    },
  };
}

function logEncoder(version: number, spec: object, payloadOf: (batch: Batch) => Buffer): FileEncoder {
  const head = frameRecord([Buffer.from(JSON.stringify({ version, spec }))], SALT);
  return {
    encode: async (batch) => [...head.splice(0), ...frameRecord([payloadOf(batch)], SALT)],
    endBlock: async () => [],
  };
}

/** The rows in the first `size` bytes of a log of `textLogFormat`. Each `Rows` is valid until the next is asked for. */
export async function* rowsInLog(input: Input, size: number, onDamage: OnDamage): AsyncIterable<Rows> {
  const { version, spec, payloads } = await openLog(input, size, onDamage);
  expectVersion(version, OF_TEXT, NAME);
  const unpack = rowUnpacker(spec.columns);
  for await (const payload of payloads) yield unpack(payload);
}

/** The bytes of the file that the first `size` bytes of a log of `tableFormat` make. */
export async function* tableFromLog(input: Input, size: number, onDamage: OnDamage): AsyncIterable<Buffer[]> {
  const { version, spec, payloads } = await openLog(input, size, onDamage);
  if (version !== OF_TEXT) expectVersion(version, OF_VALUES, NAME);
  const writer = await openTableWriter(spec);
  const unpack = rowUnpacker(spec.columns);
  for await (const payload of payloads)
    yield await (version === OF_TEXT ? writer.write(unpack(payload)) : writer.writePacked(payload, size));
  yield await writer.finish();
}

async function openLog(input: Input, size: number, onDamage: OnDamage) {
  const reader = new RecordReader(input);
  const head = await reader.next(size, SALT);
  if (head?.offset !== 0) throw new Error(`the start of ${NAME} is damaged`);
  const { version, spec } = JSON.parse(head.payload.toString()) as { version: number; spec: TableSpec };
  async function* payloads(): AsyncIterable<Buffer> {
    while (reader.position < size) {
      const { position } = reader;
      const record = await reader.next(size, SALT);
      if (record?.offset !== position) onDamage((record?.offset ?? size) - position);
      if (!record) break;
      yield record.payload;
    }
    reader.release();
  }
  return { version, spec, payloads: payloads() };
}
