import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { deferred } from '../../src/core/async.ts';
import { localDisk } from '../../src/core/local-disk.ts';
import { sinkConformance } from '../conformance/sink-suite.ts';
import { startActiveMq } from '../support/activemq.ts';
import { gateTo } from '../support/gate.ts';
import { runAgent } from '../support/in-process.ts';
import { configText, probeSinks } from '../support/probes.ts';
import { freePort, scratchDirectory } from '../support/scratch.ts';
import { PATIENTLY, sinkFlow } from '../support/sink-flow.ts';

let broker;
beforeAll(async () => {
  broker = await startActiveMq();
}, 180_000);
afterAll(() => broker?.stop());

let queues = 0;
const numbered = (from, to) => Array.from({ length: to - from }, (_, index) => `event ${from + index}`);
const newQueue = (scheme = 'tcp') => ({
  type: 'jms',
  providerURL: broker.url(scheme),
  destinationName: `q${++queues}`,
  destinationType: 'QUEUE',
});
const counts = (name, wanted) => expect.poll(() => broker.run('count', name), PATIENTLY).toMatchObject(wanted);

async function consume(settings, { directory = scratchDirectory(), channel = {}, host = {} } = {}) {
  const sinks = probeSinks();
  const config = configText({
    sources: { r1: { ...settings, channels: 'c1' } },
    channels: { c1: { type: 'memory', capacity: 10_000, ...channel } },
    sinks: { k1: { type: 'probe', channel: 'c1' } },
  });
  const running = await runAgent(directory, config, { components: [sinks.component], host });
  return {
    ...running,
    events: () => sinks.events('k1'),
    bodies: () => sinks.bodies('k1'),
    gets: (bodies) => expect.poll(() => sinks.bodies('k1'), PATIENTLY).toEqual(bodies),
    logs: (pattern) => expect.poll(() => running.logged.join('\n'), PATIENTLY).toMatch(pattern),
  };
}

