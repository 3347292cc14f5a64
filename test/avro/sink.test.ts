import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { deferred } from '../../src/core/async.ts';
import { systemClock } from '../../src/core/clock.ts';
import { bodiesOf, flowConfig } from '../net/flow.ts';
import { LOOPBACK } from '../net/sockets.ts';
import { hasty } from '../support/clocks.ts';
import { load, runAgent } from '../support/in-process.ts';
import { configText, probeSource } from '../support/probes.ts';
import { freePort, scratchDirectory } from '../support/scratch.ts';
import { foreignReceiver, listen, numbered, runCollector, runTimedCollector, tailingConfig } from './support.ts';

const textOf = (lines) => `${lines.join('\n')}\n`;

async function runSender(lines, sink, { host, ...parts } = {}) {
  const directory = scratchDirectory();
  const file = join(directory, 'app.log');
  writeFileSync(file, textOf(lines));
  const agent = await runAgent(directory, tailingConfig(file, sink, parts), { host });
  const drained = () => agent.counter('sink', 'k1', 'EventDrainSuccessCount');
  return { ...agent, file, drained, hasDrained: (count) => expect.poll(drained).toBe(count) };
}

describe('towards a receiver that is not Millrace', () => {
  test('one call at a time, of batch-size events, and none twice when some fail', async () => {
    const receiver = await foreignReceiver((call) => (call % 20 === 0 ? 'FAILED' : 'OK'));
    const { hasDrained, logged } = await runSender(numbered(3000), { port: receiver.port, 'batch-size': 50 });
    await hasDrained(3000);
    expect(receiver.bodies).toEqual(numbered(3000));
    expect([Math.max(...receiver.sizes), receiver.mostAtOnce]).toEqual([50, 1]);
    expect(logged.join('\n')).toContain('FAILED: its channel is full, or its transactionCapacity is below batch-size');
  });

  test('settling what it had acknowledged before an outage does not pass for the end of that', async () => {
    let isDown = false;
    const [gate, source] = [deferred(), probeSource()];
    const receiver = await foreignReceiver((call) => {
      isDown ||= call === 3;
      return isDown ? 'FAILED' : gate.promise.then(() => 'OK');
    });
    const config = configText({
      sources: { r1: { type: 'probe', channels: 'c1' } },
      channels: { c1: { type: 'memory' } },
      sinks: { k1: { type: 'avro', channel: 'c1', hostname: LOOPBACK, port: receiver.port } },
    });
    const { logged, counter } = await runAgent(scratchDirectory(), config, { components: [source.component] });
    for (const body of ['a', 'b', 'c']) await source.send(body);
    gate.resolve();
    await expect.poll(() => counter('sink', 'k1', 'EventWriteFail'), { timeout: 5000 }).toBeGreaterThan(2);
    expect(counter('sink', 'k1', 'EventDrainSuccessCount')).toBe(2);
    expect(logged.join()).not.toContain('working again');
    isDown = false;
    await expect.poll(() => logged.join(), { timeout: 5000 }).toContain('working again');
    expect(receiver.bodies).toEqual(['a', 'b', 'c']);
  });

  test('progress with a slow one is committed before the batch is through', async () => {
    let allowed = 0;
    const receiver = await foreignReceiver(async (call) => {
      while (call > allowed) await new Promise((resolve) => setTimeout(resolve, 5));
      return 'OK';
    });
    const { drained, hasDrained } = await runSender(numbered(30_000), { port: receiver.port });
    await expect.poll(() => allowed++ && drained(), { interval: 100 }).toBeGreaterThan(0);
    expect(drained()).toBeLessThan(30_000);
    allowed = Number.POSITIVE_INFINITY;
    await hasDrained(30_000);
    expect(receiver.bodies).toEqual(numbered(30_000));
  });

  test('reset-connection-interval replaces the connection between requests', async () => {
    let aheadMs = 0;
    const clock = { ...systemClock, now: () => Date.now() + aheadMs };
    const { port, sockets, bodies } = await foreignReceiver();
    const { file, hasDrained } = await runSender(
      ['a'],
      { port, 'reset-connection-interval': 600 },
      { host: { clock } },
    );
    await hasDrained(1);
    appendFileSync(file, 'b\n');
    await hasDrained(2);
    expect(sockets.length).toBe(1);
    aheadMs = 600_000;
    appendFileSync(file, 'c\n');
    await hasDrained(3);
    expect([sockets.length, bodies]).toEqual([2, ['a', 'b', 'c']]);
  });
});

