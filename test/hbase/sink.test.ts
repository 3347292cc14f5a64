import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { numberedOrigin } from '../../src/core/batch.ts';
import { batchOf } from '../../src/core/event.ts';
import { Ledger } from '../../src/engine/ledger.ts';
import { parseQuorum, tableNamed } from '../../src/protocols/hbase/names.ts';
import { EventCounter } from '../../src/sinks/hbase/counter.ts';
import { randomKeys } from '../../src/sinks/hbase/row-keys.ts';
import { TimedKeys } from '../../src/sinks/hbase/timed-keys.ts';
import { LOCAL_HOST } from '../support/hive-flow.ts';
import { load } from '../support/in-process.ts';
import { configText } from '../support/probes.ts';
import { scratchDirectory } from '../support/scratch.ts';

async function findingsOf(sink) {
  const config = configText({
    sources: { r1: { type: 'seq', channels: 'c1' } },
    channels: { c1: { type: 'memory' } },
    sinks: { k1: { type: 'hbase', channel: 'c1', table: 't', columnFamily: 'f', ...sink } },
  });
  return (await load(config)).findings.map(({ message }) => message).join('\n');
}

test.each([
  [{ table: 'a/b' }, 'namespace:table'],
  [{ columnFamily: 'f:q' }, 'a family alone'],
  [{ zookeeperQuorum: 'a:2181/hbase' }, 'host:port'],
  [{ serializer: 'com.example.Own' }, 'a Java class'],
  [{ serializer: 'regex', 'serializer.regex': '(a)(b)' }, 'groups in the regex, 2'],
  [{ serializer: 'regex', 'serializer.rowKeyIndex': 0 }, 'ROW_KEY at index 0'],
  [{ serializer: 'regex', 'serializer.regex': '(a)(b)', 'serializer.colNames': 'a, b' }, 'spaces'],
])('%j is reported', async (sink, words) => {
  expect(await findingsOf(sink)).toContain(words);
});

test("asynchbase's properties are taken", async () => {
  const sink = { type: 'org.apache.flume.sink.hbase.AsyncHBaseSink', timeout: 5, 'async.hbase.x': 1 };
  expect(await findingsOf(sink)).toBe('');
});

test('a quorum may give one port for all, or none', () => {
  const ports = (text) => parseQuorum(text, 7).map(({ port }) => port);
  expect([ports('a, b'), ports('a,b:9'), ports('a:8,[::1]:9')].flat()).toEqual([7, 7, 9, 9, 8, 9]);
});

function memoryStore() {
  const values = new Map();
  const commit = async (changes) => {
    for (const [key, value] of changes) value === undefined ? values.delete(key) : values.set(key, value);
  };
  return { entries: () => [...values], commit };
}

function keysOf(keys, batch) {
  const found = [];
  const { begin } = keys.of(batch);
  for (let row = 0; row < batch.count; row++)
    begin(row, { begin: (key, start, end) => found.push(key.toString('utf8', start, end)) });
  return found;
}

const placed = (bodies, marks) =>
  batchOf(bodies.map((body) => ({ body }))).with({
    origin: { ...numberedOrigin('s', 2n ** 40n, marks.at(-1) + 1), marks: Uint32Array.from(marks) },
  });

test('random keys depend on the place and the body, and not on how batches are cut', () => {
  const keys = randomKeys('é', 'uuid', 'channel');
  const batch = placed(['a', 'a', 'a', 'a'], [0, 5, 5, 9]);
  const all = keysOf(keys, batch);
  expect(new Set(all).size).toBe(4);
  expect(keysOf(keys, batch.slice(1))).toEqual(all.slice(1));
  expect(keysOf(keys, placed(['b'], [0]))).not.toEqual([all[0]]);
});

test('timed keys outlive crashes and a change of sink, however the stream is cut, until it is settled', async () => {
  const ledger = await Ledger.open(LOCAL_HOST, join(scratchDirectory(), 'ledger'));
  onTestFinished(() => ledger.close());
  let [now, settled] = [1000, 0n];
  const keysIn = (sink) =>
    new TimedKeys('', {
      receipts: ledger.receipts(sink),
      channelReceipts: ledger.receipts(),
      clock: { now: () => now++ },
      settledBefore: () => settled,
      hasEnded: () => true,
    });
  const batch = placed([...'abcdef'], [0, 5, 5, 9, 20, 31]);
  const standby = keysIn('k2');
  const middle = keysOf(keysIn('k1'), batch.slice(1, 4));
  const second = keysIn('k1');
  // The source has not come to the stream yet.
  await ledger.receipts('k1').commit(second.receipt());
  const all = keysOf(second, batch);
  expect(all.slice(1, 4)).toEqual(middle);
  expect(new Set(all).size).toBe(6);
  expect([...keysOf(standby, batch.slice(0, 3)), ...keysOf(standby, batch.slice(3))]).toEqual(all);
  settled = batch.origin.to;
  await ledger.receipts('k2').commit(standby.receipt());
  expect(ledger.receipts().entries()).toEqual([]);
});

test.each(['before', 'after'])(
  'the count is exact after a crash %s an increment, and restarts with the table',
  async (when) => {
    const receipts = memoryStore();
    const cells = new Map();
    const table = {
      name: tableNamed('t'),
      async increment(_row, _family, columns, amount) {
        for (const column of columns) cells.set(column, (cells.get(column) ?? 0n) + amount);
        return cells;
      },
    };
    const open = () => EventCounter.open(table, { family: 'f', row: 'r', column: 'n' }, receipts);
    const settle = async (counter, events, { isLast = false, isCut = false } = {}) => {
      const commit = counter.commit(events, isLast);
      await receipts.commit(commit.receipt);
      if (!isCut) await commit.committed();
    };
    const first = await open();
    await settle(first, 3);
    await settle(first, 4, { isCut: when === 'before' });
    await settle(await open(), 5, { isLast: true });
    expect(cells.get('n')).toBe(12n);
    cells.clear();
    const third = await open();
    await settle(third, 20);
    await settle(third, 1);
    expect(cells.get('n')).toBe(21n);
  },
);