describe.each([
  ['tcp', 'ssl'],
  ['amqp', 'amqps'],
])('the jms source over %s', (scheme, tlsScheme) => {
  test('converts each kind of message as Flume does, and sets aside those that have no body for it', async () => {
    const queue = newQueue(scheme);
    // The broker itself garbles such a property on the way to AMQP.
    const s = scheme === 'tcp' ? 'é😀' : 'é';
    const properties = {
      s,
      i: -7,
      b: true,
      l: { long: '9007199254740993' },
      f: { float: 1.1 },
      d: { double: 2e7 },
    };
    await broker.run('send', queue.destinationName, [
      { text: 'naïve\n\0😀', properties },
      { map: { a: 1 } },
      { base64: '/wAB' },
      { stream: ['x', 2] },
      { object: 'hi' },
      { properties: { only: 'headers' } },
      'x'.repeat(3_000_000),
    ]);
    const flow = await consume(queue);
    await counts(queue.destinationName, { waiting: 0 });
    await expect.poll(() => flow.events().length, PATIENTLY).toBe(5);
    const counted = scheme === 'tcp' ? { JMSXDeliveryCount: '1' } : {};
    const [text, bytes, object, empty, large] = flow.events();
    expect(text).toEqual({
      body: Buffer.from('naïve\n\0😀'),
      headers: { ...counted, s, i: '-7', b: 'true', l: '9007199254740993', f: '1.1', d: '2.0E7' },
    });
    expect([bytes.body.toString('hex'), object.body.toString('hex')]).toEqual(['ff0001', 'aced0005740002686979']);
    expect(empty).toEqual({ body: Buffer.alloc(0), headers: { ...counted, only: 'headers' } });
    expect(large.body.length).toBe(3_000_000);
    expect(flow.counter('source', 'r1', 'DeadLetterCount')).toBe(2);
  });

  test("takes a Flume config: failover, JNDI, a selector, a password file and the converter's charset", async () => {
    const [queue, directory] = [newQueue(scheme), scratchDirectory()];
    writeFileSync(join(directory, 'password'), '\uFEFFalice-secret \r\n');
    writeFileSync(join(directory, 'jndi.properties'), `\uFEFFqueue.orders = ${queue.destinationName} \r\n\r\n`);
    const messages = [
      ['café', 9],
      ['skipped', 1],
      ['日本', 9],
    ].map(([text, level]) => ({ text, properties: { level } }));
    await broker.run('send', queue.destinationName, messages);
    const settings = {
      ...queue,
      initialContextFactory: 'org.apache.activemq.jndi.ActiveMQInitialContextFactory',
      providerURL: `failover:(tcp://127.0.0.1:${await freePort()},${broker.url(scheme)})?randomize=false`,
      destinationLocator: 'JNDI',
      destinationName: 'orders',
      messageSelector: 'level > 5',
      userName: 'alice',
      passwordFile: join(directory, 'password'),
      'converter.converter.charset': 'ISO-8859-1',
    };
    const flow = await consume(settings, { host: { confDirectory: directory } });
    await counts(queue.destinationName, { waiting: 1 });
    await expect.poll(() => flow.events().map(({ body }) => body.toString('latin1')), PATIENTLY).toEqual(['café']);
    expect(flow.counter('source', 'r1', 'DeadLetterCount')).toBe(1);
  });

  test.each([
    [
      "the other protocol's port",
      () => ({ providerURL: `${scheme}://127.0.0.1:${broker.ports[scheme === 'tcp' ? 'amqp' : 'tcp']}` }),
      scheme === 'tcp' ? /AMQP.*write amqp:/ : /OpenWire, so write tcp:/,
    ],
    ['a wrong password', () => ({ userName: 'alice', password: 'not-the-one' }), /refused the login/],
    ['a malformed selector', () => ({ messageSelector: 'level >' }), /amqp:invalid-field|InvalidSelectorException/],
    ['a certificate that nobody vouches for', () => ({ providerURL: broker.url(tlsScheme) }), /certificate/],
  ])('explains %s', async (_, settings, explanation) => {
    const flow = await consume({ ...newQueue(scheme), ...settings() });
    await flow.logs(explanation);
    expect(flow.logged.join()).not.toContain('not-the-one');
  });

  test('acknowledges nothing before the channel has synced it', async () => {
    const [queue, directory] = [newQueue(scheme), scratchDirectory()];
    let held;
    const disk = Object.create(localDisk);
    disk.open = async (...args) => {
      const file = await localDisk.open(...args);
      const sync = file.sync.bind(file);
      return Object.assign(file, { sync: () => Promise.resolve(held?.promise).then(sync) });
    };
    const channel = { type: 'file', checkpointDir: join(directory, 'checkpoint'), dataDirs: join(directory, 'data') };
    const flow = await consume(queue, { directory, channel, host: { disk } });
    held = deferred();
    await broker.run('send', queue.destinationName, numbered(0, 3));
    await expect.poll(() => flow.counter('source', 'r1', 'EventReceivedCount'), PATIENTLY).toBeGreaterThan(0);
    // A round trip through the broker, in which an early acknowledgement would have arrived.
    await broker.run('send', 'elsewhere', ['x']);
    expect(await broker.run('count', queue.destinationName)).toMatchObject({ waiting: 3 });
    held.resolve();
    await counts(queue.destinationName, { waiting: 0 });
  });

  test('repeats nothing across a stop in full flow', async () => {
    const [queue, directory] = [newQueue(scheme), scratchDirectory()];
    const count = scheme === 'tcp' ? 5000 : 1300;
    await broker.run('send', queue.destinationName, numbered(0, count));
    const first = await consume(queue, { directory });
    await expect.poll(() => first.bodies().length, { ...PATIENTLY, interval: 1 }).toBeGreaterThan(0);
    await first.stop();
    const second = await consume(queue, { directory });
    await second.gets(numbered(first.bodies().length, count));
    await counts(queue.destinationName, { waiting: 0 });
  });

  test('has a durable subscription keep what is published while it is away, over TLS', async () => {
    const settings = {
      ...newQueue(tlsScheme),
      truststore: broker.certificate('authority.crt'),
      destinationType: 'topic',
      destinationName: `news.${scheme}`,
      createDurableSubscription: true,
      durableSubscriptionName: 'all',
      clientId: scheme,
    };
    const first = await consume(settings);
    await broker.run('send', `topic://news.${scheme}`, ['before']);
    await first.gets(['before']);
    const rival = await consume(settings);
    await rival.logs(/already connected/);
    await rival.stop();
    await first.stop();
    await broker.run('send', `topic://news.${scheme}`, numbered(0, 1200));
    // A subscription that AMQP has made is the same one for OpenWire.
    await (await consume({ ...settings, providerURL: broker.url('auto') })).gets(numbered(0, 1200));
  });
});

