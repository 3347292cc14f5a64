import { writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { batchOf } from '../../../src/core/event.ts';
import { HttpClient, textOf } from '../../../src/protocols/http/client.ts';
import { STORE_PASSWORD, writeCertificates } from '../../support/certificates.ts';
import { siteXml } from '../../support/file-systems.ts';
import { formatOf } from '../../support/formats.ts';
import { startHdfs, startHdfsDaemons } from '../../support/hdfs-cluster.ts';
import { startKdc } from '../../support/kdc.ts';
import { freePort } from '../../support/scratch.ts';
import { clientOf, store, testCommand, testStore } from './suite.ts';

const superuser = userInfo().username;

describe('a plain cluster', () => {
  const cluster = {};
  const request = (path, query, method) =>
    fetch(`http://${cluster.httpAddress}/webhdfs/v1${path}?user.name=${superuser}&${query}`, { method });
  const server = {
    get uri() {
      return `webhdfs://${cluster.httpAddress}`;
    },
    settings: { 'dfs.replication': 1, 'dfs.blocksize': '1m' },
    env: { HADOOP_USER_NAME: superuser },
    largeBytes: 2_500_000,
    fetch: async (path) => Buffer.from(await (await request(path, 'op=OPEN')).arrayBuffer()),
    // Unfinished uploads are hidden files, which the suite sees in its listings.
    leftovers: () => [],
  };

  function installCertificate({ directory, confDirectory }) {
    cluster.certificate = writeCertificates(directory);
    const keystore = {
      'ssl.server.keystore.location': cluster.certificate('server.p12'),
      'ssl.server.keystore.password': STORE_PASSWORD,
      'ssl.server.keystore.keypassword': STORE_PASSWORD,
      'ssl.server.keystore.type': 'pkcs12',
    };
    writeFileSync(join(confDirectory, 'ssl-server.xml'), siteXml(keystore));
  }

  beforeAll(async () => {
    cluster.httpsAddress = `127.0.0.1:${await freePort()}`;
    const settings = {
      'dfs.http.policy': 'HTTP_AND_HTTPS',
      'dfs.namenode.https-address': cluster.httpsAddress,
      'dfs.datanode.https.address': '127.0.0.1:0',
      [`hadoop.proxyuser.${superuser}.hosts`]: '*',
      [`hadoop.proxyuser.${superuser}.users`]: '*',
    };
    Object.assign(cluster, await startHdfs({ settings, beforeStart: installCertificate }));
    return cluster.stop;
  });

  testStore(server);

  test("a dead writer's request that reaches the DataNode late leaves no trace", async () => {
    const { send } = HttpClient.prototype;
    let late = null;
    const spy = vi.spyOn(HttpClient.prototype, 'send').mockImplementation(function (request) {
      if (late || !request.body) return send.call(this, request);
      late = request.url;
      throw new Error('crashed');
    });
    onTestFinished(() => spy.mockRestore());
    const fileSystem = await clientOf(server).open();
    await expect(store(fileSystem, '/late/f', 'whole')).rejects.toThrow('crashed');
    await fileSystem.publish('/late/f.tmp', '/late/f');
    const answer = await new HttpClient().send({ method: 'PUT', url: late, body: Buffer.from('wh') });
    expect(await textOf(answer)).toContain('FileNotFoundException');
    expect(await fileSystem.list('/late')).toMatchObject([{ path: '/late/f', size: 5 }]);
  });

  test('millrace fs does the same through hdfs://', () => testCommand({ ...server, uri: cluster.uri }));

  test('an Avro schema is read from the cluster, and a path that the NameNode refuses is no outage', async () => {
    await store(await clientOf(server).open(), '/schemas/a.avsc', '"null"');
    const folders = [cluster.uri, server.uri].map((uri) => `${uri}/schemas`);
    const format = await formatOf({
      'hdfs.fileType': 'DataStream',
      serializer: 'avro',
      'serializer.allowedSchemaURLs': folders.join(' '),
    });
    const urls = folders.flatMap((folder) => ['a.avsc', 'a:b.avsc', 'a.avsc/b'].map((name) => `${folder}/${name}`));
    const rejected = [];
    const events = batchOf(urls.map((url) => ({ headers: { 'flume.avro.schema.url': url }, body: '' })));
    const sorted = await format.sort(events, ({ count }) => rejected.push(count));
    expect([[...sorted.values()].map(({ count }) => count), rejected]).toEqual([[2], [4]]);
  });

  test('files belong to the user, or to the proxy user, who may be denied', async () => {
    await request('/shared', 'op=MKDIRS&permission=777', 'PUT');
    const users = { ann: { env: { HADOOP_USER_NAME: 'ann' } }, bob: { proxyUser: 'bob' } };
    for (const [owner, options] of Object.entries(users)) {
      const fileSystem = await clientOf(server, options).open();
      await store(fileSystem, `/shared/${owner}`, 'x');
      const { FileStatus } = await (await request(`/shared/${owner}`, 'op=GETFILESTATUS')).json();
      expect(FileStatus).toMatchObject({ owner, replication: 1, blockSize: 1 << 20 });
      const denied = {
        code: 'EACCES',
        message: expect.stringMatching(/^webhdfs:.*\/private\/.*Permission denied[^\n]*$/),
      };
      await expect(store(fileSystem, '/private/x', 'x')).rejects.toMatchObject(denied);
    }
  });

  test('the RPC port is told apart from the HTTP port', async () => {
    const fileSystem = await clientOf({ ...server, uri: `webhdfs://127.0.0.1:${cluster.port}` }).open();
    await expect(fileSystem.status('/')).rejects.toThrow("is this the NameNode's HTTP port");
  });

  test('swebhdfs works with a trusted certificate, and only then', async () => {
    const put = ['put', '-', `swebhdfs://${cluster.httpsAddress}/secure`];
    expect((await clientOf(server).command(put, 'x')).output).toContain('certificate');
    const env = { ...server.env, NODE_EXTRA_CA_CERTS: cluster.certificate('authority.crt') };
    expect(await clientOf(server, { env }).command(put, 'sealed')).toMatchObject({ status: 0 });
    expect(`${await server.fetch('/secure')}`).toBe('sealed');
  });
});

test('with Kerberos and two NameNodes, it logs in, passes over the standby, and follows a failover', async () => {
  const kdc = await startKdc();
  onTestFinished(() => kdc.stop());
  const { port, run, daemon, stop } = await startHdfsDaemons({
    ha: true,
    kdc,
    settings: { 'dfs.permissions.enabled': false },
  });
  onTestFinished(stop);
  await run('haadmin', '-transitionToActive', 'nn2');

  const settings = {
    'dfs.replication': 1,
    'dfs.ha.namenodes.peer': 'nn1,nn2',
    'dfs.namenode.http-address.peer.nn1': `127.0.0.1:${port + 1}`,
    'dfs.namenode.http-address.peer.nn2': `127.0.0.1:${port + 3}`,
  };
  const server = { uri: 'webhdfs://peer', settings, env: kdc.env };
  await expect((await clientOf(server).open()).status('/')).rejects.toThrow('Kerberos login');
  const login = { kerberosPrincipal: 'flume', kerberosKeytab: await kdc.keytab('flume') };
  const fileSystem = await clientOf(server, login).open();
  await store(fileSystem, '/logs/before', 'one');

  await daemon('namenode', 2).stop('SIGKILL');
  await expect(fileSystem.status('/')).rejects.toThrow(/no answer .* is on standby/);
  await run('haadmin', '-transitionToActive', '--forceactive', 'nn1');
  await store(fileSystem, '/logs/after', 'two');
  expect(`${await buffer(fileSystem.read('/logs/before'))}`).toBe('one');
  expect(`${await buffer(fileSystem.read('/logs/after'))}`).toBe('two');
});
