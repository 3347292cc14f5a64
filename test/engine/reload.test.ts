import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { secret } from '../../src/config/property.ts';
import { load, runAgent } from '../support/in-process.ts';
import { configText, probeSinks, probeSource } from '../support/probes.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { outage } from './rig.ts';

const memory = { type: 'memory' };
const sinkOn = (channel, rest = {}) => ({ type: 'probe', channel, ...rest });
const flowOf = (channel, rest = {}) => ({
  sources: { r1: { type: 'probe', channels: channel } },
  channels: { [channel]: { ...memory, ...rest } },
  sinks: { k1: sinkOn(channel) },
});

async function running(first, { directory = scratchDirectory(), fault = () => {} } = {}) {
  const [source, sinks] = [probeSource(), probeSinks()];
  sinks.fault = fault;
  const components = [source.component, { ...sinks.component, properties: { password: secret().optional() } }];
  const started = await runAgent(directory, configText(first), { components });
  /** Resolves to what the agent says that it did. */
  const reload = async (next) => {
    await started.agent.reload((await load(configText(next), { components })).plan);
    return started.logged.at(-1).replace(/.*reloaded a1: /, '');
  };
  return { ...started, source, sinks, reload, recover: () => Object.assign(sinks, { fault: () => {} }) };
}

test('only what changed is restarted, a secret counts, and counters go on', async () => {
  const config = (password, processor = 'failover', c2 = memory) => ({
    sources: { r1: { type: 'probe', channels: 'c1' } },
    channels: { c1: memory, c2 },
    sinks: { k1: sinkOn('c1', { password }), k2: sinkOn('c2'), k3: sinkOn('c2') },
    sinkgroups: { g1: { sinks: 'k2 k3', 'processor.type': processor } },
  });
  const { source, counter, reload } = await running(config('one-secret'));
  await source.send('a');
  await expect.poll(() => counter('sink', 'k1', 'EventDrainSuccessCount')).toBe(1);
  expect(await reload(config('one-secret'))).toBe('no component has changed');
  expect(await reload(config('another-secret'))).toBe('restarted sink k1');
  expect(await reload(config('another-secret', 'load_balance'))).toBe('restarted sink k2, sink k3');
  const file = { type: 'file', dataDirs: scratchDirectory() };
  expect(await reload(config('another-secret', 'load_balance', file))).toBe('restarted channel c2, sink k2, sink k3');
  await source.send('b');
  await expect.poll(() => counter('sink', 'k1', 'EventDrainSuccessCount')).toBe(2);
});

test('a memory channel keeps its events when it shrinks, and lets a waiting source in when it grows', async () => {
  const { source, sinks, reload, recover } = await running(flowOf('c1', { capacity: 3 }), { fault: outage });
  await source.send('a', 'b', 'c');
  expect(await reload(flowOf('c1', { capacity: 1, transactionCapacity: 1 }))).toBe('resized channel c1');
  const waiting = source.send('d');
  await reload(flowOf('c1', { capacity: 10 }));
  await waiting;
  recover();
  await expect.poll(() => sinks.bodies('k1')).toEqual(['a', 'b', 'c', 'd']);
});

test('a source that is restarted hands its last events to a full channel', async () => {
  const config = flowOf('c1', { capacity: 1 });
  const { source, sinks, reload, recover } = await running(config, { fault: outage });
  await source.send('a');
  const waiting = [source.send('b'), source.send('c'), source.send('d')];
  config.sources.r1['selector.type'] = 'replicating';
  expect(await reload(config)).toBe('restarted source r1');
  await Promise.all(waiting);
  recover();
  await expect.poll(() => sinks.bodies('k1')).toEqual(['a', 'b', 'c', 'd']);
});

test('a source that is removed is reported only if it has positions', async () => {
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'app.log'), 'a\n');
  const config = flowOf('c1');
  config.sources.tail = { type: 'TAILDIR', filegroups: 'f', 'filegroups.f': `${directory}/app.log`, channels: 'c1' };
  config.sources.port = { type: 'netcat', bind: '127.0.0.1', port: 0, channels: 'c1' };
  const { sinks, logged, reload } = await running(config);
  await expect.poll(() => sinks.bodies('k1')).toEqual(['a']);
  await reload(flowOf('c1'));
  expect(logged.join('\n').match(/\S+(?= is no longer in the config)/g)).toEqual(['tail.TAILDIR']);
});

test('a renamed channel saves what it cannot drain, says so, and delivers it once it is back', async () => {
  const { source, sinks, logged, reload, recover, agent } = await running(flowOf('c1'), { fault: outage });
  await source.send('a', 'b');
  expect(await reload(flowOf('c2'))).toBe('added channel c2; restarted source r1, sink k1; removed channel c1');
  expect(logged.join('\n')).toMatch(/saved 2 events[\s\S]*channel c1\.memory is no longer in the config/);
  expect(agent.components.map(({ name }) => name)).toEqual(['c2', 'r1', 'k1']);
  recover();
  await reload(flowOf('c1'));
  await expect.poll(() => sinks.bodies('k1')).toEqual(['a', 'b']);
});

