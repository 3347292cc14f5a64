import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Lane } from '../../bench/lane.ts';
import { scratchDirectory } from '../support/scratch.ts';

function delivered(change) {
  const [lane, root] = [new Lane('web'), scratchDirectory()];
  const lines = change(`${Buffer.concat(lane.next(200_000))}`.split(/(?<=\n)/));
  for (const [folder, part] of [lines.slice(0, 1500), lines.slice(1500)].entries()) {
    mkdirSync(join(root, `${folder}`));
    writeFileSync(join(root, `${folder}`, 'part'), part.join(''));
  }
  return { lane, root };
}

test('a lane accepts its own text, and deletes it', async () => {
  const { lane, root } = delivered((lines) => lines);
  await lane.consume(root);
  expect([lane.bytesUnderWay, readdirSync(root, { recursive: true })]).toEqual([0, ['0', '1']]);
});

test.each([
  ['lacks a line', (lines) => lines.toSpliced(1499, 1)],
  ['repeats its last line', (lines) => [...lines, lines.at(-1)]],
  ['has a changed byte', (lines) => lines.with(7, lines[7].replace('HTTP', 'HTTQ'))],
  ['has two pages the wrong way round', (lines) => [...lines.slice(1001), ...lines.slice(0, 1001)]],
])('a lane refuses an output that %s', async (_, change) => {
  const { lane, root } = delivered(change);
  await expect(lane.consume(root)).rejects.toThrow('wrong output');
});
