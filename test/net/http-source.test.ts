import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { STORE_PASSWORD, writeCertificates } from '../support/certificates.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { bodiesOf, runSource } from './flow.ts';
import { dial, exchange, LOOPBACK } from './sockets.ts';

async function httpSource(properties, options) {
  const source = await runSource({ type: 'http', bind: LOOPBACK, port: 0, ...properties }, options);
  const post = async (body, headers = {}, path = '/') => {
    const response = await fetch(`http://${LOOPBACK}:${source.port}${path}`, { method: 'POST', body, headers });
    return `${response.status} ${await response.text()}`.trim();
  };
  return { ...source, post };
}

const rawPost = (body, headers = `Content-Length: ${body.length}`) =>
  `POST / HTTP/1.1\r\nHost: x\r\n${headers}\r\n\r\n${body}`;
const statusesIn = (replies) => [...replies.matchAll(/^HTTP\/1\.1 (\d+)/gm)].map(([, status]) => Number(status));
const GZIP = { 'Content-Encoding': 'gzip' };

test('a request is taken whole or not at all', async () => {
  const { post, received, counted } = await httpSource();
  expect(await post('[{"body": "lost"}, {"body": ')).toBe('400 expected a string at byte 28');
  expect(await post('[]')).toBe('200');
  expect(await post(gzipSync('[{"headers": {"a": "1"}, "body": "one"}]'), GZIP)).toBe('200');
  expect(await post('{"body": "two"}\n\n{"body": "three"}', { 'Content-Type': 'application/x-ndjson' })).toBe('200');
  expect(await received(3)).toEqual([
    { headers: { a: '1' }, body: 'one' },
    { headers: {}, body: 'two' },
    { headers: {}, body: 'three' },
  ]);
  expect(counted('EventReadFail')).toBe(1);
});

test('the ndjson handler makes a body of each line, as files are really saved', async () => {
  const { post, received } = await httpSource({ handler: 'ndjson' });
  expect(await post('\uFEFF{"a": 1}\r\n \r\n{"b": [2]}')).toBe('200');
  expect(bodiesOf(await received(2))).toEqual(['{"a": 1}', '{"b": [2]}']);
});

test('a blob keeps its bytes, and is refused rather than cut', async () => {
  const handler = 'org.apache.flume.sink.solr.morphline.BlobHandler';
  const { post, received } = await httpSource({ handler, 'handler.maxBlobLength': 4 });
  expect(await post('12345')).toMatch(/^413/);
  expect(await post(Buffer.of(0xff, 10, 0), { 'Content-Type': 'image/png' }, '/x?a=1+2&a=3')).toBe('200');
  expect(await received(1)).toEqual([{ headers: { a: '1 2', 'Content-Type': 'image/png' }, body: '\xff\n\0' }]);
});

test('too large is said before the body comes, while it comes, and after decompression', async () => {
  const { port, post, events, counted } = await httpSource({ maxRequestBytes: 100_000 });
  for (const [headers, body] of [
    ['Content-Length: 23000000', ''],
    ['Content-Length: 23000000\r\nExpect: 100-continue', ''],
    ['Transfer-Encoding: chunked', `fffff\r\n${' '.repeat(200_000)}`],
  ]) {
    const client = await dial(port);
    client.socket.write(rawPost(body, headers));
    await expect.poll(() => statusesIn(client.replies)).toEqual([413]);
  }
  expect(await post(Buffer.alloc(8 << 20, ' '))).toBe('413 the request is larger than 100000 bytes');
  expect(await post(gzipSync(Buffer.alloc(50 << 20, ' ')), GZIP)).toMatch(/^413/);
  expect([events.length, counted('EventReceivedCount')]).toEqual([0, 0]);
});

test('a flood of empty events is refused by their number', async () => {
  for (const [handler, body] of [
    ['json', `[${'{},'.repeat(1_000_000)}{}]`],
    ['ndjson', '\n'.repeat(2_000_000)],
  ]) {
    const { post } = await httpSource({ handler });
    expect(await post(gzipSync(body), GZIP)).toBe('413 the request has more than 1000000 events');
  }
});

test('what cannot be decoded is named', async () => {
  const { post } = await httpSource();
  expect(await post(gzipSync('[{"body": "a"}]').subarray(0, -6), GZIP)).toMatch(/^400 the body cannot be decompressed/);
  expect(await post('[]', { 'Content-Encoding': 'br' })).toMatch(/^415 the Content-Encoding/);
  expect(await post('[]', { 'Content-Type': 'application/json; charset=GBK' })).toMatch(/^415 the charset/);
});

test('a token is required when set, and never logged', async () => {
  const { post, logged } = await httpSource({ token: 'open-sesame' });
  expect(await post('[]')).toMatch(/^401/);
  expect(await post('[]', { Authorization: 'Bearer open-sesam' })).toMatch(/^401/);
  expect(await post('[]', { Authorization: 'bearer open-sesame' })).toBe('200');
  expect(logged.join()).toContain('401, the token is missing or wrong');
  expect(logged.join()).not.toContain('sesam');
});

