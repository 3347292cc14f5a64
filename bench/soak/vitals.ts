import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Agent } from '../agent.ts';
import { median } from '../observe.ts';
import { figure, table } from '../report.ts';

const PARTS = 5;

/** Levels, of which a part shows the median and the highest. */
const LEVELS = ['resident MB', 'descriptors', 'threads', 'state MB', 'file channels MB'] as const;
/** Totals since the start, of which a part shows the rate. */
const TOTALS = ['events', 'MB verified', 'CPU seconds', "the benchmark's CPU seconds"] as const;

export type Sample = Record<(typeof LEVELS)[number] | (typeof TOTALS)[number] | 'seconds', number>;

export function vitalsOf(agent: Agent) {
  const status = readFileSync(`/proc/${agent.pid}/status`, 'utf8');
  const field = (name: string) => Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)![1]);
  const { user, system } = process.cpuUsage();
  return {
    seconds: performance.now() / 1000,
    'resident MB': (field('VmRSS') * 1024) / 1e6,
    descriptors: readdirSync(`/proc/${agent.pid}/fd`).length,
    threads: field('Threads'),
    'CPU seconds': agent.cpuSeconds(),
    "the benchmark's CPU seconds": (user + system) / 1e6,
  };
}

export function megabytesIn(...folders: string[]): number {
  const paths = folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name)),
  );
  return paths.reduce((sum, path) => sum + (statSync(path, { throwIfNoEntry: false })?.size ?? 0), 0) / 1e6;
}

export function reportByFifths(samples: readonly Sample[]): string[] {
  const edge = (part: number) => Math.round((part * (samples.length - 1)) / PARTS);
  const parts = Array.from({ length: PARTS }, (_, part) => samples.slice(edge(part), edge(part + 1) + 1));
  const level = (values: number[]) => `${figure(median(values))} (${figure(Math.max(...values))})`;
  const rise = (part: Sample[], name: keyof Sample) => part.at(-1)![name] - part[0]![name];
  return table([
    ['fifth of the run', ...parts.map((_, part) => `${part + 1}`)],
    ...LEVELS.map((name) => [`${name}: median (most)`, ...parts.map((part) => level(part.map((one) => one[name])))]),
    ...TOTALS.map((name) => [
      `${name} a second`,
      ...parts.map((part) => figure(rise(part, name) / rise(part, 'seconds'))),
    ]),
  ]);
}
