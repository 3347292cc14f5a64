import { expect, test } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import stress from '../../src/sources/stress.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { collect } from './collect.ts';

test('seq counts from 0 up to its total', async () => {
  const run = await collect(scratchDirectory(), { type: 'seq', totalEvents: 10_001 });
  await run.delivers(Array.from({ length: 10_001 }, (_, index) => String(index)));
});

test('stress makes bodies of its size up to the lower limit', async () => {
  const type = 'org.apache.flume.source.StressSource';
  const run = await collect(scratchDirectory(), { type, size: 3, maxTotalEvents: 9, maxSuccessfulEvents: 5 });
  await run.delivers(Array(5).fill('\x7f\x7f\x7f'));
});

test('stress keeps to its rate', async () => {
  let now = 0;
  const after = (delayMs, action) => {
    now += delayMs;
    return systemClock.after(0, action);
  };
  const settings = { size: 1, maxTotalEvents: 300, maxSuccessfulEvents: 300, maxEventsPerSecond: 150 };
  const source = await stress.create(settings, { clock: { now: () => now, after }, emit: async () => {} });
  await source.run(new AbortController().signal);
  expect(now).toBeCloseTo(2000);
});