describe('over OpenWire', () => {
  test('compressed bodies are inflated, up to the limit', async () => {
    const queue = newQueue();
    const messages = [
      { text: 'é😀' },
      { base64: '/wAB' },
      { object: 'hi' },
      { map: { a: 1 } },
      { text: 'x'.repeat(70_000) },
    ];
    await broker.run('send', queue.destinationName, [
      ...messages.map((message) => ({ ...message, compressed: true })),
      { text: '', properties: { JMSXGroupID: 'g', JMSXGroupSeq: 3 } },
    ]);
    const flow = await consume({ ...queue, maxMessageBytes: 65_536 });
    await expect
      .poll(() => flow.events().map(({ body }) => body.toString('hex')), PATIENTLY)
      .toEqual(['c3a9f09f9880', 'ff0001', 'aced0005740002686979', '']);
    expect(flow.events()[3].headers).toEqual({ JMSXDeliveryCount: '1', JMSXGroupID: 'g', JMSXGroupSeq: '3' });
    await counts(queue.destinationName, { waiting: 0 });
    expect(flow.counter('source', 'r1', 'DeadLetterCount')).toBe(2);
  });

  test('a message above the limit stays with the broker, and holds up no other', async () => {
    const [queue, large] = [newQueue(), 'x'.repeat(200_000)];
    await broker.run('send', queue.destinationName, ['a', large, 'b', large, large, 'c']);
    const flow = await consume({ ...queue, maxMessageBytes: 65_536 });
    await flow.gets(['a', 'b', 'c']);
    await flow.logs(/left with the broker: raise maxMessageBytes/);
    await flow.stop();
    const raised = await consume(queue);
    await raised.gets([large, large, large]);
    expect(raised.events()[0].headers).toEqual({ JMSXDeliveryCount: '1' });
  });

  test('a wildcard and a list name several queues', async () => {
    for (const name of ['all.a', 'all.b', 'other']) await broker.run('send', name, [name]);
    const flow = await consume({ ...newQueue(), destinationName: 'all.*,other?consumer.exclusive=true' });
    await expect.poll(() => flow.bodies().sort(), PATIENTLY).toEqual(['all.a', 'all.b', 'other']);
    for (const name of ['all.a', 'all.b', 'other']) await counts(name, { waiting: 0 });
  });

  test('an idle connection is kept alive, and a silent one is given up', async () => {
    const [queue, gate] = [newQueue(), await gateTo(broker.ports.tcp)];
    const flow = await consume({
      ...queue,
      providerURL: `tcp://127.0.0.1:${gate.port}?wireFormat.maxInactivityDuration=900`,
    });
    // By then the broker would have dropped a client that sends nothing.
    const before = gate.replies;
    await expect.poll(() => gate.replies - before, PATIENTLY).toBeGreaterThan(6);
    expect(flow.logged.join()).not.toMatch(/cannot be used/);
    gate.isMute = true;
    await flow.logs(/silent for 1800 ms/);
  });

  test("the sink sends any text, and sets aside what is above the broker's own limit", async () => {
    const queue = newQueue();
    const flow = await sinkFlow(queue);
    await flow.send(
      { body: Buffer.from('\0é😀'), headers: { é: '\0😀' } },
      'x'.repeat(5 << 20),
      { body: Buffer.from('x'), headers: { ['n'.repeat(70_000)]: '' } },
      '',
    );
    await flow.settles(2, 2);
    expect(await broker.run('take', queue.destinationName)).toMatchObject([
      { text: '\0é😀', properties: { é: '\0😀' } },
      { text: '' },
    ]);
  });

  test('the sink settles nothing of a transaction in which the broker has refused a message', async () => {
    const queue = newQueue();
    const flow = await sinkFlow(queue);
    await flow.send({ body: Buffer.from('a'), headers: { isForbidden: 'true' } }, 'b');
    await flow.logs(/this message is forbidden/);
    expect(await broker.run('count', queue.destinationName)).toEqual({ waiting: 0 });
  });

  test("a batch may be larger than the queue's memory", async () => {
    const queue = { ...newQueue(), destinationName: 'small.q' };
    const [flow, receiver] = [await sinkFlow(queue), await consume(queue)];
    await flow.send(...numbered(0, 2000).map((text) => text.padEnd(2000)));
    await flow.settles(2000);
    await expect.poll(() => receiver.bodies().length, PATIENTLY).toBe(2000);
  });
});

