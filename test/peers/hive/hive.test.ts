import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { parseMetastoreUris } from '../../../src/protocols/metastore/uris.ts';
import { Metastore } from '../../../src/storage/hive/metastore.ts';
import { sinkConformance } from '../../conformance/sink-suite.ts';
import { World } from '../../simulation/world.ts';
import { startAgent } from '../../support/agents.ts';
import { projectPath } from '../../support/child.ts';
import { gateTo } from '../../support/gate.ts';
import { startHdfs } from '../../support/hdfs-cluster.ts';
import { COMPACTING, HIVE_VERSION, startHive } from '../../support/hive.ts';
import { BUCKETED_ACID, deliver, flowInto, LOCAL_HOST, startFlow, tablesOf } from '../../support/hive-flow.ts';
import { filesBelow } from '../../support/output.ts';
import { configText } from '../../support/probes.ts';
import { freePort, scratchDirectory } from '../../support/scratch.ts';
import { hiveImportCases } from '../import/hive-cases.ts';
import { testTableFiles } from '../tables/hive-cases.ts';

const KILLS = Number(process.env.KILLS ?? 5);
const SLOWLY = { timeout: 90_000, interval: 200 };

// A timestamp has to read the same in any zone. Only the buckets of Hive 2 need the agent to be in Hive's.
const env = { ...process.env, ...(HIVE_VERSION > 2 && { TZ: 'America/Los_Angeles' }) };
const [hive, hdfs] = await Promise.all([startHive({ settings: COMPACTING, env }), startHdfs()]);
afterAll(() => Promise.all([hive.stop(), hdfs.stop()]));

describe.runIf(HIVE_VERSION > 3)('files', () => testTableFiles(hive));
describe('an import', () => hiveImportCases(() => hive));

const createTable = tablesOf(() => hive);
const rowsOf = async (table, columns = '*') => (await hive.sql(`select ${columns} from ${table}`)).sort();
const sinkInto = (table, settings) => ({
  type: 'hive',
  'hive.metastore': hive.uri,
  'hive.table': table,
  serializer: 'DELIMITED',
  callTimeout: 60_000,
  ...settings,
});
const folderOf = (table) => join(hive.directory, 'warehouse', table);
const stagedIn = (directory) => filesBelow(join(directory, 'state')).filter((name) => /staging\/\w+$/.test(name));
const numbers = (from, to) => Array.from({ length: to - from }, (_, index) => String(from + index));

const through = (gate) => ({ 'hive.metastore': `thrift://127.0.0.1:${gate.port}` });

/** Leaves a state whose load into the table has lost the metastore at the moment that `cut` picks. */
async function cutShort(table, bodies, directory, cut) {
  const gate = await gateTo(hive.port);
  const flow = await startFlow(sinkInto(table, through(gate)), { directory });
  await flow.send(...bodies);
  await Promise.all([cut(gate).then(gate.shut), flow.stop()]);
}

/** Leaves two states in the middle of a commit. Hive has carried out the first, and aborted the second. */
async function cutTwoCommits(table, first, second, later) {
  const [committed, aborted] = [scratchDirectory(), scratchDirectory()];
  await cutShort(table, first, committed, (gate) => gate.loseReplyTo(/commit_txn/));
  await cutShort(table, second, aborted, (gate) => gate.loseRequest(/commit_txn/));
  const note = filesBelow(aborted).find((name) => name.endsWith('.upload'));
  await hive.sql(`abort transactions ${JSON.parse(JSON.parse(readFileSync(join(aborted, note))).memo).transaction}`);
  if (later) await deliver(sinkInto(table), later);
  return [committed, aborted];
}

