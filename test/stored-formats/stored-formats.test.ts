/** The formats beside the way from files to files, which test/simulation/stored-formats.test.ts has. */
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { followMovedConfig } from '../../src/cli/moved-state.ts';
import { captureProperties } from '../../src/config/shared/capture.ts';
import { numberedOrigin } from '../../src/core/batch.ts';
import { systemClock } from '../../src/core/clock.ts';
import { batchOf } from '../../src/core/event.ts';
import { localDisk } from '../../src/core/local-disk.ts';
import { Log } from '../../src/core/log.ts';
import { applyStatement } from '../../src/db/mysql/ddl/statements.ts';
import { ChangeStream } from '../../src/engine/shared/capture/change-stream.ts';
import { frameOf, Get, Login, PACKET_TYPE, Verdict } from '../../src/protocols/canal/packets.ts';
import { Roster } from '../../src/sources/postgres-cdc/roster.ts';
import { outage } from '../engine/rig.ts';
import { query, tool } from '../export/tools.ts';
import { consumerOf, rowsOf } from '../relay/consumers.ts';
import { runAgent } from '../support/in-process.ts';
import { filesBelow, linesBelow } from '../support/output.ts';
import { configText, probeSinks, probeSource } from '../support/probes.ts';
import { freePort } from '../support/scratch.ts';
import { snapshot, storedFormat } from './fixtures.ts';

/** One flow. `emit(first, ...events)` gives the events those positions in the source's one stream. */
async function flow(directory, { channel = { type: 'memory' }, sink = { type: 'probe' }, fault, host }) {
  const [source, sinks] = [probeSource(), probeSinks()];
  if (fault) sinks.fault = fault;
  const config = configText({
    sources: { r1: { type: 'probe', channels: 'c1' } },
    channels: { c1: channel },
    sinks: { k1: { ...sink, channel: 'c1' } },
  });
  const agent = await runAgent(directory, config, { components: [source.component, sinks.component], host });
  const { context } = source;
  return {
    ...agent,
    context,
    sinks,
    delivers: (count) => expect.poll(() => agent.counter('sink', 'k1', 'EventDrainSuccessCount')).toBe(count),
    async emit(first, ...events) {
      const { id } = context.streams.list()[0] ?? (await context.streams.open(null, 0n));
      const batch = batchOf(events.map((body) => (body.body ? body : { body })));
      await (await context.emit(batch.with({ origin: numberedOrigin(id, BigInt(first), batch.count) }))).accepted;
    },
  };
}

/** The first event is delivered, and the others wait. A replay of them all must add nothing. */
function backlog(name, channelIn, isLeft) {
  storedFormat(
    name,
    async (directory) => {
      const { emit, delivers, sinks } = await flow(directory, { channel: channelIn(directory) });
      await emit(0, 'a');
      await delivers(1);
      sinks.fault = outage;
      await emit(1, { body: 'b', headers: { 名: '值' } });
      await emit(2, 'c', 'd');
      await emit(4, 'e', 'f');
      expect(filesBelow(directory)).toContainEqual(expect.stringMatching(isLeft));
      return snapshot(directory);
    },
    async (directory) => {
      const { emit, delivers, sinks } = await flow(directory, { channel: channelIn(directory) });
      await delivers(5);
      await emit(0, ...'abcdefg');
      await delivers(6);
      expect(sinks.bodies('k1')).toEqual([...'bcdefg']);
      expect(sinks.events('k1')[0].headers).toEqual({ 名: '值' });
    },
  );
}

const spilling = { type: 'spillablememory', memoryCapacity: 1, overflowTimeout: 0, minimumRequiredSpace: 0 };
backlog('spillable-head', (directory) => ({ ...spilling, dataDirs: join(directory, 'data') }), /head$/);
backlog('jdbc-channel', () => ({ type: 'jdbc' }), /channel.sqlite$/);

const sqliteIn = (directory) => ({ url: `jdbc:sqlite:${join(directory, 'shop.db')}?mode=rwc` });
const sqlFlow = (directory) => flow(directory, { sink: { type: 'sql', ...sqliteIn(directory), table: 'sale' } });

storedFormat(
  'sql-sink-progress',
  async (directory) => {
    await query(sqliteIn(directory), 'CREATE TABLE sale (body integer)');
    const { emit, delivers } = await sqlFlow(directory);
    await emit(0, '1');
    await delivers(1);
    const state = Object.entries(snapshot(directory)).filter(([name]) => name.startsWith('state'));
    await emit(1, ...'23');
    await delivers(3);
    // The database has committed, and the channel has not heard of it.
    return { ...snapshot(directory), ...Object.fromEntries(state) };
  },
  async (directory) => {
    const { emit, delivers } = await sqlFlow(directory);
    await emit(0, ...'1234');
    await delivers(3);
    expect((await query(sqliteIn(directory), 'SELECT body FROM sale')).flat().map(Number)).toEqual([1, 2, 3, 4]);
  },
);

