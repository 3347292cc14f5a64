import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { bodiesOf, latin1 } from '../net/flow.ts';
import { LOOPBACK } from '../net/sockets.ts';
import { millrace, startForTest } from '../support/agents.ts';
import { projectPath, runChild } from '../support/child.ts';
import { freePort, scratchDirectory } from '../support/scratch.ts';
import { clientOf, foreignReceiver, listen, numbered, runCollector } from './support.ts';

describe('millrace/client', () => {
  test('is exported by the package, and lets the process end', async () => {
    const { port, received } = await runCollector();
    const program = `import { createClient } from 'millrace/client';
      const client = createClient({ hosts: ['${LOOPBACK}:${port}'] });
      await client.append({ body: new Uint8Array([255, 0]), headers: { host: 'web' } });
      await client.close();`;
    const result = await runChild(process.execPath, ['--input-type=module', '-e', program], { cwd: projectPath('') });
    expect(result).toMatchObject({ status: 0, output: '' });
    expect(await received(1)).toEqual([{ headers: { host: 'web' }, body: '\xff\0' }]);
  });

  test('single events share requests, keep their order and are all sent before it closes', async () => {
    const { port, bodies, sizes, ...receiver } = await foreignReceiver();
    const client = clientOf(port, { batchSize: 40 });
    const buffer = Buffer.alloc(20);
    const appends = numbered(100).map((line) => client.append({ body: buffer.subarray(0, buffer.write(line)) }));
    await client.close();
    await Promise.all(appends);
    expect([bodies, sizes, receiver.sockets.length]).toEqual([numbered(100), [40, 40, 20], 1]);
    await expect(client.append('late')).rejects.toThrow('closed');
  });

  test('a generator may use its buffer again for each event', async () => {
    const { port, bodies } = await foreignReceiver();
    const buffer = Buffer.alloc(20);
    function* events() {
      for (const line of numbered(10)) yield { body: buffer.subarray(0, buffer.write(line)) };
    }
    await clientOf(port).appendBatch(events());
    expect(bodies).toEqual(numbered(10));
  });

  test('batches that wait keep their bytes while those that were answered give theirs up', async () => {
    const { port, bodies } = await foreignReceiver();
    const [client, lines] = [clientOf(port), numbered(6000)];
    let earlier;
    for (let from = 0; from < lines.length; from += 500) {
      const sent = client.appendBatch(lines.slice(from, from + 500));
      await earlier;
      earlier = sent;
    }
    await earlier;
    expect(bodies).toEqual(lines);
  });

  test('an event over the limit fails alone', async () => {
    const { port, received } = await runCollector({ 'max-frame-size': 200_000 });
    const client = clientOf(port);
    const outcomes = await Promise.allSettled(['a', 'x'.repeat(200_000), 'b'].map((body) => client.append(body)));
    expect(outcomes.map(({ reason }) => reason?.message)).toEqual([
      undefined,
      expect.stringMatching(/limit/),
      undefined,
    ]);
    expect(bodiesOf(await received(2))).toEqual(['a', 'b']);
  });

  test('fails over past a host that is down, one that is silent and one that fails, in order', async () => {
    const silent = await listen(() => {});
    const failing = await foreignReceiver((call) => (call <= 2 ? 'OK' : 'FAILED'));
    const working = await foreignReceiver();
    const reasons = [];
    const client = clientOf([await freePort(), silent.port, failing.port, working.port], {
      connectTimeoutMs: 1000,
      onRetry: (error) => reasons.push(error.message),
    });
    await client.appendBatch(numbered(1000));
    expect([failing.bodies, working.bodies]).toEqual([numbered(200), numbered(1000).slice(200)]);
    expect(reasons).toEqual([/refused/, /no answer in 1000 ms/, /FAILED/].map((text) => expect.stringMatching(text)));
  });

  test('a reply that does not come is a failure, after which the client works again', async () => {
    const { port, bodies } = await foreignReceiver((call) => (call === 1 ? new Promise(() => {}) : 'OK'));
    const client = clientOf(port, { requestTimeoutMs: 1000 });
    await expect(client.append('lost')).rejects.toThrow('no reply in 1000 ms');
    await client.append('next');
    expect(bodies).toEqual(['next']);
  });

  test.each(['round_robin', 'random'])('balances by %s over the hosts that are up', async (strategy) => {
    const receivers = [await foreignReceiver(), await foreignReceiver()];
    const ports = [await freePort(), ...receivers.map(({ port }) => port)];
    await clientOf(ports, { strategy, batchSize: 5 }).appendBatch(numbered(1000));
    expect(receivers.flatMap(({ bodies }) => bodies).sort()).toEqual(numbered(1000).sort());
    for (const { bodies } of receivers) expect(bodies.length).toBeGreaterThan(250);
  });

  test('a server of another protocol is named as such', async () => {
    const { port } = await listen((socket) => socket.end('HTTP/1.1 400 Bad Request\r\n\r\n'));
    await expect(clientOf(port).append('a')).rejects.toThrow('does not speak Avro RPC');
  });

  test('mistakes of the caller are named', async () => {
    expect(() => createClient({ hosts: ['localhost'] })).toThrow('localhost: expected host:port');
    expect(() => createClient({ hosts: ['[::1]:4141'], batchSize: 0 })).toThrow('batchSize');
    const client = clientOf(await freePort());
    await expect(client.append({ body: 'a', headers: { n: 1 } })).rejects.toThrow('the header n is a number');
    await expect(client.appendBatch('abc')).rejects.toThrow('a list of events');
  });
});

