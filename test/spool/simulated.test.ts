import { describe, expect, test } from 'vitest';
import { loadCatalogue } from '../../dist/cli/catalogue.js';
import { loadConfig } from '../../dist/config/load.js';
import { Agent } from '../../dist/engine/agent.js';
import { SimulatedProcess } from '../simulation/process.ts';
// For its imports: a first import takes real time, during which the simulated time would run away.
import '../simulation/plans.ts';
import { Volume } from '../simulation/volume.ts';
import { World } from '../simulation/world.ts';
import { flowConfig } from './collect.ts';

const catalogue = await loadCatalogue();

async function planOf(settings) {
  const source = { type: 'spooldir', spoolDir: '/in', ...settings };
  const text = flowConfig(source, { type: 'file_roll', 'sink.directory': '/out' });
  return (await loadConfig([{ name: 'test', text }], { catalogue, env: {}, systemProperties: new Map() })).plan;
}

function simulation(plan) {
  const world = new World(1);
  const volume = new Volume(world);
  volume.makeDirectory('/in');
  const start = () => {
    const life = new SimulatedProcess(world, volume);
    return { life, agent: Agent.start(plan, life.host, '/state') };
  };
  const names = () => volume.pathsBelow('/in').sort().join(' ');
  const output = () =>
    volume
      .pathsBelow('/out')
      .sort()
      .map((path) => volume.files.get(path).content)
      .join('');
  return { world, volume, start, names, output };
}

describe.each([
  ['rename', {}, '/in/a.COMPLETED /in/b.COMPLETED'],
  ['delete', { deletePolicy: 'immediate' }, ''],
  [
    'tracker_dir',
    { trackingPolicy: 'tracker_dir', trackerDir: 't' },
    '/in/a /in/b /in/t/a.COMPLETED /in/t/b.COMPLETED',
  ],
])('with the policy %s', (_, settings, finished) => {
  test.each(['kill', 'power cut'])('a %s at any step repeats and loses nothing', async (crash) => {
    const plan = await planOf({ settleTime: 0, ...settings });
    let lastStep = 0;
    for (let wasBusy = true; wasBusy; lastStep++) {
      const { world, volume, start, names, output } = simulation(plan);
      const first = start();
      await world.finish(first.agent);
      // Two files with the same content are still two files.
      for (const name of ['a', 'b']) volume.append(`/in/${name}`, '1\n2\n');
      let step = 0;
      wasBusy = await world.run(400, () => step++ === lastStep);
      if (!wasBusy) expect(names()).toBe(finished);
      first.life.kill();
      if (crash === 'power cut') volume.cutPower();

      const second = await world.finish(start().agent);
      await world.run(400);
      await world.finish(second.stop());
      expect([output(), names()], `after step ${lastStep}`).toEqual(['1\n2\n1\n2\n', finished]);
    }
    expect(lastStep).toBeGreaterThan(50);
  });
});

test('a copy that stalls inside a line is waited for, and younger files keep their place', async () => {
  const { world, volume, start, names, output } = simulation(await planOf({ deletePolicy: 'immediate' }));
  await world.finish(start().agent);
  volume.append('/in/slow', '1\nhal');
  await world.run(4000);
  volume.append('/in/slow', 'f\nlast');
  await world.run(100);
  volume.append('/in/quick', '2\n');
  await world.run(4000);
  expect(output()).toBe('');
  await world.run(2000);
  expect([output(), names()]).toEqual(['1\nhalf\nlast\n2\n', '']);
});

test.each(['kill', 'power cut'])('a writer that goes on after a %s at any step loses nothing', async (crash) => {
  const plan = await planOf({ settleTime: 0 });
  for (let lastStep = 0, wasBusy = true; wasBusy; lastStep++) {
    const { world, volume, start, names, output } = simulation(plan);
    const first = start();
    await world.finish(first.agent);
    volume.append('/in/a', '1\n');
    let step = 0;
    wasBusy = await world.run(400, () => step++ === lastStep);
    first.life.kill();
    if (crash === 'power cut') volume.cutPower();

    volume.append(names(), '2\n');
    const second = await world.finish(start().agent);
    await world.run(400);
    await world.finish(second.stop());
    expect([output(), names()], `after step ${lastStep}`).toEqual(['1\n2\n', '/in/a.COMPLETED']);
  }
});

test('a writer that has paused for hours loses nothing', async () => {
  const { world, volume, start, output } = simulation(await planOf({ pollDelay: 600_000 }));
  await world.finish(start().agent);
  volume.append('/in/a', '1\n');
  await world.run(3 * 3_600_000);
  volume.append('/in/a.COMPLETED', '2\n');
  await world.run(2 * 3_600_000);
  expect(output()).toBe('1\n2\n');
});
