import { generateKeyPairSync, privateEncrypt } from 'node:crypto';
import { expect, test } from 'vitest';
import { readFolder } from '../../src/cli/canal/folder.ts';
import { planCanal } from '../../src/cli/canal/plan.ts';
import { Secrets } from '../../src/config/secrets.ts';
import { systemClock } from '../../src/core/clock.ts';
import { parseHashRules, parseTopicRules } from '../../src/formats/changes/canal/rules.ts';
import { hostOf } from '../../src/sinks/canal/settings.ts';
import { instanceOn, writeCanalConf } from '../support/canal.ts';
import { projectPath } from '../support/child.ts';
import { scratchDirectory } from '../support/scratch.ts';

async function translateFolder(folder, env = {}) {
  const host = { env, systemProperties: new Map(), secrets: new Secrets(), clock: systemClock };
  const { plan, findings, ...rest } = await planCanal(await readFolder(folder), { folder, isStandalone: false }, host);
  const said = findings.map(
    ({ file, line, severity, key, message }) =>
      `${file.slice(folder.length + 1)}:${line} ${severity} ${key}: ${message}`,
  );
  return { ...rest, plan, said, source: plan?.sources[0].settings, sink: plan?.sinks[0].settings };
}

const translate = (server = {}, own = {}, files = {}, env = {}) =>
  translateFolder(writeCanalConf(scratchDirectory(), server, { example: instanceOn(3306, own) }, files), env);

const meta = (port, filter = '') => ({
  'example/meta.dat': JSON.stringify({
    clientDatas: [
      {
        clientIdentity: { clientId: 1001, filter },
        cursor: {
          identity: { sourceAddress: { address: 'localhost', port } },
          postion: { journalName: 'log.000007', position: 900, timestamp: 1_700_000_060_000, gtid: '0-1-5' },
        },
      },
    ],
  }),
});
const startOf = ({ source }) =>
  Object.entries(source).flatMap(([name, value]) => (name.startsWith('start.') ? value : []));
const KAFKA = { 'canal.serverMode': 'kafka', 'kafka.bootstrap.servers': '127.0.0.1:9092' };

test('the example has no findings', async () => {
  const { said, sink } = await translateFolder(projectPath('examples/canal'));
  expect(said).toEqual([]);
  expect(sink.destination).toBe('shop');
});

test('only a password or canal.ip opens the port to a network', async () => {
  expect(hostOf((await translate()).sink)).toBe('127.0.0.1');
  expect(hostOf((await translate({ 'canal.passwd': 'ab'.repeat(20) })).sink)).toBeUndefined();
  expect((await translate({ 'canal.ip': '0.0.0.0' })).said).toEqual([
    expect.stringMatching(/^canal.properties:2 warning canal.ip: whoever/),
  ]);
});

test('the start is chosen as Canal chooses it', async () => {
  const master = (own) =>
    Object.fromEntries(Object.entries(own).map(([name, value]) => [`canal.instance.master.${name}`, value]));
  const all = master({ 'journal.name': 'log.000001', position: 4, timestamp: 1_600_000_000_000, gtid: '0-1-2' });
  const gtids = { ...all, 'canal.instance.gtidon': true };
  expect(startOf(await translate())).toEqual([]);
  expect(startOf(await translate({}, all))).toEqual(['log.000001', 4]);
  expect(startOf(await translate({}, { ...all, ...master({ position: '' }) }))).toEqual([1_600_000_000_000]);
  expect(startOf(await translate({}, gtids))).toEqual(['0-1-2']);
  expect(startOf(await translate({}, all, meta(3306)))).toEqual(['log.000007', 900]);
  expect(startOf(await translate({}, gtids, meta(3306)))).toEqual(['0-1-5']);
  expect(startOf(await translate({}, all, meta(3307)))).toEqual([1_700_000_000_000]);
});

test("filters, with the client's saved one", async () => {
  const { source, sink, said } = await translate(
    { 'canal.instance.filter.dml.delete': true },
    {
      'canal.instance.filter.regex': 'Shop\\..*, log.t\\d{1,2}',
      'canal.instance.filter.field': 'shop.a:id/Name',
      'canal.instance.filter.black.field': 'shop.a:id,shop.b:pin',
    },
    meta(3306, 'crm\\..*'),
  );
  const names = ['shop.a', 'log.t12', 'log.t123', 'crm.b', 'myshop.a'];
  expect(names.filter((name) => source['tables.regex'].matchesWhole(name))).toEqual(['shop.a', 'log.t12', 'crm.b']);
  expect(said).toEqual([expect.stringContaining('subscribed to crm')]);
  expect(sink.captured('crm.b,shop.c,other.d')).toEqual(['other.d']);
  expect(names.filter(sink.filter)).toEqual(['crm.b']);
  expect(source).toMatchObject({
    columns: ['shop.a.id', 'shop.a.name'],
    excludeColumns: ['shop.b.pin'],
    operations: ['insert', 'update', 'ddl'],
  });
});

