/** Runs seeds of test/simulation in worker processes. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { projectPath } from '../test/support/child.ts';

const SIMULATOR = 'campaign/simulator.ts';
const SEEDS_AT_ONCE = 64;
/** Every schedule leaves whole agents behind, and V8 would drop its compiled code with their shapes. */
const V8_FLAGS = ['--retain-maps-for-n-gc=1000', '--min-semi-space-size=16', '--single-threaded-gc'];

export interface Failure {
  readonly seed: number;
  readonly message: string;
  /** The command that repeats it. */
  readonly repeat: string;
}

export interface Simulated {
  schedules: number;
  cpuSeconds: number;
  /** Faults, events and parts, under labels that can be printed. */
  counts: Record<string, number>;
  failures: Failure[];
}

interface Options {
  readonly firstSeed: number;
  readonly count: number;
  readonly workers: number;
  /** The package to run, if not this one. */
  readonly root?: string;
  /** Hears of the totals as they grow. No more seeds begin once it returns true. */
  readonly isEnough?: (soFar: Simulated) => boolean;
}

export async function runSimulated({ firstSeed, count, workers, root = projectPath(''), isEnough }: Options) {
  const totals: Simulated = { schedules: 0, cpuSeconds: 0, counts: {}, failures: [] };
  let [next, end] = [firstSeed, firstSeed + count];

  async function work(): Promise<void> {
    const worker = fork(projectPath('node_modules/jiti/lib/jiti-cli.mjs'), [join(root, SIMULATOR)], {
      execArgv: V8_FLAGS,
    });
    const exited = once(worker, 'exit');
    let cpuSeconds = 0;
    while (next < end) {
      const seeds = Array.from({ length: Math.min(SEEDS_AT_ONCE, end - next) }, () => next++);
      worker.send(seeds, () => {});
      const [reply] = await Promise.race([once(worker, 'message'), exited]);
      if (!reply?.outcomes) {
        end = next;
        throw new Error(`a worker ended in one of the seeds from ${seeds[0]} to ${seeds.at(-1)}`);
      }
      for (const outcome of reply.outcomes) add(totals, outcome);
      const spent = (reply.usage.user + reply.usage.system) / 1e6;
      [totals.cpuSeconds, cpuSeconds] = [totals.cpuSeconds + spent - cpuSeconds, spent];
      if (isEnough?.(totals)) end = next;
    }
    worker.kill();
    await exited;
  }

  await Promise.all(Array.from({ length: Math.min(workers, Math.ceil(count / SEEDS_AT_ONCE)) }, work));
  totals.counts = Object.fromEntries(Object.entries(totals.counts).sort(([a], [b]) => a.localeCompare(b)));
  totals.failures.sort((a, b) => a.seed - b.seed);
  return totals;
}

function add(totals: Simulated, { seed, counts, message }): void {
  totals.schedules++;
  for (const [name, times] of Object.entries<number>(counts)) totals.counts[name] = (totals.counts[name] ?? 0) + times;
  if (message) totals.failures.push({ seed, message, repeat: `npx jiti ${SIMULATOR} ${seed}` });
}
