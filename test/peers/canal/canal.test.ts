import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startForTest } from '../../support/agents.ts';
import { startAnswering } from '../../support/answering.ts';
import { instanceOn, writeCanalConf } from '../../support/canal.ts';
import { projectPath } from '../../support/child.ts';
import { startJavaClients, startKafka } from '../../support/kafka.ts';
import { freePort, scratchDirectory } from '../../support/scratch.ts';
import { useServer } from '../mysql-cdc/rig.ts';

const rig = useServer(process.env.CANAL_DATABASE ?? 'mariadb');
const PATIENT = { timeout: 30_000 };
const KAFKA_MODE = '-Dcanal.serverMode=kafka';
let java;
let clients = 0;

beforeAll(() => {
  java = startAnswering('peers/canal/run', ['client']);
});
afterAll(() => java.stop());

const instance = (own = {}) =>
  instanceOn(rig.server.port, { 'canal.instance.filter.regex': `${rig.database}\\..*`, ...own });
const sha1 = (data) => createHash('sha1').update(data).digest();
const withoutIds = (flat) => flat.replace(/,"id":\d+,"isDdl"/, ',"isDdl"').replace(/,"ts":\d+,"type"/, ',"type"');
const flatsOf = (entries) => entries.flatMap(({ flat }) => (flat ? JSON.parse(flat) : []));
const idsOf = (entries) => flatsOf(entries).flatMap(({ data }) => data?.map(({ id }) => Number(id)) ?? []);

async function startCanal(folder, ...args) {
  const flags = ['-c', folder, '--state-dir', join(folder, '../state'), '-Duser.timezone=Asia/Shanghai', ...args];
  const agent = startForTest(process.execPath, [projectPath('bin/millrace'), 'canal', ...flags]);
  await agent.printed(/following the binlog/);
  await agent.printed(/started canal/);
  if (!args.includes(KAFKA_MODE)) await agent.printed(/listening on/);
  return agent;
}

async function connect(port, { destination = 'example', filter = '', user = '', password = '' } = {}) {
  const name = `${clients++}`;
  const ask = (action, request = {}) => java.ask(action, { name, ...request });
  await ask('connect', { port, destination, user, password });
  await ask('subscribe', { filter });
  const get = (size = 1000, timeout = 50) => ask('get', { size, timeout });
  return {
    ask,
    get,
    /** Gets and acknowledges batches until `isEnough` holds of their entries. */
    async readUntil(isEnough) {
      const entries = [];
      await expect
        .poll(async () => {
          const batch = await get();
          entries.push(...batch.entries);
          await ask('ack', { id: batch.id });
          return isEnough(entries);
        }, PATIENT)
        .toBe(true);
      return entries;
    },
  };
}

const TYPES = `id int unsigned PRIMARY KEY, tiny tinyint(1), big bigint unsigned, price decimal(10,2), f float, d double,
  flag bit(1), bits bit(12), code char(3), name varchar(300), story text, raw blob, day date, at datetime(3),
  stamp timestamp(2) NULL, span time, yr year, kind enum('0','1'), tags set('a','b','c')`;
const VALUES = `4000000000, -5, 18446744073709551615, 12.5, 1.1, 1e20, 1, 2049, 'abc', CONCAT('"é日😀\\n', CHAR(31), REPEAT('x', 200)),
  'tale', x'00ff41', '2020-01-02', '2020-01-02 03:04:05.600', '2020-01-02 20:04:05.10', '-12:00:01', 0, '1', 'a,c'`;

