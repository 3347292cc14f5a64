import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { deferred } from '../../src/core/async.ts';
import { localDisk } from '../../src/core/local-disk.ts';
import { parseJdbcUrl } from '../../src/db/address.ts';
import { connect } from '../../src/db/connection.ts';
import { outage, rig } from '../engine/rig.ts';
import { startAgent } from '../support/agents.ts';
import { commandsIn } from '../support/commands.ts';
import { gateTo } from '../support/gate.ts';
import { load } from '../support/in-process.ts';
import { configText } from '../support/probes.ts';
import { freePort, scratchDirectory } from '../support/scratch.ts';

const flowOn = (c1) => ({
  sources: { r1: { type: 'seq', channels: 'c1' } },
  channels: { c1: { type: 'jdbc', ...c1 } },
  sinks: { k1: { type: 'null', channel: 'c1' } },
});

test("a Derby URL under Flume's old prefix means SQLite beside that folder, and Derby's own data is reported", async () => {
  const { start, directory } = rig();
  const folder = join(directory, 'db');
  mkdirSync(folder);
  writeFileSync(join(folder, 'service.properties'), '');
  const old = { 'driver.url': `jdbc:derby:${folder};create=true`, 'db.type': 'derby', 'sysprop.user.home': '/' };
  const settings = Object.entries(old).map(([name, value]) => [`org.apache.flume.channel.jdbc.${name}`, value]);
  const { logged } = await start({ channels: { c1: { type: 'jdbc', ...Object.fromEntries(settings) } } });
  expect(statSync(`${folder}.c1.sqlite`).isFile()).toBe(true);
  expect(logged.join('\n')).toContain('is a Derby database, whose events are not taken over');
});

test.each([
  [{ 'driver.url': 'jdbc:oracle:thin:scott/hunter2@127.0.0.1' }, 'jdbc:oracle is not supported'],
  [{ 'driver.url': 'jdbc:derby://127.0.0.1/db;password=hunter2' }, "Derby's network server"],
  [{ 'driver.url': 'jdbc:sqlite::memory:' }, 'would keep nothing'],
  [{ 'db.type': 'MYSQL' }, 'no URL names such a database'],
  [{ table: 'a;b' }, 'letters, digits and underscores'],
])('%o is refused', async (settings, message) => {
  const { plan, findings } = await load(configText(flowOn(settings)));
  expect(plan).toBeUndefined();
  expect(JSON.stringify(findings)).toContain(message);
  expect(JSON.stringify(findings)).not.toContain('hunter2');
});

test('SQLite acknowledges a put once its log is synced, and stores it once if a sync fails', async () => {
  let [beforeSync, synced] = [() => {}, 0];
  const open = async (path, mode) => {
    const file = await localDisk.open(path, mode);
    if (!path.endsWith('-wal')) return file;
    const sync = async () => {
      await beforeSync();
      await file.sync();
      synced = (await file.stat()).size;
    };
    return { sync, close: () => file.close() };
  };
  const { start, source, sinks } = rig({ host: { disk: { ...localDisk, open } } });
  const { counter } = await start({ channels: { c1: { type: 'jdbc' } } });
  const [reached, failure] = [deferred(), deferred()];
  beforeSync = () => {
    beforeSync = () => {};
    reached.resolve();
    return failure.promise;
  };
  const { accepted } = await source.send('x'.repeat(1e6));
  await reached.promise;
  expect(counter('channel', 'c1', 'EventPutSuccessCount')).toBe(0);
  failure.reject(new Error('EIO'));
  await accepted;
  expect(synced).toBeGreaterThan(1e6);
  await source.send('last');
  await expect.poll(() => sinks.bodies('c1').map(({ length }) => length)).toEqual([1e6, 4]);
});