const change = (operation, side, id) =>
  JSON.stringify({ database: 'shop', table: 'item', key: ['id'], operation, [side]: { id } });
const [insert, remove] = [(id) => change('insert', 'after', id), (id) => change('delete', 'before', id)];

async function serving(directory, sink) {
  const port = await freePort();
  const running = await flow(directory, { sink: { ...sink, port } });
  await expect.poll(() => running.logged.join()).toContain('listening on');
  return { ...running, port, url: `http://127.0.0.1:${port}` };
}

storedFormat(
  'relay',
  async (directory) => {
    const { emit, delivers, url } = await serving(directory, { type: 'relay' });
    await emit(0, insert(1), insert(2));
    await delivers(2);
    const consumer = consumerOf(url);
    await consumer.catchUp();
    writeFileSync(join(directory, 'consumer.json'), JSON.stringify(consumer));
    await emit(2, remove(1), insert(3));
    await delivers(4);
    return snapshot(directory);
  },
  async (directory) => {
    const { emit, delivers, url } = await serving(directory, { type: 'relay' });
    await emit(4, insert(4));
    await delivers(1);
    const [old, fresh] = [consumerOf(url), consumerOf(url)];
    Object.assign(old, JSON.parse(readFileSync(join(directory, 'consumer.json'), 'utf8')));
    const changes = (await old.catchUp()).flatMap((page) => page.changes);
    expect(changes).toMatchObject([remove(1), insert(3), insert(4)].map((text) => JSON.parse(text)));
    await fresh.catchUp();
    expect(rowsOf(fresh.tables)).toEqual({ item: [{ id: 2 }, { id: 3 }, { id: 4 }] });
  },
);

/** A client gets one of two entries, and is given the way to acknowledge it. */
async function getFromCanal(directory) {
  const running = await serving(directory, { type: 'canal', 'batch.mode': 'ITEMSIZE' });
  await running.emit(0, '\n<first>', '\n<second>');
  const [socket, destination] = [connect(running.port, '127.0.0.1'), 'example'];
  onTestFinished(() => void socket.destroy());
  let heard = '';
  socket.on('data', (chunk) => {
    heard += chunk;
  });
  socket.write(frameOf(PACKET_TYPE.login, Login.encode({ destination })));
  socket.write(frameOf(PACKET_TYPE.get, Get.encode({ destination, size: 1, timeout: 0 })));
  await expect.poll(() => heard).toMatch(/<\w+>/);
  return { heard, ack: () => socket.end(frameOf(PACKET_TYPE.clientAck, Verdict.encode({ destination, batchId: 1 }))) };
}

storedFormat(
  'canal-acknowledgements',
  async (directory) => {
    (await getFromCanal(directory)).ack();
    await expect.poll(() => filesBelow(directory).join()).toMatch(/\/acknowledged.json(,|$)/);
    return snapshot(directory);
  },
  async (directory) => expect((await getFromCanal(directory)).heard).toContain('<second>'),
);

/** Receipts name their files in checksummed records, so the sink's folder keeps its name wherever the fixture lies. */
function markingFlow(directory, markDelay) {
  const place = (path) => (typeof path === 'string' && path.startsWith('/fixture') ? directory + path : path);
  const moved = ([name, call]) => [name, (...given) => call.apply(localDisk, given.map(place))];
  const sink = { type: 'hdfs', 'hdfs.path': 'file:///fixture/%Y', 'hdfs.fileType': 'DataStream' };
  return flow(directory, {
    sink: { ...sink, 'hdfs.markSuccess': true, 'hdfs.markDelay': markDelay },
    host: { disk: Object.fromEntries(Object.entries(localDisk).map(moved)) },
  });
}

storedFormat(
  'folders-to-mark',
  async (directory) => {
    const { emit, delivers } = await markingFlow(directory, 3600);
    await emit(0, { body: 'a', headers: { timestamp: `${Date.UTC(2020, 6)}` } });
    await delivers(1);
    return snapshot(directory);
  },
  async (directory) => {
    await markingFlow(directory, 1);
    await expect.poll(() => existsSync(join(directory, 'fixture/2020/_SUCCESS'))).toBe(true);
    expect(linesBelow(join(directory, 'fixture'))).toEqual(['a']);
  },
);

const job = (directory, words, context) => tool(['job', '--state-dir', join(directory, 'state'), ...words], context);