async function compactAndResume(table, states) {
  // An old metastore makes its table of column statistics, which the compactor needs, when it is first asked for them.
  if (HIVE_VERSION < 4) await hive.sql(`describe formatted ${table} id`);
  await hive.sql(`compact ${table} MAJOR`);
  const folders = () => readdirSync(folderOf(table)).filter((name) => !name.startsWith('.'));
  await expect.poll(folders, SLOWLY).toEqual([expect.stringMatching(/^base_/)]);
  for (const directory of states) {
    const flow = await startFlow(sinkInto(table), { directory });
    await expect.poll(() => stagedIn(directory), SLOWLY).toEqual([]);
    await flow.stop();
    expect(flow.complaints()).toEqual([]);
  }
}

const COLUMNS = {
  b: ['boolean', 'TRUE', 'true'],
  t: ['tinyint', -128, '-128'],
  i: ['int', 2_147_483_647, '2147483647'],
  l: ['bigint', '-9223372036854775807', '-9223372036854775807'],
  f: ['float', 1.5, '1.5'],
  d: ['double', -2.5e-10, '-2.5E-10'],
  m: ['decimal(38,10)', '1234567890123456789012345678.0123456789', '1234567890123456789012345678.0123456789'],
  s: ['string', 'naïve, 日本語 😀', 'naïve, 日本語 😀'],
  v: ['varchar(3)', 'äöü', 'äöü'],
  y: ['binary', 'aGk=', 'hi'],
  dt: ['date', '2024-02-29', '2024-02-29'],
  ts: ['timestamp', '2024-03-09T17:45:02.123456789', '2024-03-09 17:45:02.123456789'],
  a: ['array<int>', [1, null, 3], '[1,null,3]'],
  p: ['map<string,array<string>>', { k: ['x', 'y'] }, '{"k":["x","y"]}'],
  r: ['struct<n:bigint,ok:boolean>', { OK: true, n: 7 }, '{"n":7,"ok":true}'],
};
const described = Object.entries(COLUMNS);
const SCHEMA = `(${described.map(([name, [type]]) => `${name} ${type}`)})`;
const INSERT_ONLY =
  "stored as parquet tblproperties ('transactional'='true', 'transactional_properties'='insert_only')";

