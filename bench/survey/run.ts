import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, createReadStream, existsSync, mkdirSync, openSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { projectPath } from '../../test/support/child.ts';
import { freePort } from '../../test/support/scratch.ts';
import { agentCommand, countAt, cpuSecondsOf, peakBytesOf, type Side } from '../agent.ts';
import type { Measured } from '../report.ts';
import { connectTo, LOOPBACK } from '../senders.ts';
import type { Parts, Setting, Stage } from './case.ts';
import { configOf } from './config.ts';
import { recyclePages } from './recycle-pages.ts';
import { timeSteadily } from './steady.ts';
import { INPUT_NAME } from './supply.ts';

const READ_LOG_BYTES = 1 << 16;
const QUOTED_LOG_CHARACTERS = 3000;

/** The processes of one run. Each writes its log to a file, since the `logger` sink's is the output. */
class Processes {
  readonly #started: { readonly log: string; readonly child: ReturnType<typeof spawn> }[] = [];
  readonly #kill = (): void => {
    for (const { child } of this.#started) child.kill('SIGKILL');
  };

  constructor(private readonly work: string) {
    process.on('exit', this.#kill);
  }

  start(name: string, [program, ...args]: readonly string[]): number {
    const cwd = join(this.work, name);
    mkdirSync(cwd, { recursive: true });
    const log = openSync(`${cwd}.log`, 'w');
    const child = spawn(program!, args, { cwd, stdio: ['ignore', log, log] });
    closeSync(log);
    this.#started.push({ log: `${cwd}.log`, child });
    return child.pid!;
  }

  /** The first complaints of each. */
  logs(): Promise<string[]> {
    const quote = async (log: string) =>
      (await text(createReadStream(log, { end: READ_LOG_BYTES })))
        .replace(/^.* INFO .*\n/gm, '')
        .slice(0, QUOTED_LOG_CHARACTERS);
    return Promise.all(this.#started.map(({ log }) => quote(log)));
  }

  /** What has been counted is committed, so there is nothing to wait for. */
  async end(): Promise<void> {
    const running = this.#started.filter(({ child }) => child.exitCode === null && child.signalCode === null);
    this.#kill();
    process.off('exit', this.#kill);
    await Promise.all(running.map(({ child }) => once(child, 'exit')));
  }
}

export interface Run extends Measured {
  /** With those of the warm-up. */
  readonly committed: number;
}

/** Runs one side of a case, from which `total` events at most can come, or without that its floor, until it is timed. */
export async function run(stage: Stage, setting: Setting, total?: number): Promise<Run> {
  const isFloor = total === undefined;
  const processes = new Processes(setting.work);
  const ending = new AbortController();
  try {
    const metricsPort = await freePort();
    const release = holdBack(stage, setting);
    const pids = isFloor
      ? [processes.start('floor', floorCommand(stage, metricsPort))]
      : await startFlow(processes, stage, setting, metricsPort);
    void recyclePages([setting.output, setting.work], ending.signal);
    const failed = (stage.peer?.(ending.signal) ?? Promise.resolve()).then(() => new Promise<never>(() => {}));
    const gauges = {
      events: () => countAt(`http://${LOOPBACK}:${metricsPort}/metrics`, 'EventDrainSuccessCount'),
      cpuSeconds: () => pids.reduce((sum, pid) => sum + cpuSecondsOf(pid), 0),
    };
    const timed = connectTo(metricsPort).then(async (socket) => {
      socket.destroy();
      await gauges.events();
      release();
      return timeSteadily(isFloor ? 'floor' : 'agent', total ?? Number.POSITIVE_INFINITY, ending.signal, gauges);
    });
    const measured = await Promise.race([timed, failed]);
    return { ...measured, peakBytes: pids.reduce((sum, pid) => sum + peakBytesOf(pid), 0) };
  } catch (error) {
    throw new Error([(error as Error).message, ...(await processes.logs())].join('\n'));
  } finally {
    ending.abort();
    await processes.end();
  }
}

/**
 * Hides the input from a source that watches its folder, until the result is called: Millrace would be through much of
 * it before its metrics first answer. Flume is not kept waiting, since its idle sources sleep for seconds.
 */
function holdBack({ source, command }: Stage, { side, input }: Setting): () => void {
  const [path, hidden] = [join(input, INPUT_NAME), join(input, '.held')];
  if (side === 'flume' || command || source?.type === 'exec' || !existsSync(path)) return () => {};
  renameSync(path, hidden);
  return () => renameSync(hidden, path);
}

function floorCommand({ floor = [] }: Stage, metricsPort: number): string[] {
  const program = projectPath('bench/survey/programs/floor.js');
  return [process.execPath, '--no-incremental-marking', program, ...[metricsPort, ...floor].map(String)];
}

/** Gives the processes that count. The last agent of the flow serves the metrics. */
async function startFlow(processes: Processes, stage: Stage, setting: Setting, metricsPort: number) {
  const startAgent = (name: string, side: Side, parts: Parts, isLast: boolean): number => {
    const monitoring = [
      `type=${side === 'flume' ? 'LoopbackMetrics' : 'http'}`,
      `host=${LOOPBACK}`,
      `port=${metricsPort}`,
    ];
    const flags = isLast ? monitoring.map((each) => `-Dflume.monitoring.${each}`) : [];
    return processes.start(name, agentCommand(side, join(setting.work, name), configOf(parts, setting), flags));
  };
  if (!stage.collector) return [startAgent('agent', setting.side, stage, true)];
  const collector = startAgent('collector', stage.command ? 'millrace' : setting.side, stage.collector, true);
  (await connectTo(setting.port)).destroy();
  if (stage.command) return [processes.start('command', stage.command)];
  return [collector, startAgent('agent', setting.side, stage, false)];
}
