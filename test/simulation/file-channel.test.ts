import { describe, expect, test } from 'vitest';
import { Counters } from '../../dist/engine/counters.js';
import { openFileChannel } from '../../dist/engine/shared/file-channel/file-channel.js';
import { LIMITS, Rig, simulateFileChannel, upTo } from './file-channel-model.ts';
import { SimulatedProcess } from './process.ts';
import { seeds } from './seeds.ts';

test.for(seeds(30))('the file channel behaves as a plain queue does (seed %i)', simulateFileChannel);

describe('a full disk', () => {
  test.for([0, 500])(
    'holds new events back, lets the rest drain, and then needs no help (reserve %i)',
    async (reserveBytes) => {
      const rig = new Rig(1, { reserveBytes });
      await rig.restart();
      await rig.fill(20);
      await rig.world.run(2000);
      rig.volume.room = 0;
      const { committed } = await rig.put(5);
      await expect(rig.world.finish(committed, 3000)).rejects.toThrow('still not finished');
      expect(rig.counters.get('Unhealthy')).toBe(1);
      expect(await rig.drain()).toEqual(upTo(100));
      await rig.world.finish(committed);
      expect(await rig.drain()).toEqual(upTo(105, 100));
    },
  );

  test('that leaves a new channel only a few bytes lets it open or fail, and not hang', async () => {
    for (let room = 0; room < 400; room += 20) {
      const rig = new Rig();
      rig.volume.room = room;
      await rig.restart().catch((error) => expect(error.message).toContain('ENOSPC'));
    }
  });

  test('gives its reserve to the puts that wait at a stop', async () => {
    const rig = new Rig(1, { reserveBytes: 1e6 });
    await rig.restart();
    rig.volume.room = 1e5;
    const { committed } = await rig.put(5);
    await expect(rig.world.finish(committed, 3000)).rejects.toThrow('still not finished');
    rig.stopping.abort();
    await rig.world.finish(committed);
    await rig.restart();
    expect(await rig.drain()).toEqual(upTo(5));
  });

  test('that has refused a put during a stop lets no later one overtake it', async () => {
    const rig = new Rig();
    await rig.restart();
    await rig.fill(1);
    rig.stopping.abort();
    for (const room of [0, Number.POSITIVE_INFINITY]) {
      rig.volume.room = room;
      await expect(rig.world.finish((await rig.put(5)).committed)).rejects.toThrow('ENOSPC');
    }
    await rig.world.finish(rig.channel.close());
    expect(JSON.stringify(rig.logged)).toContain('10 event(s) could not be stored before the stop');
  });

  test('does not keep the channel from starting and draining', async () => {
    const rig = new Rig();
    await rig.restart();
    await rig.fill(20);
    rig.volume.room = 0;
    await rig.restart();
    expect(await rig.drain()).toEqual(upTo(100));
  });
});

describe('damage', () => {
  test.for([0, -1])('to one record of segment %i costs that record, which is counted and kept', async (index) => {
    const rig = new Rig(1, { segmentBytes: 1400 });
    await rig.restart();
    await rig.fill(19);
    const path = rig.segments.at(index);
    const first = Number(path.match(/\d+/)[0]) + 5;
    rig.volume.damage(path, (bytes) => bytes.write('?', bytes.indexOf(`${first}\n${first + 1}\n`)));
    await rig.restart();
    expect(await rig.drain()).toEqual([...upTo(first), ...upTo(95, first + 5)]);
    expect(rig.counters.get('EventLostCount')).toBe(5);
    const { found, lost, waiting } = rig.channel.holdings;
    // Only the damaged record itself could have told whose the last segment's events were.
    expect([found.get(), lost.get(), waiting.get()]).toEqual(index === 0 ? [95, 5, 0] : [90, 0, 0]);
    expect(rig.channel.size).toBe(0);
    const kept = rig.volume.pathsBelow('/data').filter((each) => each.includes('damaged'));
    expect(kept.map((each) => rig.volume.files.get(each).content.includes(`\n${first + 1}\n`))).toEqual([true]);
  });

  test('that zeroes a segment and the ledger leaves every intact record delivered', async () => {
    const rig = new Rig();
    await rig.restart();
    await rig.fill(20);
    const [from, to] = rig.segments.slice(1, 3).map((path) => Number(path.match(/\d+/)[0]));
    const ledger = rig.volume.pathsBelow('/data').filter((path) => path.includes('ledger'));
    for (const path of [rig.segments[1], ...ledger]) rig.volume.damage(path, (bytes) => bytes.fill(0));
    await rig.restart();
    expect(await rig.drain()).toEqual([...upTo(from), ...upTo(100, to)]);
    expect(rig.counters.get('EventLostCount')).toBe(to - from);
    const { found, lost, waiting } = rig.channel.holdings;
    expect([found.get() - lost.get(), waiting.get()]).toEqual([100 - (to - from), 0]);
  });
});

test('a start opens one segment, whatever the backlog', async () => {
  const rig = new Rig();
  await rig.restart();
  await rig.fill(100);
  rig.life.kill();
  const opened = new Set();
  const { host } = new SimulatedProcess(rig.world, rig.volume);
  const open = (path, mode) => opened.add(mode === 'update' && path) && host.disk.open(path, mode);
  const own = {
    name: 'c1',
    stateDirectory: '/state',
    counters: new Counters(),
    stopping: new AbortController().signal,
  };
  const context = { ...host, disk: { ...host.disk, open }, ...own, announce() {} };
  expect((await rig.world.finish(openFileChannel(rig.options, LIMITS, context))).size).toBe(500);
  expect(rig.segments.length).toBeGreaterThan(15);
  expect(rig.segments.filter((path) => opened.has(path))).toEqual([rig.segments.at(-1)]);
});

test('a drained channel gives its space back with no new traffic', async () => {
  const rig = new Rig();
  await rig.restart();
  await rig.fill(50);
  expect(await rig.drain()).toEqual(upTo(250));
  expect(rig.segments).toHaveLength(1);
});

test('a folder with events cannot be dropped from dataDirs, but the folders may change places', async () => {
  const rig = new Rig(1, { directories: ['/data/a', '/data/b'] });
  await rig.restart();
  await rig.fill(20);
  rig.options.directories = ['/data/a'];
  await expect(rig.restart()).rejects.toThrow(/still has events in \/data\/b/);
  rig.options.directories = ['/data/b', '/data/a'];
  await rig.restart();
  expect(await rig.drain()).toEqual(upTo(100));
});
