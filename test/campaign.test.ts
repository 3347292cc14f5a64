import { expect, test } from 'vitest';
import { Checker } from '../campaign/checker.ts';

/** Of five events, the last two were never acknowledged. */
async function fiveEvents() {
  const [checker, events] = [new Checker(), []];
  const stream = checker.newStream();
  await checker.handOut(stream, 3, (some) => events.push(...some));
  await checker.handOut(stream, 2, (some) => events.push(...some) && Promise.reject()).catch(() => {});
  return { checker, events };
}

test.each([
  ['all', ([a, b, c, d, e]) => [a, b, c, d, e], [], []],
  ['all that was acknowledged', ([a, b, c]) => [a, b, c], [], []],
  ['a gap', ([a, , c]) => [a, c], ['1 lost'], ['1 lost']],
  ['no end', ([a]) => [a], ['2 lost'], ['2 lost']],
  ['a repeat', ([a, b, c]) => [a, b, b, c], ['1 repeated'], []],
  ['a swap', ([a, b, c]) => [a, c, b], ['1 out of order'], []],
  ['a torn event', ([a, b, c, d]) => [a, b, c, d.slice(0, -1)], ['1 damaged'], ['1 damaged']],
  ['strangers', ([a, b, c]) => [a, b, c, '', 's0-5-x', 's9-0-x'], ['3 damaged'], ['3 damaged']],
])("the campaign's checker judges a destination with %s", async (_, arriving, ifExact, otherwise) => {
  const { checker, events } = await fiveEvents();
  const breaches = (guarantee) => checker.judge(arriving(events), guarantee).breaches.map((each) => each.split(',')[0]);
  expect([breaches('exactly once'), breaches('at least once')]).toEqual([ifExact, otherwise]);
});