describe('over TCP', () => {
  test("Canal's client reads every type, and its JSON library writes them as our flat message does", async () => {
    await rig.newDatabase(`CREATE TABLE t (${TYPES}) CHARSET utf8mb4`);
    const port = await freePort();
    await startCanal(
      writeCanalConf(scratchDirectory(), { 'canal.port': port }, { example: instance() }),
      '-Duser.timezone=UTC',
    );
    const flat = await rig.capture({ format: 'canal', snapshot: false });
    await rig.sql(
      `INSERT INTO t VALUES (${VALUES})`,
      'INSERT INTO t (id) VALUES (1), (2)',
      "UPDATE t SET tiny = IF(id = 1, 9, tiny), code = IF(id = 1, code, 'z') WHERE id < 3",
      'DELETE FROM t WHERE id = 2',
      'CREATE TABLE u (n int)',
      'DROP TABLE t, u',
    );
    const entries = await (await connect(port)).readUntil((all) => flatsOf(all).length === 6);
    const [full, empty, update, ...rest] = await flat.changes(6);
    const unzoned = (text) => withoutIds(text).replace(/"stamp":"2020[^"]*"/, '');
    expect(flat.sinks.bodies('k1').map(unzoned)).toEqual(
      entries.flatMap((entry) => (entry.flat ? unzoned(entry.flat) : [])),
    );
    expect(entries.map(({ type }) => type[type.length - 1]).join('')).toBe('NADNADNADNADAA');
    expect(Object.values(flatsOf(entries)[0].data[0])).toEqual([
      ...['4000000000', '-5', '18446744073709551615', '12.50', '1.1', '1.0E20', '1', '2049', 'abc'],
      ...[`"é日😀\n\x1f${'x'.repeat(200)}`, 'tale', '\0ÿA', '2020-01-02', '2020-01-02 03:04:05.600'],
      ...['2020-01-02 20:04:05.10', '-12:00:01', '0000', '2', '5'],
    ]);
    expect(Object.values(full.sqlType).join()).toBe('-5,-6,3,3,7,8,-7,-7,1,12,2005,2004,91,93,93,92,12,4,-7');
    expect(empty).toMatchObject({ pkNames: ['id'], old: null, sqlType: { id: 4, big: -5, tags: 2004 } });
    expect(update.old).toEqual([{ tiny: null }, { tiny: null, code: null }]);
    expect(rest.map(({ type, isDdl }) => `${type} ${isDdl}`)).toEqual(['DELETE false', 'CREATE true', 'ERASE true']);
  });

  test('logins, filters, batch sizes, rollbacks and two destinations on one port', async () => {
    await rig.newDatabase(
      'CREATE TABLE a (id int PRIMARY KEY, secret int, at timestamp NULL)',
      'CREATE TABLE b (id int)',
    );
    const port = await freePort();
    const server = {
      'canal.ip': '127.0.0.1',
      'canal.port': port,
      'canal.user': 'reader',
      'canal.passwd': sha1(sha1('sesame')).toString('hex'),
    };
    const example = instance({
      'canal.instance.memory.batch.mode': 'ITEMSIZE',
      'canal.instance.filter.transaction.entry': true,
      'canal.instance.filter.black.field': `${rig.database}.a:secret`,
      'millrace.sink.captured': '.*\\..*',
    });
    await startCanal(writeCanalConf(scratchDirectory(), server, { example, other: instance() }));
    const login = { user: 'reader', password: 'sesame' };
    await expect(connect(port, { ...login, password: 'wrong' })).rejects.toThrow(/auth failed/);
    await expect(connect(port, { ...login, user: 'writer' })).rejects.toThrow(/auth failed/);
    await expect(connect(port, { ...login, destination: 'none' })).rejects.toThrow(/no destination "none"/);
    let client = await connect(port, { ...login, filter: '.*\\.A,none\\.x{1,2}' });
    expect(await client.get(10, null)).toEqual({ id: -1, entries: [] });
    for (const id of [1, 2, 3, 4])
      await rig.sql(`INSERT INTO a VALUES (${id}, 7, '2020-01-02 20:00:00')`, `INSERT INTO b VALUES (${id + 10})`);
    const [first, second] = [await client.get(2, 0), await client.get(1, 0)];
    expect([idsOf(first.entries), idsOf(second.entries)]).toEqual([[1, 2], [3]]);
    expect(flatsOf(second.entries)[0].data).toEqual([{ id: '3', at: '2020-01-03 04:00:00' }]);
    await client.ask('ack', { id: first.id });
    await client.ask('rollback');
    expect(idsOf((await client.get(1, 0)).entries)).toEqual([3]);
    await client.ask('ack', { id: (await client.get(1, 0)).id });
    await expect(client.get()).rejects.toThrow(/acknowledged before|end of stream|reset/);

    client = await connect(port, { ...login, filter: '.*\\.a' });
    expect(idsOf((await client.get(2, 0)).entries)).toEqual([3, 4]);
    await client.ask('unsubscribe');
    await expect(client.get()).rejects.toThrow(/subscribe first/);
    const other = await connect(port, { ...login, destination: 'other' });
    expect(idsOf(await other.readUntil((all) => idsOf(all).length === 8))).toEqual([1, 11, 2, 12, 3, 13, 4, 14]);
  });

  test('what is not acknowledged comes again after kill -9, and after a stop nothing else does', async () => {
    await rig.newDatabase('CREATE TABLE t (id int PRIMARY KEY)');
    const port = await freePort();
    const example = instance({ 'canal.instance.memory.batch.mode': 'ITEMSIZE' });
    const folder = writeCanalConf(scratchDirectory(), { 'canal.port': port }, { example });
    const take = async (count, acknowledges) => {
      const client = await connect(port);
      const batch = await client.get(count * 3, 0);
      if (acknowledges) await client.ask('ack', { id: batch.id });
      await client.get(3, 0);
      return idsOf(batch.entries);
    };
    let agent = await startCanal(folder);
    for (let id = 1; id <= 30; id++) await rig.sql(`INSERT INTO t VALUES (${id})`);
    expect(await take(3, false)).toEqual([1, 2, 3]);
    await agent.stop('SIGKILL');
    agent = await startCanal(folder);
    expect(await take(4, true)).toEqual([1, 2, 3, 4]);
    await java.ask('disconnect', { name: `${clients - 1}` });
    expect(await agent.stop()).toBe(0);
    agent = await startCanal(folder);
    expect(await take(2, true)).toEqual([5, 6]);
    await agent.stop('SIGKILL');
    await startCanal(folder);
    const ids = idsOf(await (await connect(port)).readUntil((all) => idsOf(all).includes(30)));
    expect(ids.filter((id) => id > 6)).toEqual(Array.from({ length: 24 }, (_, index) => index + 7));
    expect(ids[0]).toBeGreaterThan(4);
  });

  test("goes on from the cursor in meta.dat or in ZooKeeper, as Canal's classes write it", async () => {
    await rig.newDatabase('CREATE TABLE t (id int PRIMARY KEY)');
    const { file, position } = await rig.head();
    await rig.sql('INSERT INTO t VALUES (1)', 'INSERT INTO t VALUES (2)', 'INSERT INTO t VALUES (3)');
    const firstEntries = async (server, own, files, ...args) => {
      const port = await freePort();
      await startCanal(
        writeCanalConf(scratchDirectory(), { 'canal.port': port, ...server }, { example: instance(own) }, files),
        ...args,
      );
      return (await connect(port)).readUntil((all) => idsOf(all).includes(3));
    };
    const start = { 'canal.instance.master.journal.name': file, 'canal.instance.master.position': position };
    const entries = await firstEntries({}, start, {});
    expect(idsOf(entries)).toEqual([1, 2, 3]);

    const [first, second] = entries
      .filter(({ type }) => type === 'TRANSACTIONEND')
      .map((end) => ({ ...end, port: rig.server.port }));
    const meta = `{"clientDatas":[{"clientIdentity":{"clientId":1001,"destination":"example","filter":""},"cursor":${await java.ask('cursor', first)}}],"destination":"example"}`;
    expect(idsOf(await firstEntries({}, start, { 'example/meta.dat': meta }))).toEqual([2, 3]);

    const listen = await freePort();
    await java.ask('zookeeper', { ...second, listen, folder: scratchDirectory() });
    const cluster = {
      'canal.zkServers': `127.0.0.1:${listen}`,
      'canal.instance.global.spring.xml': 'classpath:spring/default-instance.xml',
    };
    expect(idsOf(await firstEntries(cluster, start, {}, '--standalone'))).toEqual([3]);
  });
});

