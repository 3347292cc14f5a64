import fc from 'fast-check';
import { expect, test } from 'vitest';
import { numberedOrigin } from '../../src/core/batch.ts';
import { systemClock } from '../../src/core/clock.ts';
import { batchOf } from '../../src/core/event.ts';
import { localDisk } from '../../src/core/local-disk.ts';
import { Compactor } from '../../src/sinks/relay/compactor.ts';
import { RelayStore } from '../../src/sinks/relay/store.ts';
import { Tables } from '../../src/sinks/relay/tables.ts';
import { scratchDirectory } from '../support/scratch.ts';

const line = (id) => JSON.stringify({ database: 'a', table: 'b', key: ['id'], operation: 'insert', after: { id } });

test('events that the channel hands out again, in other batches, are logged once', async () => {
  const context = { disk: localDisk, clock: systemClock, stateDirectory: scratchDirectory(), settledBefore: () => 0n };
  const open = () => RelayStore.open({ 'retention.bytes': 1 << 20 }, context);
  for (const ids of [[0, 1], [1, 2, 3], [0], [0, 1, 2, 3, 4]]) {
    const store = await open();
    const origin = numberedOrigin('stream', BigInt(ids[0]), ids.length);
    expect(await store.write(batchOf(ids.map((id) => ({ body: line(id) }))).with({ origin }))).toBe(ids.length);
    await store.close();
  }
  const [store, logged] = [await open(), []];
  for await (const { batch } of store.log.read(0)) logged.push(`${batch.extent}`);
  await store.close();
  expect(logged.join('')).toBe([0, 1, 2, 3, 4].map((id) => `${line(id)}\n`).join(''));
});

test('an event that is matched by its shape is folded just as one that is parsed', () => {
  const cell = fc.constantFrom(
    '1',
    '2',
    '"1"',
    '"é"',
    '"a\\"b"',
    '"\\u0031"',
    '1.0',
    '-1e2',
    'null',
    '{"base64":"AA=="}',
  );
  const value = fc.oneof({ arbitrary: cell, weight: 20 }, fc.constantFrom('01', '"\t"', '"\\x"', '[1]', '1,"more":2'));
  const id = fc.oneof({ arbitrary: fc.constantFrom('1', '"é"'), weight: 5 }, cell);
  const row = fc.tuple(id, value).map(([id, value]) => `{"k.":7,"id":${id},"v(":${value}}`);
  const rows = fc.oneof(
    row.map((after) => ['insert', `"after":${after}`]),
    fc.tuple(row, row).map(([before, after]) => ['update', `"before":${before},"after":${after}`]),
    row.map((before) => ['delete', `"before":${before}`]),
  );
  const event = fc
    .tuple(fc.constantFrom('a', 'b'), rows, fc.boolean(), fc.boolean())
    .map(
      ([table, [operation, members], isWithin, isLast]) =>
        `{"database":"d","table":"${table}","key":["id","k."],"operation":"${operation}","time":1,"position":"p"` +
        `${isWithin ? ',"transaction":"t"' : ''},${members}${isLast ? ',"last":true' : ''}}`,
    );
  let matchedCount = 0;
  const foldAll = (lines, usesShapes) => {
    const entries = [];
    const copy = {
      tables: () => [],
      saveTable() {},
      get() {},
      put: (entry) => entries.push(entry.with(6, JSON.parse(entry[6]))),
    };
    const tables = new Tables(copy);
    const compactor = new Compactor(copy, tables);
    const routes = lines.map((line, position) => {
      if (!usesShapes) tables.shapes.clear();
      if (tables.shapes.match(line)) matchedCount++;
      return compactor.fold(line, position);
    });
    return { entries, routes };
  };
  const holds = (lines) => void expect(foldAll(lines, true)).toEqual(foldAll(lines, false));
  fc.assert(fc.property(fc.array(event, { minLength: 40, maxLength: 60 }), holds), { seed: 1, numRuns: 40 });
  expect(matchedCount).toBeGreaterThan(300);
});
