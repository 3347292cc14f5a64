import { readdirSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { basename } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { projectPath, runChild } from '../test/support/child.ts';
import { SIDES } from './agent.ts';
import { type Scenario, Workbench } from './workbench.ts';

const names = readdirSync(projectPath('bench/scenarios')).map((file) => basename(file, '.ts'));

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a whole number of 1 or more.');
  return Number(text);
}

const command = new Command('npm run bench --')
  .description('Runs Millrace and Apache Flume on the same configs and lines, and checks both outputs. Linux only.')
  .argument('[scenario...]', `any of ${names.join(', ')}; by default all but soak and scale-*`)
  .option('--events <count>', 'the lines that Flume is given', count, 2_000_000)
  .option('--scale <factor>', 'how many times as many Millrace is given', count, 5)
  .option('--runs <count>', "Millrace's runs, of which the median is shown", count, 5)
  .option('--flume-runs <count>', "Flume's runs", count, 1)
  .option('--samples <count>', 'the lines whose latency is measured, and the seconds of idling', count, 10)
  .option('--minutes <count>', 'how long soak runs', Number, 30)
  .option('--percent <count>', 'of their full sizes, for the scale-* scenarios', Number, 100)
  .option('--input <file>', 'a UTF-8 log of your own, repeated as often as needed')
  .option('--cases <names>', "the survey's cases to run, separated by commas; all by default", (text) =>
    text.split(','),
  )
  .option('--dir <folder>', 'where to work: a folder on the disk that is to be measured', tmpdir())
  .addOption(new Option('--only <side>', 'leave the other side out').choices(SIDES))
  .parse();

const unknown = command.args.find((name) => !names.includes(name));
if (unknown) command.error(`there is no scenario ${unknown}: use any of ${names.join(', ')}`);
const { only, ...options } = command.opts();
const sides = only ? [only] : SIDES;

if (sides.includes('flume')) {
  const { status, output } = await runChild(projectPath('peers/jars'), ['flume']);
  if (status !== 0) command.error(`${output}Flume needs Java 17 and Maven. Without them, add --only millrace.`);
}

// An exit stops the agents and removes the scratch files; a signal by itself would not.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

const bench = new Workbench({ ...options, sides });
console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, in ${bench.directory}`);
if (bench.isInMemory) console.log('That folder is in memory, where a sync costs nothing. Choose a disk with --dir.');

for (const name of command.args.length > 0 ? command.args : names) {
  const scenario: Scenario = (await import(`./scenarios/${name}.ts`)).default;
  if (scenario.isOnRequest && command.args.length === 0) continue;
  console.log(`\n${name}: ${scenario.summary}`);
  try {
    for (const line of await scenario.run(bench)) console.log(`  ${line}`);
  } catch (error) {
    console.error(`  FAILED: ${(error as Error).message}`);
    process.exitCode = 1;
  }
}