describe('the hive sink', () => {
  test.for([
    ['text', "row format delimited fields terminated by ',' escaped by '\\\\'"],
    ['Parquet', 'stored as parquet'],
    ['ORC', 'stored as orc'],
    ['transactional ORC', BUCKETED_ACID('i', 2)],
    ...(HIVE_VERSION > 2 ? [['insert-only Parquet', INSERT_ONLY]] : []),
  ])('writes every type to a table of %s, and sets aside what does not parse', async ([, storage]) => {
    const table = await createTable(`${SCHEMA} partitioned by (day string, host string) ${storage}`);
    const headers = { timestamp: String(Date.UTC(2024, 2, 9)), host: 'a/b,%=:é' };
    const record = JSON.stringify(Object.fromEntries(described.map(([name, [, given]]) => [name, given])));
    const events = [
      { body: record, headers },
      { body: '{"other":1}', headers: { timestamp: headers.timestamp } },
    ];
    const bad = [
      ...['{"i":"x"}', '{"i":', '{"v":"long"}'].map((body) => ({ body, headers })),
      { body: '{}', headers: { ...headers, host: '%'.repeat(100) } },
    ];
    const settings = { serializer: 'json', 'hive.partition': '%Y-%m-%d, %{host}', timeZone: 'UTC' };
    const flow = await deliver(sinkInto(table, settings), [...events, ...bad]);
    expect(flow.counted('DeadLetterCount')).toBe(bad.length);
    expect((await rowsOf(table)).map((row) => row.split('\t'))).toEqual([
      [...described.map(() => 'NULL'), '2024-03-09', '__HIVE_DEFAULT_PARTITION__'],
      [...described.map(([, [, , shown]]) => shown), '2024-03-09', 'a/b,%=:é'],
    ]);
  });

  test.runIf(HIVE_VERSION > 3)('an instant in a text table is shown in the zone of Hive', async () => {
    const table = await createTable('(t timestamp with local time zone)');
    await deliver(sinkInto(table), ['2024-03-09T17:45:02.5+01:00']);
    expect(await rowsOf(table)).toEqual(['2024-03-09 08:45:02.5 America/Los_Angeles']);
  });

  test("takes the config of Flume's guide, past a metastore that is down", async () => {
    const table = await createTable(
      `(id int, msg string, extra int) partitioned by (continent string, country string, minutes string) ${BUCKETED_ACID('id', 5)}`,
    );
    const sink = sinkInto(table, {
      'hive.metastore': `thrift://127.0.0.1:${await freePort()},${hive.uri}`,
      'hive.database': 'default',
      'hive.partition': 'asia,%{country},%y-%m-%d-%H-%M',
      useLocalTimeStamp: false,
      round: true,
      roundValue: 10,
      roundUnit: 'minute',
      timeZone: 'UTC',
      'serializer.delimiter': '"\\t"',
      'serializer.serdeSeparator': "'\\t'",
      'serializer.fieldnames': 'id,,msg',
    });
    const headers = { country: 'india', timestamp: String(Date.UTC(2012, 5, 12, 11, 54, 34)) };
    const flow = await deliver(sink, [{ body: '1\tskipped\thello', headers }]);
    expect(flow.complaints()).toEqual([]);
    expect(await rowsOf(table)).toEqual(['1\thello\tNULL\tasia\tindia\t12-06-12-11-50']);
  });

  test('a partition value that does not fit its key is a dead letter', async () => {
    const table = await createTable('(id int) partitioned by (n tinyint, d date)', 'external');
    const values = [
      ['05', '2024-1-5'],
      ['', '2024-12-25 10:00:00'],
      ['x', '2024-12-25'],
      ['300', '2024-12-25'],
      ['1', '20241225'],
    ];
    const events = values.map(([n, d], id) => ({ body: `${id}`, headers: { n, d } }));
    const flow = await deliver(sinkInto(table, { 'hive.partition': '%{n},%{d}' }), events);
    expect(await rowsOf(table)).toEqual(['0\t5\t2024-01-05', '1\tNULL\t2024-12-25']);
    expect(flow.counted('DeadLetterCount')).toBe(3);
  });

  test('a value that would break the lines of a text table is a dead letter', async () => {
    const table = await createTable("(s string, n int) row format delimited fields terminated by '|'");
    const bodies = ['a|b', 'a\nb', 'fine'].map((s) => JSON.stringify({ s, n: 1 }));
    const flow = await deliver(sinkInto(table, { serializer: 'JSON' }), bodies);
    expect([await rowsOf(table), flow.counted('DeadLetterCount')]).toEqual([['fine\t1'], 2]);
  });

  test.for(HIVE_VERSION > 2 ? [1, 2] : [1])(
    "puts each row in the bucket of Hive's own hash, version %i",
    async (version) => {
      const types = `b boolean, t tinyint, h smallint, i int, l bigint, f float, d double, m decimal(30,4), s string, v varchar(9), c char(9), dt date, ts ${version === 2 || HIVE_VERSION < 3 ? 'timestamp' : 'string'}, y ${version === 1 ? 'binary' : 'string'}`;
      const keys = types.replace(/ \w+(\([\d,]+\))?(?=,|$)/g, '');
      const table = await createTable(
        `(${types}) clustered by (${keys}) into 67 buckets tblproperties ('bucketing_version'='${version}')`,
        'external',
      );
      const chance = new World(1);
      const signed = (most) => chance.below(2 * most) - most;
      const text = () => `${'aé日'.slice(chance.below(4))}${chance.below(999)} `.slice(chance.below(3));
      const record = () =>
        [
          chance.chance(0.5),
          signed(127),
          signed(30_000),
          signed(2e9),
          `${signed(2e9) || 1}${chance.below(1e9)}`,
          signed(999) / 7,
          signed(1e6) / 7,
          `${signed(999) || 1}${'7'.repeat(chance.below(20))}.${chance.below(200)}`,
          text(),
          text(),
          text(),
          `${1900 + chance.below(200)}-01-02`,
          `${1901 + chance.below(200)}-0${1 + chance.below(9)}-02 13:04:05.${`${chance.below(1e9)}0`.slice(0, 1 + chance.below(9))}`,
          Buffer.from(text()).toString('base64'),
        ]
          .map((value) => (chance.chance(0.1) ? '\\N' : value))
          .join();
      await deliver(sinkInto(table), Array.from({ length: 200 }, record));
      const hash = `${version === 2 ? 'murmur_hash' : 'hash'}(${keys})`;
      const rows = await rowsOf(
        table,
        `(${hash} & 2147483647) % 67 - int(regexp_extract(INPUT__FILE__NAME, '/([0-9]+)_0_', 1))`,
      );
      expect(rows).toEqual(new Array(200).fill('0'));
    },
  );

  test('Hive counts, changes and compacts what was written, even while the agent is down in the middle of a commit', async () => {
    const table = await createTable(`(id int, s string) ${BUCKETED_ACID('id', 2)}`);
    const records = (from, to) => numbers(from, to).map((id) => `${id},x`);
    await hive.sql('set hive.compute.query.using.stats=true');
    await hive.sql(`analyze table ${table} compute statistics`);
    await deliver(sinkInto(table), records(0, 10));
    expect(await hive.sql(`select count(*) from ${table}`)).toEqual(['10']);

    const states = await cutTwoCommits(table, records(10, 20), records(20, 30));
    await hive.sql(`delete from ${table} where id in (0, 19)`);
    await compactAndResume(table, states);
    expect(await rowsOf(table, 'id')).toEqual([...numbers(1, 19), ...numbers(20, 30)].sort());
  });

  test.runIf(HIVE_VERSION > 3)(
    'so it does with an insert-only table, whose rows do not tell of their commit',
    async () => {
      const table = await createTable(
        "(id int) stored as orc tblproperties ('transactional'='true', 'transactional_properties'='insert_only')",
      );
      await compactAndResume(table, await cutTwoCommits(table, ['1', '2'], ['2', '3'], ['0']));
      expect(await rowsOf(table)).toEqual(['0', '1', '2', '2', '3']);
    },
  );

  test('waits for a lock, with heartbeats', async () => {
    const table = await createTable(`(id int) ${BUCKETED_ACID('id', 2)}`);
    const { client } = await Metastore.open({ ...LOCAL_HOST, metastores: parseMetastoreUris(hive.uri) });
    onTestFinished(() => client.close());
    const who = { user: 'other', host: 'elsewhere' };
    const [transaction] = (await client.call('open_txns', { request: { count: 1, ...who } })).transactions;
    const exclusive = { type: 3, level: 2, database: 'default', table, operation: 3, isTransactional: true };
    await client.call('lock', { request: { components: [exclusive], transaction, ...who } });
    const gate = await gateTo(hive.port);
    const flow = await startFlow(sinkInto(table, { ...through(gate), idleTimeout: 1, heartBeatInterval: 1 }));
    const heartbeat = gate.loseReplyTo(/heartbeat/);
    await flow.send('1');
    await heartbeat;
    expect(filesBelow(folderOf(table))).toEqual([]);
    await client.call('commit_txn', { request: { transaction } });
    await expect.poll(() => flow.logged.join('\n'), SLOWLY).toMatch(/ published /);
    await flow.stop();
    expect([await rowsOf(table), flow.complaints()]).toEqual([['1'], []]);
  });

  test('what is missing or unfit is one error, and events wait for the mend', async () => {
    const table = await createTable('(id int) partitioned by (p string)');
    const avro = await createTable('(id int) stored as avro');
    const errors = [
      [{ 'hive.table': 'absent' }, 'Hive has no table default.absent'],
      [{ 'serializer.fieldnames': 'id,name' }, `cannot write to default.${table}: there is no column name, only id`],
      [{ 'hive.partition': 'a,b' }, `default.${table} is partitioned by p, and hive.partition has 2 values`],
      [{ 'hive.table': avro }, 'not as delimited text, Parquet or ORC'],
      [{ autoCreatePartitions: false }, `default.${table} has no partition p=a, and autoCreatePartitions is off`],
    ];
    const directory = scratchDirectory();
    for (const [index, [settings, error]] of errors.entries()) {
      const isLast = index === errors.length - 1;
      const flow = await startFlow(sinkInto(table, { 'hive.partition': 'a', ...settings }), { directory });
      if (isLast) await flow.send('1');
      await expect.poll(() => flow.counted('EventWriteFail')).toBeGreaterThan(1);
      expect(flow.complaints()).toEqual([expect.stringContaining(error)]);
      if (isLast) await hive.sql(`alter table ${table} add partition (p='a') location '${directory}/elsewhere'`);
      if (isLast) await expect.poll(() => flow.counted('EventDrainSuccessCount')).toBe(1);
      await flow.stop();
    }
    expect([await rowsOf(table), filesBelow(join(directory, 'elsewhere')).length]).toEqual([['1\ta'], 1]);
  });

  test('follows a column that is added while it runs', async () => {
    const table = await createTable('(id int) stored as orc');
    const flow = await startFlow(sinkInto(table, { serializer: 'JSON', idleTimeout: 1 }));
    await hive.sql(`alter table ${table} add columns (s string)`);
    await flow.send('{"id":1}');
    await expect.poll(() => filesBelow(folderOf(table)).join()).toMatch(/^millrace/);
    await flow.send('{"id":2,"s":"new"}');
    await expect.poll(() => flow.counted('EventDrainSuccessCount')).toBe(2);
    await flow.stop();
    expect(await rowsOf(table)).toEqual(['1\tNULL', '2\tnew']);
  });

  test('a transaction whose answers are lost counts once, and leaves no lock', async () => {
    const table = await createTable(`(id int) ${BUCKETED_ACID('id', 2)}`);
    const gate = await gateTo(hive.port);
    const flow = await startFlow(sinkInto(table, { ...through(gate), idleTimeout: 1 }));
    for (const [id, call] of [/lock/, /allocate_table/, /commit_txn/].entries()) {
      const lost = gate.loseReplyTo(call);
      await flow.send(String(id));
      await lost;
      await expect.poll(() => flow.counted('EventWriteFail')).toBe(id + 1);
      await expect.poll(() => flow.logged.filter((line) => / published /.test(line)).length).toBe(id + 1);
    }
    await flow.stop();
    expect(await rowsOf(table)).toEqual(['0', '1', '2']);
    expect((await hive.sql(`show locks ${table}`)).slice(1)).toEqual([]);
  });

  test('under repeated kill -9, each line reaches each table once, locally and in HDFS', async () => {
    const directory = scratchDirectory();
    const inHdfs = (name) => `location '${hdfs.uri}/${process.pid}/${name}'`;
    await hive.sql(`create database d${process.pid} ${HIVE_VERSION > 3 ? 'managed' : ''}${inHdfs('managed')}`);
    await hive.sql(`create table d${process.pid}.acid (id int) partitioned by (p string) ${BUCKETED_ACID('id', 3)}`);
    const tables = [
      { 'hive.database': `d${process.pid}`, 'hive.table': 'acid', 'hive.partition': 'x' },
      {
        'hive.table': await createTable(
          `(id int) clustered by (id) into 2 buckets stored as parquet ${inHdfs('parquet')}`,
          'external',
        ),
      },
      { 'hive.table': await createTable('(id int)') },
    ];
    const log = join(directory, 'app.log');
    const each = (prefix, make) =>
      Object.fromEntries(tables.map((table, index) => [prefix + index, make(table, index)]));
    const config = configText({
      sources: {
        r1: {
          type: 'TAILDIR',
          channels: 'c0 c1 c2',
          filegroups: 'f',
          'filegroups.f': log,
          positionFile: 'positions.json',
        },
      },
      channels: each('c', () => ({ type: 'memory', capacity: 100, transactionCapacity: 100 })),
      sinks: each('k', (table, index) => ({ ...sinkInto('', table), channel: `c${index}`, rollSize: 4000 })),
    });
    const chance = new World(Number(process.env.SEED ?? 1));
    let count = 0;
    const append = () => {
      appendFileSync(log, `${numbers(count, count + 20).join('\n')}\n`);
      count += 20;
    };
    for (let kill = 0; kill < KILLS; kill++) {
      const agent = startAgent(directory, config);
      await agent.printed(/started/);
      const [writer, killAt] = [setInterval(append, 10), count + 800 + chance.below(1500)];
      await expect
        .poll(() => count)
        .toBeGreaterThan(killAt)
        .finally(() => clearInterval(writer));
      expect(await agent.stop('SIGKILL'), agent.output).toBe('SIGKILL');
    }
    const agent = startAgent(directory, config.replaceAll('rollSize = 4000', 'idleTimeout = 100'));
    const names = tables.map((table) => `${table['hive.database'] ?? 'default'}.${table['hive.table']}`);
    await agent.printed(/started/);
    for (const name of names)
      await expect.poll(async () => (await rowsOf(name, 'id')).length, SLOWLY).toBeGreaterThanOrEqual(count);
    expect(await agent.stop(), agent.output).toBe(0);
    for (const name of names) expect(await rowsOf(name, 'id')).toEqual(numbers(0, count).sort());
    expect(filesBelow(folderOf(tables[2]['hive.table'])).filter((name) => name.startsWith('.'))).toEqual([]);
    expect(stagedIn(directory)).toEqual([]);
  });

  test('runs its example, by hive-site.xml', async () => {
    const directory = scratchDirectory();
    const config = readFileSync(projectPath('examples/hive-table/agent.conf'), 'utf8');
    await hive.sql('drop table if exists orders');
    await hive.sql(/CREATE TABLE[^;]+/.exec(config)[0].replaceAll('#', ''));
    mkdirSync(join(directory, 'logs'));
    writeFileSync(
      join(directory, 'logs/orders.log'),
      '\ufeff{"id":1,"customer":"Zoë","total":9.95,"items":["tea"]}\r\n',
    );
    const agent = startAgent(directory, config.replace(/rollInterval = \d+/, 'idleTimeout = 1'), {
      env: { HIVE_CONF_DIR: hive.confDirectory },
    });
    await expect.poll(() => rowsOf('orders', 'id, customer, total, items'), SLOWLY).toEqual(['1\tZoë\t9.95\t["tea"]']);
    expect(await agent.stop()).toBe(0);
  });
});

