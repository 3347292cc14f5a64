/** The servers that flows share. Agents reach them through gates, and the checker directly. */
import pg from 'pg';
import { startDatabase } from '../test/support/databases.ts';
import { startGate } from '../test/support/gate-server.ts';
import { startHdfsDaemons } from '../test/support/hdfs-cluster.ts';
import { startJavaClients, startKafka } from '../test/support/kafka.ts';

export type Gate = Awaited<ReturnType<typeof startGate>>;

export interface Server {
  readonly kind: string;
  kill(): Promise<unknown>;
  start(): Promise<unknown>;
}

export interface Peer {
  readonly servers: readonly Server[];
  readonly gates: readonly Gate[];
  /** What agents need to find it. */
  readonly env?: NodeJS.ProcessEnv;
  isDown?: boolean;
  stop(): Promise<unknown>;
}

const turns = new WeakMap<Peer, Promise<unknown>>();

/** One server is down at a time, and none while a destination is read. */
export function exclusively<T>(peer: Peer, work: () => Promise<T>): Promise<T> {
  const turn = (turns.get(peer) ?? Promise.resolve()).then(work, work);
  turns.set(peer, turn);
  return turn;
}

const NODES = [1, 2];

async function hdfs() {
  const settings = { 'dfs.replication': NODES.length, 'dfs.blocksize': '128k' };
  const cluster = await startHdfsDaemons({ dataNodes: NODES.length, settings });
  const gate = await startGate(cluster.port);
  return {
    cluster,
    uri: `hdfs://127.0.0.1:${gate.port}`,
    env: { HADOOP_CONF_DIR: cluster.confDirectory },
    gates: [gate],
    servers: NODES.map((node) => ({
      kind: 'DataNode',
      kill: () => cluster.daemon('datanode', node).stop('SIGKILL'),
      start: () => cluster.start('datanode', node),
    })),
    stop: cluster.stop,
  };
}

async function kafka() {
  const gates = await Promise.all(NODES.map(() => startGate(undefined)));
  // Clients go where a broker says that it is, so each has a second listener that names its gate.
  const settings = (port: number, node: number) => {
    const gate = gates[node - 1];
    gate.target = port + 2;
    const direct = `PLAINTEXT://127.0.0.1:${port}`;
    const controller = node === 1 ? `,CONTROLLER://127.0.0.1:${port + 1}` : '';
    return {
      listeners: `${direct},GATED://127.0.0.1:${gate.target}${controller}`,
      'advertised.listeners': `${direct},GATED://127.0.0.1:${gate.port}`,
      'listener.security.protocol.map': 'CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,GATED:PLAINTEXT',
      'offsets.topic.replication.factor': NODES.length,
      'group.min.session.timeout.ms': 1000,
      'broker.session.timeout.ms': 6000,
      'broker.heartbeat.interval.ms': 1000,
    };
  };
  const cluster = await startKafka({ brokers: NODES.length, settings });
  const java = startJavaClients(cluster.servers);
  return {
    java,
    bootstrap: gates.map(({ port }) => `127.0.0.1:${port}`).join(','),
    create: (topic: string, partitions: number) => java.create(topic, partitions, { replicas: NODES.length }),
    gates,
    servers: NODES.map((node) => ({
      kind: 'broker',
      kill: () => cluster.kill(node),
      start: () => cluster.start(node),
    })),
    stop: () => Promise.all([java.stop(), cluster.stop()]),
  };
}

async function postgres() {
  const database = await startDatabase('postgres');
  const { port, user, password } = database;
  const gate = await startGate(port);
  const pool = new pg.Pool({ host: '127.0.0.1', port, user, password, database: 'test' }).on('error', () => {});
  return {
    pool,
    sql: database.sql,
    login: { url: `jdbc:postgresql://127.0.0.1:${gate.port}/test`, user, password },
    gates: [gate],
    servers: [{ kind: 'PostgreSQL', kill: database.kill, start: database.start }],
    stop: () => Promise.all([pool.end(), database.stop()]),
  };
}

const none = async () => ({ servers: [], gates: [], stop: async () => {} });

export const PEERS = { none, postgres, hdfs, kafka };
export type PeerName = keyof typeof PEERS;
export type PeerOf<Name extends PeerName> = Awaited<ReturnType<(typeof PEERS)[Name]>>;