describe('into Kafka', () => {
  let kafka;
  let brokers;
  beforeAll(async () => {
    kafka = await startKafka();
    brokers = startJavaClients(kafka.servers);
    return () => Promise.all([brokers.stop(), kafka.stop()]);
  });
  const start = (server, example) =>
    startCanal(
      writeCanalConf(scratchDirectory(), { 'kafka.bootstrap.servers': kafka.servers, ...server }, { example }),
      KAFKA_MODE,
    );

  test("flat messages go to the topics of the rules, and to the partitions of Java's hashes", async () => {
    await rig.newDatabase(
      'CREATE TABLE item (name varchar(9) PRIMARY KEY) CHARSET utf8mb4',
      'CREATE TABLE rest (id int)',
    );
    const topic = `${rig.database}_item`;
    await Promise.all([brokers.create(topic, 3), brokers.create('rest')]);
    await start(
      {},
      instance({
        'canal.instance.gtidon': true,
        'canal.mq.topic': 'rest',
        'canal.mq.dynamicTopic': '.*\\.item',
        'canal.mq.partitionsNum': 3,
        'canal.mq.partitionHash': '.*\\.item:$pk$',
      }),
    );
    const names = ['a', 'bb', 'ccccccccc', 'é', '日本', '😀', 'zzzzzzzz'];
    await rig.sql(`INSERT INTO item VALUES ${names.map((name) => `('${name}')`)}`, 'INSERT INTO rest VALUES (1)');
    const seed = await java.ask('hash', { text: rig.database });
    const expected = {};
    for (const text of names) expected[text] = Math.abs(seed ^ (await java.ask('hash', { text }))) % 3;
    const placed = async () =>
      Object.fromEntries(
        (await brokers.consume(topic)).flatMap(({ value, partition }) =>
          JSON.parse(value).data.map(({ name }) => [name, partition]),
        ),
      );
    await expect.poll(placed, PATIENT).toEqual(expected);
    await expect.poll(() => brokers.consume('rest'), PATIENT).toMatchObject([{ key: null, partition: 0 }]);
    expect(JSON.parse((await brokers.values('rest'))[0]).gtid).toBe((await rig.head()).gtid);
  });

  test("Canal's deserializer reads the messages of flatMessage = false", async () => {
    await rig.newDatabase('CREATE TABLE t (id int PRIMARY KEY)');
    await brokers.create('packets', 2);
    await start({ 'canal.mq.flatMessage': false }, instance({ 'canal.mq.topic': 'packets', 'canal.mq.partition': 1 }));
    await rig.sql('INSERT INTO t VALUES (1), (2)');
    const consume = () =>
      brokers.ask('consume', { topic: 'packets', settings: { 'value.deserializer.encoding': 'ISO-8859-1' } });
    await expect.poll(consume, PATIENT).toMatchObject([{ partition: 1 }, { partition: 1 }, { partition: 1 }]);
    const entries = [];
    for (const { value } of await consume())
      entries.push(...(await java.ask('decode', { packet: btoa(value) })).entries);
    expect(entries.map(({ type }) => type)).toEqual(['TRANSACTIONBEGIN', 'ROWDATA', 'TRANSACTIONEND']);
    expect(idsOf(entries)).toEqual([1, 2]);
  });
});