storedFormat(
  'saved-job',
  async (directory) => {
    const [database, out] = [sqliteIn(directory), join(directory, 'out')];
    await query(database, 'CREATE TABLE sale (id integer PRIMARY KEY)', 'INSERT INTO sale VALUES (1), (2)');
    const importing = `import --connect ${database.url} --table sale -m 2 --target-dir ${out}`;
    const incremental = '--incremental append --check-column id';
    await job(directory, ['--create', 'sales', '--', ...`${importing} ${incremental}`.split(' ')]);
    await job(directory, ['--exec', 'sales']);
    await query(database, 'INSERT INTO sale VALUES (3), (4)');
    let left;
    // Between the two files of an append.
    const rename = async (from, to) => {
      if (to === join(out, 'part-m-00003')) left = snapshot(directory);
      await localDisk.rename(from, to);
    };
    await job(directory, ['--exec', 'sales'], { disk: { ...localDisk, rename } });
    expect(Object.keys(left)).toContainEqual(expect.stringContaining('_MOVES'));
    const file = 'state/jobs/sales.json';
    return { ...left, [file]: left[file].replace(process.cwd(), '/') };
  },
  async (directory) => {
    await query(sqliteIn(directory), 'INSERT INTO sale VALUES (5)');
    await job(directory, ['--exec', 'sales']);
    expect(linesBelow(join(directory, 'out'))).toEqual([...'12345']);
    expect(readdirSync(join(directory, 'out')).filter((name) => name.startsWith('.'))).toEqual([]);
  },
);

/** A checkpoint with a note, and a piece of a snapshot that is not safe. No server is needed for what they hold. */
function capture(name, mark, makeNote, checkNote) {
  const open = async (directory, fault) => {
    const running = await flow(directory, { fault });
    const defaults = Object.entries(captureProperties).map(([key, schema]) => [key, schema.parse(undefined)]);
    return { ...running, changes: await ChangeStream.open(Object.fromEntries(defaults), running.context) };
  };
  const truncation = (table) => ({
    kind: 'statement',
    action: 'truncate',
    table: { database: 'shop', name: table },
    sql: '',
    place: { position: '', timeMs: 0, offset: 0 },
  });
  storedFormat(
    name,
    async (directory) => {
      const { changes } = await open(directory, outage);
      await changes.begin(mark);
      changes.addSpooled(truncation('spooled'));
      await changes.commitSpooled(mark, makeNote());
      return snapshot(directory);
    },
    async (directory) => {
      const { changes, context, delivers, sinks } = await open(directory);
      const [{ id }] = context.streams.list();
      expect(await changes.resume()).toMatchObject(mark);
      changes.add(truncation('later'), 1);
      await changes.flush();
      await delivers(2);
      expect(sinks.bodies('k1').map((body) => JSON.parse(body).table)).toEqual(['spooled', 'later']);
      // Under a new stream, what followed the checkpoint would be repeated.
      expect(context.streams.list().map((stream) => stream.id)).toEqual([id]);
      checkNote(context.streams.note);
    },
  );
}

const session = { database: 'shop', sqlMode: 0, serverCharset: 'utf8mb4' };
const flavour = { isMariadb: false, foldsNames: false, maxBytes: new Map([['utf8mb4', 4]]) };
const ITEM = "CREATE TABLE item (id int PRIMARY KEY, size enum('s','m') NOT NULL) CHARSET utf8mb4";

capture(
  'mysql-capture',
  { file: 'binlog.000002', offset: 1234 },
  () => applyStatement(ITEM, session, { databases: {}, tables: {} }, flavour).catalog,
  (catalog) => {
    const [{ definition }] = applyStatement('ALTER TABLE item ADD note text', session, catalog, flavour).effects;
    expect(definition).toMatchObject({
      key: ['id'],
      columns: [{ name: 'id' }, { labels: ['s', 'm'], isNullable: false }, { name: 'note', charset: 'utf8mb4' }],
    });
  },
);

const relation = { oid: 7, schema: 'public', name: 'item', attributes: [{ name: 'id', type: 23, modifier: -1 }] };

capture(
  'postgres-capture',
  { lsn: 1234, system: '1', slot: 'millrace', publication: 'millrace' },
  () => {
    const roster = new Roster({ slot: 'millrace', tables: {} }, true);
    roster.observe(relation, ['id'], true);
    return roster.note;
  },
  (note) => {
    const roster = new Roster(note, true);
    expect(roster.needsSnapshot({ oid: 7, membership: 'implied' })).toBe(false);
    expect(roster.observe(relation, ['id'], true)).toBeUndefined();
    expect(roster.observe({ ...relation, attributes: [] }, ['id'], true)).toBe('alter');
  },
);

function startFrom(directory, name) {
  const host = { disk: localDisk, clock: systemClock, log: new Log('info', () => {}) };
  return followMovedConfig(host, join(directory, name), 'a1', [{ name: join(directory, `${name}.conf`), text: 'a1' }]);
}

storedFormat(
  'config-note',
  (directory) => startFrom(directory, 'old').then(() => snapshot(directory)),
  (directory) => startFrom(directory, 'new').then(() => expect(readdirSync(directory)).toEqual(['new'])),
);
