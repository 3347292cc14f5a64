import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { deferred } from '../../src/core/async.ts';
import { codedError } from '../../src/core/errors.ts';
import { localDisk } from '../../src/core/local-disk.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { collect } from './collect.ts';

function spooling(files = {}) {
  const directory = scratchDirectory();
  const folder = join(directory, 'in');
  fs.mkdirSync(folder);
  let age = 1000;
  const pathOf = (name) => join(folder, name);
  const put = (name, content) => {
    const draft = join(directory, 'draft');
    const modified = Date.now() / 1000 - age--;
    fs.writeFileSync(draft, content);
    fs.utimesSync(draft, modified, modified);
    fs.mkdirSync(dirname(pathOf(name)), { recursive: true });
    fs.renameSync(draft, pathOf(name));
  };
  for (const [name, content] of Object.entries(files)) put(name, content);
  const names = () => fs.readdirSync(folder, { recursive: true }).sort();
  return {
    folder,
    pathOf,
    put,
    names,
    holds: (expected) => expect.poll(names).toEqual(expected),
    start: (settings = {}, options = {}) =>
      collect(directory, { type: 'spooldir', spoolDir: folder, settleTime: 50, pollDelay: 20, ...settings }, options),
  };
}

const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index} ${'x'.repeat(index % 90)}`);

describe('choosing files', () => {
  test('reads the oldest first, passes an empty one, and names the file in headers', async () => {
    const spool = spooling({ c: '\uFEFF1\r\n2', b: '', a: '3\n' });
    const run = await spool.start({ fileHeader: true, basenameHeader: true, basenameHeaderKey: 'name' });
    await spool.holds(['a.COMPLETED', 'b.COMPLETED', 'c.COMPLETED']);
    expect(run.bodies()).toEqual(['1', '2', '3']);
    expect(run.events[2].headers).toEqual({ file: spool.pathOf('a'), name: 'a' });
  });

  test('reads the youngest first on request', async () => {
    const run = await spooling({ a: '1', b: '2' }).start({ consumeOrder: 'YOUNGEST' });
    await run.delivers(['2', '1']);
  });

  test('matches whole names, and prunes ignored and hidden folders', async () => {
    const unread = { 'a.log.1': 'x', '.b.log': 'x', 'skip.log': 'x', 'skip/c.log': 'x', '.d/e.log': 'x' };
    const spool = spooling({ ...unread, 'deep/er/f.log': '1' });
    const run = await spool.start({ includePattern: '.*log', ignorePattern: 'skip.*', recursiveDirectorySearch: true });
    await run.delivers(['1']);
    spool.put('new/g.log', '2');
    await run.delivers(['1', '2']);
  });

  test('waits for a folder that is not there yet', async () => {
    const spool = spooling();
    fs.rmdirSync(spool.folder);
    const run = await spool.start();
    await run.logs(/ENOENT/);
    spool.put('a', '1');
    await run.delivers(['1']);
  });

  test('leaves a file alone until it has settled', async () => {
    const spool = spooling({ old: '1\n' });
    fs.writeFileSync(spool.pathOf('fresh'), 'half a li');
    const run = await spool.start({ settleTime: 600_000 });
    await spool.holds(['fresh', 'old.COMPLETED']);
    expect(run.bodies()).toEqual(['1']);
  });

  test('reads a file whose time lies in the future', async () => {
    const spool = spooling({ a: '1' });
    fs.utimesSync(spool.pathOf('a'), 4e9, 4e9);
    await (await spool.start()).delivers(['1']);
  });
});

describe('completing files', () => {
  test('goes on to the next file, but marks none, while the sink is stalled', async () => {
    const spool = spooling({ a: '1', b: '2' });
    const gate = deferred();
    const run = await spool.start({ deletePolicy: 'immediate' }, { gate: gate.promise });
    await expect.poll(() => run.counter('source', 'r1', 'EventReceivedCount')).toBe(2);
    expect(spool.names()).toEqual(['a', 'b']);
    gate.resolve();
    await spool.holds([]);
  });

  test('reads a file that is put back again, and keeps both files of a reused name', async () => {
    const spool = spooling({ a: '1' });
    const run = await spool.start();
    await spool.holds(['a.COMPLETED']);
    fs.renameSync(spool.pathOf('a.COMPLETED'), spool.pathOf('a'));
    await spool.holds(['a.COMPLETED']);
    spool.put('a', '2');
    await spool.holds([expect.stringMatching(/^a\.\d+\.COMPLETED$/), 'a.COMPLETED']);
    expect(run.bodies()).toEqual(['1', '1', '2']);
    expect(fs.readFileSync(spool.pathOf('a.COMPLETED'), 'utf8')).toBe('1');
  });

  test.each([
    ['grows', (spool) => fs.appendFileSync(spool.pathOf('a'), '2\n'), ['1', '2']],
    ['is replaced', (spool) => spool.put('a', '7\n8\n'), ['1', '7', '8']],
    ['is rewritten', (spool) => fs.writeFileSync(spool.pathOf('a'), '7\n8\n'), ['1', '7', '8']],
    ['is renamed', (spool) => fs.renameSync(spool.pathOf('a'), spool.pathOf('b')), ['1']],
  ])('loses and repeats nothing of a file that %s after it was read', async (_, change, expected) => {
    const spool = spooling({ a: '1\n' });
    const gate = deferred();
    const run = await spool.start({ deletePolicy: 'immediate' }, { gate: gate.promise });
    await expect.poll(() => run.counter('source', 'r1', 'EventReceivedCount')).toBe(1);
    change(spool);
    gate.resolve();
    await spool.holds([]);
    expect(run.bodies()).toEqual(expected);
  });

  test.runIf(process.platform === 'linux').each([
    ['deletes no file', { deletePolicy: 'immediate' }, ['1\n', '2\n'], ['1', '2'], []],
    ['cuts no line of a file', {}, ['1\nhal', 'f'], ['1', 'half'], ['a.COMPLETED']],
    ['cuts no blob', { deserializer: 'BLOB' }, ['1\n', '2'], ['1\n2'], ['a.COMPLETED']],
  ])('%s that a writer has open, however long it pauses', async (_, settings, [first, second], bodies, names) => {
    const spool = spooling({ early: '' });
    const run = await spool.start({ settleTime: 5, ...settings });
    await expect.poll(spool.names).not.toContain('early');
    fs.rmSync(spool.pathOf('early.COMPLETED'), { force: true });
    const writer = fs.openSync(spool.pathOf('.draft'), 'w');
    fs.writeSync(writer, first);
    fs.readFileSync(spool.pathOf('.draft'));
    fs.renameSync(spool.pathOf('.draft'), spool.pathOf('a'));
    await run.logs(/a is still open for writing/);
    fs.writeSync(writer, second);
    fs.closeSync(writer);
    await run.delivers(bodies);
    await spool.holds(names);
  });

  test('does not take a link for a file that is being written', async () => {
    const spool = spooling({ '.kept': '1\n', early: '0\n' });
    const run = await spool.start({ deletePolicy: 'immediate' });
    await run.delivers(['0']);
    fs.linkSync(spool.pathOf('.kept'), spool.pathOf('a'));
    await run.delivers(['0', '1']);
  });

  test('picks up what a writer adds after the rename', async () => {
    const spool = spooling();
    const run = await spool.start({ basenameHeader: true });
    const writer = fs.openSync(spool.pathOf('a'), 'w');
    fs.writeSync(writer, '1\n');
    await spool.holds(['a.COMPLETED']);
    fs.writeSync(writer, '2\n');
    fs.closeSync(writer);
    await run.delivers(['1', '2']);
    expect([spool.names(), run.events[1].headers.basename]).toEqual([['a.COMPLETED'], 'a']);
  });

  test('picks up what a writer adds to a renamed file while the agent is down', async () => {
    const spool = spooling({ a: '1\n' });
    const first = await spool.start();
    await spool.holds(['a.COMPLETED']);
    await first.stop();
    for (const line of ['2', '3']) {
      fs.appendFileSync(spool.pathOf('a.COMPLETED'), `${line}\n`);
      const run = await spool.start();
      await run.delivers([line]);
      await run.stop();
    }
  });

  test("notes files in the tracker folder, honours Flume's notes, and reads a changed file", async () => {
    const spool = spooling({ 'sub/a': '1\n', b: 'x', '.flumespool/b.COMPLETED': '' });
    const settings = { trackingPolicy: 'tracker_dir', recursiveDirectorySearch: true };
    const first = await spool.start(settings);
    await expect.poll(spool.names).toContain('.flumespool/sub/a.COMPLETED');
    await first.stop();
    fs.appendFileSync(spool.pathOf('sub/a'), '2\n');
    const second = await spool.start(settings);
    await second.delivers(['2']);
    spool.put('sub/a', '3\n');
    await second.delivers(['2', '3']);
    fs.rmSync(spool.pathOf('.flumespool/b.COMPLETED'));
    await second.delivers(['2', '3', 'x']);
    expect(first.bodies()).toEqual(['1']);
  });

  test('does not deliver a file twice because it could not be renamed', async () => {
    const spool = spooling({ a: '1' });
    const rename = (from, to) =>
      from === spool.pathOf('a') ? Promise.reject(codedError('EACCES', 'denied')) : localDisk.rename(from, to);
    const first = await spool.start({}, { host: { disk: { ...localDisk, rename } } });
    await first.logs(/a is set aside: denied/);
    await first.stop();
    const second = await spool.start();
    await spool.holds(['a.COMPLETED']);
    expect([first.bodies(), second.bodies()]).toEqual([['1'], []]);
  });
});

describe('lines', () => {
  test('stay whole across blocks, packed or not', async () => {
    const lines = [...numbered(25_000), '中'.repeat(900_000), 'end'];
    const spool = spooling({ a: lines.join('\r\n'), 'b.gz': gzipSync(lines.join('\n'), { level: 1 }) });
    const run = await spool.start();
    await spool.holds(['a.COMPLETED', 'b.gz.COMPLETED']);
    expect(run.bodies().join('\n') === [...lines, ...lines].join('\n')).toBe(true);
  });

  test('are cut, marked and counted at a limit that the config sets', async () => {
    const run = await spooling({ a: '一二三四\n一二三\n' }).start({ 'deserializer.maxLineLength': 3 });
    await run.delivers(['一二三', '四', '一二三']);
    expect(run.events.map(({ headers }) => headers.continued)).toEqual(['true', undefined, undefined]);
    expect(run.counter('source', 'r1', 'ContinuedEventCount')).toBe(1);
  });

  test('are converted and joined', async () => {
    const spool = spooling({ a: iconv.encode('[1] 错误\r\n\tat 甲\r\n[2] 好', 'gbk') });
    const run = await spool.start({ inputCharset: 'GBK', 'multiline.startPattern': '^\\\\[\\\\p{Digit}' });
    await run.delivers(['[1] 错误\n\tat 甲', '[2] 好']);
  });

  test('become dead letters when they cannot be decoded', async () => {
    const spool = spooling({ a: Buffer.from('1\n\xff\n2\n', 'latin1') });
    const run = await spool.start();
    await spool.holds(['a.COMPLETED']);
    expect([run.bodies(), run.counter('source', 'r1', 'DeadLetterCount')]).toEqual([['1', '2'], 1]);
  });

  test('of a UTF-16 file are not passed off as UTF-8', async () => {
    const run = await spooling({ a: Buffer.from('\uFEFFa\nb\n', 'utf16le'), b: '1' }).start();
    await run.logs(/a is set aside: it begins with the mark of UTF-16LE, but inputCharset is UTF-8/);
    await run.delivers(['1']);
  });

  test('of an incomplete gzip file are delivered once, and the rest when it arrives', async () => {
    const lines = numbered(5000);
    const packed = gzipSync(lines.join('\n'));
    const spool = spooling({ 'a.gz': packed.subarray(0, 9000), b: 'other' });
    const first = await spool.start();
    await spool.holds(['a.gz', 'b.COMPLETED']);
    await first.logs(/a.gz is set aside: its gzip data is damaged or incomplete/);
    await first.stop();
    fs.appendFileSync(spool.pathOf('a.gz'), packed.subarray(9000));
    const second = await spool.start();
    await spool.holds(['a.gz.COMPLETED', 'b.COMPLETED']);
    expect(first.events.length).toBeGreaterThan(100);
    expect([...first.bodies().slice(0, -1), ...second.bodies()]).toEqual(lines);
  });
});

test('a blob is a whole file, or marked pieces of one', async () => {
  const deserializer = 'org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder';
  const run = await spooling({ a: 'a\r\nb', b: '12345' }).start({ deserializer, 'deserializer.maxBlobLength': 4 });
  await run.delivers(['a\r\nb', '1234', '5']);
  expect(run.events.map(({ headers }) => headers.continued)).toEqual([undefined, 'true', undefined]);
});

test('an Avro file is resumed after its last whole block, and one that is no Avro is set aside', async () => {
  const sync = 's'.repeat(16);
  const whole = `Obj\x01\x02\x16avro.schema\x10"string"\0${sync}\x04\x08\x02a\x02b${sync}\x02\x04\x02c${sync}`;
  const spool = spooling({ text: 'plain', a: whole.slice(0, -5) });
  const run = await spool.start({ deserializer: 'avro', 'deserializer.schemaType': 'literal' });
  await run.logs(/text is set aside: it is not an Avro file[\s\S]*a is set aside: .* incomplete/);
  fs.appendFileSync(spool.pathOf('a'), whole.slice(-5));
  await spool.holds(['a.COMPLETED', 'text']);
  expect(run.bodies()).toEqual(['\x02a', '\x02b', '\x02c']);
  expect(run.events[0].headers).toEqual({ 'flume.avro.schema.literal': '"string"' });
});
