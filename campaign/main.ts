import { availableParallelism, tmpdir } from 'node:os';
import { Command, InvalidArgumentError } from 'commander';
import { childrenCpuSeconds } from '../bench/observe.ts';
import { projectPath } from '../test/support/child.ts';
import { FLOWS } from './flows.ts';
import { huntMutants, withMutant } from './mutants.ts';
import { huntRepeats, runReal } from './real.ts';
import { outcomeOf, realReport, simulatedReport, whole } from './report.ts';
import { runSimulated } from './simulated.ts';

const names = Object.keys(FLOWS);

function count(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

const command = new Command('npm run campaign --')
  .description('Sends numbered events through real and simulated faults, and checks what arrives. Linux only.')
  .argument('[flow...]', `any of ${names.join(', ')}; all by default`)
  .option('--seed <number>', 'chooses the real faults, and the first schedule', count, 1)
  .option('--kills <count>', 'the least number of real kills, shared among the flows', count, 1000)
  .option('--schedules <count>', 'the simulated schedules', count, 100_000)
  .option('--workers <count>', 'the processes that run them', count, availableParallelism())
  .option('--mutants', 'instead, remove safeguards from scratch copies, and expect the checkers to notice')
  .option('--rate <count>', 'the events a second from each feed', count, 1000)
  .option('--dir <folder>', 'where to work, and to keep what a failure leaves', tmpdir())
  .parse();

const unknown = command.args.find((name) => !names.includes(name));
if (unknown) command.error(`there is no flow ${unknown}: use any of ${names.join(', ')}`);
const options = { ...command.opts(), flows: command.args.length > 0 ? command.args : names, root: projectPath('') };

// An exit stops the processes and unmounts the disks; a signal by itself would not.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

async function realPasses(): Promise<boolean> {
  console.log(`Real processes, with seed ${options.seed}`);
  const trials = await runReal(options, (trial) => console.log(outcomeOf(trial)));
  console.log(['', ...realReport(trials), ''].join('\n'));
  return trials.every(({ failure }) => failure === undefined);
}

async function simulatedPasses(): Promise<boolean> {
  const { seed, schedules, workers } = options;
  console.log(`Simulated schedules, from seed ${seed}`);
  const simulated = await runSimulated({ firstSeed: seed, count: schedules, workers });
  console.log([...simulatedReport(simulated), ''].join('\n'));
  return simulated.failures.length === 0;
}

async function mutantsAreCaught(): Promise<boolean> {
  const breach = await withMutant('range-check', (root) => huntRepeats({ ...options, root }));
  console.log(`range-check, with real processes: ${breach ? `caught: ${breach}` : 'SURVIVED'}`);
  const hunts = await huntMutants(options);
  for (const { name, caughtAfter, message } of hunts)
    console.log(
      `${name}, simulated: ${caughtAfter === undefined ? 'SURVIVED' : `caught by seed ${caughtAfter}`}: ${message}`,
    );
  return breach !== undefined && hunts.every(({ caughtAfter }) => caughtAfter !== undefined);
}

const parts = options.mutants
  ? [mutantsAreCaught]
  : [options.kills > 0 && realPasses, options.schedules > 0 && simulatedPasses];
for (const passes of parts) if (passes && !(await passes())) process.exitCode = 1;

const { user, system } = process.cpuUsage();
const cpuSeconds = Math.round(childrenCpuSeconds() + (user + system) / 1e6);
const outcome = process.exitCode ? 'FAILED' : 'Passed';
console.log(`${outcome} in ${whole(Math.round(process.uptime()))} s, with ${whole(cpuSeconds)} s of CPU.`);
