import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { batchOf } from '../../src/core/event.ts';
import { tableFormat } from '../../src/formats/table/row-log.ts';
import { parseSchema } from '../../src/formats/table/schema.ts';
import {
  COLUMNS,
  differences,
  openTable,
  readRecords,
  recordsOf,
  rowsOfRecords,
  tableBytes,
} from '../support/tables.ts';

const RECORDS = recordsOf(4200);
const ROWS = rowsOfRecords(RECORDS);

describe.for(['parquet', 'orc'])('%s', (format) => {
  test('every type comes back as it went in', async () => {
    const bytes = await tableBytes({ format, groupBytes: 400_000, metadata: { owner: 'é' } }, ROWS);
    expect(await openTable(bytes)).toMatchObject({ columns: COLUMNS, metadata: { owner: 'é' } });
    expect(differences(await readRecords(bytes), RECORDS)).toEqual([]);
  });

  test('a file may have no rows', async () => {
    expect(await readRecords(await tableBytes({ format }, { ...ROWS, count: 0 }))).toEqual([]);
  });

  test('runs of any length and step keep their values', async () => {
    const step = fc.oneof(fc.bigInt(-3n, 3n), fc.bigInt(-(2n ** 33n), 2n ** 33n), fc.bigInt(-(2n ** 64n), 2n ** 64n));
    const runs = fc.array(fc.tuple(step, fc.constantFrom(1, 1, 2, 3, 7, 8, 9, 505, 513)), { minLength: 1 });
    const columns = parseSchema('long bigint, short int');
    const property = fc.asyncProperty(runs, async (all) => {
      let value = 0n;
      const records = all.flatMap(([by, length]) =>
        Array.from({ length }, () => {
          value += by;
          return { long: `${BigInt.asIntN(64, value)}`, short: `${BigInt.asIntN(32, value)}` };
        }),
      );
      const found = await readRecords(
        await tableBytes({ format, compression: 'none' }, rowsOfRecords(records, columns)),
      );
      expect(JSON.stringify(found)).toBe(JSON.stringify(records));
    });
    await fc.assert(property, { numRuns: 60, seed: 1 });
  });

  test('NaN, infinities and the sign of zero are kept', async () => {
    const records = ['NaN', 'Infinity', '-Infinity', '-0', '0'].map((value) => ({ a: value, b: value, c: [value] }));
    const rows = rowsOfRecords(records, parseSchema('a float, b double, c array<double>'));
    expect(await readRecords(await tableBytes({ format }, rows))).toEqual(records);
  });

  test('an instant keeps its reading in UTC', async () => {
    const rows = rowsOfRecords(
      [{ at: '2024-03-01T08:00:00.5+08:00' }],
      parseSchema('at timestamp with local time zone'),
    );
    expect(await readRecords(await tableBytes({ format }, rows))).toEqual([{ at: '2024-03-01 00:00:00.5' }]);
  });

  test('what has no type in the format is kept as text', async () => {
    const columns = [{ kind: 'time' }, { kind: 'decimal' }].map((type) => ({ name: type.kind, type }));
    const records = [{ time: '03:04:05.123456789', decimal: `${'9'.repeat(60)}.5` }];
    expect(await readRecords(await tableBytes({ format }, rowsOfRecords(records, columns)))).toEqual(records);
  });

  test('a cell that does not fit is an error that names its column', async () => {
    const rows = { ...rowsOfRecords([{ n: '300' }], parseSchema('n int')), columns: parseSchema('n tinyint') };
    await expect(tableBytes({ format }, rows)).rejects.toThrow('the column n does not fit its type, tinyint');
  });

  test('a file that is cut short is refused', async () => {
    const bytes = await tableBytes({ format }, rowsOfRecords(RECORDS.slice(0, 50)));
    for (const size of [2, 4, 100, bytes.length - 1])
      await expect(readRecords(bytes.subarray(0, size))).rejects.toThrow();
  });
});

test("ORC for Hive's transactional tables numbers its rows across stripes", async () => {
  const records = Array.from({ length: 600 }, (_, id) => ({ id: `${id}` }));
  const acid = { writeId: 2 ** 40, bucket: 536_870_912 };
  const bytes = await tableBytes({ format: 'orc', acid, groupBytes: 1 }, rowsOfRecords(records, parseSchema('id int')));
  const ids = {
    operation: '0',
    originalTransaction: `${2 ** 40}`,
    bucket: '536870912',
    currentTransaction: `${2 ** 40}`,
  };
  expect(await readRecords(bytes)).toEqual(records.map((row) => ({ ...ids, rowId: row.id, row })));
  expect((await openTable(bytes)).metadata).toMatchObject({
    'hive.acid.key.index': `${2 ** 40},536870912,511;${2 ** 40},536870912,599;`,
    'hive.acid.stats': '600,0,0',
  });
});

test('a time that ORC would move by a second is refused', async () => {
  const columns = parseSchema('times array<timestamp>');
  const records = ['1970-01-01T00:59:59.5+01', '1969-12-31 23:59:59'].map((time) => ({ times: [time] }));
  await expect(tableBytes({ format: 'orc' }, rowsOfRecords(records, columns))).rejects.toThrow('last second of 1969');
  const format = tableFormat({ format: 'orc', columns }, { kind: 'json' });
  for (const count of [1, 2]) {
    const rejected = [];
    const batch = batchOf(records.slice(0, count).map((record) => ({ body: JSON.stringify(record) })));
    const kept = await format.sort(batch, (events) => rejected.push(JSON.parse(events.body(0))));
    expect([kept.get('')?.count ?? 0, rejected]).toEqual([count - 1, [records[0]]]);
  }
});
