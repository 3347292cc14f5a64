import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { batchOf } from '../../src/core/event.ts';
import { tableFormat, tableFromLog } from '../../src/formats/table/row-log.ts';
import { projectPath } from '../support/child.ts';
import { COLUMNS, differences, readRecords, recordsOf, rowsOfRecords, tableBytes } from '../support/tables.ts';

async function fileOf(log, onDamage = expect.unreachable) {
  const chunks = [];
  const input = { read: async (into, position) => log.copy(into, 0, position) };
  for await (const part of tableFromLog(input, log.length, onDamage)) chunks.push(...part);
  return Buffer.concat(chunks);
}

// The release that first wrote each version made its file, of `recordsOf(60)`. They are never made again.
test.for([1, 2])('a log of version %i becomes a file', async (version) => {
  const log = gunzipSync(readFileSync(projectPath(`test/tables/stored/rows-${version}.gz`)));
  expect(differences(await readRecords(await fileOf(log)), recordsOf(60))).toEqual([]);
});

/** The records of a log. Each batch is split in two if `cut` says where, as the end of a file does. */
async function logOf(spec, batches, cut) {
  const format = tableFormat({ columns: COLUMNS, ...spec }, { kind: 'json' });
  const encoder = format.open();
  const log = [];
  for (const records of batches) {
    const sorted = await format.sort(batchOf(records.map((record) => ({ body: JSON.stringify(record) }))), () => {});
    const events = sorted.get('');
    for (const part of events.count > cut ? [events.slice(0, cut), events.slice(cut)] : [events])
      log.push(Buffer.concat(await encoder.encode(part)));
    encoder.written();
  }
  return log;
}

test.for(['parquet', 'orc'])('a %s file is the same, however its rows were logged', async (format) => {
  const spec = { format, groupBytes: 100_000, compression: 'none' };
  const records = recordsOf(1300);
  const unfit = [{ id: 'x' }, { tags: ['a'], grid: [[1, 'x']] }, { person: { pets: [{ seen: 1 }] } }, []];
  const batches = [[records[0]], [unfit[0], ...records.slice(1, 700), ...unfit, records[700]], records.slice(701)];
  const file = await fileOf(Buffer.concat(await logOf(spec, batches, 650)));
  expect(file.equals(await tableBytes(spec, rowsOfRecords(records)))).toBe(true);
});

test('damage costs only the rows that it has hit', async () => {
  const records = recordsOf(30);
  const log = await logOf({ format: 'orc' }, [records.slice(0, 10), records.slice(10, 20), records.slice(20)]);
  log[1][100] ^= 1;
  const lost = [];
  const found = await readRecords(await fileOf(Buffer.concat(log), (bytes) => lost.push(bytes)));
  expect([differences(found, records.toSpliced(10, 10)), lost]).toEqual([[], [log[1].length]]);
});
