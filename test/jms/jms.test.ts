import rhea from 'rhea';
import { expect, test } from 'vitest';
import { int32 } from '../../src/core/bytes.ts';
import { eventsOf } from '../../src/core/event.ts';
import { javaDouble, javaFloat } from '../../src/formats/java/number-text.ts';
import { UTF8 } from '../../src/formats/lines/charset.ts';
import { decodeMessage } from '../../src/protocols/amqp/messages.ts';
import { parseProviderUrl } from '../../src/protocols/jms/provider-url.ts';
import { LengthFrames } from '../../src/protocols/net/length-frames.ts';
import { decodeDispatch } from '../../src/protocols/openwire/dispatches.ts';
import { marshal } from '../../src/protocols/openwire/marshal.ts';
import { Converter } from '../../src/sources/jms/converter.ts';
import { load } from '../support/in-process.ts';
import { configText } from '../support/probes.ts';

test.each([
  ['amqp://localhost', [{ host: 'localhost', port: 5672, isTls: false, protocol: 'amqp' }]],
  ['AMQPS://[::1]', [{ host: '::1', port: 5671, isTls: true }]],
  [
    'tcp://localhost:61616?wireFormat.maxInactivityDuration=0',
    [{ port: 61_616, protocol: 'openwire', inactivityMs: 0 }],
  ],
  [
    'failover://(nio://localhost:1, ssl://localhost:2?socket.verifyHostName=false)?timeout=3',
    [
      { port: 1, skipsHostCheck: false },
      { port: 2, isTls: true, skipsHostCheck: true },
    ],
  ],
  ['failover:auto+ssl://localhost:1,tcp://localhost:2', [{ isTls: true, protocol: 'openwire' }, { port: 2 }]],
])('the provider URL %s', (url, brokers) => {
  expect(parseProviderUrl(url).brokers).toMatchObject(brokers);
});

test('a provider URL may hold the login', () => {
  const url = 'failover:(tcp://localhost:1)?jms.userName=u&jms.password=p%26&jms.clientID=c';
  expect(parseProviderUrl(url)).toMatchObject({ userName: 'u', password: 'p&', clientId: 'c' });
});

test('numbers are written as Java writes them', () => {
  expect([1, -0, -0.001, 1e-4, 12_345_678, Number.NaN].map(javaDouble).join()).toBe(
    '1.0,-0.0,-0.001,1.0E-4,1.2345678E7,NaN',
  );
  expect([0.1, 3e10, 0].map((value) => javaFloat(Math.fround(value))).join()).toBe('0.1,3.0E10,0.0');
});

test('a message with no text or bytes is kept whole as a dead letter, and its neighbours pass', () => {
  const { encode, data_sections } = rhea.message;
  const long = rhea.types.wrap_long(Buffer.from('0020000000000001', 'hex'));
  const map = encode({ body: { a: [1, 'true', null], b: 0.5 }, application_properties: { k: long } });
  const messages = [map, Buffer.from('junk'), encode({ body: data_sections([Buffer.from('a'), Buffer.from('b')]) })];
  const converter = new Converter(UTF8);
  for (const message of messages) converter.add(decodeMessage(message));
  const [batch, rejected] = converter.finish();
  expect(eventsOf(batch)).toEqual([{ body: Buffer.from('ab'), headers: {} }]);
  expect(rejected.flatMap(({ events }) => eventsOf(events))).toEqual([
    { body: Buffer.from('{"a":[1,"true",null],"b":0.5}'), headers: { k: '9007199254740993' } },
    { body: Buffer.from('junk'), headers: {} },
  ]);
});

test('frames are found wherever the chunks end, and one that is too large is passed over', () => {
  const bytes = Buffer.concat(
    ['one', '', 'much too long', 'two'].flatMap((text) => [int32(text.length), Buffer.from(text)]),
  );
  for (let size = 1; size <= bytes.length; size++) {
    const found = [];
    const frames = new LengthFrames(8, (length) => found.push(length));
    for (let at = 0; at < bytes.length; at += size)
      frames.push(bytes.subarray(at, at + size), (frame) => found.push(`${frame}`));
    expect(found).toEqual(['one', '', 13, 'two']);
  }
});

test.each([
  ['properties that are cut short', { properties: Buffer.from('7fffffff0001', 'hex') }, /cut short/],
  [
    'lists nested without end',
    { properties: Buffer.from(`000000010000${'0c00000001'.repeat(200)}`, 'hex') },
    /128 deep/,
  ],
  ['a body that is not what it is said to be', { compressed: true, content: Buffer.from('plain') }, /header check/],
  ['a structure of no known type', { dataStructure: Buffer.of(99) }, /type 99/],
])('an OpenWire message with %s is kept as it came', (_, values, reason) => {
  const frame = marshal('MessageDispatch', { message: marshal('TextMessage', values) });
  expect(decodeDispatch(frame, 1000)).toMatchObject({
    kind: 'unreadable',
    body: frame,
    reason: expect.stringMatching(reason),
  });
});

test.each([
  [{ providerURL: 't3://u:hidden@localhost:7001' }, 'error', /expected tcp:.*or amqps:/],
  [{ providerURL: 'file:///jndi' }, 'error', /expected tcp:.*or amqps:/],
  [{ createDurableSubscription: true }, 'error', /needs a topic/],
  [{ durableSubscriptionName: 's' }, 'warning', /not durable/],
])('check tells of %j', async (settings, severity, message) => {
  const queue = { type: 'jms', providerURL: 'amqp://localhost', destinationName: 'q', destinationType: 'QUEUE' };
  const sources = { r1: { ...queue, channels: 'c1', ...settings } };
  const sinks = { k1: { type: 'null', channel: 'c1' } };
  const { findings } = await load(configText({ sources, channels: { c1: { type: 'memory' } }, sinks }));
  expect(findings).toContainEqual(expect.objectContaining({ severity, message: expect.stringMatching(message) }));
  expect(JSON.stringify(findings)).not.toContain('hidden');
});
