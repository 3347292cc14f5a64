import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { localDisk } from '../../../src/core/local-disk.ts';
import { HttpClient } from '../../../src/protocols/http/client.ts';
import { openFileSystem } from '../../../src/storage/open-file-system.ts';
import { millrace, startAgent } from '../../support/agents.ts';
import { fileSystemOptions, siteXml } from '../../support/file-systems.ts';
import { noise } from '../../support/formats.ts';
import { startFlow } from '../../support/hive-flow.ts';
import { scratchDirectory } from '../../support/scratch.ts';
import { readRecords } from '../../support/tables.ts';
import { importsInto } from '../import/file-system-case.ts';

/** A client of `store` with a state folder of its own, which is also its folder of site files. */
export function clientOf(store, { settings = {}, ...overrides } = {}) {
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'core-site.xml'), siteXml({ ...store.settings, ...settings }));
  const options = fileSystemOptions({
    stateDirectory: directory,
    confDirectory: directory,
    env: store.env,
    ...overrides,
  });
  const staged = (state = directory) =>
    existsSync(state) ? readdirSync(state, { recursive: true }).filter((name) => name.includes('staging/')) : [];
  return {
    directory,
    staged,
    async open(disk = localDisk) {
      const { fileSystem } = await openFileSystem(`${store.uri}/`, { ...options, disk });
      onTestFinished(() => fileSystem.close());
      return fileSystem;
    },
    command: (args, input) =>
      millrace(['fs', ...args, '-c', directory], { cwd: directory, input, env: { ...process.env, ...options.env } }),
  };
}

async function stage(fileSystem, path, content) {
  const file = await fileSystem.create(path);
  await file.write([Buffer.from(content)]);
  await file.close();
}

export async function store(fileSystem, path, content) {
  await stage(fileSystem, `${path}.tmp`, content);
  await fileSystem.publish(`${path}.tmp`, path);
}

const namesIn = async (fileSystem, folder) =>
  (await fileSystem.list(folder)).map(({ path }) => path.slice(folder.length + 1)).sort();

/** A disk and a network on which nothing more happens after `steps` changes or requests, as after a crash. */
function crashingAfter(steps) {
  let left = steps;
  const step = () => {
    if (left-- <= 0) throw new Error('crashed');
  };
  const { send } = HttpClient.prototype;
  const spy = vi.spyOn(HttpClient.prototype, 'send').mockImplementation(async function (request) {
    if (request.method !== 'GET' || left <= 0) step();
    const response = await send.call(this, request);
    if (request.method !== 'GET' && request.method !== 'HEAD') step();
    return response;
  });
  const changes = ['rename', 'remove'].map((name) => [name, async (...args) => step() ?? localDisk[name](...args)]);
  return { disk: { ...localDisk, ...Object.fromEntries(changes) }, end: () => spy.mockRestore() };
}

/**
 * What every store owes. `server` has a `uri`, site `settings` and an `env`; `fetch(path)` reads a file with another
 * client than ours, `leftovers()` lists unfinished uploads, and a file of `largeBytes` fills more than one block or part.
 */
