import { expect, test } from 'vitest';
import { withMutant } from '../../campaign/mutants.ts';
import { huntRepeats } from '../../campaign/real.ts';
import { projectPath, runChild } from '../support/child.ts';
import { scratchDirectory } from '../support/scratch.ts';

test('a short campaign without the JVMs loses nothing and repeats nothing', async () => {
  const flags = ['--kills', '32', '--schedules', '20', '--workers', '1', '--dir', scratchDirectory()];
  const args = ['campaign/main.ts', 'fan-out', 'http', 'tiers', 'sql-sink', ...flags];
  const { status, output } = await runChild(projectPath('node_modules/.bin/jiti'), args, { cwd: projectPath('') });
  expect(status, output).toBe(0);
  expect(output.match(/exactly once +\d+ +[1-9][\d,]* +0 +0$/gm), output).toHaveLength(8);
  expect(output).toMatch(/^schedules +20$/m);
});

test("the campaign's checker notices an agent that lacks its range check", async () => {
  const hunt = (root) => huntRepeats({ root, seed: 1, rate: 1000, dir: scratchDirectory() });
  expect(await withMutant('range-check', hunt)).toMatch(/\d+ repeated/);
});
