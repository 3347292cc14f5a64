import { join } from 'node:path';
import { runChild, startChild } from '../../test/support/child.ts';
import { cpuSecondsOf } from '../agent.ts';
import { agentConfig, type Folders, hdfsSink, type Keys, memoryChannel, taildir } from '../configs.ts';
import { touchPages } from '../disk.ts';
import { ratesReport } from '../hdfs.ts';
import type { Input } from '../input.ts';
import { countDown, repeat, until } from '../observe.ts';
import { type Expectation, type Expected, expectedOf, localOutput } from '../output.ts';
import type { Measured } from '../report.ts';
import { foldersIn, inputsOf, runOnce } from '../throughput.ts';
import type { Scenario } from '../workbench.ts';

const HEALTH_CHECK = '"[A-Z]+ /health ';

interface Case extends Expectation {
  readonly name: string;
  readonly source?: Keys;
  readonly channel?: (folders: Folders) => Keys;
  /** What Fluent Bit's command line has after its input's settings. */
  readonly flags?: (folders: Folders) => string[];
}

const CASES: readonly Case[] = [
  { name: 'a log to a file' },
  {
    name: 'with a regex filter',
    source: {
      interceptors: 'i1',
      'interceptors.i1.type': 'regex_filter',
      'interceptors.i1.regex': HEALTH_CHECK,
      'interceptors.i1.excludeEvents': true,
    },
    flags: () => ['-F', 'grep', '-m', '*', '-p', `exclude=log ${HEALTH_CHECK}`],
    folderOf: (line) => (line.includes(' /health ') ? undefined : '.'),
  },
  {
    name: "with a buffer on disk, which only Millrace's file channel syncs",
    channel: ({ work }) => ({ type: 'file', checkpointDir: `${work}/checkpoint`, dataDirs: `${work}/data` }),
    flags: ({ work }) => ['-p', 'storage.type=filesystem', '--storage_path', join(work, 'buffer')],
  },
];

export default {
  summary: 'TAILDIR to local files beside a native collector: the fluent-bit on PATH, tuned, which syncs nothing',
  async run(bench) {
    const version = await runChild('sh', ['-c', 'fluent-bit --version']);
    if (version.status !== 0 || bench.options.input) return ['left out: it needs fluent-bit and the generated lines'];
    const { events, scale, runs } = bench.options;
    const inputs = inputsOf(bench, events * scale);
    const each = (run: (folders: Folders) => Promise<Measured>) =>
      repeat(runs, () => bench.inFolder((folder) => run(foldersIn(folder))));
    const report: string[] = [];
    for (const flow of CASES) {
      const [primed, unprimed] = [await expectedOf(inputs, flow), await expectedOf([inputs[1]], flow)];
      const ours = await each((folders) => {
        const [source, channel] = [{ ...taildir(folders), ...flow.source }, flow.channel?.(folders) ?? memoryChannel];
        const configs = [agentConfig(source, channel, hdfsSink(`file://${folders.output}`))];
        return runOnce('millrace', folders, { configs }, inputs, primed);
      });
      const theirs = await each((folders) => timeFluentBit(flow, folders, inputs[1], unprimed));
      report.push(flow.name, ...ratesReport(['Millrace', ours], [version.stdout.split('\n')[0]!, theirs]));
    }
    return report;
  },
} satisfies Scenario;

/** From its first output to its last. */
async function timeFluentBit(flow: Case, folders: Folders, input: Input, expected: Expected): Promise<Measured> {
  const settings = (...pairs: string[]) => pairs.flatMap((pair) => ['-p', pair]);
  const { bytes } = expected.milestones[0]!;
  const output = localOutput(folders.output);
  touchPages(folders.work, bytes);
  const child = startChild('fluent-bit', [
    ...['--flush', '0.1', '-i', 'tail'],
    ...settings(`path=${input.path}`, 'read_from_head=on', 'buffer_chunk_size=1M', 'buffer_max_size=1M'),
    ...(flow.flags?.(folders) ?? []),
    ...['-o', 'file', '-m', '*'],
    ...settings(`path=${folders.output}`, 'file=out', 'format=template', 'template={log}'),
  ]);
  const now = () => ({ seconds: performance.now() / 1000, cpuSeconds: cpuSecondsOf(child.process.pid) });
  try {
    await until(async () => (await output.size()).bytes > 0);
    const start = now();
    await countDown(async () => bytes - (await output.size()).bytes);
    const end = now();
    await expected.verify(output);
    const [seconds, cpuSeconds] = [end.seconds - start.seconds, end.cpuSeconds - start.cpuSeconds];
    return { events: input.events, seconds, cpuSeconds };
  } finally {
    await child.stop('SIGKILL');
  }
}
