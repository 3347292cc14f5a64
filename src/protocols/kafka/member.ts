import {
  type Connection,
  findCoordinatorV1,
  heartbeatV1,
  joinGroupV2,
  leaveGroupV1,
  offsetCommitV3,
  offsetFetchV3,
  syncGroupV1,
} from '@platformatic/kafka';
import { hasCode } from '../../core/errors.ts';
import type { Address } from '../net/address.ts';
import {
  ASSIGNORS,
  decodeAssignment,
  decodeSubscription,
  encodeAssignment,
  encodeSubscription,
  type Strategy,
} from './assignment.ts';
import { byTopic, type Cluster, nameOf, type Partition } from './cluster.ts';

const GROUP_KEY = 0;
const JOIN_MARGIN_MS = 5000;

export interface MemberOptions {
  readonly group: string;
  readonly sessionTimeoutMs: number;
  readonly rebalanceTimeoutMs: number;
  readonly strategies: readonly Strategy[];
}

export interface Offset extends Partition {
  readonly offset: bigint;
  /** Free text that the broker keeps with the offset. */
  readonly note: string;
}

/** The group is forming anew, and waits for us. */
export const isRebalancing = (error: unknown): boolean => hasCode(error, 'REBALANCE_IN_PROGRESS');
/** The group has formed anew without us. */
export const isExpelled = (error: unknown): boolean => hasCode(error, 'UNKNOWN_MEMBER_ID', 'ILLEGAL_GENERATION');

/** A consumer's calls to its group's coordinator, in the protocol that every Java consumer speaks. */
export class Member {
  id = '';
  /** If we lead the group, the partition counts by which we shared out all the members' topics. */
  sharedOut: ReadonlyMap<string, number> = new Map();
  #generation = -1;
  #coordinator: Address | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly options: MemberOptions,
  ) {}

  /** Resolves, when all members have joined, to our share of the partitions. */
  async join(topics: readonly string[]): Promise<Partition[]> {
    const { group, sessionTimeoutMs, rebalanceTimeoutMs, strategies } = this.options;
    const protocols = strategies.map((name) => ({ name, metadata: encodeSubscription(topics) }));
    const joined = await this.#call('joining', (connection) =>
      joinGroupV2.api.async(
        connection,
        group,
        sessionTimeoutMs,
        rebalanceTimeoutMs,
        this.id,
        null,
        'consumer',
        protocols,
      ),
    );
    [this.id, this.#generation, this.sharedOut] = [joined.memberId!, joined.generationId, new Map()];
    const shares = joined.leader === this.id ? await this.#shareOut(joined) : [];
    const { assignment } = await this.#call('joining', (connection) =>
      syncGroupV1.api.async(connection, group, this.#generation, this.id, null, null, null, shares),
    );
    return decodeAssignment(assignment);
  }

  async heartbeat(): Promise<void> {
    await this.#call('group', (connection) =>
      heartbeatV1.api.async(connection, this.options.group, this.#generation, this.id, null),
    );
  }

  /** Spares the group the wait for the end of a session: ours, or that of the process before us. */
  async leave(memberId = this.id): Promise<void> {
    if (memberId === '') return;
    await this.#call('group', (connection) =>
      leaveGroupV1.api.async(connection, this.options.group, [{ memberId }]),
    ).catch((error: unknown) => (isExpelled(error) ? undefined : Promise.reject(error)));
  }

  /** By `nameOf`, for those of the partitions that have one. */
  async committed(partitions: readonly Partition[]): Promise<Map<string, Offset>> {
    const topics = byTopic(partitions).map(([name, own]) => ({
      name,
      partitionIndexes: own.map((each) => each.partition),
    }));
    const response = await this.#call('group', (connection) =>
      offsetFetchV3.api.async(connection, [{ groupId: this.options.group, memberEpoch: -1, topics }], false),
    );
    const offsets = response.topics.flatMap(({ name: topic, partitions }) =>
      partitions.map((each) => ({
        topic,
        partition: each.partitionIndex,
        offset: each.committedOffset,
        note: each.metadata ?? '',
      })),
    );
    return new Map(offsets.filter(({ offset }) => offset >= 0n).map((each) => [nameOf(each), each]));
  }

  async commit(offsets: readonly Offset[]): Promise<void> {
    const topics = byTopic(offsets).map(([name, own]) => ({
      name,
      partitions: own.map(({ partition, offset, note }) => ({
        partitionIndex: partition,
        committedOffset: offset,
        committedLeaderEpoch: -1,
        committedMetadata: note,
      })),
    }));
    await this.#call('group', (connection) =>
      offsetCommitV3.api.async(connection, this.options.group, this.#generation, this.id, null, topics),
    );
  }

  async #shareOut({ members, protocolName }: joinGroupV2.JoinGroupResponse) {
    const subscriptions = new Map(members.map(({ memberId, metadata }) => [memberId, decodeSubscription(metadata!)]));
    const topics = await this.cluster.learn([...new Set([...subscriptions.values()].flat())]);
    this.sharedOut = new Map([...topics].map(([name, { leaders }]) => [name, leaders.length]));
    const shares = ASSIGNORS[protocolName as Strategy](subscriptions, this.sharedOut);
    return members.map(({ memberId }) => ({
      memberId,
      assignment: encodeAssignment(shares.filter(({ member }) => member === memberId)),
    }));
  }

  async #call<Response>(purpose: 'joining' | 'group', request: (connection: Connection) => Promise<Response>) {
    const { group, rebalanceTimeoutMs } = this.options;
    const find = (connection: Connection) => findCoordinatorV1.api.async(connection, GROUP_KEY, [group]);
    this.#coordinator ??= (await this.cluster.askAny((broker) => broker.call(find))).coordinators[0]!;
    const timeoutMs = purpose === 'joining' ? rebalanceTimeoutMs + JOIN_MARGIN_MS : undefined;
    try {
      return await this.cluster.connect(this.#coordinator, purpose, timeoutMs).call(request);
    } catch (error) {
      if (hasCode(error, 'UNKNOWN_MEMBER_ID')) this.id = '';
      else if (!isRebalancing(error)) this.#coordinator = undefined;
      throw error;
    }
  }
}
