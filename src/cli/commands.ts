import { nearest } from '../config/suggest.ts';
import { FatalError } from '../core/errors.ts';
import { TOOLS } from '../jobs/tools.ts';

interface Registration {
  /** The first is the one that `help` shows. */
  readonly names: readonly string[];
  readonly summary: string;
  /** The command takes the arguments after its name and resolves to the exit status. A `FatalError` is status 1. */
  load(): Promise<{ default(args: string[]): Promise<number> }>;
}

const command = (names: string, summary: string, load: Registration['load']): Registration => ({
  names: names.split(' '),
  summary,
  load,
});

const COMMANDS: readonly Registration[] = [
  command('agent node', 'run an agent', () => import('./commands/agent.ts')),
  command('canal', 'run the configuration of a Canal server', () => import('./commands/canal.ts')),
  command('scheduler', 'run the schedules of saved jobs, with no flows', () => import('./commands/scheduler.ts')),
  command('check', 'find the mistakes in a config, without running it', () => import('./commands/check.ts')),
  command('init', 'write a starter config', () => import('./commands/init.ts')),
  command('test', 'show where a config would send sample lines', () => import('./commands/test.ts')),
  command('graph', 'draw a config, for Mermaid or Graphviz', () => import('./commands/graph.ts')),
  command('top', 'watch a running agent', () => import('./commands/top.ts')),
  command('tap', 'show the events that pass through a running agent', () => import('./commands/tap.ts')),
  command('channel', 'inspect, dump or verify what a channel has on disk', () => import('./commands/channel.ts')),
  command(
    'dead-letters',
    'list, show or replay the events that were set aside',
    () => import('./commands/dead-letters.ts'),
  ),
  command('fs', 'list, show, store or remove files, on HDFS and elsewhere', () => import('./commands/fs.ts')),
  command('avro-client', 'send lines to an avro source', () => import('./commands/avro-client.ts')),
  ...[...TOOLS].map(([name, { summary }]) => command(name, summary, () => sqoopTool(name))),
  command('sqoop', 'take a whole command line of Sqoop’s', () => import('./commands/sqoop.ts')),
  command('version --version -v', 'show the version', () => import('./commands/version.ts')),
  command('help --help -h', 'show this text, or the options of a command', async () => ({ default: help })),
];

async function sqoopTool(name: string): ReturnType<Registration['load']> {
  const sqoop = (await import('./commands/sqoop.ts')).default;
  return { default: (args) => sqoop([name, ...args]) };
}

export function usage(): string {
  const lines = COMMANDS.map(({ names, summary }) => `  ${names[0]!.padEnd(19)}${summary}\n`);
  return `Usage: millrace <command> [options]\n\nCommands:\n${lines.join('')}\nSee "millrace help <command>".\n`;
}

export function commandNamed(name: string): Registration {
  const found = COMMANDS.find(({ names }) => names.includes(name));
  if (found) return found;
  if (name.startsWith('-')) throw new FatalError('the command comes first, as in "millrace agent -f FILE"');
  const meant = nearest(
    name,
    COMMANDS.map(({ names }) => names[0]!),
  );
  throw new FatalError(
    `there is no command "${name}"; ${meant ? `did you mean ${meant}?` : '"millrace help" lists them'}`,
  );
}

async function help([name = 'help']: string[]): Promise<number> {
  const { names, load } = commandNamed(name);
  if (!names.includes('help')) return (await load()).default(['--help']);
  process.stdout.write(usage());
  return 0;
}
