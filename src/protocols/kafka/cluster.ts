import { metadataV4 } from '@platformatic/kafka';
import type { Clock } from '../../core/clock.ts';
import { codedError, StoppedError } from '../../core/errors.ts';
import { addTo } from '../../core/maps.ts';
import { type Address, formatAddress } from '../net/address.ts';
import { Broker, type BrokerOptions } from './broker.ts';
import { evenIfPartial, refusal } from './errors.ts';

export interface ClusterOptions extends BrokerOptions {
  readonly bootstrap: readonly Address[];
  readonly createsTopics: boolean;
  readonly metadataMaxAgeMs: number;
  readonly clock: Clock;
}

export interface Partition {
  readonly topic: string;
  readonly partition: number;
}

export interface Topic {
  /** The broker that leads each partition, or -1. */
  readonly leaders: readonly number[];
  readonly error: Error | undefined;
  readonly isInternal: boolean;
  readonly learnedAt: number;
}

/** As Kafka's own tools write it. */
export const nameOf = ({ topic, partition }: Partition): string => `${topic}-${partition}`;

/** Requests list partitions topic by topic. */
export function byTopic<P extends Partition>(partitions: Iterable<P>): [topic: string, partitions: P[]][] {
  const topics = new Map<string, P[]>();
  for (const each of partitions) addTo(topics, each.topic, each);
  return [...topics];
}

/** What one client knows of a cluster, and its connections. Requests use the versions that all brokers have. */
export class Cluster {
  /** Known once any broker has answered. */
  id: string | undefined;
  readonly #topics = new Map<string, Topic>();
  readonly #connections = new Map<string, Broker>();
  #nodes = new Map<number, Address>();
  #informant: Address | undefined;
  #isClosed = false;

  constructor(readonly options: ClusterOptions) {}

  topic(name: string): Topic | undefined {
    return this.#topics.get(name);
  }

  leaderOf({ topic, partition }: Partition): number {
    return this.#topics.get(topic)?.leaders[partition] ?? -1;
  }

  /** Asks about these topics, or with `null` about all. */
  async learn(topics: readonly string[] | null): Promise<Map<string, Topic>> {
    const { createsTopics, clock } = this.options;
    const response = await this.askAny((broker) =>
      broker.call((connection) =>
        evenIfPartial(metadataV4.api.async(connection, topics && [...topics], createsTopics)),
      ),
    );
    this.id = response.clusterId ?? '';
    this.#nodes = new Map(response.brokers.map(({ nodeId, host, port }) => [nodeId, { host, port }]));
    const learned = new Map<string, Topic>();
    for (const { name, errorCode, isInternal, partitions } of response.topics) {
      const leaders = partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex).map((each) => each.leaderId);
      const error = errorCode === 0 ? undefined : refusal(errorCode, `topic ${name}`);
      learned.set(name!, { leaders, error, isInternal, learnedAt: clock.now() });
    }
    for (const [name, topic] of learned) this.#topics.set(name, topic);
    return learned;
  }

  /** Tries one broker after the other, beginning with the last that answered. */
  async askAny<Response>(ask: (broker: Broker) => Promise<Response>): Promise<Response> {
    const addresses = [this.#informant ?? [], ...this.#nodes.values(), ...this.options.bootstrap].flat();
    let failure: unknown;
    for (const address of new Map(addresses.map((each) => [formatAddress(each.host, each.port), each])).values()) {
      const broker = this.connect(address, 'questions');
      try {
        const response = await ask(broker);
        this.#informant = address;
        return response;
      } catch (error) {
        if (!broker.isBroken) throw error;
        failure ??= error;
      }
    }
    throw failure;
  }

  /** The connection that carries records to or from a leader. */
  leader(node: number, subject: string): Broker {
    const address = this.#nodes.get(node);
    if (!address) throw codedError('LEADER_NOT_AVAILABLE', `${subject} has no leader`);
    return this.connect(address, 'records');
  }

  /** A broker answers a connection's requests in turn, so each `purpose` that may have to wait gets its own. */
  connect(address: Address, purpose: string, requestTimeoutMs = this.options.requestTimeoutMs): Broker {
    if (this.#isClosed) throw new StoppedError();
    const key = `${purpose} ${formatAddress(address.host, address.port)}`;
    let broker = this.#connections.get(key);
    if (!broker || broker.isBroken) {
      broker = new Broker(address, { ...this.options, requestTimeoutMs });
      this.#connections.set(key, broker);
    }
    return broker;
  }

  close(): void {
    this.#isClosed = true;
    for (const broker of this.#connections.values()) broker.close();
  }
}
