import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { accessLog, writeInput } from '../../bench/input.ts';
import { expectedOf, localOutput } from '../../bench/output.ts';
import { verify } from '../../bench/survey/verify.ts';
import { projectPath, runChild } from '../support/child.ts';
import { scratchDirectory } from '../support/scratch.ts';

test.each([
  ['is exact', (lines) => lines, true, true],
  ['lacks a line', (lines) => lines.slice(1), false, false],
  ['has one line in place of another', (lines) => lines.with(1, lines[0]), false, false],
  ['has a changed byte', (lines) => lines.with(0, lines[0].replace('HTTP', 'HTTQ')), false, false],
  ['is out of order', (lines) => lines.toReversed(), false, true],
])('the benchmark judges an output that %s', async (_, change, ...verdicts) => {
  const input = writeInput(join(scratchDirectory(), 'log'), accessLog(1), 100);
  const out = scratchDirectory();
  const lines = change(readFileSync(input.path, 'utf8').split(/(?<=\n)/));
  writeFileSync(join(out, 'part-9'), lines.slice(0, 50).join(''));
  writeFileSync(join(out, 'part-10'), lines.slice(50).join(''));
  const passes = async (isUnordered) => {
    const [outcome] = await Promise.allSettled([(await expectedOf([input], { isUnordered })).verify(localOutput(out))]);
    return outcome.status === 'fulfilled';
  };
  expect([await passes(false), await passes(true)]).toEqual(verdicts);
});

test.each([
  ['ends in the middle of a round', 'a\nb\nc\na\nb', 4, true],
  ['has fewer events than were counted', 'a\nb\nc\na\nb', 5, false],
  ['lacks a line', 'a\nb\nc\na\nc\n', 4, false],
  ['repeats a line', 'a\nb\nb\nc\n', 2, false],
])('the survey judges an output that %s', async (_, content, committed, isRight) => {
  const output = scratchDirectory();
  writeFileSync(join(output, 'part-1'), content);
  const [{ status }] = await Promise.allSettled([verify({}, { lines: ['a', 'b', 'c'] }, { output }, committed)]);
  expect(status === 'fulfilled').toBe(isRight);
});

test.runIf(process.platform === 'linux')('the benchmark runs a scenario', async () => {
  const args = ['regex', '--only', 'millrace', '--events', '2000', '--runs', '1', '--dir', scratchDirectory()];
  const { status, output } = await runChild(projectPath('node_modules/.bin/jiti'), [
    projectPath('bench/main.ts'),
    ...args,
  ]);
  expect([status, output]).toEqual([0, expect.stringMatching(/Millrace +[\d,]+ /)]);
});
