import { tmpdir } from 'node:os';
import { Command, InvalidArgumentError } from 'commander';
import { childrenCpuSeconds } from '../bench/observe.ts';
import { projectPath } from '../test/support/child.ts';
import { FLOWS } from './flows.ts';
import { runReal } from './real.ts';
import { outcomeOf, realReport, whole } from './report.ts';

const names = Object.keys(FLOWS);

function count(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

const command = new Command('npm run campaign --')
  .description('Sends numbered events through real and simulated faults, and checks what arrives. Linux only.')
  .argument('[flow...]', `any of ${names.join(', ')}; all by default`)
  .option('--seed <number>', 'chooses the faults and their moments', count, 1)
  .option('--kills <count>', 'the least number of real kills, shared among the flows', count, 1000)
  .option('--rate <count>', 'the events a second from each feed', count, 1000)
  .option('--dir <folder>', 'where to work, and to keep what a failure leaves', tmpdir())
  .parse();

const unknown = command.args.find((name) => !names.includes(name));
if (unknown) command.error(`there is no flow ${unknown}: use any of ${names.join(', ')}`);
const options = { ...command.opts(), flows: command.args.length > 0 ? command.args : names, root: projectPath('') };

// An exit stops the processes and unmounts the disks; a signal by itself would not.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

if (options.kills > 0) {
  console.log(`Real processes, with seed ${options.seed}`);
  const trials = await runReal(options, (trial) => console.log(outcomeOf(trial)));
  console.log(['', ...realReport(trials)].join('\n'));
  if (trials.some(({ failure }) => failure)) process.exitCode = 1;
}

const { user, system } = process.cpuUsage();
const cpuSeconds = Math.round(childrenCpuSeconds() + (user + system) / 1e6);
const outcome = process.exitCode ? 'FAILED' : 'Passed';
console.log(`\n${outcome} in ${whole(Math.round(process.uptime()))} s, with ${whole(cpuSeconds)} s of CPU.`);
