import { expect, onTestFailed, test } from 'vitest';
import { LONG, Scenario, SEEDS_PER_LAYOUT, SHORT } from './scenario.ts';
import { seeds } from './seeds.ts';

async function run(seed, size) {
  const scenario = new Scenario(seed, size);
  onTestFailed(() => console.log(scenario.logged.join('\n')));
  await scenario.run();
  return scenario;
}

test.for(seeds(12))('every line is published once and in order, whatever fails (seed %i)', async (seed) => {
  const { counts } = await run(seed, LONG);
  expect(Math.min(counts.reloads, counts['reloads that were refused'])).toBeGreaterThan(0);
});

test.for(seeds(100))('so it is after a crash at any call on the disk (layout %i)', async (layout) => {
  const { counts } = await run(layout * SEEDS_PER_LAYOUT, SHORT);
  expect(counts['crashes with events in flight']).toBeGreaterThan(0);
});

test('a seed decides everything that happens, across a hop too', async () => {
  const [first, second] = [await run(7, LONG), await run(7, LONG)];
  expect(first.machines).toHaveLength(2);
  // A sink says where it writes once for each plan, and the two share theirs.
  const told = ({ logged }) => logged.filter((line) => !line.includes('writes to'));
  expect(told(second)).toEqual(told(first));
  expect(second.machines.map(({ published }) => published)).toEqual(first.machines.map(({ published }) => published));
});