test('what the database has not taken at a stop is saved, and delivered once', async () => {
  let isDown = false;
  const lock = (path) => (isDown ? Promise.reject(new Error('EIO')) : localDisk.lock(path));
  const open = (path, mode) =>
    isDown && path.endsWith('-wal') ? Promise.reject(new Error('EIO')) : localDisk.open(path, mode);
  const { start, source, sinks, directory } = rig({ host: { disk: { ...localDisk, lock, open } } });
  const channels = { c1: { type: 'jdbc' } };
  sinks.fault = outage;
  const first = await start({ channels });
  isDown = true;
  await source.send('in doubt');
  await expect.poll(() => first.counter('channel', 'c1', 'Unhealthy')).toBe(1);
  await source.send('a', 'b');
  await first.stop();

  [isDown, sinks.fault] = [false, () => undefined];
  const { counter, stop } = await start({ channels });
  await source.send('c');
  await expect.poll(() => sinks.bodies('c1').filter((body) => body !== 'in doubt')).toEqual(['a', 'b', 'c']);
  await expect.poll(() => counter('source', 'r1', 'AccountDelivered')).toBe(counter('source', 'r1', 'AccountRead'));
  await stop();
  expect(readdirSync(join(directory, 'state/channels/c1.jdbc')).join()).not.toContain('saved');
});

test('a damaged or missing row costs its own events, and a drained channel gives its space back', async () => {
  const { start, source, sinks, directory } = rig();
  const c1 = { 'driver.url': `jdbc:sqlite:${directory}/events.db` };
  const channels = { c1: { type: 'jdbc', ...c1 } };
  sinks.fault = outage;
  const first = await start({ channels });
  const bodies = ['a', 'b', 'c', 'd', 'e'.repeat(3e6)];
  for (const body of bodies) await (await source.send(body)).accepted;
  await first.stop();

  const connection = await connect(parseJdbcUrl(c1['driver.url']));
  await connection.query('UPDATE millrace_c1_events SET content = substr(content, 2) WHERE entry = 2');
  await connection.query('DELETE FROM millrace_c1_events WHERE entry = 4');
  const verdict = await commandsIn(directory, flowOn(c1))(['channel', 'verify']);
  expect(verdict.output).toMatch(/events 1 to 1 are lost.*events 3 to 3 are lost/s);

  sinks.fault = () => undefined;
  const { counter, stop } = await start({ channels });
  await expect.poll(() => sinks.bodies('c1').map((body) => body[0])).toEqual(['a', 'c', 'e']);
  expect(counter('channel', 'c1', 'EventLostCount')).toBe(2);
  await stop();
  const { rows } = await connection.query('SELECT page_count * page_size FROM pragma_page_count, pragma_page_size');
  expect(Number(rows[0][0])).toBeLessThan(1e6);
  await connection.close();
});

test('an agent that waits for its database can be stopped', async () => {
  const gate = await gateTo(await freePort());
  gate.shut();
  const config = configText(flowOn({ 'driver.url': `jdbc:postgresql://127.0.0.1:${gate.port}/test?user=test` }));
  const agent = startAgent(scratchDirectory(), config);
  await agent.printed(/cannot connect to jdbc:postgresql.*trying again/);
  expect(await agent.stop()).toBe(1);
});

test('other flows run while a database is down, and its own show as failing', async () => {
  const gate = await gateTo(await freePort());
  gate.shut();
  const { start, source, sinks } = rig();
  const { agent, stop } = await start({
    channels: { c1: { type: 'jdbc', 'driver.url': `jdbc:postgresql://127.0.0.1:${gate.port}/test?user=test` }, c2: {} },
    sources: { r1: { type: 'seq', channels: 'c1' }, r2: { type: 'probe', channels: 'c2' } },
  });
  await source.send('a');
  await expect.poll(() => sinks.bodies('c2')).toEqual(['a']);
  const failing = agent.components.filter(({ probe }) => probe.isFailing).map(({ kind, name }) => `${kind} ${name}`);
  expect(failing).toEqual(['channel c1', 'source r1', 'sink c1']);
  await stop();
});
