import { beforeAll, describe, expect, test } from 'vitest';
import { startAgent } from '../../support/agents.ts';
import { hasty } from '../../support/clocks.ts';
import { startHdfs } from '../../support/hdfs-cluster.ts';
import { startJavaClients, startKafka } from '../../support/kafka.ts';
import { freePort, scratchDirectory } from '../../support/scratch.ts';
import { componentsOn, eventually, expectSame, flowConfig, MEMORY, numbered, PROBE, runFlow } from './rig.ts';

let kafka;
let java;
const { sink, source, channel } = componentsOn(() => kafka.servers);

beforeAll(async () => {
  const quickToFence = { 'broker.session.timeout.ms': 6000, 'broker.heartbeat.interval.ms': 500 };
  kafka = await startKafka({
    brokers: 3,
    settings: () => ({ ...quickToFence, 'offsets.topic.replication.factor': 3 }),
  });
  java = startJavaClients(kafka.servers);
  return () => Promise.all([java.stop(), kafka.stop()]);
});

/** Feeds a flow numbered lines, as fast as it accepts them in small batches, until `finish` returns them all. */
function keepSending(flow, isPaced = true) {
  const sent = [];
  let isOver = false;
  const sending = (async () => {
    while (!isOver) {
      const lines = numbered(50, 'line', sent.length);
      sent.push(...lines);
      const { accepted } = await flow.sendAll(lines);
      await (isPaced ? accepted : new Promise((resolve) => setTimeout(resolve, 2)));
    }
  })();
  return {
    sent,
    async finish() {
      isOver = true;
      await sending;
      return sent;
    },
  };
}

describe('into HDFS', () => {
  let hdfs;
  beforeAll(async () => {
    hdfs = await startHdfs();
    return hdfs.stop;
  });
  const toHdfs = (folder) => ({
    type: 'hdfs',
    'hdfs.path': hdfs.uri + folder,
    'hdfs.fileType': 'DataStream',
    'hdfs.rollCount': 0,
    'hdfs.rollSize': 0,
    'hdfs.rollInterval': 0,
  });
  const linesIn = async (folder) => (await hdfs.run('dfs', '-cat', `${folder}/*`)).split('\n').slice(0, -1).sort();
  const moves = async (group) => {
    const before = await java.committed(group);
    await eventually(() => java.committed(group)).toBeGreaterThan(before);
  };

  test.each(['source', 'channel'])('the %s delivers exactly once across kill -9', async (kind) => {
    const topic = `killed-${kind}`;
    await java.create(topic, 3);
    const feed = keepSending(
      await runFlow(PROBE, channel(topic, { parseAsFlumeEvent: kind === 'channel' }), undefined),
    );
    const directory = scratchDirectory();
    const config =
      kind === 'source'
        ? flowConfig(source(topic), MEMORY, toHdfs(`/${topic}`))
        : flowConfig(undefined, channel(topic), toHdfs(`/${topic}`));
    for (let kills = 0; kills < 3; kills++) {
      const agent = startAgent(directory, config);
      await agent.printed(/for the group/);
      await moves(topic);
      await moves(topic);
      await agent.stop('SIGKILL');
    }
    const sent = await feed.finish();
    const last = startAgent(directory, config);
    await eventually(() => java.committed(topic)).toBe(sent.length);
    expect(await last.stop()).toBe(0);
    expectSame(await linesIn(`/${topic}`), sent.sort());
  });

  test('three collectors share a channel: adding and stopping one repeats nothing, and killing one loses nothing', async () => {
    await java.create('tier', 6);
    const edge = await runFlow(PROBE, channel('tier'), undefined);
    const start = async (partitions, directory = scratchDirectory()) => {
      const agent = startAgent(
        directory,
        flowConfig(undefined, channel('tier', { 'kafka.consumer.session.timeout.ms': 6000 }), toHdfs('/tier')),
      );
      await agent.printed(new RegExp(`reads (tier-\\d(, )?){${partitions}} for`));
      return { ...agent, directory };
    };
    const feed = keepSending(edge);
    const collectors = [];
    for (const partitions of [6, 3, 2]) {
      collectors.push(await start(partitions));
      await moves('tier');
    }
    expect(await collectors.shift().stop()).toBe(0);
    await moves('tier');
    const clean = await feed.finish();
    await eventually(() => java.committed('tier')).toBe(clean.length);

    const later = numbered(20_000, 'later');
    for (let first = 0; first < later.length; first += 500) {
      await (await edge.sendAll(later.slice(first, first + 500))).accepted;
      if (first === 10_000) await collectors[0].stop('SIGKILL');
    }
    await eventually(() => java.committed('tier')).toBe(clean.length + later.length);
    // Back again, it publishes the file that it had open.
    const returned = await start(3, collectors[0].directory);
    expect(await Promise.all([returned.stop(), collectors[1].stop()])).toEqual([0, 0]);
    const found = await linesIn('/tier');
    expectSame(
      found.filter((line) => line.startsWith('line')),
      clean.sort(),
    );
    expectSame([...new Set(found.filter((line) => line.startsWith('later')))], later.sort());
  });
});

test('a channel saves what no broker has confirmed at a stop, and writes it first after the next start', async () => {
  await java.create('saved', 1);
  const directory = scratchDirectory();
  const unreachable = channel('saved', { 'kafka.bootstrap.servers': `127.0.0.1:${await freePort()}` });
  for (const body of ['a', 'b']) {
    const flow = await runFlow(PROBE, unreachable, undefined, { directory, host: { clock: hasty(5000, 50) } });
    await flow.send(body);
    await flow.stop();
  }
  for (const body of ['c', 'd']) {
    const flow = await runFlow(PROBE, channel('saved'), undefined, { directory });
    await (await flow.send(body)).accepted;
    await flow.stop();
  }
  const reader = await runFlow(undefined, channel('saved'), PROBE);
  await eventually(reader.bodies).toEqual(['a', 'b', 'c', 'd']);
});

test('a leader that is killed under load costs no event, repeats none and keeps their order', async () => {
  await java.create('replicated', 3, { replicas: 3, configs: { 'min.insync.replicas': 2 } });
  // Broker 1 is the controller too.
  await eventually(async () =>
    (await java.ask('describe', { topic: 'replicated' })).map(({ leader }) => leader),
  ).toContain(2);
  const partition = (await java.ask('describe', { topic: 'replicated' })).findIndex(({ leader }) => leader === 2);
  const reader = await runFlow(source('replicated'), MEMORY, PROBE);
  const writer = await runFlow(
    PROBE,
    { ...MEMORY, capacity: 20_000 },
    sink('replicated', { defaultPartitionId: partition }),
  );
  const feed = keepSending(writer, false);
  const read = () => reader.counter('sink', 'k1', 'EventDrainSuccessCount');
  await eventually(read).toBeGreaterThan(10_000);
  await kafka.kill(2);
  const atKill = feed.sent.length;
  await eventually(read).toBeGreaterThan(atKill + 10_000);
  const sent = await feed.finish();
  await reader.drained(sent.length);
  expectSame(await java.values('replicated'), sent);
  expectSame(reader.bodies(), sent);
  expect(writer.log()).toMatch(/trying again/);
});
