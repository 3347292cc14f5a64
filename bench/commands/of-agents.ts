import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectPath, startChild } from '../../test/support/child.ts';
import { freePorts } from '../../test/support/hdfs-cluster.ts';
import type { Input } from '../input.ts';
import { until } from '../observe.ts';
import { countOf, MILLRACE, type Trial } from './trial.ts';

const FLUME = projectPath('peers/flume/run');

/** Each line waits in a file channel, and is also a dead letter of a sink whose path needs a header. */
const storingFlow = (folder: string, { path }: Input, port: number): string => `a1.sources = log tick rpc
a1.channels = waiting refused spare
a1.sinks = files none
a1.sources.log.type = TAILDIR
a1.sources.log.filegroups = g
a1.sources.log.filegroups.g = ${path}
a1.sources.log.positionFile = ${folder}/positions.json
a1.sources.log.channels = waiting refused
a1.sources.tick.type = exec
a1.sources.tick.shell = sh -c
a1.sources.tick.command = while echo tick; do sleep 0.02; done
a1.sources.tick.channels = spare
a1.sources.rpc.type = avro
a1.sources.rpc.bind = 127.0.0.1
a1.sources.rpc.port = ${port}
a1.sources.rpc.channels = spare
a1.channels.waiting.type = file
a1.channels.waiting.capacity = 100000000
a1.channels.waiting.checkpointDir = ${folder}/checkpoint
a1.channels.waiting.dataDirs = ${folder}/data
a1.channels.refused.type = memory
a1.channels.spare.type = memory
a1.sinks.files.type = hdfs
a1.sinks.files.hdfs.path = file://${folder}/out/%Y
a1.sinks.files.channel = refused
a1.sinks.none.type = null
a1.sinks.none.channel = spare
`;

function manyFlows(count: number): string {
  const names = (prefix: string): string => Array.from({ length: count }, (_, flow) => prefix + flow).join(' ');
  const flows = Array.from(
    { length: count },
    (_, flow) => `a1.sources.r${flow}.type = TAILDIR
a1.sources.r${flow}.filegroups = g
a1.sources.r${flow}.filegroups.g = /logs/${flow}/.*log
a1.sources.r${flow}.channels = c${flow}
a1.channels.c${flow}.type = memory
a1.sinks.k${flow}.type = file_roll
a1.sinks.k${flow}.sink.directory = /collected/${flow}
a1.sinks.k${flow}.channel = c${flow}
`,
  );
  return `a1.sources = ${names('r')}\na1.channels = ${names('c')}\na1.sinks = ${names('k')}\n${flows.join('')}`;
}

/** The commands that take no input to speak of. */
export const plainTrials = (folder: string): Trial[] => [
  { name: 'version', size: 1, args: () => ['version'], isRight: (output) => output.startsWith('Millrace ') },
  { name: 'help', size: 1, args: () => ['help', 'agent'], isRight: (output) => output.includes('--conf-file') },
  {
    name: 'init',
    size: 1,
    args: (run) => ['init', `${run}/agent.conf`],
    isRight: (_, run) => readFileSync(join(folder, run, 'agent.conf'), 'utf8').includes('TAILDIR'),
  },
  {
    name: 'canal --dryrun',
    size: 1,
    args: () => ['canal', '--dryrun', '-c', projectPath('examples/canal')],
    isRight: (output) => output.includes('would run agent'),
  },
];

/** Lends the trials of the commands about configs, files and a running agent, which has read `input`. */
export async function withAgentTrials<T>(folder: string, input: Input, use: (trials: Trial[]) => Promise<T>) {
  const { events } = input;
  const [flows, files] = [Math.ceil(events / 500), Math.ceil(events / 20)];
  const port = await freePorts();
  writeFileSync(join(folder, 'many.conf'), manyFlows(flows));
  writeFileSync(join(folder, 'agent.conf'), storingFlow(folder, input, port));
  mkdirSync(join(folder, 'files'));
  for (let file = 0; file < files; file++) writeFileSync(join(folder, 'files', `${file}.log`), '');

  const own = ['-f', 'agent.conf', '--state-dir', 'state'];
  const monitoring = ['type=http', 'host=127.0.0.1', 'port=0'].map((setting) => `-Dflume.monitoring.${setting}`);
  const agent = startChild(MILLRACE, ['agent', ...own, '--ui', '0', ...monitoring], { cwd: folder });
  const trial = (name: string, size: number, more: readonly string[], isRight: Trial['isRight']): Trial => ({
    name,
    size,
    args: () => [...name.split(' '), ...more],
    isRight,
  });
  const hasEachLine = (output: string): boolean => countOf(output, / HTTP\/1/g) === events;
  try {
    const [url] = await agent.printed(/http:\S+\/metrics/);
    const counted = async (component: string, counter: string): Promise<number> =>
      Number((await (await fetch(url)).json())[component][counter]);
    await until(async () => (await counted('SOURCE.log', 'AccountDead')) === events);
    await until(async () => (await counted('CHANNEL.waiting', 'ChannelSize')) === events);
    const sending = trial('avro-client', events, ['-H', '127.0.0.1', '-p', `${port}`, '-F', input.path], () => true);
    let sent = 0;
    return await use([
      trial('check', flows, ['-f', 'many.conf'], (output) => output === 'Agent a1: no errors, no warnings.\n'),
      trial('graph', flows, ['-f', 'many.conf'], (output) => countOf(output, /-->/g) === 2 * flows),
      trial('test', events, ['-f', 'many.conf', '--source', 'r0', input.path], hasEachLine),
      trial('top', 1, own, (output) => /^waiting +file/m.test(output)),
      trial('tap', 1, [...own, 'tick', '--limit', '1'], (output) => output.includes('} tick')),
      trial('channel verify', events, [...own, 'waiting'], (output) =>
        output.includes(`intact, ${events.toLocaleString('en')} event`),
      ),
      trial('channel dump', events, [...own, 'waiting'], hasEachLine),
      trial('dead-letters list', events, [...own, '--json'], (output) => eventsListed(output) === events),
      trial('dead-letters show', events, own, hasEachLine),
      trial('fs ls', files, ['files'], (output) => countOf(output, /\.log$/gm) === files),
      trial('fs cat', events, [input.path], hasEachLine),
      {
        name: 'fs put',
        size: events,
        args: (run) => ['fs', 'put', input.path, `${run}/`],
        isRight: (_, run) => statSync(join(folder, run, readdirSync(join(folder, run))[0]!)).size === input.bytes,
      },
      {
        ...sending,
        async isRight() {
          sent += events;
          return (await counted('SOURCE.rpc', 'EventAcceptedCount')) === sent;
        },
        peer: FLUME,
      },
    ]);
  } finally {
    await agent.stop();
  }
}

const eventsListed = (output: string): number =>
  [...output.matchAll(/"events":(\d+)/g)].reduce((sum, [, events]) => sum + Number(events), 0);
