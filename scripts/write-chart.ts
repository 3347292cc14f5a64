import { readFileSync, writeFileSync } from 'node:fs';
import { speedChart } from './speed-chart.ts';

const inDocs = (name: string) => new URL(`../docs/${name}`, import.meta.url);

writeFileSync(inDocs('speed.svg'), speedChart(readFileSync(inDocs('performance.md'), 'utf8')));
