import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectPath, startChild } from '../test/support/child.ts';

export const SIDES = ['millrace', 'flume'] as const;
export type Side = (typeof SIDES)[number];

/** The unit of the times in /proc, on every Linux. */
const TICKS_A_SECOND = 100;
const STOP_MS = 60_000;

export const LAUNCHERS: Record<Side, readonly string[]> = {
  millrace: [process.execPath, projectPath('bin/millrace')],
  flume: [projectPath('peers/flume/run')],
};

const MONITORING = ['type=http', 'host=127.0.0.1', 'port=0'].map((setting) => `-Dflume.monitoring.${setting}`);
const STARTED: Record<Side, RegExp> = { millrace: /started a1/, flume: /Starting Source/ };

const running = new Set<Agent>();
process.on('exit', () => {
  for (const agent of running) agent.kill();
});

/** Writes the config into the folder, which the agent gets for its own files. */
export function agentCommand(side: Side, folder: string, config: string, moreFlags: readonly string[]): string[] {
  mkdirSync(folder, { recursive: true });
  const file = join(folder, 'agent.conf');
  writeFileSync(file, config);
  const flags = ['agent', '-n', 'a1', '-f', file, ...moreFlags];
  return side === 'millrace'
    ? [...LAUNCHERS.millrace, ...flags, '--state-dir', join(folder, 'state')]
    : [...LAUNCHERS.flume, ...flags, `-Duser.home=${folder}`];
}

/** A counter in an agent's metrics, summed over its components. */
export async function countAt(url: string, name: string): Promise<number> {
  // An agent that was held up for seconds closes the idle connection just as it is used again.
  const response = await fetch(url).catch(() => fetch(url));
  const metrics: Record<string, Record<string, string>> = await response.json();
  return Object.values(metrics).reduce((sum, counters) => sum + Number(counters[name] ?? 0), 0);
}

/** A running Millrace or Flume agent. Its config calls it `a1`. */
export class Agent {
  readonly #child: ReturnType<typeof startChild>;

  constructor(
    readonly side: Side,
    folder: string,
    config: string,
    moreFlags: readonly string[] = [],
  ) {
    const [program, ...args] = agentCommand(side, folder, config, [
      ...moreFlags,
      ...(side === 'millrace' ? MONITORING : []),
    ]);
    this.#child = startChild(program, args, { cwd: folder });
    running.add(this);
    this.#child.exited.then(() => running.delete(this));
  }

  async started(): Promise<void> {
    await this.#child.printed(STARTED[this.side]);
  }

  async printed(pattern: RegExp): Promise<void> {
    await this.#child.printed(pattern);
  }

  async dashboardUrl(): Promise<string> {
    return (await this.#child.printed(/dashboard.* serving (http:\S+)/))[1];
  }

  get log(): string {
    return this.#child.output;
  }

  cpuSeconds(): number {
    return cpuSecondsOf(this.pid);
  }

  peakBytes(): number {
    return peakBytesOf(this.pid);
  }

  /** The events that Millrace's sinks have synced and settled. Flume's metrics cannot be kept to loopback. */
  committedEvents(): Promise<number> {
    return this.count('EventDrainSuccessCount');
  }

  async count(name: string): Promise<number> {
    const [url] = await this.#child.printed(/http:\S+\/metrics/);
    return countAt(url, name);
  }

  async stop(): Promise<void> {
    const timer = setTimeout(() => this.kill(), STOP_MS);
    await this.#child.stop();
    clearTimeout(timer);
  }

  kill(): void {
    this.#child.stop('SIGKILL');
  }

  get pid(): number {
    if (!running.has(this)) throw new Error(`${this.side} has ended`);
    return this.#child.process.pid;
  }
}

/** User and system time, of all its threads. */
export function cpuSecondsOf(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_A_SECOND;
}

export function peakBytesOf(pid: number): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) * 1024;
}

/** Starts an agent for each config in turn, and stops them in the opposite order. A failure quotes their logs. */
export async function withAgents<T>(
  side: Side,
  folder: string,
  configs: readonly string[],
  use: (agents: readonly Agent[]) => Promise<T>,
  flags?: readonly string[],
): Promise<T> {
  const agents: Agent[] = [];
  try {
    for (const config of configs) {
      await agents.at(-1)?.started();
      agents.push(new Agent(side, join(folder, `agent-${agents.length}`), config, flags));
    }
    return await use(agents);
  } catch (error) {
    throw new Error([`${side}: ${(error as Error).message}`, ...agents.map(({ log }) => log.slice(-2000))].join('\n'));
  } finally {
    for (const agent of agents.toReversed()) await agent.stop();
  }
}
