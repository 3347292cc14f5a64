import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { tableFromLog } from '../../src/formats/table/row-log.ts';
import { projectPath } from '../support/child.ts';
import { differences, readRecords, recordsOf } from '../support/tables.ts';

async function recordsInLog(log, onDamage = expect.unreachable) {
  const chunks = [];
  const input = { read: async (into, position) => log.copy(into, 0, position) };
  for await (const part of tableFromLog(input, log.length, onDamage)) chunks.push(...part);
  return readRecords(Buffer.concat(chunks));
}

// The release that first wrote each version made its file, of `recordsOf(60)`. They are never made again.
test.for([1])('a log of version %i becomes a file', async (version) => {
  const log = gunzipSync(readFileSync(projectPath(`test/tables/stored/rows-${version}.gz`)));
  expect(differences(await recordsInLog(log), recordsOf(60))).toEqual([]);
});
