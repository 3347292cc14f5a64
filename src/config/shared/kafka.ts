import { parseLoginModule } from '../../protocols/kafka/jaas.ts';
import { COMPRESSIONS } from '../../protocols/kafka/record-batch.ts';
import type { Review } from '../declaration.ts';
import {
  choice,
  flag,
  group,
  integer,
  type Properties,
  parsed,
  type Settings,
  secret,
  text,
  unused,
} from '../property.ts';
import { addressOf, type ZooKeeperAddress, zooKeeperAddressOf } from './addresses.ts';

const INT32 = 2 ** 31 - 1;
const SIZED = 'Batches grow by themselves while earlier ones are in flight, up to `max.request.size`.';
const RETRIED = 'A failure is tried again after a growing pause.';
const BY_CONTENT = 'The content of the file decides.';
const BYTES = 'Keys and values are passed on as bytes.';
const OWN_COMMITS = 'An offset is committed once its events are safe.';
const BY_SYSTEM = 'The system sizes socket buffers.';

export const TOPIC_NAME = /^(?!\.\.?$)[\w.-]{1,249}$/;

export function topicName() {
  return text().regex(TOPIC_NAME, 'expected up to 249 letters, digits, dots, hyphens and underscores');
}

export function commaList(value: string): string[] {
  const items = value.split(/[\s,]+/).filter(Boolean);
  if (items.length === 0) throw new Error('expected one or more, separated by commas');
  return items;
}