sinkConformance(
  'hive',
  async (directory) => {
    const table = await createTable(`(s string) ${BUCKETED_ACID('s', 2)}`);
    const gate = await gateTo(hive.port);
    return {
      settings: sinkInto(table, {
        ...through(gate),
        serializer: 'JSON',
        idleTimeout: 200,
      }),
      gate,
      eventOf: (s) => JSON.stringify({ s }),
      badEvent: '{',
      async received() {
        await expect.poll(() => stagedIn(directory)).toEqual([]);
        return rowsOf(table);
      },
    };
  },
  { unordered: true, exactlyOnce: true },
);

describe('the hdfs sink with hive.table', () => {
  const hdfsSink = (path, settings) => ({
    type: 'hdfs',
    'hdfs.path': path,
    'hdfs.fileType': 'DataStream',
    'hdfs.rollCount': 0,
    'hdfs.rollSize': 0,
    'hdfs.rollInterval': 600,
    'hdfs.timeZone': 'UTC',
    'hive.metastore': hive.uri,
    ...settings,
  });

  test('registers folders of HDFS by hive.partition, and Hive does not read open files', async () => {
    const table = await createTable('(s string) partitioned by (day string, hour int)', 'external');
    const flow = await startFlow(
      hdfsSink(`${hdfs.uri}/${table}/%Y/%m/%d/%H`, { 'hive.table': table, 'hive.partition': '%Y-%m-%d,%H' }),
    );
    await flow.send(
      ...[10, 11].map((hour) => ({ body: `at ${hour}`, headers: { timestamp: String(Date.UTC(2024, 2, 9, hour)) } })),
    );
    await expect
      .poll(() => hive.sql(`show partitions ${table}`), SLOWLY)
      .toEqual(['day=2024-03-09/hour=10', 'day=2024-03-09/hour=11']);
    expect(await rowsOf(table)).toEqual([]);
    await flow.stop();
    expect(await rowsOf(table)).toEqual(['at 10\t2024-03-09\t10', 'at 11\t2024-03-09\t11']);
  });

  test('does not register a folder whose value Hive would read as another', async () => {
    const table = await createTable('(s string) partitioned by (p tinyint)', 'external');
    const flow = await deliver(
      hdfsSink(`file://${scratchDirectory()}/p=%{p}`, { 'hive.table': table }),
      ['44', '300'].map((p) => ({ headers: { p }, body: `in ${p}` })),
    );
    expect(await rowsOf(table)).toEqual(['in 44\t44']);
    expect(flow.complaints()).toEqual([expect.stringMatching(/Hive does not see .*p=300: .* does not fit its type/)]);
  });

  test.for(['Parquet', 'ORC'])('fills partitions in HDFS with %s', async (fileType) => {
    const table = await createTable(`(id int, s string) partitioned by (p string) stored as ${fileType}`, 'external');
    const records = { 'records.format': 'delimited', 'records.schema': 'id int, s string' };
    const sink = hdfsSink(`${hdfs.uri}/${table}/p=%{p}`, {
      'hive.table': table,
      'hdfs.fileType': fileType,
      ...records,
    });
    const flow = await deliver(
      sink,
      ['a', 'b', 'a'].map((p, id) => ({ headers: { p }, body: `${id},é` })),
    );
    expect([await rowsOf(table), flow.complaints()]).toEqual([['0\té\ta', '1\té\tb', '2\té\ta'], []]);
  });

  test('writes on while the metastore is down, and after kill -9 registers and then marks the folder', async () => {
    const directory = scratchDirectory();
    const table = await createTable('(s string) partitioned by (day string)', 'external');
    const gate = await gateTo(hive.port);
    gate.shut();
    writeFileSync(join(directory, 'app.log'), 'one\ntwo\n');
    const config = flowInto(
      hdfsSink(`file://${directory}/out/day=%Y%m%d`, {
        'hive.table': table,
        ...through(gate),
        'hdfs.markSuccess': true,
        'hdfs.markDelay': 1,
      }),
      {
        type: 'TAILDIR',
        filegroups: 'f',
        'filegroups.f': join(directory, 'app.log'),
        'headers.f.timestamp': Date.UTC(2024, 2, 9),
        positionFile: 'positions.json',
      },
    );
    const first = startAgent(directory, config);
    await first.printed(/no Hive metastore answers.*trying again/);
    await first.stop('SIGKILL');
    const marker = join(directory, 'out/day=20240309/_SUCCESS');
    expect([existsSync(marker), await rowsOf(table)]).toEqual([false, []]);
    gate.open();
    startAgent(directory, config);
    await expect.poll(() => existsSync(marker)).toBe(true);
    expect(await rowsOf(table)).toEqual(['one\t20240309', 'two\t20240309']);
  });

  test('a table that does not fit the folders is one error at the start', async () => {
    const table = await createTable('(s string) partitioned by (day string)', 'external');
    for (const [name, error] of [
      ['absent', 'Hive has no table default.absent'],
      [table, 'has no folder day='],
    ]) {
      const flow = await startFlow(hdfsSink(`file://${scratchDirectory()}/%Y`, { 'hive.table': name }));
      expect(flow.complaints()).toEqual([expect.stringContaining(error)]);
      await flow.stop();
    }
  });
});
