import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { speedChart } from '../../scripts/speed-chart.ts';
import { projectPath } from '../support/child.ts';

const read = (name) => readFileSync(projectPath(`docs/${name}`), 'utf8').replaceAll('\r\n', '\n');

test('the chart shows the figures of the performance page', () => {
  expect(read('speed.svg'), 'run "npm run docs:chart"').toBe(speedChart(read('performance.md')));
});