function brokerList() {
  return parsed((value) =>
    commaList(value).map((broker) => {
      const address = addressOf(broker.replace(/^\w+:\/\//, ''));
      if (!address) throw new Error('expected host:port, or several separated by commas');
      return address;
    }),
  ).optional();
}

export const acks = () => choice(['all', '1', '0'], { '-1': 'all' });

const clientProperties = {
  'client.id': text().default('millrace').describe('Names the client in logs and quotas of the brokers.'),
  'request.timeout.ms': integer(1, INT32).default(30_000).describe('How long a broker may take to answer.'),
  'socket.connection.setup.timeout.ms': integer(1, INT32).default(10_000).describe('How long a connection may take.'),
  'metadata.max.age.ms': integer().default(30_000).describe('How soon new topics and partitions are noticed.'),
  'security.protocol': choice(['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL'])
    .default('PLAINTEXT')
    .describe('As the listener has it.'),
  'sasl.mechanism': choice(['GSSAPI', 'PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'])
    .default('GSSAPI')
    .describe('How to log in.'),
  'sasl.jaas.config': parsed(parseLoginModule)
    .meta({ secret: true })
    .optional()
    .describe('The login. By default `KafkaClient` in the file of `-Djava.security.auth.login.config`.'),
  'sasl.kerberos.service.name': text().optional().describe("The brokers' Kerberos name, by default `kafka`."),
  'ssl.truststore.location': text().optional().describe('A JKS, PKCS12 or PEM file with what vouches for the brokers.'),
  'ssl.truststore.password': secret().optional().describe('Opens the trust store.'),
  'ssl.keystore.location': text().optional().describe('A JKS, PKCS12 or PEM file with our key and certificate.'),
  'ssl.keystore.password': secret().optional().describe('Opens the key store.'),
  'ssl.key.password': secret().optional().describe('Opens the key in it, if that has another password.'),
  'ssl.enabled.protocols': parsed(commaList).optional().describe('Only these of `TLSv1.2` and `TLSv1.3`.'),
  'ssl.cipher.suites': parsed(commaList).optional().describe('Only these cipher suites, by their Java names.'),
  'ssl.disableTLSHostnameVerification': flag().default(false).describe('Accept a certificate for another host.'),
  'ssl.endpoint.identification.algorithm': text().optional().describe('Empty accepts a certificate for another host.'),
  'ssl.truststore.type': unused(BY_CONTENT),
  'ssl.keystore.type': unused(BY_CONTENT),
  'ssl.protocol': unused('The latest version that both sides have is used.'),
  'retry.backoff.ms': unused(RETRIED),
  'reconnect.backoff.ms': unused(RETRIED),
  'reconnect.backoff.max.ms': unused(RETRIED),
  'connections.max.idle.ms': unused('A connection that a broker has closed is opened again.'),
  'send.buffer.bytes': unused(BY_SYSTEM),
  'receive.buffer.bytes': unused(BY_SYSTEM),
  'sasl.*': group(secret()).describe('Reported like any other setting, and never shown.'),
  '*': group(text()).describe('Any other setting of the Java client is reported, and has no effect.'),
};

const producerProperties = {
  ...clientProperties,
  acks: acks().optional().describe('Which replicas must have a record: `all` by default. `0` counts as `1`.'),
  'enable.idempotence': flag().optional().describe('A retry stores nothing twice. On by default with `acks = all`.'),
  'compression.type': choice(COMPRESSIONS).default('none').describe('How record batches are compressed.'),
  'max.request.size': integer(1024, INT32)
    .default(1 << 20)
    .describe('The most bytes in a request. A larger event becomes a dead letter.'),
  'delivery.timeout.ms': integer()
    .default(120_000)
    .describe('How long a sink retries before it counts as failed. A channel never gives up.'),
  'linger.ms': unused(SIZED),
  'batch.size': unused(SIZED),
  'buffer.memory': unused('What is in flight is bounded at 16 MiB.'),
  'max.block.ms': unused('A full buffer slows the flow down, and never fails it.'),
  'max.in.flight.requests.per.connection': unused(
    'A partition gets five at a time with idempotence, else one, so its order holds.',
  ),
  retries: unused(RETRIED),
  'key.serializer': unused(BYTES),
  'value.serializer': unused(BYTES),
};

const consumerProperties = {
  ...clientProperties,
  'group.id': text().min(1).optional().describe('The consumer group, by default `flume`.'),
  'auto.offset.reset': choice(['earliest', 'latest', 'none'], { smallest: 'earliest', largest: 'latest' })
    .optional()
    .describe('Where a group with no offset starts: by default `latest` for a source, and `earliest` for a channel.'),
  'isolation.level': choice(['read_committed', 'read_uncommitted'])
    .default('read_committed')
    .describe('Whether aborted transactions are left out.'),
  'partition.assignment.strategy': text()
    .default('range')
    .describe("Java's `RangeAssignor` or `RoundRobinAssignor`, or both."),
  'session.timeout.ms': integer(1, INT32)
    .default(10_000)
    .describe('How long the group waits for a member that has died.'),
  'heartbeat.interval.ms': integer(1, INT32).default(1000).describe('How soon a rebalance is noticed.'),
  'max.poll.interval.ms': integer(1, INT32 >> 1)
    .default(60_000)
    .describe('How long a rebalance waits for a member. Half of it is for finishing its events.'),
  'fetch.min.bytes': integer(0, INT32).default(1).describe('A broker answers once it has this much.'),
  'fetch.max.wait.ms': integer(0, INT32).default(500).describe('Or after this long.'),
  'fetch.max.bytes': integer(1, INT32)
    .default(8 << 20)
    .describe('The most in one answer, unless a single batch is larger.'),
  'max.partition.fetch.bytes': integer(1, INT32)
    .default(4 << 20)
    .describe('The same for each partition.'),
  'allow.auto.create.topics': flag().default(true).describe('Let a broker create a topic that is not there.'),
  'enable.auto.commit': unused(OWN_COMMITS),
  'auto.commit.interval.ms': unused(OWN_COMMITS),
  'max.poll.records': unused('Batches are sized in bytes.'),
  'check.crcs': unused('Checksums are always checked.'),
  'key.deserializer': unused(BYTES),
  'value.deserializer': unused(BYTES),
};

type Prefixed<Prefix extends string, P> = { [Name in keyof P & string as `${Prefix}${Name}`]: P[Name] };

function prefixed<Prefix extends string, P extends Properties>(prefix: Prefix, properties: P): Prefixed<Prefix, P> {
  return Object.fromEntries(Object.entries(properties).map(([name, schema]) => [prefix + name, schema])) as Prefixed<
    Prefix,
    P
  >;
}

function below<S>(prefix: string, settings: object): S {
  const own = Object.entries(settings).filter(([name]) => name.startsWith(prefix));
  return Object.fromEntries(own.map(([name, value]) => [name.slice(prefix.length), value])) as S;
}

const PRODUCER = 'kafka.producer.';
const CONSUMER = 'kafka.consumer.';

export const clusterProperties = {
  'kafka.bootstrap.servers': brokerList().describe(
    'Required: some of the brokers, as `host:port`, separated by commas.',
  ),
  brokerList: brokerList().describe("Flume 1.6's name for `kafka.bootstrap.servers`."),
};

export const kafkaProducerProperties = {
  ...prefixed(PRODUCER, producerProperties),
  partitionIdHeader: text().optional().describe("The header that holds the number of an event's partition."),
  defaultPartitionId: integer(0, INT32)
    .optional()
    .describe('The partition of events without that header. Otherwise the `key` header decides.'),
};

export const kafkaConsumerProperties = {
  ...prefixed(CONSUMER, consumerProperties),
  groupId: text().min(1).optional().describe("Flume 1.6's name for `kafka.consumer.group.id`."),
  zookeeperConnect: text()
    .optional()
    .describe('Where a source looks the brokers up if none is named, as `host:port,host:port/root`.'),
  migrateZookeeperOffsets: flag().default(true).describe('`false` says that ZooKeeper holds no offsets of this group.'),
};

export type ClientSettings = Settings<typeof clientProperties>;
export type ClusterSettings = Settings<typeof clusterProperties>;
export type KafkaProducerSettings = ClusterSettings & Settings<typeof kafkaProducerProperties>;
export type KafkaConsumerSettings = ClusterSettings & Settings<typeof kafkaConsumerProperties>;

export const producerSettings = (settings: KafkaProducerSettings) =>
  below<Settings<typeof producerProperties>>(PRODUCER, settings);
export const consumerSettings = (settings: KafkaConsumerSettings) =>
  below<Settings<typeof consumerProperties>>(CONSUMER, settings);

/** The ways to share out partitions that a list of Java classes names, and that Millrace has. */
export function strategiesIn(classes: string): ('range' | 'roundrobin')[] {
  return [...new Set(classes.toLowerCase().match(/range|roundrobin/g))] as ('range' | 'roundrobin')[];
}

/** For a source that names no broker. There is no result if the text is no address. */
export function zooKeeperOf(settings: KafkaConsumerSettings): ZooKeeperAddress | undefined {
  if (settings['kafka.bootstrap.servers'] ?? settings.brokerList) return undefined;
  return zooKeeperAddressOf(settings.zookeeperConnect ?? '');
}

export function reviewCluster(settings: ClusterSettings, review: Review): void {
  if (settings['kafka.bootstrap.servers'] ?? settings.brokerList) return;
  const mend = 'Set kafka.bootstrap.servers to some of the brokers, as host:port.';
  if (review.isSet('zookeeperConnect'))
    review.error('zookeeperConnect', 'the brokers cannot be looked up with this', mend);
  else review.error('kafka.bootstrap.servers', 'is required', mend);
}

export function reviewProducer(settings: KafkaProducerSettings, review: Review): void {
  const own = producerSettings(settings);
  reviewClient(PRODUCER, own, review);
  if (own['enable.idempotence'] && (own.acks ?? 'all') !== 'all') {
    review.error(`${PRODUCER}enable.idempotence`, 'idempotence needs acks = all', `Remove ${PRODUCER}acks.`);
  }
  reviewAcks(`${PRODUCER}acks`, own.acks, review);
}

export function reviewAcks(property: string, value: string | undefined, review: Review): void {
  if ((value ?? 'all') === 'all') return;
  review.warn(
    property,
    'records are lost if their leader fails before it has copied them',
    'Remove it, to wait for all replicas.',
  );
}

export function reviewConsumer(settings: KafkaConsumerSettings, review: Review): void {
  const own = consumerSettings(settings);
  reviewClient(CONSUMER, own, review);
  if (strategiesIn(own['partition.assignment.strategy']).length === 0) {
    const mend = 'Add RangeAssignor or RoundRobinAssignor, for every member of the group.';
    review.error(`${CONSUMER}partition.assignment.strategy`, 'names no strategy that Millrace has', mend);
  }
  if (own['fetch.max.wait.ms'] >= own['request.timeout.ms']) {
    review.error(`${CONSUMER}fetch.max.wait.ms`, 'an idle fetch would time out', 'Keep it below request.timeout.ms.');
  }
  if (settings.zookeeperConnect && settings.migrateZookeeperOffsets) {
    const mend =
      'If Flume 1.7 or later has run this group, they are in Kafka already: set migrateZookeeperOffsets = false.';
    review.warn('zookeeperConnect', 'offsets in ZooKeeper are not read', mend);
  }
}

/** Without these, records would go elsewhere, be other records, or be less protected than the config says. */
const VITAL =
  /^(?:partitioner\.|interceptor\.classes$|transactional\.id$|ssl\.(?:keystore|truststore|engine)\.|sasl\.(?:login|client)\.(?:callback\.handler\.)?class$)/;

function reviewClient(prefix: string, own: ClientSettings, review: Review): void {
  for (const name of [...Object.keys(own['*']), ...Object.keys(own['sasl.*']).map((rest) => `sasl.${rest}`)]) {
    if (VITAL.test(name))
      review.error(prefix + name, 'is a setting of the Java client that Millrace cannot honour', 'Remove it.');
    else
      review.warn(prefix + name, 'is ignored: Millrace has no such Kafka setting', 'Remove it, or correct its name.');
  }
  const protocol = own['security.protocol'];
  if (own['sasl.jaas.config'] && !protocol.startsWith('SASL')) {
    review.warn(
      `${prefix}sasl.jaas.config`,
      'the login is not used',
      `Set ${prefix}security.protocol = SASL_SSL or SASL_PLAINTEXT.`,
    );
  }
  if (own['ssl.truststore.location'] && !protocol.endsWith('SSL')) {
    review.warn(
      `${prefix}ssl.truststore.location`,
      'connections are in plain text',
      `Set ${prefix}security.protocol = SSL or SASL_SSL.`,
    );
  }
}
