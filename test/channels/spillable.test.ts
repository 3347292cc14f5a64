import { join } from 'node:path';
import { expect, test } from 'vitest';
import { numberedOrigin } from '../../src/core/batch.ts';
import { batchOf } from '../../src/core/event.ts';
import { outage, rig } from '../engine/rig.ts';
import { runAgent } from '../support/in-process.ts';
import { filesBelow } from '../support/output.ts';
import { configText, probeSinks, probeSource } from '../support/probes.ts';
import { scratchDirectory } from '../support/scratch.ts';

const numbers = (from, to) => Array.from({ length: to - from }, (_, index) => `${from + index}`);

function spillable(settings) {
  const { start, source, sinks, directory } = rig();
  const dataDirs = join(directory, 'data');
  const c1 = { type: 'SPILLABLEMEMORY', dataDirs, minimumRequiredSpace: 0, overflowTimeout: 0, ...settings };
  return {
    source,
    sinks,
    start: () => start({ channels: { c1 } }),
    segments: () => filesBelow(dataDirs).filter((name) => name.endsWith('.log')),
    delivers: (bodies) => expect.poll(() => sinks.bodies('c1')).toEqual(bodies),
    async put(from, to) {
      for (const body of numbers(from, to)) await (await source.send(body)).accepted;
    },
  };
}

test('events stay in memory up to memoryCapacity, then spill, and return to memory after the outage', async () => {
  const { start, put, sinks, segments, delivers } = spillable({ memoryCapacity: 5 });
  sinks.fault = outage;
  const { counter } = await start();
  const onDisk = () => counter('channel', 'c1', 'OverflowSize');
  await put(0, 5);
  expect(segments()).toEqual([]);
  await put(5, 20);
  expect(onDisk()).toBeGreaterThanOrEqual(14);

  sinks.fault = () => undefined;
  await delivers(numbers(0, 20));
  await expect.poll(onDisk).toBe(0);
  sinks.fault = outage;
  await put(20, 22);
  expect([counter('channel', 'c1', 'ChannelSize'), onDisk()]).toEqual([2, 0]);
});

test('with no memoryCapacity all goes to disk, and with no overflowCapacity nothing does', async () => {
  const disk = spillable({ memoryCapacity: 0 });
  await disk.start();
  await disk.put(0, 1);
  expect(disk.segments()).toHaveLength(1);

  const memory = spillable({ memoryCapacity: 1, overflowCapacity: 0 });
  memory.sinks.fault = outage;
  const { counter } = await memory.start();
  const putting = memory.put(0, 4);
  await expect.poll(() => counter('sink', 'c1', 'EventWriteFail')).toBeGreaterThan(1);
  memory.sinks.fault = () => undefined;
  await putting;
  await memory.delivers(numbers(0, 4));
  expect(memory.segments()).toEqual([]);
});

test('replayable events that were in memory stay in front of the spilled ones, with no new reading', async () => {
  const { start, source, sinks, delivers } = spillable({ memoryCapacity: 10 });
  sinks.fault = outage;
  const { stop } = await start();
  const { id } = await source.context.streams.open(null, 0n);
  for (const from of [0, 10, 20, 30]) {
    const batch = batchOf(numbers(from, from + 10).map((body) => ({ body })));
    await (await source.context.emit(batch.with({ origin: numberedOrigin(id, BigInt(from), 10) }))).accepted;
  }
  await stop();
  sinks.fault = () => undefined;
  await start();
  await delivers(numbers(0, 40));
});

test('events that a sink which goes by origin has seen are not spilled when they are read again', async () => {
  const [source, directory, seen] = [probeSource(), scratchDirectory(), []];
  let isDown = true;
  const write = async ({ origin }) => {
    seen.push(origin.stream);
    if (isDown) outage();
  };
  const sink = { ...probeSinks().component, create: () => ({ goesByOrigin: true, write }) };
  const start = (memoryCapacity) => {
    const c1 = { type: 'spillablememory', dataDirs: join(directory, 'data'), minimumRequiredSpace: 0, memoryCapacity };
    const config = configText({
      sources: { r1: { type: 'probe', channels: 'c1' } },
      channels: { c1 },
      sinks: { k1: { type: 'probe', channel: 'c1' } },
    });
    return runAgent(directory, config, { components: [source.component, sink] });
  };
  const emit = (id, at) => source.context.emit(batchOf([{ body: 'a' }]).with({ origin: numberedOrigin(id, at, 1) }));
  const first = await start(10);
  const { id } = await source.context.streams.open(null, 0n);
  await emit(id, 0n);
  await expect.poll(() => seen).toContain(id);
  await first.stop();

  [isDown, seen.length] = [false, 0];
  await start(0);
  for (const at of [0n, 1n]) await emit(id, at);
  await expect.poll(() => seen).toEqual([id, '.queue']);
});
