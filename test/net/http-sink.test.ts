import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { writeCertificates } from '../support/certificates.ts';
import { load, runAgent } from '../support/in-process.ts';
import { probeSource } from '../support/probes.ts';
import { freePort, scratchDirectory } from '../support/scratch.ts';
import { flowConfig, runSource } from './flow.ts';
import { LOOPBACK } from './sockets.ts';

/** A server that answers with the status that `judge` returns, or not at all. */
async function startReceiver(judge = () => 200, tls = undefined) {
  const receiver = { requests: [], taken: [], judge };
  const listener = async (request, response) => {
    const body = (await buffer(request)).toString();
    receiver.requests.push({ url: request.url, headers: request.headers, body });
    const status = receiver.judge(body, request);
    if (status < 300) receiver.taken.push(body);
    if (status) response.writeHead(status).end();
  };
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await new Promise((resolve) => server.listen(0, LOOPBACK, resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(receiver, { endpoint: `${tls ? 'https' : 'http'}://${LOOPBACK}:${server.address().port}` });
}

async function httpSink(properties, host = {}) {
  const source = probeSource();
  const config = flowConfig({ type: 'probe' }, { type: 'http', ...properties });
  const agent = await runAgent(scratchDirectory(), config, { components: [source.component], host });
  const counted = (name) => agent.counter('sink', 'k1', name);
  const outcome = () => ({ delivered: counted('EventDrainSuccessCount'), dead: counted('DeadLetterCount') });
  return { send: source.send, counted, outcome, log: () => agent.logged.join('\n') };
}

const numbers = (count) => Array.from({ length: count }, (_, index) => `${index}`);

test('each event is one request, an empty one too, and any 2xx is success', async () => {
  const receiver = await startReceiver(() => 204);
  const sink = await httpSink({ endpoint: `${receiver.endpoint}/in?a=1`, 'headers.X-Team': 'logs' });
  await sink.send('one', '', 'two');
  await expect.poll(sink.outcome).toEqual({ delivered: 3, dead: 0 });
  expect(receiver.taken).toEqual(['one', '', 'two']);
  const headers = { 'content-type': 'text/plain', accept: 'text/plain', 'x-team': 'logs' };
  expect(receiver.requests[0]).toMatchObject({ url: '/in?a=1', headers });
});

test('a server that fails now and then gets each event once, in order', async () => {
  const receiver = await startReceiver((_, request) => {
    if (receiver.requests.length === 5) return void request.socket.destroy();
    return receiver.requests.length % 10 === 0 ? 503 : 200;
  });
  const sink = await httpSink({ endpoint: receiver.endpoint });
  await sink.send(...numbers(30));
  await expect.poll(sink.outcome).toEqual({ delivered: 30, dead: 0 });
  expect(receiver.taken).toEqual(numbers(30));
});

test.each([
  [401, { 'rollback.4XX': false }],
  [404, { defaultRollback: false }],
  [302, {}],
  [500, {}],
  [400, { 'rollback.400': true }],
  [0, { requestTimeout: 50 }],
])('status %i with %o is an outage, after which the events are delivered', async (status, rules) => {
  const receiver = await startReceiver(() => status || undefined);
  const sink = await httpSink({ endpoint: receiver.endpoint, ...rules });
  await sink.send('one', 'two');
  await expect.poll(() => sink.counted('EventWriteFail')).toBeGreaterThan(0);
  expect(sink.log()).toContain(status ? `answered ${status}` : '50 ms have passed');
  receiver.judge = () => 200;
  await expect.poll(sink.outcome).toEqual({ delivered: 2, dead: 0 });
});

test('a rule makes dead letters or a success of a status', async () => {
  const receiver = await startReceiver(Number);
  const sink = await httpSink({
    endpoint: receiver.endpoint,
    'rollback.404': false,
    'rollback.4XX': false,
    'incrementMetrics.409': true,
  });
  await sink.send('404', '409', '418', '200');
  await expect.poll(sink.outcome).toEqual({ delivered: 2, dead: 2 });
});

test('400 blames the event while others pass, and the endpoint when none does', async () => {
  const receiver = await startReceiver((body) => (body === 'bad' ? 400 : 200));
  const sink = await httpSink({ endpoint: receiver.endpoint });
  await sink.send(...Array(30).fill('bad'), 'good', 'bad');
  await expect.poll(sink.outcome).toEqual({ delivered: 1, dead: 31 });
  receiver.judge = () => 400;
  await sink.send(...numbers(40));
  await expect.poll(sink.log).toContain('check endpoint and contentTypeHeader');
  receiver.judge = () => 200;
  await expect.poll(sink.outcome).toEqual({ delivered: 41, dead: 31 });
});

test('400 to the very first event blames the endpoint, and the event only after minutes', async () => {
  const receiver = await startReceiver(() => 400);
  let laterMs = 0;
  const clock = { ...systemClock, now: () => systemClock.now() + laterMs };
  const sink = await httpSink({ endpoint: receiver.endpoint }, { clock });
  await sink.send('first');
  await expect.poll(sink.log).toContain('to every event so far; check endpoint');
  expect(sink.outcome()).toEqual({ delivered: 0, dead: 0 });
  laterMs = 6 * 60_000;
  await expect.poll(sink.outcome).toEqual({ delivered: 0, dead: 1 });
});

test('a batch that is too large is split, down to the event that is', async () => {
  const receiver = await startReceiver((body) => (body.length > 100 ? 413 : 200));
  const sink = await httpSink({ endpoint: receiver.endpoint, 'batch.size': 200 });
  await sink.send(...numbers(300).toSpliced(150, 0, 'x'.repeat(101), 'two\nlines'));
  await expect.poll(sink.outcome).toEqual({ delivered: 300, dead: 2 });
  expect(receiver.taken.join('')).toBe(`${numbers(300).join('\n')}\n`);
  expect(receiver.requests.length).toBeLessThan(100);
});

test('batches in JSON carry headers to an http source, within its limit', async () => {
  const source = await runSource({ type: 'http', bind: LOOPBACK, port: 0, token: 'sesame', maxRequestBytes: 500 });
  const endpoint = `http://${LOOPBACK}:${source.port}`;
  const sink = await httpSink({ endpoint, token: 'sesame', 'batch.size': 100, 'batch.format': 'json' });
  const events = numbers(50).map((id) => ({ headers: { id }, body: `"line"\n${id}` }));
  await sink.send({ body: Buffer.of(0xff) }, ...events);
  await expect.poll(sink.outcome).toEqual({ delivered: 50, dead: 1 });
  expect(await source.received(50)).toEqual(events);
});

test('credentials in the endpoint are sent, and never shown', async () => {
  const receiver = await startReceiver(() => 403);
  const withSecrets = (origin) => `${origin.replace('//', '//me:hunter%402@')}/hunter3?key=hunter4`;
  const closed = `http://${LOOPBACK}:${await freePort()}`;
  for (const origin of [receiver.endpoint, closed]) {
    const sink = await httpSink({ endpoint: withSecrets(origin) });
    await sink.send('one');
    await expect.poll(sink.log).toContain(origin);
    expect(sink.log()).not.toContain('hunter');
  }
  expect(receiver.requests[0].headers.authorization).toBe(`Basic ${btoa('me:hunter@2')}`);
  const { findings } = await load(
    flowConfig({ type: 'seq' }, { type: 'http', endpoint: withSecrets('ftp://localhost') }),
  );
  expect(JSON.stringify(findings)).toContain('expected an http:// or https:// URL');
  expect(JSON.stringify(findings)).not.toContain('hunter');
});

test('https checks the chain and the name', async () => {
  const path = writeCertificates(scratchDirectory());
  const sendTo = async (party) => {
    const identity = readFileSync(path(`${party}.pem`));
    const { endpoint } = await startReceiver(undefined, { key: identity, cert: identity });
    const sink = await httpSink({ endpoint, truststore: path('authority.crt') });
    await sink.send('one', 'two');
    return sink;
  };
  await expect.poll((await sendTo('server')).outcome).toEqual({ delivered: 2, dead: 0 });
  await expect.poll((await sendTo('client')).log).toContain('127.0.0.1 is not in the cert');
});
