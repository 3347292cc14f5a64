import type { Plan } from '../config/plan.ts';
import { Serial } from '../core/async.ts';
import { withDeadline } from '../core/clock.ts';
import { FatalError, messageOf, StoppedError } from '../core/errors.ts';
import { lockDirectory } from '../core/files.ts';
import { Backoff } from '../core/retry.ts';
import { describe } from './changes.ts';
import type { Host } from './component.ts';
import type { RunningComponent } from './registry.ts';
import { Topology } from './topology.ts';

export type { RunningComponent };

/** A reload that has taken this long waits no more for a database or a disk, and is undone. */
const RELOAD_WAIT_MS = 40_000;

/** Runs one plan at a time. A start is a change from no components, and a stop is a change to none. */
export class Agent {
  readonly #topology: Topology;
  readonly #changes = new Serial();
  readonly #stopping = new AbortController();
  #plan: Plan;
  #unlock: (() => Promise<void>) | undefined;
  #stopped: Promise<void> | undefined;

  private constructor(
    plan: Plan,
    private readonly host: Host,
    stateDirectory: string,
  ) {
    this.#plan = plan;
    this.#topology = new Topology(host, stateDirectory, () => {
      void this.#changes.run(async () => this.#stopping.signal.aborted || this.#runPlan());
    });
  }

  /**
   * Rejects with a `FatalError` if the agent cannot run whole. A peer that is down is no reason. The flows of a channel
   * whose database is down start later; if it is the only channel, it is waited for until `giveUp` aborts.
   */
  static async start(plan: Plan, host: Host, stateDirectory: string, giveUp?: AbortSignal): Promise<Agent> {
    const agent = new Agent(plan, host, stateDirectory);
    try {
      agent.#unlock = await lockDirectory(host.disk, stateDirectory, 'give this one another name or --state-dir');
      await agent.#changes.run(() => agent.#startPlan(giveUp));
    } catch (error) {
      await agent.#shutDown().catch(() => {});
      throw new FatalError(messageOf(error), { cause: error });
    }
    host.log.info(`started ${plan.agent}, with its state in ${stateDirectory}`);
    return agent;
  }

  /** The plan that runs. */
  get plan(): Plan {
    return this.#plan;
  }

  /** One array for the agent's life, whose entries follow the plan. */
  get components(): readonly RunningComponent[] {
    return this.#topology.registry.components;
  }

  /** Restarts what `plan` changes. If that cannot run whole, it rejects once the plan before runs again. */
  reload(plan: Plan): Promise<void> {
    return this.#changes.run(async () => {
      const { clock, log } = this.host;
      const stopping = this.#stopping.signal;
      if (stopping.aborted) throw new StoppedError();
      try {
        const change = (giveUp: AbortSignal) => this.#topology.become(plan, 'reload', giveUp);
        log.info(`reloaded ${plan.agent}: ${describe(await withDeadline(clock, RELOAD_WAIT_MS, change, stopping))}`);
        this.#plan = plan;
      } catch (error) {
        await this.#runPlan();
        throw new FatalError(messageOf(error), { cause: error });
      }
    });
  }

  /** Drains the memory channels, saves what is left and closes every file. Rejects if something could not be saved. */
  stop(): Promise<void> {
    this.#stopping.abort();
    this.#stopped ??= this.#changes.run(() => this.#shutDown()).then(() => this.host.log.info('stopped'));
    return this.#stopped;
  }

  async #startPlan(giveUp?: AbortSignal): Promise<void> {
    await this.#topology.become(this.#plan, 'start', giveUp).catch((error: unknown) => {
      // A channel that has opened meanwhile must not start anything.
      this.#stopping.abort();
      throw error;
    });
  }

  /** Starts whatever of the plan does not run, however long that takes. */
  async #runPlan(): Promise<void> {
    const stopping = this.#stopping.signal;
    const change = () => this.#topology.become(this.#plan, 'keep trying', stopping);
    await new Backoff(this.host.clock, this.host.log).persist(change, stopping).catch(() => {});
  }

  async #shutDown(): Promise<void> {
    const failures = await this.#topology.close(this.#plan);
    await this.#unlock?.().catch((error: unknown) => failures.push(messageOf(error)));
    if (failures.length > 0) throw new FatalError(`could not stop cleanly: ${failures.join('; ')}`);
  }
}