export function testStore(server) {
  test('a table is imported, added to, replaced and exported', () =>
    importsInto(`${server.uri}/imported/items`, { confDirectory: clientOf(server).directory, env: server.env ?? {} }));

  test('a file is invisible until it is published, with just the bytes before the cut', async () => {
    const client = clientOf(server);
    const crashed = await client.open();
    const file = await crashed.create('/cut/a.tmp');
    await file.write([Buffer.from('kept '), Buffer.from('and not')]);
    await file.sync();
    await expect(crashed.create('/cut/a.tmp')).rejects.toMatchObject({ code: 'EEXIST' });
    await crashed.close();
    expect(await (await clientOf(server).open()).status('/cut')).toBeUndefined();

    const fileSystem = await client.open();
    expect(await fileSystem.status('/cut/a.tmp')).toMatchObject({ size: 12 });
    await fileSystem.cut('/cut/a.tmp', 4);
    await fileSystem.publish('/cut/a.tmp', '/cut/a');
    expect(`${await server.fetch('/cut/a')}`).toBe('kept');
    expect(await fileSystem.status('/cut/a.tmp')).toBeUndefined();
    expect(client.staged()).toEqual([]);
  });

  test('names stay as they are', async () => {
    const fileSystem = await clientOf(server).open();
    const names = ['a b+c', 'day=1&op=DELETE', '100%25 %', "q?#;'(*)", '日志<é>'].sort();
    for (const name of names) await store(fileSystem, `/names/${name}/${name}`, name);
    expect(await namesIn(fileSystem, '/names')).toEqual(names);
    for (const name of names) {
      expect(await namesIn(fileSystem, `/names/${name}`)).toEqual([name]);
      expect(`${await buffer(fileSystem.read(`/names/${name}/${name}`))}`).toBe(name);
    }
    await expect(fileSystem.remove('/names')).rejects.toMatchObject({ code: 'ENOTEMPTY' });
    await expect(fileSystem.list('/absent')).rejects.toMatchObject({ code: 'ENOENT' });
    await expect(buffer(fileSystem.read('/absent'))).rejects.toMatchObject({ code: 'ENOENT' });
    await fileSystem.remove('/absent');
  });

  test.each([4, server.largeBytes])(
    'of writers that race for a name with %i equal bytes, each keeps its file',
    async (size) => {
      const writers = await Promise.all([0, 1, 2].map(() => clientOf(server).open()));
      const path = `/race${size}/file`;
      for (const writer of writers) await stage(writer, path, noise(size));
      const outcomes = await Promise.allSettled(writers.map((writer) => writer.publish(path, path)));
      expect(outcomes.map(({ reason }) => reason?.code ?? reason).sort()).toEqual(['EEXIST', 'EEXIST', undefined]);
      for (const [index, { reason }] of outcomes.entries())
        if (reason) await writers[index].publish(path, `${path}-${index}`);
      expect(await namesIn(writers[0], `/race${size}`)).toHaveLength(3);
      expect(await server.leftovers()).toEqual([]);
    },
  );

  test.each([
    ['a small file', 100, false],
    ...(server.hasParts ? [['a file in parts', server.largeBytes, false]] : []),
    ['a file whose name is taken', 100, true],
  ])('publishing %s survives a crash at every step', async (label, size, isTaken) => {
    const content = noise(size);
    let hasCrashed = true;
    for (let steps = 0; hasCrashed; steps++) {
      const folder = `/${label.replaceAll(' ', '-')}/${steps}`;
      const [inUse, first, second] = ['f.tmp', 'f', 'f-1'].map((name) => `${folder}/${name}`);
      const publish = (fileSystem) =>
        fileSystem.publish(inUse, first).catch((error) => {
          if (error.code !== 'EEXIST') throw error;
          return fileSystem.publish(inUse, second);
        });
      const client = clientOf(server);
      const before = await client.open();
      if (isTaken) await store(before, first, noise(size, 1));
      await stage(before, inUse, content);

      const crash = crashingAfter(steps);
      const failure = await publish(await client.open(crash.disk))
        .catch((error) => error)
        .finally(crash.end);
      hasCrashed = failure !== undefined;
      if (hasCrashed) expect(failure.message).toContain('crashed');

      const after = await client.open();
      if (await after.status(inUse)) await publish(after);
      expect(await namesIn(after, folder)).toEqual(isTaken ? ['f', 'f-1'] : ['f']);
      expect((await server.fetch(isTaken ? second : first)).equals(content)).toBe(true);
      expect([...client.staged(), ...(await server.leftovers())]).toEqual([]);
    }
  });

  test('an agent that is killed again and again stores each line once, in whole lzop files', async () => {
    const client = clientOf(server);
    const fileSystem = await client.open();
    const log = join(client.directory, 'app.log');
    const config = `
      a1.sources = r1
      a1.channels = c1
      a1.sinks = k1
      a1.sources.r1.type = TAILDIR
      a1.sources.r1.channels = c1
      a1.sources.r1.positionFile = ${client.directory}/position.json
      a1.sources.r1.filegroups = f1
      a1.sources.r1.filegroups.f1 = ${log}
      a1.channels.c1.type = memory
      a1.sinks.k1.type = hdfs
      a1.sinks.k1.channel = c1
      a1.sinks.k1.hdfs.path = ${server.uri}/killed
      a1.sinks.k1.hdfs.fileType = CompressedStream
      a1.sinks.k1.hdfs.codeC = lzop
      a1.sinks.k1.hdfs.rollCount = 700
      a1.sinks.k1.hdfs.rollSize = 0
      a1.sinks.k1.hdfs.rollInterval = 1`;
    const start = () => startAgent(client.directory, config, { args: ['-c', client.directory], env: server.env });
    const published = async () =>
      (await namesIn(fileSystem, '/killed').catch(() => [])).filter((name) => !name.startsWith('.'));
    const contents = new Map();
    const stored = async () => {
      const names = await published();
      for (const name of names.filter((each) => !contents.has(each))) {
        contents.set(name, execFileSync('lzop', ['-dc'], { input: await server.fetch(`/killed/${name}`) }));
      }
      return names.map((name) => contents.get(name)).join('');
    };

    let written = '';
    for (let round = 0; round < 6; round++) {
      const lines = Array.from({ length: 5000 }, (_, line) => `round ${round} line ${line}\n`).join('');
      appendFileSync(log, lines);
      written += lines;
      const enough = (await published()).length + 1 + round;
      const agent = start();
      await expect.poll(async () => (await published()).length).toBeGreaterThanOrEqual(enough);
      await agent.stop('SIGKILL');
    }
    const agent = start();
    await expect.poll(async () => (await stored()).length).toBeGreaterThanOrEqual(written.length);
    expect(await agent.stop()).toBe(0);
    expect((await stored()) === written).toBe(true);
    expect(await namesIn(fileSystem, '/killed')).toEqual(await published());
    expect([...client.staged(join(client.directory, 'state')), ...(await server.leftovers())]).toEqual([]);
  });

  test('Parquet files are made of the rows that were committed', async () => {
    const client = clientOf(server);
    const sink = {
      type: 'hdfs',
      'hdfs.path': `${server.uri}/rows`,
      'hdfs.fileType': 'Parquet',
      'hdfs.rollCount': 2,
      'records.format': 'delimited',
      'records.schema': 'id int',
    };
    const flow = await startFlow(sink, { host: { confDirectory: client.directory }, env: server.env });
    await flow.send('1', '2', '3', '4');
    await expect
      .poll(() => flow.logged.filter((line) => / published /.test(line)), { timeout: 90_000 })
      .toHaveLength(2);
    const names = await namesIn(await client.open(), '/rows');
    expect(names).toEqual(Array(2).fill(expect.stringMatching(/^FlumeData\.\d+\.parquet$/)));
    const files = await Promise.all(names.map(async (name) => readRecords(await server.fetch(`/rows/${name}`))));
    expect(files).toEqual([
      [{ id: '1' }, { id: '2' }],
      [{ id: '3' }, { id: '4' }],
    ]);
  });

  test('millrace fs puts, lists, shows and removes', () => testCommand(server));
}

export async function testCommand(server) {
  const { directory, command } = clientOf(server);
  const large = noise(server.largeBytes);
  writeFileSync(join(directory, 'large'), large);
  expect(await command(['put', 'large', `${server.uri}/cli/`])).toMatchObject({ status: 0 });
  expect(await command(['put', '-', `${server.uri}/cli/sub/piped`], 'hello')).toMatchObject({ status: 0 });
  expect((await server.fetch('/cli/large')).equals(large)).toBe(true);
  expect((await command(['ls', `${server.uri}/cli`])).stdout).toMatch(/^ +\d+ .*cli\/large\n +folder .*cli\/sub\n$/);
  expect((await command(['cat', `${server.uri}/cli/*/pi*`])).stdout).toBe('hello');
  expect(await command(['rm', '-r', `${server.uri}/cli`])).toMatchObject({ status: 0 });
  expect((await command(['ls', `${server.uri}/cli`])).output).toContain('no such file');
}
