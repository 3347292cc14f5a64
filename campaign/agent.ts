import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startChild } from '../test/support/child.ts';
import { configText } from '../test/support/config-text.ts';
import { inTime } from './patience.ts';

type Value = string | number | boolean;
/** A list gives the values that reloads go through. */
export type Keys = Record<string, Value | Value[]>;
export type Components = Partial<Record<'sources' | 'channels' | 'sinks' | 'sinkgroups', Record<string, Keys>>>;

const MONITORING = ['type=http', 'host=127.0.0.1', 'port=0'].map((setting) => `-Dflume.monitoring.${setting}`);
const METRICS_URL = /http:\S+\/metrics/;
const ANSWER_MS = 10_000;

interface Places {
  /** The package whose `bin/millrace` runs. */
  readonly root: string;
  /** For the config and the log. */
  readonly folder: string;
  /** The working folder, which has all that the agent writes. */
  readonly disk: string;
  readonly env?: NodeJS.ProcessEnv;
}

/** A Millrace agent through all its lives, seen from outside: signals, its log and its metrics. */
export class Agent {
  /** The reason for which a start may fail at present. */
  mayRefuse: RegExp | undefined;
  readonly #components: Components;
  #child: ReturnType<typeof startChild>;
  #status: number | string | undefined;

  constructor(
    readonly name: string,
    readonly role: 'agent' | 'collector',
    components: Components,
    readonly places: Places,
  ) {
    // Through JSON, so that components which share a declaration change one by one.
    this.#components = JSON.parse(JSON.stringify(components));
    this.#writeConfig();
  }

  /** What this life has logged. */
  get log(): string {
    return this.#child.output;
  }

  get hasRefused(): boolean {
    return this.#status === 1 && this.phase !== 'running' && Boolean(this.mayRefuse?.test(this.log));
  }

  /** From the moment at which it serves metrics until it has started, an agent opens and recovers its state. */
  get phase(): 'loading' | 'recovering' | 'running' {
    if (/started a1/.test(this.log)) return 'running';
    return METRICS_URL.test(this.log) ? 'recovering' : 'loading';
  }

  start(): void {
    const { root, disk, env } = this.places;
    const flags = ['-f', this.#file('conf'), '--no-reload-conf', '--state-dir', `${this.name}-state`, ...MONITORING];
    this.#child = startChild(process.execPath, [join(root, 'bin/millrace'), 'agent', ...flags], {
      cwd: disk,
      env: { ...process.env, ...env },
    });
    this.#status = undefined;
    this.#child.exited.then((status) => {
      this.#status = status;
    });
    for (const stream of [this.#child.process.stdout, this.#child.process.stderr])
      stream.on('data', (text) => appendFileSync(this.#file('log'), text));
  }

  expectAlive(): void {
    if (this.#status === undefined || this.hasRefused) return;
    throw new Error(`${this.name} ended by itself (${this.#status}): ${this.log.slice(-500).trim()}`);
  }

  /** Resolves to how it ended, which is cleanly unless it is killed meanwhile. */
  async stop(): Promise<number | string> {
    this.expectAlive();
    const status = await inTime(`${this.name} to stop`, this.signal('SIGTERM'));
    if (status !== 0 && status !== 'SIGKILL') throw new Error(`the stop of ${this.name} ended with ${status}`);
    return status;
  }

  /** Resolves to the exit status or the signal, once the process has ended. */
  signal(signal: NodeJS.Signals): Promise<number | string> {
    return this.#child.stop(signal);
  }

  /** Gives one property its next value, and asks for a reload. */
  reload(pick: <T>(choices: T[]) => T): void {
    const components = Object.values(this.#components).flatMap((kind) => Object.values(kind));
    const values = pick(components.flatMap((keys) => Object.values(keys)).filter((value) => Array.isArray(value)));
    values.push(values.shift());
    this.#writeConfig();
    this.signal('SIGHUP');
  }

  /** The events that each sink has delivered in this life, or without sinks, each channel has taken. */
  async delivered(): Promise<number[]> {
    const { sinks, channels } = this.#components;
    const metrics = await fetch(METRICS_URL.exec(this.log)?.[0], { signal: AbortSignal.timeout(ANSWER_MS) })
      .then((response) => response.json())
      .catch(() => ({}));
    const [kind, counter] = sinks ? ['SINK', 'EventDrainSuccessCount'] : ['CHANNEL', 'EventPutSuccessCount'];
    return Object.keys(sinks ?? channels).map((name) => Number(metrics[`${kind}.${name}`]?.[counter] ?? 0));
  }

  #file(extension: string): string {
    return join(this.places.folder, `${this.name}.${extension}`);
  }

  #writeConfig(): void {
    const current = JSON.stringify(this.#components, (_, value) => (Array.isArray(value) ? value[0] : value));
    writeFileSync(this.#file('next'), `${configText(JSON.parse(current))}\n`);
    renameSync(this.#file('next'), this.#file('conf'));
  }
}
