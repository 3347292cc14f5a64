import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { projectPath, runChild, startChild } from '../../support/child.ts';
import { freePort } from '../../support/scratch.ts';
import { clientOf, store, testStore } from './suite.ts';

const LAUNCHER = projectPath('peers/s3/run');
const port = `${await freePort()}`;
const curl = (path, ...options) => execFileSync(LAUNCHER, ['curl', port, path, ...options], { maxBuffer: 1 << 26 });

const server = {
  uri: 's3a://logs',
  settings: { 'fs.s3a.endpoint': `http://127.0.0.1:${port}`, 'fs.s3a.multipart.size': '5M' },
  env: { AWS_ACCESS_KEY_ID: 'test', AWS_SECRET_ACCESS_KEY: 'test-secret' },
  largeBytes: 6_000_000,
  hasParts: true,
  fetch: (path) => curl(`/logs${path}`),
  leftovers: () => `${curl('/logs?uploads=')}`.match(/<Upload>.*?<\/Upload>/g) ?? [],
};

beforeAll(async () => {
  const directory = mkdtempSync(join(tmpdir(), 'millrace-s3-'));
  const minio = startChild(LAUNCHER, ['server', directory, port]);
  stop = () => minio.stop('SIGKILL').then(() => rmSync(directory, { recursive: true }));
  while ((await runChild(LAUNCHER, ['ready', port])).status !== 0)
    expect(minio.process.exitCode, minio.output).toBeNull();
  curl('/logs', '-X', 'PUT');
});
let stop = () => {};
afterAll(() => stop());

testStore(server);

test('an unfinished upload shows among the leftovers that the other tests look for', () => {
  const [, id] = `${curl('/logs/unfinished?uploads=', '-X', 'POST')}`.match(/<UploadId>(.*)<\/UploadId>/);
  expect(server.leftovers()).toHaveLength(1);
  curl(`/logs/unfinished?uploadId=${id}`, '-X', 'DELETE');
});

test('a folder of more than one page is listed whole', async () => {
  curl('/logs/many/[1-1001]', '-X', 'PUT', '-d', 'x');
  expect(await (await clientOf(server).open()).list('/many')).toHaveLength(1001);
});

test('a wrong region is mended by the server', async () => {
  const fileSystem = await clientOf(server, { settings: { 'fs.s3a.endpoint.region': 'eu-west-1' } }).open();
  await store(fileSystem, '/region', 'x');
  expect(`${server.fetch('/region')}`).toBe('x');
});

test('a wrong secret, bucket or port is one line that names the path, and the file stays staged', async () => {
  const cases = [
    [server, { 'fs.s3a.access.key': 'test', 'fs.s3a.secret.key': 'hunter2' }, /^s3a:\/\/logs\/x: access denied[^\n]*$/],
    [{ ...server, uri: 's3a://other' }, {}, /^s3a:\/\/other\/x: NoSuchBucket/],
    [
      server,
      { 'fs.s3a.endpoint': `http://127.0.0.1:${await freePort()}` },
      /^s3a:\/\/logs\/x: no answer .*the connection was refused/,
    ],
  ];
  for (const [target, settings, message] of cases) {
    const fileSystem = await clientOf(target, { settings }).open();
    await expect(store(fileSystem, '/x', 'kept')).rejects.toThrow(message);
    expect(await fileSystem.status('/x.tmp')).toMatchObject({ size: 4 });
  }
});
