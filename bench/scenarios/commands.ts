import { plainTrials, withAgentTrials } from '../commands/of-agents.ts';
import { tableTrials } from '../commands/of-tables.ts';
import { MILLRACE, type Trial } from '../commands/trial.ts';
import { median, repeat } from '../observe.ts';
import { figure, table } from '../report.ts';
import { timed, withDatabase } from '../tables.ts';
import type { Scenario, Workbench } from '../workbench.ts';

const SMALL = 10;
/** These commands print what they read, so they get this share of `--events`. */
const LARGE_SHARE = 0.1;

let runsSoFar = 0;

/** The medians of the seconds, the CPU-seconds and the peak megabytes. */
async function measure(trial: Trial, program: string, folder: string, runs: number): Promise<number[]> {
  const results = await repeat(runs, async () => {
    const run = `run-${runsSoFar++}`;
    const { output, seconds, cpuSeconds, peakBytes = 0 } = await timed(trial.size, folder, program, trial.args(run));
    if (!(await trial.isRight(output, run))) throw new Error(`${program} ${trial.name}: ${output.slice(-1000)}`);
    return [seconds, cpuSeconds, peakBytes / 1e6];
  });
  return results[0]!.map((_, column) => median(results.map((result) => result[column]!)));
}

async function rowsOf({ options }: Workbench, trials: readonly Trial[], folder: string): Promise<string[][]> {
  const rows: string[][] = [];
  for (const trial of trials) {
    const ours = await measure(trial, MILLRACE, folder, options.runs);
    const peer = options.sides.includes('flume') ? trial.peer : undefined;
    const theirs = peer ? await measure(trial, peer, folder, options.flumeRuns) : [];
    const ratio = peer ? [figure(theirs[1]! / ours[1]!, 'x')] : [];
    rows.push([
      trial.name,
      trial.size.toLocaleString('en'),
      ...[...ours, ...theirs].map((each) => figure(each)),
      ...ratio,
    ]);
  }
  return rows;
}

export default {
  summary: "every command on small and large input, from its start to its exit, beside Flume's or Sqoop's own",
  run: (bench) =>
    withDatabase('postgres', async (database) => {
      const { events, sides } = bench.options;
      const rows = await bench.inFolder((folder) => rowsOf(bench, plainTrials(folder), folder));
      for (const size of [SMALL, Math.ceil(events * LARGE_SHARE)]) {
        await bench.inFolder(async (folder) => {
          const time = async (trials: Trial[]): Promise<void> => {
            rows.push(
              ...(await rowsOf(bench, size === SMALL ? trials : trials.filter((each) => each.size > 1), folder)),
            );
          };
          await withAgentTrials(folder, bench.input(size), time);
          await time(await tableTrials(folder, database, size, sides.includes('flume')));
        });
      }
      const heading = ['', 'size', 'seconds', 'CPU-s', 'peak MB', "peer's seconds", 'CPU-s', 'peak MB', 'CPU'];
      return table([heading, ...rows]);
    }),
} satisfies Scenario;
