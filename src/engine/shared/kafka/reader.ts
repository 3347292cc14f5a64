import { isDeepStrictEqual } from 'node:util';
import { consumerSettings, type KafkaConsumerSettings, strategiesIn } from '../../../config/shared/kafka.ts';
import { Condition } from '../../../core/async.ts';
import type { Batch } from '../../../core/batch.ts';
import { finishesWithin, sleep } from '../../../core/clock.ts';
import { hasCode, messageOf } from '../../../core/errors.ts';
import { Backoff } from '../../../core/retry.ts';
import { Cluster, nameOf, type Partition } from '../../../protocols/kafka/cluster.ts';
import { edgeOf } from '../../../protocols/kafka/fetch.ts';
import { isExpelled, isRebalancing, Member } from '../../../protocols/kafka/member.ts';
import type { Wanted } from '../../../protocols/kafka/record-reader.ts';
import type { ComponentContext } from '../../component.ts';
import type { Streams } from '../../source.ts';
import { clusterOptions } from './connect.ts';
import { Fetcher } from './fetcher.ts';
import { type Holding, Holdings } from './holding.ts';
import { type Census, Subscription, type Topics } from './subscription.ts';

const COMMIT_INTERVAL_MS = 200;
/** A coordinator that moves, or that a new cluster is still setting up, is no news for this many attempts. */
const QUIET_ATTEMPTS = 25;
const FAREWELL_MS = 3000;

export interface ReaderOptions {
  readonly topics: Topics;
  readonly wanted: Wanted;
  readonly defaultStart: 'earliest' | 'latest';
  readonly streams: Streams;
  /** Resolves when there was room. `safe` resolves once the stream has moved past the values. */
  deliver(values: Batch, from: Partition): Promise<{ readonly safe: Promise<unknown> }>;
}

/** Reading ends first, and the membership once what was read is safe. */
interface Generation {
  readonly reading: AbortController;
  readonly membership: AbortController;
}

/**
 * Stored, so that the group need not wait for a member that was killed, and so that `latest` skips nothing of a
 * partition that was made while we were away.
 */
type LastMember = { readonly group: string; readonly member: string; readonly census?: Census };

/**
 * One member of a consumer group: what the source and the channel share. At a rebalance it stops reading, waits until
 * what it has read is safe, and commits that before it lets the group go on, so the next owner repeats nothing.
 */
export class KafkaReader {
  readonly #own: ReturnType<typeof consumerSettings>;
  readonly #group: string;
  readonly #member: Member;
  readonly #subscription: Subscription;
  readonly #progress = new Condition();
  readonly #closing = new AbortController();
  readonly #overshot = new Set<string>();
  #held = new Map<string, Holding>();
  /** What we held until the rebalance that is under way. */
  #resting = new Map<string, Holding>();
  #running: Promise<void> | undefined;

