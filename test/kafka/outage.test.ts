import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { codedError } from '../../src/core/errors.ts';
import { KafkaWriter } from '../../src/engine/shared/kafka/writer.ts';
import { Cluster } from '../../src/protocols/kafka/cluster.ts';
import { startAgent } from '../support/agents.ts';
import { runAgent } from '../support/in-process.ts';
import { configText, probeSource } from '../support/probes.ts';
import { freePort, scratchDirectory } from '../support/scratch.ts';

function allThree(port) {
  const kafka = { type: 'kafka', 'kafka.bootstrap.servers': `127.0.0.1:${port}` };
  return configText({
    sources: {
      r1: { ...kafka, 'kafka.topics': 't', channels: 'c1' },
      r2: { type: 'seq', totalEvents: 5, channels: 'c1' },
    },
    channels: { c1: { type: 'memory' }, c2: kafka },
    sinks: { k1: { ...kafka, channel: 'c1' }, k2: { type: 'null', channel: 'c2' } },
  });
}

test('a broker that is down is waited for, and the agent starts and stops without it', async () => {
  const port = await freePort();
  const agent = startAgent(scratchDirectory(), allThree(port));
  await agent.printed(/started a1/);
  for (const subject of ['source r1', 'channel c2', 'sink k1']) {
    await agent.printed(new RegExp(`${subject}.*cannot connect to Kafka at 127.0.0.1:${port}.*ECONNREFUSED`));
  }
  expect(await agent.stop()).toBe(0);
});

test('nor does a broker that never answers hold up a stop', async () => {
  const server = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const connected = once(server, 'connection');
  const config = allThree(server.address().port).replace('a1.sources = r1 r2', 'a1.sources = r1');
  const agent = startAgent(scratchDirectory(), config);
  await Promise.all([agent.printed(/started a1/), connected]);
  expect(await agent.stop()).toBe(0);
});

test.each([
  [{ topic: 'denied' }, 'denied is refused'],
  [{ topic: 'small', partition: '1' }, 'partition 1, but small has 1'],
])('with waitForTopics, %j is an outage, and nothing overtakes it', async (headers, reason) => {
  onTestFinished(() => void vi.restoreAllMocks());
  const error = codedError('TOPIC_AUTHORIZATION_FAILED', 'denied is refused');
  vi.spyOn(Cluster.prototype, 'learn').mockResolvedValue(new Map([['denied', { error }]]));
  vi.spyOn(Cluster.prototype, 'topic').mockImplementation((name) =>
    name === 'denied' ? undefined : { leaders: [1], learnedAt: Date.now() },
  );
  const write = vi.spyOn(KafkaWriter.prototype, 'write');
  const source = probeSource();
  const sink = { 'kafka.bootstrap.servers': `127.0.0.1:${await freePort()}`, partitionIdHeader: 'partition' };
  const config = configText({
    sources: { r1: { type: 'probe', channels: 'c1' } },
    channels: { c1: { type: 'memory' } },
    sinks: { k1: { type: 'kafka', channel: 'c1', waitForTopics: true, ...sink } },
  });
  const { logged, counter } = await runAgent(scratchDirectory(), config, { components: [source.component] });
  await source.send('before', { body: 'held', headers }, 'after');
  await expect.poll(() => logged.join(), { timeout: 10_000 }).toContain(reason);
  expect(counter('sink', 'k1', 'DeadLetterCount')).toBe(0);
  expect(write).not.toHaveBeenCalled();
});