test("a password stays text, and may be Druid's or the environment's", async () => {
  const password = 'p\\ #=\u0024{env:HOME}é\nx';
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 512 });
  const druid = {
    'canal.instance.enableDruid': true,
    'canal.instance.dbPassword': privateEncrypt(privateKey, Buffer.from(password)).toString('base64'),
    'canal.instance.pwdPublicKey': publicKey.export({ format: 'der', type: 'spki' }).toString('base64'),
  };
  expect(await translate({}, druid)).toMatchObject({ said: [], source: { password } });
  expect((await translate({}, {}, {}, { 'canal.instance.dbPassword': 'other' })).source.password).toBe('other');
});

test("TLS settings reach the URL, and a store's password is not shown", async () => {
  const { source, plan } = await translate(
    {},
    {
      'canal.instance.master.sslMode': 'VERIFY_CA',
      'canal.instance.master.trustCertificateKeyStoreUrl': 'file:///etc/trust.jks',
      'canal.instance.master.trustCertificateKeyStorePassword': 'hidden&word',
    },
  );
  expect(source.url).toMatch(/sslMode=VERIFY_CA&trustCertificateKeyStoreUrl=%2Fetc%2Ftrust.jks&.*=hidden%26word$/);
  expect(JSON.stringify(plan.sources[0].shown)).not.toContain('hidden');
});

test("Kafka's settings, under their old names too", async () => {
  const old = { 'canal.mq.compressionType': 'lz4', 'kafka.retries': 0, 'canal.mq.canalBatchSize': 50 };
  const { sink, said, remarks } = await translate(
    { ...KAFKA, ...old },
    { 'canal.mq.topic': 't', 'canal.mq.partitionHash': '.*:id', 'canal.mq.partitionsNum': 4 },
  );
  expect(sink).toMatchObject({ 'kafka.topic': 't', 'kafka.producer.compression.type': 'lz4', waitForTopics: true });
  expect(said).toEqual([]);
  expect(remarks).toEqual([expect.stringContaining('mq.canalBatchSize')]);
});

test.each([
  [
    { 'canal.serverMode': 'rocketMQ' },
    {},
    {},
    'canal.properties:2 error canal.serverMode: changes cannot be sent to rocketMQ',
  ],
  [{ 'canal.zkServers': '127.0.0.1:2181' }, {}, {}, 'error canal.zkServers: there is no failover'],
  [{ 'canal.destinations': 'example,gone' }, {}, {}, 'there is no gone/instance.properties'],
  [{ 'canal.destinations.expr': 'shard{1-2}' }, {}, {}, 'there is no shard1/instance.properties'],
  [{ 'canal.passwd': 'plain-text' }, {}, {}, 'error canal.passwd: the value is not valid'],
  [{ 'canal.file.data.dir': 'nowhere' }, {}, {}, "cannot read Canal's position"],
  [{}, {}, { 'example/meta.dat': '{"clientDatas":[' }, 'meta.dat is not a position'],
  [{}, { 'canal.instance.filter.regex': '(' }, {}, 'example/instance.properties:4 error canal.instance.filter.regex'],
  [{}, { 'canal.instance.filter.black.field': 'pin' }, {}, '"pin" names no table'],
  [{}, { 'canal.instance.enableDruid': true }, {}, 'cannot be decrypted'],
  [{}, { 'canal.instance.gtidon': 'ture' }, {}, 'neither true nor false'],
  [{}, { 'canal.instance.filter.regx': 'a' }, {}, 'warning canal.instance.filter.regx: is ignored'],
  [{}, { 'canal.instance.standby.address': '127.0.0.1:3307' }, {}, 'no switch to a standby'],
  [KAFKA, {}, {}, 'canal.mq.topic: is required'],
])('%j %j %j is reported', async (server, own, files, message) => {
  expect((await translate(server, own, files)).said).toEqual([expect.stringContaining(message)]);
});

test('rules for topics and hashes', () => {
  const topicOf = parseTopicRules('whole:shop, Crm.User; logs:log\\..*, arch.*');
  const names = ['shop.a', 'CRM.user', 'crm.other', 'log.x', 'Archive.y'];
  expect(names.map((name) => topicOf(...name.split('.')))).toEqual(['whole', 'crm.user', undefined, 'logs', 'archive']);
  expect(['a.b', 'a.c', 'x.y', 'axb'].map(parseHashRules('a.b:id^name,a\\..*:$PK$,.*\\..*'))).toEqual([
    ['id', 'name'],
    'key',
    'table',
    undefined,
  ]);
});