  private constructor(
    readonly cluster: Cluster,
    settings: KafkaConsumerSettings,
    private readonly options: ReaderOptions,
    private readonly context: ComponentContext,
  ) {
    this.#own = consumerSettings(settings);
    this.#group = this.#own['group.id'] ?? settings.groupId ?? 'flume';
    this.#subscription = new Subscription(cluster, options.topics, context.log);
    this.#member = new Member(cluster, {
      group: this.#group,
      sessionTimeoutMs: this.#own['session.timeout.ms'],
      rebalanceTimeoutMs: this.#own['max.poll.interval.ms'],
      strategies: strategiesIn(this.#own['partition.assignment.strategy']),
    });
    context.counters.gauge('KafkaPartitionCount', () => this.#held.size);
    context.counters.gauge('KafkaLag', () => this.lag);
    context.probe.reportInputs = (limit) => {
      const inputs = [...this.#held].map(([name, { stream, end }]) => ({
        name,
        position: Number(stream.safe),
        end: Number(end),
      }));
      inputs.sort((a, b) => b.end - b.position - (a.end - a.position));
      return { unit: 'events', count: inputs.length, behind: this.lag, inputs: inputs.slice(0, limit) };
    };
  }

  static async open(
    settings: KafkaConsumerSettings,
    options: ReaderOptions,
    context: ComponentContext,
  ): Promise<KafkaReader> {
    const cluster = new Cluster(await clusterOptions(settings, consumerSettings(settings), context));
    return new KafkaReader(cluster, settings, options, context);
  }

  /** The offsets of our partitions that are not safe yet. */
  get lag(): number {
    return [...this.#held.values()].reduce((sum, { end, stream }) => sum + Math.max(0, Number(end - stream.safe)), 0);
  }

  /** Joins the group and reads until `stopping` aborts. It stays a member, and goes on committing, until `close`. */
  start(stopping: AbortSignal): void {
    this.#running ??= this.#run(stopping);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const farewell = async (): Promise<void> => {
      await this.#commit().finally(() => this.#member.leave());
    };
    const isDone = await finishesWithin(this.context.clock, FAREWELL_MS, farewell()).catch(() => false);
    if (!isDone && this.#held.size > 0)
      this.context.log.warn('could not commit its last offsets: another member may repeat events');
    this.cluster.close();
    await this.#running;
  }

  async #run(stopping: AbortSignal): Promise<void> {
    const { clock, log } = this.context;
    const backoff = new Backoff(clock, log);
    const ending = AbortSignal.any([stopping, this.#closing.signal]);
    for (let attempts = 0; !ending.aborted; ) {
      try {
        await this.#join();
        attempts = 0;
        backoff.succeeded();
        await this.#serve(ending);
      } catch (error) {
        if (ending.aborted) return;
        if (isRebalancing(error) || isExpelled(error)) continue;
        const isMoving = hasCode(
          error,
          'COORDINATOR_NOT_AVAILABLE',
          'COORDINATOR_LOAD_IN_PROGRESS',
          'NOT_COORDINATOR',
          'NOT_LEADER_OR_FOLLOWER',
        );
        await (isMoving && attempts++ < QUIET_ATTEMPTS
          ? sleep(clock, COMMIT_INTERVAL_MS, ending)
          : backoff.failed(error, ending));
      }
    }
  }

  async #join(): Promise<void> {
    const note = this.options.streams.note as LastMember | undefined;
    const last = note?.group === this.#group ? note : undefined;
    const topics = await this.#subscription.refresh(last?.census);
    if (last && this.#member.id === '') await this.#member.leave(last.member);
    // Offsets are only ever committed for partitions that this generation has.
    const before = new Map([...this.#held, ...this.#resting]);
    [this.#resting, this.#held] = [before, new Map()];
    const partitions = await this.#member.join(topics);
    await this.#remember(last?.census);
    this.#held = await this.#adopt(partitions, before);
    this.#resting = new Map();
    // The start and the lineage are with the group before the first record is read.
    await this.#commit();
    await this.#remember(this.#subscription.census);
    this.#overshot.clear();
    this.context.log.info(`reads ${[...this.#held.keys()].join(', ') || 'no partition'} for the group ${this.#group}`);
  }

  async #remember(census: Census | undefined): Promise<void> {
    const { streams } = this.options;
    const note: LastMember = { group: this.#group, member: this.#member.id, ...(census && { census }) };
    if (!isDeepStrictEqual(note, streams.note)) await streams.setNote(note);
  }

  async #adopt(partitions: readonly Partition[], before: ReadonlyMap<string, Holding>): Promise<Map<string, Holding>> {
    if (partitions.length === 0) return new Map();
    const [offsets] = await Promise.all([
      this.#member.committed(partitions),
      this.cluster.learn([...new Set(partitions.map(({ topic }) => topic))]),
    ]);
    const holdings = new Holdings(this.options.streams, `${this.cluster.id} ${this.#group}`);
    const starts = await Promise.all(
      partitions.map(async (partition) => {
        const name = nameOf(partition);
        const offset = offsets.get(name);
        if (offset && !this.#overshot.has(name)) return offset;
        // An offset that we committed as a member goes only with its topic.
        const isMadeAnew = !offset && (before.get(name)?.committed ?? -1n) >= 0n;
        const recalled = this.#overshot.has(name) ? undefined : holdings.recalled(partition);
        return this.#startOf(partition, isMadeAnew || this.#subscription.isNew(partition), recalled);
      }),
    );
    this.#closing.signal.throwIfAborted();
    const adopted = await Promise.all(
      starts.map((start, at) =>
        typeof start === 'bigint'
          ? holdings.begin(partitions[at]!, start)
          : holdings.resume(start, before.get(nameOf(start))),
      ),
    );
    return new Map(adopted.map((holding) => [nameOf(holding), Object.assign(holding, { committed: -1n })]));
  }

  /** For a partition without an offset. Kafka forgets those of an idle group, and `latest` would then skip events. */
  async #startOf(partition: Partition, isNew: boolean, recalled: bigint | undefined): Promise<bigint> {
    const start = this.#own['auto.offset.reset'] ?? this.options.defaultStart;
    if (start !== 'earliest' && !isNew && recalled !== undefined) return recalled;
    if (start === 'none')
      throw new Error(
        `the group ${this.#group} has no valid offset for ${nameOf(partition)}, and auto.offset.reset is none`,
      );
    return edgeOf(this.cluster, partition, isNew ? 'earliest' : start, this.#isCommittedOnly);
  }

  get #isCommittedOnly(): boolean {
    return this.#own['isolation.level'] === 'read_committed';
  }

  /** One generation of the group, from the first fetch to the last commit. */
  async #serve(ending: AbortSignal): Promise<void> {
    const generation = { reading: following(ending), membership: following(this.#closing.signal) };
    const { reading, membership } = generation;
    const committing = this.#keepCommitting(generation);
    void this.#beat(generation);
    void this.#subscription.changed(this.#member.sharedOut, reading.signal).then(() => reading.abort());
    await this.#fetcher(reading).run();
    const limitMs = this.#own['max.poll.interval.ms'] / 2;
    const cancel = this.context.clock.after(limitMs, () => membership.abort());
    const isDrained = (): boolean => [...this.#held.values()].every(({ position, stream }) => stream.safe >= position);
    await this.#progress.until(isDrained, membership.signal).finally(cancel);
    membership.abort();
    await committing;
    if (this.#closing.signal.aborted) return;
    if (!isDrained())
      this.context.log.warn('gives up its partitions with events still on their way: their next owner repeats them');
    await this.#commit().catch((error: unknown) =>
      this.context.log.warn(`${messageOf(error)}: events may be repeated`),
    );
  }

  #fetcher(reading: AbortController): Fetcher {
    const own = this.#own;
    const options = {
      wanted: this.options.wanted,
      maxWaitMs: own['fetch.max.wait.ms'],
      minBytes: own['fetch.min.bytes'],
      maxBytes: own['fetch.max.bytes'],
      maxPartitionBytes: own['max.partition.fetch.bytes'],
      isCommittedOnly: this.#isCommittedOnly,
      deliver: async (values: Batch, from: Partition) => {
        const { safe } = await this.options.deliver(values, from);
        void safe.then(() => this.#progress.notify());
      },
      overshot: (holding: Holding) => {
        this.context.log.warn(`${nameOf(holding)} ends before offset ${holding.position}: auto.offset.reset applies`);
        this.#overshot.add(nameOf(holding));
        reading.abort();
      },
      missing: () => reading.abort(),
    };
    return new Fetcher(this.cluster, this.#held.values(), options, this.context, reading.signal);
  }

  async #beat(generation: Generation): Promise<void> {
    const { signal } = generation.membership;
    const { clock, log } = this.context;
    for (let answeredAt = clock.now(); ; ) {
      await sleep(clock, this.#own['heartbeat.interval.ms'], signal);
      if (signal.aborted) return;
      try {
        await this.#member.heartbeat();
        answeredAt = clock.now();
      } catch (error) {
        this.#heard(error, generation);
        if (generation.reading.signal.aborted || clock.now() - answeredAt < this.#own['session.timeout.ms']) continue;
        log.warn(`${messageOf(error)}: stops reading, as the group may have given its partitions to others`);
        generation.reading.abort();
      }
    }
  }

  async #keepCommitting(generation: Generation): Promise<void> {
    const { signal } = generation.membership;
    for (;;) {
      await this.#progress.until(() => this.#uncommitted().length > 0, signal);
      if (signal.aborted) return;
      await this.#commit().catch((error: unknown) => this.#heard(error, generation));
      await sleep(this.context.clock, COMMIT_INTERVAL_MS, signal);
    }
  }

  /** Any other failure passes, ends in one of these two, or outlasts the session. */
  #heard(error: unknown, { reading, membership }: Generation): void {
    if (isRebalancing(error) || isExpelled(error)) reading.abort();
    if (isExpelled(error)) membership.abort();
    this.context.log.debug(messageOf(error));
  }

  #uncommitted(): Holding[] {
    return [...this.#held.values()].filter(({ stream, committed }) => stream.safe !== committed);
  }

  async #commit(): Promise<void> {
    const moved = this.#uncommitted().map((holding) => ({ holding, offset: holding.offset }));
    if (moved.length > 0) await this.#member.commit(moved.map(({ offset }) => offset));
    for (const { holding, offset } of moved) holding.committed = offset.offset;
  }
}

/** Aborts when `cause` does, or earlier by itself. */
function following(cause: AbortSignal): AbortController {
  const controller = new AbortController();
  if (cause.aborted) controller.abort();
  else cause.addEventListener('abort', () => controller.abort(), { signal: controller.signal });
  return controller;
}
