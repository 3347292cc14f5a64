import { sleep } from '../../../core/clock.ts';
import { messageOf } from '../../../core/errors.ts';
import type { Log } from '../../../core/log.ts';
import type { JavaRegex } from '../../../formats/java/regex.ts';
import type { Cluster, Partition } from '../../../protocols/kafka/cluster.ts';

/** How often to look while a topic is missing. */
const IMPATIENT_MS = 1000;
const MISSING_LOOKS_BEFORE_WARNING = 5;

/** Names, or a pattern for whole names. */
export type Topics = readonly string[] | JavaRegex;
type PartitionCounts = ReadonlyMap<string, number>;

/** What a subscription has found. Of another cluster or of other topics, it tells nothing. */
export type Census = { readonly scope: string; readonly counts: readonly (readonly [string, number])[] };

/** The topics that a consumer wants, as the cluster has them now. */
export class Subscription {
  #first: PartitionCounts | undefined;
  #counts: PartitionCounts = new Map();

  constructor(
    private readonly cluster: Cluster,
    private readonly wanted: Topics,
    private readonly log: Log,
  ) {}

  get census(): Census {
    const { wanted } = this;
    const topics = 'pattern' in wanted ? `/${wanted.pattern}/` : wanted.toSorted().join();
    return { scope: `${this.cluster.id} ${topics}`, counts: [...this.#counts].sort() };
  }

  /** With the `last` census of an earlier run, what has appeared since then is new too. */
  async refresh(last: Census | undefined): Promise<string[]> {
    this.#counts = await this.#count(this.wanted);
    if (last?.scope === this.census.scope) this.#first ??= new Map(last.counts);
    // A topic that has gone is new if it comes back.
    this.#first = new Map([...(this.#first ?? this.#counts)].filter(([topic]) => this.#counts.get(topic)));
    return [...this.#counts.keys()];
  }

  /** Whether the partition was made after this consumer began to wait for it. */
  isNew({ topic, partition }: Partition): boolean {
    return partition >= (this.#first?.get(topic) ?? 0);
  }

  /** Resolves when the group has to form anew: our topics have changed, or those that we `sharedOut` as its leader. */
  async changed(sharedOut: PartitionCounts, over: AbortSignal): Promise<void> {
    const { clock, metadataMaxAgeMs } = this.cluster.options;
    const others = [...sharedOut.keys()].filter((topic) => !this.#counts.has(topic));
    const before = new Map([...this.#counts, ...sharedOut]);
    const missing = [...before.keys()].filter((topic) => before.get(topic) === 0);
    for (let looks = 1; ; looks++) {
      await sleep(clock, missing.length > 0 ? IMPATIENT_MS : Math.max(IMPATIENT_MS, metadataMaxAgeMs), over);
      if (over.aborted) return;
      try {
        const now = new Map([...(await this.#count(this.wanted)), ...(await this.#count(others))]);
        if (now.size !== before.size || [...now].some(([topic, count]) => before.get(topic) !== count)) return;
      } catch (error) {
        this.log.debug(messageOf(error));
      }
      if (looks !== MISSING_LOOKS_BEFORE_WARNING) continue;
      for (const topic of missing)
        this.log.warn(`is waiting for ${this.cluster.topic(topic)?.error?.message ?? topic}`);
    }
  }

  async #count(wanted: Topics): Promise<PartitionCounts> {
    const isPattern = 'pattern' in wanted;
    if (!isPattern && wanted.length === 0) return new Map();
    const topics = [...(await this.cluster.learn(isPattern ? null : wanted))];
    const matching = topics.filter(
      ([name, { isInternal }]) => !isPattern || (!isInternal && wanted.matchesWhole(name)),
    );
    return new Map(matching.map(([name, { leaders }]) => [name, leaders.length]));
  }
}
