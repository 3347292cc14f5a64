/** What Canal's own client never sends. That client is in test/peers/canal. */

import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { excessOver } from '../../src/formats/changes/canal/rules.ts';
import { frameOf, Get, Login, PACKET_TYPE, Verdict } from '../../src/protocols/canal/packets.ts';
import { runAgent } from '../support/in-process.ts';
import { configText, probeSource } from '../support/probes.ts';
import { freePort, scratchDirectory } from '../support/scratch.ts';

const LOGIN = frameOf(PACKET_TYPE.login, Login.encode({ destination: 'example' }));
const GET = frameOf(PACKET_TYPE.get, Get.encode({ destination: 'example', size: 1, timeout: 0 }));
const loginWith = (filter) => frameOf(PACKET_TYPE.login, Login.encode({ destination: 'example', filter }));
const getOf = (size) => frameOf(PACKET_TYPE.get, Get.encode({ destination: 'example', size, timeout: 0 }));
const entry = (text, table, operation = 'insert') => ({
  body: `\n${text}`,
  headers: { database: 'shop', table, operation },
});
const ack = (batchId) => frameOf(PACKET_TYPE.clientAck, Verdict.encode({ destination: 'example', batchId }));

async function serve(settings = {}) {
  const [port, source] = [await freePort(), probeSource()];
  const config = configText({
    sources: { r1: { type: 'probe', channels: 'c1' } },
    channels: { c1: { type: 'memory', byteCapacity: 48 << 20 } },
    sinks: { k1: { type: 'canal', channel: 'c1', port, 'batch.mode': 'ITEMSIZE', ...settings } },
  });
  const agent = await runAgent(scratchDirectory(), config, { components: [source.component] });
  await expect.poll(() => agent.logged.join(), { timeout: 10_000 }).toContain('listening on');
  const open = (...frames) => {
    const socket = connect(port, '127.0.0.1');
    const client = {
      socket,
      heard: '',
      closed: once(socket, 'close'),
      hears: (text) => expect.poll(() => client.heard, { timeout: 10_000 }).toContain(text),
    };
    socket.on('data', (chunk) => {
      client.heard += chunk.toString('latin1');
    });
    for (const frame of frames) socket.write(frame);
    onTestFinished(() => void socket.destroy());
    return client;
  };
  return { ...agent, source, open };
}

test.each([
  ['the limit is 1048576', [Buffer.from('GET / HTTP/1.1\r\n')]],
  ['must be a login', [GET]],
  ['well-formed', [Buffer.of(0, 0, 0, 1, 0xff)]],
  ['type 10 are not supported', [LOGIN, frameOf(10, Buffer.alloc(0))]],
])('a client is told "%s" and closed', async (reason, frames) => {
  const client = (await serve()).open(...frames);
  await client.closed;
  expect(client.heard).toContain(reason);
});

test('connections are limited', async () => {
  const { open, logged } = await serve({ 'max-connections': 1 });
  await once(open().socket, 'data');
  await open().closed;
  expect(logged.join()).toContain('max-connections');
});

test("a lost client's batch goes to the next, and only its holder can acknowledge it", async () => {
  const { open, source, counter } = await serve();
  await source.send('\nfirst', 'no entry');
  const lost = open(LOGIN, GET);
  await lost.hears('first');
  const next = open(LOGIN, ack(1), GET);
  await expect.poll(() => counter('sink', 'k1', 'OpenConnectionCount')).toBe(2);
  lost.socket.destroy();
  await next.hears('first');
  expect(counter('sink', 'k1', 'EventDrainSuccessCount')).toBe(0);
  next.socket.end(ack(2));
  await expect.poll(() => counter('sink', 'k1', 'EventDrainSuccessCount')).toBe(1);
});

test('a stop does not wait for a client that is not there', async () => {
  const { source, stop, logged } = await serve();
  await source.send('\nkept');
  await stop();
  expect(logged.join()).toContain('1 entries are not acknowledged');
}, 5000);

test('a client whose filter may have tables that are not captured is refused', async () => {
  const { open, source } = await serve({ captured: 'shop\\\\..*,crm.user' });
  const refused = open(loginWith('shop.a,.*\\..*'));
  await refused.closed;
  expect(refused.heard).toContain('the filter ".*\\..*" may have tables that are not captured');
  await source.send(entry('wanted', 't_1'));
  await open(loginWith('shop\\.t_\\d+,CRM\\.user'), getOf(1)).hears('wanted');
});

test.each([
  ['shop\\..*', ['SHOP\\.(a|b)', 'shop.a', 'shop\\..*'], ['shop.*', 'shop\\.?a', 'shop2.a', '.*']],
  ['shop\\.a.*', ['shop\\.a\\d+'], ['shop\\.a?b', 'shop\\.a*']],
  ['shop\\..{1,3}|a\\.\\d.*', ['shop\\.abc', 'a\\.\\dx'], ['shop\\..*', 'a\\.\\Dx']],
  ['.*\\..*', ['anything.*'], []],
])('of the patterns of a client, %s is known to cover %j', (captured, within, beyond) => {
  for (const separator of ',|') expect(excessOver(captured)([...within, ...beyond].join(separator))).toEqual(beyond);
});

test('a get without end is not starved by the entries that its filter leaves out', async () => {
  const { open, source } = await serve();
  const client = open(loginWith('shop.rare'), getOf(100));
  const bulk = Array.from({ length: 5 }, () => entry('x'.repeat(1 << 20), 'busy'));
  await source.send(entry('wanted', 'rare'), ...bulk);
  await client.hears('wanted');
  expect(client.heard).not.toContain('xxxx');
});

test('with ddl.isolation a statement has a batch of its own', async () => {
  const { open, source } = await serve({ 'ddl.isolation': true });
  await source.send(entry('<row>', 'a'), entry('<ddl>', 'a', 'alter'), entry('<later>', 'a'));
  const client = open(LOGIN);
  for (const [text, next] of [
    ['<row>', '<ddl>'],
    ['<ddl>', '<later>'],
  ]) {
    client.socket.write(getOf(100));
    await client.hears(text);
    expect(client.heard).not.toContain(next);
  }
});
