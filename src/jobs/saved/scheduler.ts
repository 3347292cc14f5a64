import { type ChildProcess, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Condition } from '../../core/async.ts';
import { finishesWithin } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import type { Host } from '../../engine/component.ts';
import type { JobStore } from './store.ts';
import type { Entry, NextRun } from './timetable.ts';

const PROGRAM = fileURLToPath(new URL('../../../bin/millrace', import.meta.url));
/** How soon a job that another process has made or run is noticed. */
const LOOK_MS = 5_000;
/** For a run that ended before it could record itself, and so is still due. */
const PAUSE_MS = 30_000;
const MOST_AT_ONCE = 4;
/** In the log of a run. */
const WARNING = /^\S+ WARN +\[.*?\] (.*)/;

/** Runs saved jobs when they are due, each as a process of its own, so that none can slow or end the agent's flows. */
export class Scheduler {
  readonly #children = new Map<string, ChildProcess>();
  readonly #lastStarts = new Map<string, { dueAtMs: number; atMs: number }>();
  readonly #reported = new Set<string>();
  readonly #changed = new Condition();
  #unlock: (() => Promise<void>) | undefined;

  constructor(
    private readonly store: JobStore,
    private readonly host: Host,
  ) {}

  /** Resolves once `stopping` has aborted and the runs that were under way have been ended. */
  async run(stopping: AbortSignal): Promise<void> {
    stopping.addEventListener('abort', () => this.#changed.notify());
    while (!stopping.aborted) {
      const changed = this.#changed.changed();
      const waitMs = await this.#startDueJobs().catch((error: unknown) => this.#report('saved jobs', error));
      await finishesWithin(this.host.clock, Math.min(waitMs ?? LOOK_MS, LOOK_MS), changed);
    }
    for (const child of this.#children.values()) child.kill();
    await this.#changed.until(() => this.#children.size === 0);
    await this.#unlock?.();
  }

  async timetable(): Promise<Entry[]> {
    if ((await this.store.names()).length === 0) return [];
    const { readTimetable } = await import('./timetable.ts');
    return readTimetable(this.store, (name, error) => this.#report(`job ${name}`, error));
  }

  /** Returns how long it is until the next one. */
  async #startDueJobs(): Promise<number> {
    const waiting = (await this.timetable()).filter(({ job, next }) => next && !this.#children.has(job.name));
    if (waiting.length === 0) return LOOK_MS;
    if (!this.#unlock) {
      this.#unlock = await this.store.lockSchedules();
      // The agent that had the lock may have started a job since the timetable was read.
      return this.#unlock ? 0 : LOOK_MS;
    }
    for (const { job, next } of waiting.sort((a, b) => a.next!.atMs - b.next!.atMs)) {
      const nowMs = this.host.clock.now();
      if (next!.atMs > nowMs) return next!.atMs - nowMs;
      const last = this.#lastStarts.get(job.name);
      const isPaused = last?.dueAtMs === next!.atMs && nowMs < last.atMs + PAUSE_MS;
      if (isPaused || this.#children.size === MOST_AT_ONCE) continue;
      this.#lastStarts.set(job.name, { dueAtMs: next!.atMs, atMs: nowMs });
      this.#start(job.name, next!);
    }
    return LOOK_MS;
  }

  #start(name: string, { trigger, attempt }: NextRun): void {
    const log = this.host.log.about(`job ${name}`);
    const env = { ...this.host.env, MILLRACE_STATE_DIR: this.store.stateRoot };
    const args = [PROGRAM, 'job', '--exec', name, '--when-due'];
    const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
    this.#children.set(name, child);
    log.info(trigger === 'retry' ? `starting attempt ${attempt}` : 'starting');
    let lastLine = '';
    // There is none if the process could not be started.
    if (child.stderr)
      createInterface({ input: child.stderr }).on('line', (line) => {
        lastLine = line || lastLine;
        const warning = WARNING.exec(line)?.[1];
        if (warning) log.warn(warning);
      });
    child.on('error', (error) => log.error(error.message));
    child.on('close', (status, signal) => {
      if (status === 0) log.info('succeeded');
      else log.error(signal ? `was ended by ${signal}` : `failed: ${lastLine}`);
      this.#children.delete(name);
      this.#changed.notify();
    });
  }

  #report(about: string, error: unknown): undefined {
    const message = messageOf(error);
    if (!this.#reported.has(message)) this.host.log.about(about).error(message);
    this.#reported.add(message);
  }
}
