import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startAnswering } from './answering.ts';
import { projectPath, startChild } from './child.ts';
import { freePorts } from './hdfs-cluster.ts';

const QUICK_START = '-Xmx400m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC';
const PORTS_PER_BROKER = 10;

/**
 * A cluster of brokers, numbered from 1, of which the first is also the controller. `settings(port, node)` gives each
 * its properties. The caller stops it.
 */
export async function startKafka({
  peer = 'kafka',
  brokers = 1,
  settings = (_port, _node) => ({}),
  javaOptions = QUICK_START,
  parent = tmpdir(),
} = {}) {
  const directory = mkdtempSync(join(parent, 'millrace-kafka-'));
  const first = await freePorts();
  const nodes = Array.from({ length: brokers }, (_, index) => index + 1);
  const portOf = (node) => first + (node - 1) * PORTS_PER_BROKER;
  const running = new Map();
  const cluster = {
    directory,
    port: first,
    servers: nodes.map((node) => `127.0.0.1:${portOf(node)}`).join(','),
    async start(node = 1) {
      const port = portOf(node);
      const place = { 'node.id': node, 'controller.quorum.voters': `1@127.0.0.1:${first + 1}` };
      const role = node === 1 ? {} : { 'process.roles': 'broker', listeners: `PLAINTEXT://127.0.0.1:${port}` };
      const properties = Object.entries({ ...place, ...role, ...settings(port, node) }).map((pair) => pair.join('='));
      const args = ['server', join(directory, `${node}`), `${port}`, ...properties];
      const env = { ...process.env, JAVA_OPTS: javaOptions };
      running.set(node, startChild(projectPath(`peers/${peer}/run`), args, { env }));
      await running.get(node).printed(/Kafka Server started/);
    },
    kill: (node = 1) => running.get(node).stop('SIGKILL'),
    async stop() {
      await Promise.all([...running.keys()].map((node) => cluster.kill(node)));
      rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
    },
  };
  await Promise.all(nodes.map((node) => cluster.start(node))).catch(async (error) => {
    await cluster.stop();
    throw error;
  });
  return cluster;
}

/** Kafka's Java clients, in one JVM for many requests. `peers/kafka/Clients.java` lists them. The caller stops it. */
export function startJavaClients(servers) {
  const { ask, stop } = startAnswering('peers/kafka/run', ['clients'], { servers });
  return {
    ask,
    create: (topic, partitions = 1, rest = {}) => ask('create', { topic, partitions, ...rest }),
    /** A record is its value, or has one. */
    produce: (topic, records, rest = {}) =>
      ask('produce', {
        topic,
        records: records.map((each) => (typeof each === 'string' ? { value: each } : each)),
        ...rest,
      }),
    consume: (topic) => ask('consume', { topic }),
    values: async (topic) => (await ask('consume', { topic })).map(({ value }) => value),
    /** The sum of a group's offsets. */
    committed: (group) => ask('committed', { group }),
    stop,
  };
}