test('pipelined requests keep their order, and a client that has hung up its side is answered', async () => {
  const { port, received } = await httpSource();
  const bodies = Array.from({ length: 50 }, (_, index) => 'x'.repeat((index % 3) * 40_000) + index);
  const replies = await exchange(port, bodies.map((body) => rawPost(JSON.stringify([{ body }]))).join(''));
  expect(statusesIn(replies)).toEqual(bodies.map(() => 200));
  expect(bodiesOf(await received(50))).toEqual(bodies);
});

test('another protocol, huge headers, silence and one client too many each get their answer', async () => {
  const { port, counted } = await httpSource({ 'max-connections': 1 });
  const answerTo = async (input) => {
    await expect.poll(() => counted('OpenConnectionCount')).toBe(0);
    return statusesIn(await exchange(port, input));
  };
  expect(await answerTo('<13>- host syslog\n')).toEqual([400]);
  expect(await answerTo(rawPost('', `X: ${'x'.repeat(20_000)}`))).toEqual([431]);
  expect(await answerTo(rawPost('[]', 'Content-Length: 2\r\nExpect: 100-continue'))).toEqual([100, 200]);
  await answerTo(rawPost('[{"body": "half"}]', 'Content-Length: 100'));
  await expect.poll(() => counted('OpenConnectionCount')).toBe(0);
  await dial(port);
  expect(statusesIn(await exchange(port, ''))).toEqual([503]);
  expect(counted('EventReceivedCount')).toBe(0);
  const silent = await dial((await httpSource({ 'ServerConnector.IdleTimeout': 50 })).port);
  await silent.closed;
  expect(statusesIn(silent.replies)).toEqual([408]);
});

test('a full channel delays the answer, and a stop still gives it', async () => {
  const source = await httpSource({}, { stalled: true, channel: { capacity: 1, transactionCapacity: 1 } });
  const unfinished = await dial(source.port);
  unfinished.socket.write(rawPost('[', 'Content-Length: 100'));
  const answers = Promise.all(['a', 'b', 'c'].map((body) => source.post(JSON.stringify([{ body }]))));
  await expect.poll(() => source.counted('EventReceivedCount')).toBe(3);
  expect(source.counted('EventAcceptedCount')).toBe(2);
  const stopped = source.stop();
  expect(await answers).toEqual(['200', '200', '200']);
  source.release();
  await Promise.all([stopped, unfinished.closed]);
  expect(statusesIn(unfinished.replies)).toEqual([503]);
  expect(bodiesOf(source.events).sort()).toEqual(['a', 'b', 'c']);
});

test("TLS follows Flume's old names, and Jetty's demand for client certificates", async () => {
  const path = writeCertificates(scratchDirectory());
  const { port, received } = await httpSource({
    enableSSL: true,
    keystore: path('server.p12'),
    keystorePassword: STORE_PASSWORD,
    truststore: path('authority.crt'),
    'SslContextFactory.NeedClientAuth': true,
  });
  const post = (party) =>
    new Promise((resolve) => {
      const identity = readFileSync(path(`${party}.pem`));
      const options = { ca: readFileSync(path('authority.crt')), key: identity, cert: identity, agent: false };
      request({ host: LOOPBACK, port, method: 'POST', ...options }, (response) => resolve(response.resume().statusCode))
        .on('error', () => resolve('refused'))
        .end(JSON.stringify([{ body: party }]));
    });
  expect([await post('stranger'), await post('client')]).toEqual(['refused', 200]);
  expect(bodiesOf(await received(1))).toEqual(['client']);
});

test('requests that wait in the channel keep their bytes while buffers are used again', async () => {
  const { post, received, release } = await httpSource({}, { stalled: true });
  const bodies = Array.from({ length: 60 }, (_, index) => `${index} `.repeat(500 + (index % 3) * 2000));
  for (const [index, body] of bodies.entries()) {
    if (index === 20) release();
    expect(await post(JSON.stringify([{ body }]))).toBe('200');
  }
  expect(bodiesOf(await received(60))).toEqual(bodies);
});

test('a body is taken at its length or its last chunk, and not if it breaks off before', async () => {
  const { port, received } = await httpSource({ handler: 'blob' });
  const inChunks = rawPost('2\r\ntw\r\n1\r\no\r\n0\r\n\r\n', 'Transfer-Encoding: chunked');
  const client = await dial(port);
  client.socket.write(rawPost('one') + rawPost('') + inChunks + rawPost('thr', 'Content-Length: 5'));
  await expect.poll(() => statusesIn(client.replies)).toEqual([200, 200, 200]);
  client.socket.write('ee');
  await expect.poll(() => statusesIn(client.replies)).toHaveLength(4);
  expect(await exchange(port, rawPost('cut', 'Content-Length: 4'))).not.toContain('200');
  await exchange(port, rawPost('last'));
  expect(bodiesOf(await received(5))).toEqual(['one', '', 'two', 'three', 'last']);
});
