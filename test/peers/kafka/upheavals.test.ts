import { beforeAll, expect, test } from 'vitest';
import { kafkaInputs } from '../../../src/engine/shared/kafka/inputs.ts';
import { load } from '../../support/in-process.ts';
import { startJavaClients, startKafka } from '../../support/kafka.ts';
import { probeSource } from '../../support/probes.ts';
import { componentsOn, eventually, flowConfig, MEMORY, numbered, PROBE, runFlow } from './rig.ts';

let kafka;
let java;
const { channel, sink, source } = componentsOn(() => kafka.servers);

beforeAll(async () => {
  kafka = await startKafka({ settings: () => ({ 'group.min.session.timeout.ms': 1000 }) });
  java = startJavaClients(kafka.servers);
  return () => Promise.all([java.stop(), kafka.stop()]);
});

test("a topic header stored in Flume's format does not send events back to an earlier topic", async () => {
  const wrapped = { useFlumeEventFormat: true };
  await Promise.all(['first', 'second', 'third'].map((topic) => java.create(topic)));
  await java.produce('first', numbered(10));
  const upstream = await runFlow(source('first'), MEMORY, sink('second', wrapped));
  await upstream.drained(10);
  await upstream.stop();
  // As in another process.
  kafkaInputs.clear();
  await (await runFlow(source('second', wrapped), MEMORY, sink('third'))).drained(10);
  expect([await java.values('first'), await java.values('third')]).toEqual([numbered(10), numbered(10)]);
});

test.each([
  ['shorter', 5],
  ['longer', 50],
])('a topic that is deleted and made again, %s, is read from its beginning', async (topic, count) => {
  await java.create(topic);
  const settings = { 'kafka.consumer.auto.offset.reset': 'latest', 'kafka.consumer.allow.auto.create.topics': false };
  const reader = await runFlow(source(topic, settings), MEMORY, PROBE);
  await eventually(reader.log).toMatch(`reads ${topic}-0`);
  await java.produce(topic, numbered(20, 'old'));
  await eventually(() => java.committed(topic)).toBe(20);
  await java.ask('delete', { topic });
  if (topic === 'longer') await eventually(reader.log).toMatch(/reads no partition|UNKNOWN_TOPIC/);
  await java.create(topic);
  await java.produce(topic, numbered(count, 'new'));
  await eventually(() => java.committed(topic)).toBe(count);
  expect(reader.bodies()).toEqual([...numbered(20, 'old'), ...numbered(count, 'new')]);
});

test('a topic that is made while the agent is stopped is read whole, unlike one that it is newly given', async () => {
  const matching = (pattern) =>
    source('away', { 'kafka.topics.regex': pattern, 'kafka.consumer.auto.offset.reset': 'latest' });
  await Promise.all(['away-1', 'aside-1'].map((topic) => java.produce(topic, ['history'])));
  const first = await runFlow(matching('away-.'), MEMORY, PROBE);
  await eventually(first.log).toMatch('reads away-1-0');
  await first.stop();

  await java.produce('away-2', ['meanwhile']);
  const second = await runFlow(matching('away-.'), MEMORY, PROBE, { directory: first.directory });
  await eventually(second.log).toMatch('away-2-0');
  await java.produce('away-2', ['later']);
  await eventually(second.bodies).toContain('later');
  expect(second.bodies()).toEqual(['meanwhile', 'later']);
  await second.stop();

  const third = await runFlow(matching('a(way|side)-.'), MEMORY, PROBE, { directory: first.directory });
  await eventually(third.log).toMatch('aside-1-0');
  await java.produce('aside-1', ['present']);
  await eventually(third.bodies).toEqual(['present']);
});

test('a topic that lacks the default partition is named, and holds up no other', async () => {
  await Promise.all([java.create('wide', 2), java.create('narrow')]);
  const writer = await runFlow(PROBE, MEMORY, sink('wide', { defaultPartitionId: 1 }));
  await writer.send({ body: 'astray', headers: { topic: 'narrow' } }, 'kept');
  await eventually(writer.log).toMatch(/defaultPartitionId is 1, but narrow has 1 partition/);
  await eventually(() => java.values('wide')).toEqual(['kept']);
});

test('a channel that loses its last sink in a reload leaves its partitions to others', async () => {
  await java.create('handed-on');
  const first = await runFlow(PROBE, channel('handed-on'), PROBE);
  await first.send('before');
  await eventually(() => java.committed('handed-on')).toBe(1);
  const input = probeSource();
  const { plan } = await load(flowConfig(PROBE, channel('handed-on')), { components: [input.component] });
  await first.agent.reload(plan);
  await eventually(() => first.counter('channel', 'c1', 'KafkaPartitionCount')).toBe(0);
  const second = await runFlow(undefined, channel('handed-on'), PROBE);
  await input.send('after');
  await eventually(second.bodies).toEqual(['after']);
});

// Last, as it ends the broker.
test('a member that is cut off from its coordinator stops reading, and says so', async () => {
  await java.create('cut-off');
  const reader = await runFlow(source('cut-off', { 'kafka.consumer.session.timeout.ms': 2000 }), MEMORY, PROBE);
  await eventually(reader.log).toMatch(/reads cut-off-0/);
  await kafka.kill();
  await eventually(reader.log).toMatch(/stops reading/);
});
