import { mkdirSync, mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Side } from './agent.ts';
import { accessLog, type Input, type Lines, ownLog, writeInput } from './input.ts';

const TMPFS = 0x01021994;

export interface Options {
  /** The lines that Flume is given. */
  readonly events: number;
  /** How many times as many Millrace is given, so that its runs last long enough to be timed. */
  readonly scale: number;
  readonly runs: number;
  readonly flumeRuns: number;
  readonly samples: number;
  readonly minutes: number;
  readonly percent: number;
  readonly sides: readonly Side[];
  readonly input?: string;
  readonly cases?: readonly string[];
  readonly dir: string;
}

/** The default export of every file in `scenarios/`. The file's name is the scenario's. */
export interface Scenario {
  readonly summary: string;
  /** It takes so much time or space that it runs only when it is named. */
  readonly isOnRequest?: boolean;
  /** Returns the lines of its report, and throws if an output is wrong. */
  run(bench: Workbench): Promise<string[]>;
}

/** The scratch space and the inputs that the scenarios of one benchmark share. */
export class Workbench {
  readonly directory: string;
  readonly #inputs = new Map<string, Input>();

  constructor(readonly options: Options) {
    mkdirSync(options.dir, { recursive: true });
    this.directory = mkdtempSync(join(resolve(options.dir), 'millrace-bench-'));
    process.on('exit', () => rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 }));
  }

  /** Then a sync costs nothing, and the figures flatter Millrace. */
  get isInMemory(): boolean {
    return statfsSync(this.directory).type === TMPFS;
  }

  /** The same seed gives the same lines, so a smaller input is the beginning of a larger one. */
  input(events: number, seed = 1, generate: (seed: number) => Lines = accessLog): Input {
    const name = `${generate.name}-${seed}-${events}.log`;
    if (!this.#inputs.has(name)) {
      const lines = this.options.input ? ownLog(this.options.input) : generate(seed);
      this.#inputs.set(name, writeInput(join(this.directory, name), lines, events));
    }
    return this.#inputs.get(name)!;
  }

  /** Lends an empty folder. */
  async inFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
    const folder = mkdtempSync(join(this.directory, 'run-'));
    try {
      return await use(folder);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}