describe('towards Millrace', () => {
  test('every line arrives once and in order over connections that keep breaking', async () => {
    const collector = await runCollector();
    const { port, sockets } = await listen((socket) => {
      const onward = createConnection(collector.port, LOOPBACK).on('error', () => {});
      socket.pipe(onward).pipe(socket);
      socket.on('close', () => onward.end());
      socket.on('data', () => sockets.length <= 4 && socket.bytesRead > sockets.length * 900_000 && socket.destroy());
    });
    const lines = numbered(60_000, 'x'.repeat(150));
    await (await runSender(lines, { port })).hasDrained(lines.length);
    expect(sockets.length).toBe(5);
    expect(collector.counted('EventReceivedCount')).toBeGreaterThan(lines.length);
    expect(bodiesOf(collector.events).join()).toBe(lines.join());
  });

  test('events are settled only once the receiver’s sink has them, and waiting for that causes no storm', async () => {
    const collector = await runCollector({}, { stalled: true, channel: { capacity: 1_000_000 } });
    const lines = numbered(50_000, 'x'.repeat(150));
    const sink = { port: collector.port, 'request-timeout': 1_000_000 };
    const sender = await runSender(lines, sink, { host: { clock: hasty(1_000_000, 5000) } });
    await expect.poll(() => sender.counter('sink', 'k1', 'EventWriteFail')).toBeGreaterThanOrEqual(3);
    expect(sender.drained()).toBe(0);
    expect(collector.counted('EventReceivedCount')).toBeLessThan(2000);
    collector.release();
    await sender.hasDrained(lines.length);
    expect(bodiesOf(collector.events).join()).toBe(lines.join());
  });

  test('over three tiers, the first settles only what the last has written', async () => {
    const collector = await runCollector({}, { stalled: true });
    const port = await freePort();
    const relay = { type: 'avro', bind: LOOPBACK, port };
    await runAgent(scratchDirectory(), flowConfig(relay, { type: 'avro', hostname: LOOPBACK, port: collector.port }));
    const lines = numbered(20_000, 'x'.repeat(150));
    const sender = await runSender(lines, { port });
    await expect.poll(() => collector.counted('EventAcceptedCount')).toBeGreaterThan(0);
    expect(sender.drained()).toBe(0);
    collector.release();
    await sender.hasDrained(lines.length);
    expect(bodiesOf(collector.events).join()).toBe(lines.join());
  });

  test('headers and filtered input pass', async () => {
    const { port, events } = await runCollector();
    const source = {
      interceptors: 'odd digit',
      'interceptors.odd.type': 'regex_filter',
      'interceptors.odd.regex': '[13579]$',
      'interceptors.digit.type': 'regex_extractor',
      'interceptors.digit.regex': '([1-5])$',
      'interceptors.digit.serializers': 's',
      'interceptors.digit.serializers.s.name': 'digit',
      'headers.f.site': 'a',
    };
    await (await runSender(numbered(10), { port }, { source })).hasDrained(5);
    expect(events).toEqual(
      [1, 3, 5, 7, 9].map((n) => ({ body: `line ${n}`, headers: { site: 'a', ...(n <= 5 && { digit: `${n}` }) } })),
    );
  });

  test('the receiver forgets the streams of finished files, and others after long disuse', async () => {
    let aheadMs = 0;
    const clock = { ...hasty(60_000, 3000), now: () => Date.now() + aheadMs };
    const { port, bodies, counted } = await runTimedCollector(clock);
    const directory = scratchDirectory();
    const spoolDir = join(directory, 'spool');
    mkdirSync(spoolDir);
    await runAgent(directory, flowConfig({ type: 'spooldir', spoolDir }, { type: 'avro', hostname: LOOPBACK, port }));
    let files = 0;
    const hasForgottenSome = async () => {
      writeFileSync(join(spoolDir, `${++files}.log`), 'line\n');
      await expect.poll(() => bodies.length).toBe(files);
      aheadMs += 61_000;
      return counted('SenderStreamCount') < files;
    };
    await expect.poll(hasForgottenSome).toBe(true);
    expect(counted('SenderStreamCount')).toBeGreaterThan(0);
    aheadMs += 31 * 86_400_000;
    await expect.poll(() => counted('SenderStreamCount')).toBe(0);
  });
});

test.each([
  [{ hostname: LOOPBACK }, 'error', 'port'],
  [{ hosts: 'a b', 'hosts.a': 'localhost:1', 'client.type': 'default_failover' }, 'error', 'hosts'],
  [{ hosts: 'a', 'hosts.a': 'localhost' }, 'error', 'hosts.a'],
  [{ hostname: LOOPBACK, port: 1, ssl: true, truststore: 'ca.pem' }, 'warning', 'truststore'],
  [{ hostname: LOOPBACK, port: 1, 'request-timeout': 30 }, 'warning', 'request-timeout'],
  [{ hostname: LOOPBACK, port: 1, 'compression-type': 'gzip' }, 'warning', 'compression-type'],
])('%o is reported', async (properties, severity, key) => {
  const { findings } = await load(flowConfig({ type: 'seq' }, { type: 'avro', ...properties }));
  expect(findings).toMatchObject([{ severity, key: `a1.sinks.k1.${key}` }]);
});
