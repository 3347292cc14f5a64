import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { projectPath, runChild } from '../support/child.ts';

/** Each column lives through a few young collections, as one does that waits for a commit. It ends once they are gone. */
const PROGRAM = `
  import { setTimeout } from 'node:timers/promises';
  import { tuneHeap } from '${pathToFileURL(projectPath('dist/cli/tune-heap.js'))}';
  tuneHeap();
  const used = () => process.memoryUsage().heapUsed >> 20;
  const waiting = [];
  for (let batch = 0; batch < 2000 && used() < 200; batch++) {
    const [text, column] = [Buffer.alloc(360_000).toString('latin1'), new Array(10_000)];
    for (let row = 0; row < column.length; row++) column[row] = text.slice(row * 36, row * 36 + 36);
    waiting[batch % 30] = column;
  }
  waiting.length = 0;
  while (used() >= 200) await setTimeout(10);
  console.log('collected');
`;

test('what dies old is collected, though V8 does not mark by itself', async () => {
  const { stdout } = await runChild(process.execPath, ['--input-type=module', '-e', PROGRAM], { timeout: 20_000 });
  expect(stdout).toBe('collected\n');
});