/** A tailed file into the named channels, each with a sink of its name. `c2`'s sink is down. */
async function tailing(names, selector = {}) {
  const directory = scratchDirectory();
  const path = join(directory, 'app.log');
  writeFileSync(path, 'a\nb\n');
  const tail = { type: 'TAILDIR', filegroups: 'f', 'filegroups.f': path, positionFile: join(directory, 'positions') };
  const extracting = {
    interceptors: 'i',
    'interceptors.i.type': 'regex_extractor',
    'interceptors.i.regex': '(.)',
    'interceptors.i.serializers': 's',
    'interceptors.i.serializers.s.name': 'letter',
  };
  const config = (channels, rest = {}) => ({
    sources: { r1: { ...tail, ...extracting, channels: channels.join(' '), ...rest } },
    channels: Object.fromEntries(channels.map((name) => [name, memory])),
    sinks: Object.fromEntries(channels.map((name) => [name, sinkOn(name)])),
  });
  const rig = await running(config(names, selector), {
    directory,
    fault: (name) => (name === 'c2' ? outage() : undefined),
  });
  await expect.poll(() => rig.counter('channel', 'c2', 'ChannelSize')).toBeGreaterThan(0);
  return { ...rig, config, append: (text) => appendFileSync(path, text) };
}

test('a renamed channel leaves the lines of a file to its successor, and saves none', async () => {
  const { sinks, logged, reload, config } = await tailing(['c2']);
  await reload(config(['c3']));
  await expect.poll(() => sinks.bodies('c3')).toEqual(['a', 'b']);
  expect(logged.join()).not.toContain('saved');
});

test.each([
  ['the same position file', {}],
  ['no position file', { positionFile: '' }],
])('a TAILDIR source with %s repeats nothing when it is renamed, and renamed back', async (_, settings) => {
  const { sinks, logged, reload, config, recover, append, counter } = await tailing(['c2'], settings);
  const { sources, ...rest } = config(['c2'], settings);
  await reload({ ...rest, sources: { r2: sources.r1 } });
  append('c\n');
  await expect.poll(() => counter('channel', 'c2', 'ChannelSize')).toBeGreaterThanOrEqual(3);
  await reload({ ...rest, sources });
  recover();
  append('d\n');
  await expect.poll(() => sinks.bodies('c2')).toEqual(['a', 'b', 'c', 'd']);
  expect(logged.join()).not.toContain('no longer in the config');
});

test('a rename that is undone before the source has run repeats nothing', async () => {
  const settings = { positionFile: '' };
  const { sinks, reload, config, recover, append } = await tailing(['c2'], settings);
  const { sources, channels, ...rest } = config(['c2', 'c3'], settings);
  channels.c3 = { type: 'file', dataDirs: `${sources.r1['filegroups.f']}/no-folder` };
  await expect(reload({ ...rest, channels, sources: { r2: sources.r1 } })).rejects.toThrow('ENOTDIR');
  recover();
  append('c\n');
  await expect.poll(() => sinks.bodies('c2')).toContain('c');
  expect(sinks.bodies('c2')).toEqual(['a', 'b', 'c']);
});

test('a stop saves no lines of a renamed source, since a hop would not know them under new positions', async () => {
  const { logged, reload, config, stop } = await tailing(['c2']);
  const { sources, ...rest } = config(['c2']);
  await reload({ ...rest, sources: { r2: sources.r1 } });
  await stop();
  expect(logged.join()).not.toContain('saved');
});

test('a channel that is taken out of a fan-out saves the lines that the source moves past', async () => {
  const { sinks, reload, config, recover, append } = await tailing(['c1', 'c2']);
  await reload(config(['c1']));
  recover();
  await reload(config(['c1', 'c2']));
  append('c\n');
  for (const name of ['c1', 'c2']) await expect.poll(() => sinks.bodies(name)).toEqual(['a', 'b', 'c']);
});

test.each(['r1', 'r2'])('so does a channel that stays when its source is taken off it, as %s', async (source) => {
  const { sinks, logged, reload, config, recover } = await tailing(['c1', 'c2']);
  await reload({ ...config(['c1', 'c2']), sources: { [source]: config(['c1']).sources.r1 } });
  expect(logged.join()).toContain('saved 2 events');
  recover();
  for (const name of ['c1', 'c2']) await expect.poll(() => sinks.bodies(name)).toEqual(['a', 'b']);
});

test('new routing repeats nothing while one channel is behind', async () => {
  const routing = (other) => ({
    'selector.type': 'multiplexing',
    'selector.header': 'letter',
    'selector.mapping.a': 'c1',
    'selector.default': other,
  });
  const { sinks, reload, config, recover, append } = await tailing(['c1', 'c2'], routing('c2'));
  await reload(config(['c1', 'c2', 'c3'], routing('c3')));
  append('c\n');
  recover();
  await expect.poll(() => ['c1', 'c2', 'c3'].map(sinks.bodies)).toEqual([['a'], ['b'], ['c']]);
});
