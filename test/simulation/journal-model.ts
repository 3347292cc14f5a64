import assert from 'node:assert/strict';
import { Journal } from '../../dist/core/journal.js';
import { SimulatedProcess } from './process.ts';
import { Volume } from './volume.ts';
import { World } from './world.ts';

export async function simulateJournal(seed) {
  const world = new World(seed);
  const volume = new Volume(world);
  let [made, confirmed] = [0, 0];
  for (let round = 0; round < 8; round++) {
    const life = new SimulatedProcess(world, volume);
    const journal = await world.finish(Journal.open(life.host, '/state/journal'));
    const found = journal.get('count') ?? 0;
    assert(found >= confirmed && found <= made, `found commit ${found}, not one from ${confirmed} to ${made}`);
    assert.deepEqual(
      journal.entries('only/').map(([key]) => key),
      found > 0 ? [`${found}`] : [],
    );
    [made, confirmed] = [found, found];
    life.errorRate = world.pick([0, 0.1]);
    for (let step = world.below(40); step > 0; step--) {
      const count = ++made;
      const changes = [
        ['count', count],
        [`only/${count - 1}`, undefined],
        [`only/${count}`, 'x'.repeat(world.below(20_000))],
      ];
      journal.commit(new Map(changes)).then(() => {
        confirmed = count;
      });
      await world.run(world.below(6));
    }
    life.kill();
    if (world.chance(0.7)) volume.cutPower();
  }
}