describe('avro-client', () => {
  const address = (port) => ['avro-client', '-H', LOOPBACK, '-p', `${port}`];

  test('sends a file as people save it, with the headers of another', async () => {
    const { port, received } = await runCollector();
    const [file, headers] = ['in.log', 'headers'].map((name) => join(scratchDirectory(), name));
    writeFileSync(file, '\ufeffé\r\n\r\nlast');
    writeFileSync(headers, '\ufeffsite = 北京 \r\n');
    const result = await millrace([...address(port), '--conf', 'conf', '-F', file, '-R', headers, '-Xmx20m']);
    expect(result).toMatchObject({ status: 0, output: '' });
    expect(await received(3)).toEqual([latin1('é'), '', 'last'].map((body) => ({ headers: { site: '北京' }, body })));
  });

  test('sends standard input by the properties of --rpcProps', async () => {
    const { port, bodies, sizes } = await foreignReceiver();
    const file = join(scratchDirectory(), 'rpc');
    const hosts = `hosts = a b\nhosts.a = ${LOOPBACK}:${await freePort()}\nhosts.b = ${LOOPBACK}:${port}`;
    writeFileSync(file, `client.type = DEFAULT_FAILOVER\n${hosts}\nbatch-size = 7\nbatchsize = 3\n`);
    const { status, output } = await millrace(['avro-client', '-P', file], { input: `${numbered(10).join('\n')}\n` });
    expect([status, bodies, sizes]).toEqual([0, numbered(10), [7, 3]]);
    expect(output).toContain(':6: warning: batchsize: is ignored');
  });

  test('sends the files of a folder once, oldest first', async () => {
    const { port, received } = await runCollector();
    const folder = scratchDirectory();
    for (const name of ['a', 'b', '.hidden', 'c.COMPLETED', 'dfileSuffix']) writeFileSync(join(folder, name), name);
    mkdirSync(join(folder, 'sub'));
    utimesSync(join(folder, 'b'), 1, 1);
    expect((await millrace([...address(port), '--dirname', folder])).status).toBe(0);
    expect(bodiesOf(await received(2))).toEqual(['b', 'a']);
    expect(readdirSync(folder).filter((name) => /^[ab]/.test(name))).toEqual(['a.COMPLETED', 'b.COMPLETED']);
  });

  test('fails when the events are not taken, even while its input stays open', async () => {
    const { port } = await foreignReceiver(() => 'FAILED');
    const child = startForTest(process.execPath, [projectPath('bin/flume-ng'), ...address(port)]);
    child.process.stdin.write('one\n');
    expect(await child.exited).toBe(1);
    expect(child.output).toContain('FAILED');
  });

  test.each([
    [['avro-client', '-H', LOOPBACK], '--host and --port'],
    [address('http'), 'port: "http" is not valid'],
    [[...address(1), '-F', 'no-such.log'], 'no-such.log'],
  ])('%j fails', async (args, message) => {
    expect(await millrace(args)).toMatchObject({ status: 1, output: expect.stringContaining(message) });
  });
});
