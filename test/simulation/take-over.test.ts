import { expect, test } from 'vitest';
import { seeds } from './seeds.ts';
import { Logs, Site, simulateTakeOver } from './take-over-model.ts';

test.for(seeds(10))("Flume's backlog is delivered once and in order across crashes (seed %i)", simulateTakeOver);

function threeEvents(middle = 'second') {
  const logs = new Logs();
  const offsets = ['first', middle, 'third'].map((line, transaction) => {
    const { second } = logs.put(1, transaction, line);
    logs.commit(1, transaction);
    return second;
  });
  return { logs, offsets, content: logs.files.get(1) };
}

test.for([
  ['is encrypted', { version: 3, encryption: Buffer.of(1) }],
  ['has version 4', { version: 4 }],
  ['has no readable .meta file', null],
])('a log that %s is refused', async ([why, described]) => {
  const site = new Site();
  await site.store(threeEvents().logs, described);
  await expect(site.deliver()).rejects.toThrow(`/data/1/log-1 ${why}`);
});

test.for([0x00, 0x55, 0x80])('a log with records behind a stretch of %i is refused', async (byte) => {
  const [site, { logs, offsets, content }] = [new Site(), threeEvents()];
  content.fill(byte, offsets[1], offsets[1] + 10);
  await site.store(logs);
  await expect(site.deliver()).rejects.toThrow(`damaged at byte ${offsets[1]}`);
});

test('a damaged event and an unfinished write are reported, and the rest is delivered', async () => {
  const [site, { logs, offsets, content }] = [new Site(), threeEvents()];
  content.write('X', content.indexOf('second'));
  logs.put(1, 9, 'unfinished');
  logs.files.set(1, logs.files.get(1).subarray(0, -15));
  await site.store(logs);
  expect(await site.deliver()).toEqual(['first', 'third']);
  expect(site.logged.join()).toContain(`lost 1 damaged event(s) in Flume's /data/1/log-1, from byte ${offsets[1]}`);
  expect(site.logged.join()).toContain(`unfinished write at byte ${content.length}`);
});

test("an event larger than a block is delivered, and one that Flume's repair tool struck out is not", async () => {
  const large = 'x'.repeat(3 << 20);
  const [site, { logs, offsets, content }] = [new Site(), threeEvents(large)];
  content[offsets[2]] = 0;
  await site.store(logs);
  expect(await site.deliver()).toEqual(['first', large]);
});
