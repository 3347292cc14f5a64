import { join } from 'node:path';
import { expect, it } from 'vitest';
import { startAgent } from '../support/agents.ts';
import { freePorts } from '../support/hdfs-cluster.ts';
import { load } from '../support/in-process.ts';
import { linesBelow } from '../support/output.ts';
import { configText } from '../support/probes.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { range } from './rows.ts';
import { poll, polling } from './sql-source-suite.ts';
import { folderOf, newSqlite, query } from './tools.ts';

async function notes(...rows) {
  const database = newSqlite();
  await query(database, 'CREATE TABLE note (id integer PRIMARY KEY, body text)', `INSERT INTO note VALUES ${rows}`);
  return database;
}

it('makes a line of CSV of each row, however far apart the values are', async () => {
  const database = await notes(`(-5, 'say "a"')`, '(9007199254740993, NULL)', "(9007199254740994, 'a,b')");
  const { bodies, sinks } = await poll(polling(database, { table: 'note' }));
  await expect.poll(bodies).toEqual(['"-5","say ""a"""', '"9007199254740993",""', '"9007199254740994","a,b"']);
  expect(Number(sinks.events('k1')[0].headers.timestamp)).toBeCloseTo(Date.now(), -6);
});

it('reads a row that is written below what it has read, once, whatever is deleted or restarted meanwhile', async () => {
  const database = await notes("(1, 'a')", "(3, 'c')", "(6, 'f')");
  const source = polling(database, { table: 'note', 'columns.to.select': 'body', 'enclose.by.quotes': false });
  const first = await poll(source);
  await expect.poll(first.bodies).toEqual(['a', 'c', 'f']);
  await query(database, 'BEGIN', 'DELETE FROM note WHERE id = 1', "INSERT INTO note VALUES (2, 'b')", 'COMMIT');
  await expect.poll(first.bodies).toEqual(['a', 'c', 'f', 'b']);
  await first.stop();
  await query(database, "UPDATE note SET body = 'x'", "INSERT INTO note VALUES (4, 'd'), (7, 'g')");
  await expect.poll((await poll(source, first.directory)).bodies).toEqual(['d', 'g']);
});

it('after kill -9, a late row reaches both a channel that had its neighbours and one that had not', async () => {
  const database = await notes("(1, 'a')", "(4, 'd')");
  const directory = scratchDirectory();
  const files = (channel) => ({ type: 'file_roll', channel, 'sink.directory': join(directory, channel) });
  const start = (k2) =>
    startAgent(
      directory,
      configText({
        sources: { r1: polling(database, { table: 'note', channels: 'c1 c2', 'enclose.by.quotes': false }) },
        channels: { c1: { type: 'memory' }, c2: { type: 'memory' } },
        sinks: { k1: files('c1'), k2 },
      }),
    );
  const stalled = start({ type: 'avro', channel: 'c2', hostname: '127.0.0.1', port: await freePorts() });
  const lines = (channel) => () => linesBelow(join(directory, channel));
  await expect.poll(lines('c1')).toHaveLength(2);
  await query(database, "INSERT INTO note VALUES (2, 'b')");
  await expect.poll(lines('c1')).toHaveLength(3);
  await stalled.stop('SIGKILL');
  await query(database, "INSERT INTO note VALUES (3, 'c'), (5, 'e')");
  start(files('c2'));
  for (const channel of ['c1', 'c2']) await expect.poll(lines(channel)).toEqual(['1,a', '4,d', '2,b', '3,c', '5,e']);
});

it.each([
  [{ table: 'note' }, ['30|c']],
  [{ 'custom.query': 'SELECT id, upper(body) FROM note WHERE id > $@$' }, ['10|A', '20|B', '30|C']],
])('takes over the config and the status file of the keedio source: %j', async (what, expected) => {
  const database = await notes("(2, 'x')", "(10, 'a')", "(20, 'b')", "(30, 'c')");
  const status = JSON.stringify({ SourceName: 'r1', LastIndex: '3' }, null, 1).replaceAll('\n', '\r\n');
  const { bodies, findings } = await poll({
    type: 'org.keedio.flume.source.SQLSource',
    channels: 'c1',
    'hibernate.connection.url': database.url,
    'hibernate.connection.autocommit': true,
    'status.file.path': folderOf({ status: `\ufeff${status}` }),
    'status.file.name': 'status',
    'delimiter.entry': '|',
    'enclose.by.quotes': false,
    'batch.size': 1000,
    'settle.delay': 0,
    ...what,
  });
  expect(findings).toEqual([]);
  await expect.poll(bodies).toEqual(expected);
});

it('refuses a config without a table or with an unknown database, and a column that does not count', async () => {
  const database = await notes("(1, 'a')");
  const flow = { channels: { c1: { type: 'memory' } }, sinks: { k1: { type: 'null', channel: 'c1' } } };
  const { findings } = await load(configText({ sources: { r1: polling({ url: 'jdbc:db2://127.0.0.1/x' }) }, ...flow }));
  expect(findings.map(({ message }) => message).join()).toMatch(/is required.*jdbc:db2 is not supported/);
  await expect(poll(polling(database, { table: 'note', column: 'body' }))).rejects.toThrow(
    'set column to a whole number',
  );
});

it('puts each row into files once, across kill -9', async () => {
  const database = await notes("(0, 'row')");
  const count = 30_000;
  const counting = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count - 1})`;
  await query(database, `${counting} INSERT INTO note SELECT 3 * i, 'row' FROM n`);
  const directory = scratchDirectory();
  const out = join(directory, 'out');
  const config = configText({
    sources: { r1: polling(database, { table: 'note', 'max.rows': 500, 'enclose.by.quotes': false }) },
    channels: { c1: { type: 'memory' } },
    sinks: { k1: { type: 'file_roll', channel: 'c1', 'sink.directory': out, 'sink.rollInterval': 0 } },
  });
  for (const reached of [3_000, 15_000, count]) {
    const agent = startAgent(directory, config);
    await agent.printed(/started a1/);
    await expect.poll(() => linesBelow(out).length).toBeGreaterThanOrEqual(reached);
    await agent.stop(reached === count ? 'SIGTERM' : 'SIGKILL');
  }
  expect(linesBelow(out).join()).toBe(range(count, (index) => `${3 * index},row`).join());
});
