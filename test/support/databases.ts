import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { projectPath, runChild, startChild } from './child.ts';
import { freePorts } from './hdfs-cluster.ts';

const PEERS = {
  mysql: { scheme: 'mysql', quick: ['--performance-schema=OFF'], bare: ['-NB'], stop: 'SIGKILL' },
  mariadb: { scheme: 'mysql', quick: [], bare: ['-NB'], stop: 'SIGKILL' },
  // SIGKILL would leave its other processes behind.
  postgres: { scheme: 'postgresql', quick: [], bare: ['-qAt', '-F', '\t'], stop: 'SIGQUIT' },
};

/**
 * A server of `peer` (mysql, mariadb or postgres) with the database `test`, and the login test/test. `options` go to
 * the server. The caller stops it. While working on a test, MARIADB_PORT and the like name a server that is running,
 * which stands in unless `isOwn`.
 */
export async function startDatabase(peer, { options = [], parent = tmpdir(), isOwn = false } = {}) {
  const { scheme, quick, bare, stop } = PEERS[peer];
  const launcher = projectPath(`peers/${peer}/run`);
  const running = !isOwn && process.env[`${peer.toUpperCase()}_PORT`];
  const directory = mkdtempSync(join(parent, `millrace-${peer}-`));
  const port = running ? Number(running) : await freePorts();
  const url = `jdbc:${scheme}://127.0.0.1:${port}/test`;
  let server;
  const database = {
    peer,
    launcher,
    directory,
    port,
    url,
    user: 'test',
    password: 'test',
    /** What a Sqoop command needs to reach it. */
    flags: ['--connect', url, '--username', 'test', '--password', 'test'],
    /** Runs statements in the database's own client, and resolves to what it prints: a line a row, with tabs. */
    async sql(statements) {
      const { status, stdout, output } = await runChild(launcher, ['sql', `${port}`, ...bare], { input: statements });
      if (status !== 0) throw new Error(output);
      return stdout;
    },
    /** After `kill`, starts it again with its data. */
    async start() {
      server = startChild(launcher, ['server', directory, `${port}`, ...quick, ...options]);
      while ((await runChild(launcher, ['ready', `${port}`])).status !== 0) {
        if (server.process.exitCode !== null) throw new Error(`${peer} did not start:\n${server.output}`);
        await setTimeout(100);
      }
    },
    kill: () => server?.stop(stop),
    /** Asks PostgreSQL to stop in good order, and resolves once it has. */
    shutDown: () => server?.stop('SIGINT'),
    async stop() {
      await database.kill();
      rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
    },
  };
  if (!running) await database.start();
  return database;
}