describe('the jms sink', () => {
  test.each(['tcp', 'amqp'])(
    'sends over %s headers as properties, but none that would steer the broker',
    async (scheme) => {
      const queue = newQueue(scheme);
      const flow = await sinkFlow({ ...queue, messageType: 'bytes', maxMessageBytes: 1000 });
      const headers = {
        host: 'é',
        'a.b': '1',
        JMSXGroupID: 'g',
        JMSExpiration: '1',
        JMSDeliveryMode: 'x',
        AMQ_SCHEDULED_CRON: 'x',
        '': 'x',
      };
      await flow.send({ body: Buffer.of(0xff, 0), headers }, 'x'.repeat(1000));
      await flow.settles(1, 1);
      const [message] = await broker.run('take', queue.destinationName);
      expect(message).toMatchObject({ base64: '/wA=', persistent: true });
      const own = Object.entries(message.properties).filter(([name]) => !name.startsWith('JMS_AMQP'));
      expect(Object.fromEntries(own)).toEqual({ host: 'é', 'a.b': '1', JMSXGroupID: 'g' });
    },
  );

  test('waits for a connector that translates for Java, unless the consumers speak AMQP', async () => {
    const queue = {
      ...newQueue('amqps'),
      truststore: broker.certificate('authority.crt'),
    };
    await (await sinkFlow(queue)).logs(/add transport.transformer=jms/);
    await (await sinkFlow({ ...queue, javaConsumers: false })).send('native');
    await (await consume(queue)).gets(['native']);
  });

  test.each(['tcp', 'amqp'])(
    'publishes over %s to a topic, from which the source gets the same event',
    async (scheme) => {
      const topic = { ...newQueue(scheme), destinationType: 'topic' };
      const subscriber = await consume(topic);
      const event = { body: Buffer.from('é'.repeat(400_000)), headers: { host: 'a'.repeat(70_000) } };
      await (await sinkFlow(topic)).send(event);
      await expect.poll(() => subscriber.events().length, PATIENTLY).toBe(1);
      expect(subscriber.events()[0].headers).toMatchObject(event.headers);
      expect(subscriber.events()[0].body.equals(event.body)).toBe(true);
    },
  );
});

for (const scheme of ['tcp', 'amqp'])
  sinkConformance(`jms over ${scheme}`, async () => {
    const [queue, gate] = [newQueue(), await gateTo(broker.ports[scheme])];
    return {
      settings: { ...queue, providerURL: `${scheme}://127.0.0.1:${gate.port}` },
      received: async () => (await broker.run('take', queue.destinationName)).map(({ text }) => text),
      gate,
      badEvent: { body: Buffer.of(0xff) },
    };
  });

test('a broker that is killed in full flow loses nothing for the sink or the source', async () => {
  const start = async (scheme, count) => {
    const queue = newQueue(scheme);
    return { count, sender: await sinkFlow({ ...queue, batchSize: 1100 }), receiver: await consume(queue) };
  };
  const flows = [await start('tcp', 6000), await start('amqp', 1200)];
  await Promise.all(flows.map(({ sender, count }) => sender.send(...numbered(0, count))));
  await expect
    .poll(() => flows.every(({ receiver }) => receiver.bodies().length > 100), { ...PATIENTLY, interval: 1 })
    .toBe(true);
  await broker.kill();
  await broker.start();
  for (const { sender, receiver, count } of flows) {
    await sender.settles(count);
    await expect.poll(() => new Set(receiver.bodies()).size, PATIENTLY).toBe(count);
  }
}, 180_000);
