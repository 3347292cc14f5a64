import { Serial, whenAll } from '../core/async.ts';
import type { Batch } from '../core/batch.ts';
import type { Accounts } from './accounts.ts';
import type { ComponentContext } from './component.ts';
import type { DeadLetters, Refusal } from './dead-letters.ts';
import type { Junction } from './junction.ts';
import type { Router } from './router.ts';
import type { Delivery, Rejected } from './source.ts';

export interface FlowParts {
  readonly router: Router;
  readonly junctions: readonly Junction[];
  readonly deadLetters: DeadLetters;
  readonly accounts: Accounts;
  readonly stopping: AbortSignal;
}

/** The way from one source through its interceptors and its selector into the channels. */
export class Flow {
  readonly required: readonly Junction[];
  readonly optional: readonly Junction[];
  readonly #turns = new Serial();

  constructor(
    private readonly parts: FlowParts,
    private readonly context: ComponentContext,
  ) {
    this.required = parts.junctions.filter(({ name }) => !parts.router.selector.optionalChannels.has(name));
    this.optional = parts.junctions.filter((junction) => !this.required.includes(junction));
    parts.stopping.addEventListener('abort', () => this.#hurry());
  }

  /** `passed` names the interceptors that a replayed dead letter has been through already. */
  emit(batch: Batch, rejected: readonly Rejected[] = [], passed: readonly string[] = []): Promise<Delivery> {
    const { clock, counters, probe, name: source } = this.context;
    const emittedAtMs = clock.now();
    return this.#turns.run(async () => {
      const { router, deadLetters, accounts, junctions, stopping } = this.parts;
      const { routes, filtered, refusals } = router.route(batch, passed);
      counters.add('EventReceivedCount', batch.count);
      counters.add('AppendBatchReceivedCount');
      accounts.passed(source, 'filtered', filtered);
      const dead = [...rejected.map((each): Refusal => ({ ...each, stop: { source, passed } })), ...refusals];
      if (dead.length > 0) accounts.passed(source, 'dead', await deadLetters.keep(dead, this.context, stopping));
      const commits: Promise<void>[] = [];
      const puts = junctions.map(async (junction) => {
        // A channel that gets none of the events still has to take their span over.
        const route = routes.find(({ channel }) => channel === junction.name);
        const optional = route?.optional ?? false;
        const events = (route?.events ?? batch.select([])).with({ emittedAtMs, source });
        const { committed } = await junction.put(events, optional);
        probe.edge(junction.name).pass(events);
        if (!optional) commits.push(committed);
      });
      if (stopping.aborted) this.#hurry();
      await probe.waitFor(whenAll(puts));
      return this.#delivery(batch, commits);
    });
  }

  /** A source that stops hands over what only it holds, even to a full channel. */
  #hurry(): void {
    for (const junction of this.required) junction.hurry();
  }

  #delivery({ count, origin }: Batch, commits: readonly Promise<void>[]): Delivery {
    const { counters } = this.context;
    const accepted = whenAll(commits).then(() => {
      counters.add('EventAcceptedCount', count);
      counters.add('AppendBatchAcceptedCount');
    });
    const taken = origin ? this.required.map(({ ledger }) => ledger.whenTaken(origin)) : [];
    const safe = new Promise<void>((resolve) => whenAll([accepted, ...taken]).then(resolve, () => {}));
    return { accepted, safe };
  }
}
