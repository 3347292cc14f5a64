import type { Agent } from './agent.ts';
import type { Folders } from './configs.ts';
import { figure, table } from './report.ts';
import { foldersIn } from './throughput.ts';
import type { Scenario } from './workbench.ts';

const FACTOR = 10;

/** What one run cost, by the names of the report's rows. */
export type Costs = Record<string, number>;

export interface Job {
  readonly summary: string;
  /** The larger of its two sizes, and what that counts. */
  readonly largest: number;
  readonly unit: string;
  /** Throws if the output is wrong. */
  measure(size: number, folders: Folders): Promise<Costs>;
}

/** A scenario that does a job at the usual size and at ten times that. No cost should grow more than tenfold. */
export function growth({ summary, largest, unit, measure }: Job): Scenario {
  return {
    summary,
    isOnRequest: true,
    async run(bench) {
      if (!bench.options.sides.includes('millrace')) return ['left out: it measures Millrace alone'];
      const usual = Math.ceil((largest * bench.options.percent) / 100 / FACTOR);
      const sizes = [usual, usual * FACTOR];
      const costs: Costs[] = [];
      for (const size of sizes) costs.push(await bench.inFolder((folder) => measure(size, foldersIn(folder))));
      const [small, large] = costs as [Costs, Costs];
      return table([
        ['', ...sizes.map((size) => `${size.toLocaleString('en')} ${unit}`), 'ratio'],
        ...Object.entries(small).map(([name, cost]) => [
          name,
          figure(cost),
          figure(large[name]!),
          figure(large[name]! / cost, 'x'),
        ]),
      ]);
    },
  };
}

/** Times one step of a job. The peak is that of the agents' lives so far. */
export async function costsOf(step: string, agents: readonly Agent[], work: () => Promise<unknown>): Promise<Costs> {
  const total = (of: (agent: Agent) => number) => agents.reduce((sum, agent) => sum + of(agent), 0);
  const [startedAt, cpuBefore] = [performance.now(), total((agent) => agent.cpuSeconds())];
  await work();
  return {
    [`${step}: seconds`]: (performance.now() - startedAt) / 1000,
    [`${step}: CPU seconds`]: total((agent) => agent.cpuSeconds()) - cpuBefore,
    [`${step}: peak MB`]: total((agent) => agent.peakBytes()) / 1e6,
  };
}
