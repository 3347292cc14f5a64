import { expect, test } from 'vitest';
import { Journal } from '../../dist/core/journal.js';
import { frameRecord } from '../../dist/core/records.js';
import { simulateJournal } from './journal-model.ts';
import { SimulatedProcess } from './process.ts';
import { seeds } from './seeds.ts';
import { Volume } from './volume.ts';
import { World } from './world.ts';

function setUp(seed) {
  const world = new World(seed);
  return { world, volume: new Volume(world) };
}

test.for(seeds(20))(
  'a journal comes back as it was after some commit, no older than the last that returned (seed %i)',
  simulateJournal,
);

test('a journal keeps its commits if one start is killed and the next loses power', async () => {
  for (let seed = 1; seed <= 20; seed++) {
    const { world, volume } = setUp(seed);
    const open = (life = new SimulatedProcess(world, volume)) => Journal.open(life.host, '/state/journal');
    await world.finish((await world.finish(open())).commit(new Map([['key', 'x'.repeat(500)]])));
    for (const _ of ['killed', 'cut off']) {
      const life = new SimulatedProcess(world, volume);
      let hasWritten = false;
      life.onStep = (operation) => {
        hasWritten ||= operation === 'write';
        if (hasWritten && operation === 'sync') life.kill();
      };
      open(life);
      await world.run(100);
    }
    volume.cutPower();
    expect((await world.finish(open())).get('key')).toHaveLength(500);
  }
});

test('a journal goes on committing on a disk with no byte free', async () => {
  const { world, volume } = setUp(1);
  const { host } = new SimulatedProcess(world, volume);
  const journal = await world.finish(Journal.open(host, '/state/journal'));
  volume.room = 0;
  for (let count = 1; count <= 100; count++) {
    await world.finish(journal.commit(new Map([['key', `${count}`.padEnd(5000)]])));
  }
  volume.cutPower();
  expect((await world.finish(Journal.open(host, '/state/journal'))).get('key').trim()).toBe('100');
});

test('a journal of a later format is refused, and left as it is', async () => {
  const { world, volume } = setUp(1);
  const content = Buffer.concat(frameRecord([Buffer.from('{"version":2}')], 0));
  volume.append('/journal.1', content);
  const opening = Journal.open(new SimulatedProcess(world, volume).host, '/journal');
  await expect(world.finish(opening)).rejects.toThrow('/journal has format version 2');
  expect(volume.files.get('/journal.1').content).toEqual(content);
});
