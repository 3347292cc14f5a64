import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Serial } from '../../src/core/async.ts';
import { STORE_PASSWORD, writeCertificates } from './certificates.ts';
import { projectPath, startChild } from './child.ts';
import { freePorts } from './hdfs-cluster.ts';

/** `peers/activemq/run` lists the commands of `run`. The caller stops it. */
export async function startActiveMq({ parent = tmpdir(), javaOptions = '-Xmx512m -XX:TieredStopAtLevel=1' } = {}) {
  const directory = mkdtempSync(join(parent, 'millrace-activemq-'));
  const port = await freePorts();
  const certificate = writeCertificates(directory);
  const keys = `-Djavax.net.ssl.keyStore=${certificate('server.p12')} -Djavax.net.ssl.keyStorePassword=${STORE_PASSWORD}`;
  const env = { ...process.env, JAVA_OPTS: `${javaOptions} ${keys}` };
  const turns = new Serial();
  let server;
  let lines;
  const broker = {
    ports: { tcp: port, amqp: port + 1, auto: port + 2, amqps: port + 3, ssl: port + 4 },
    url: (scheme) => `${scheme}://127.0.0.1:${broker.ports[scheme]}`,
    certificate,
    async start() {
      server = startChild(projectPath('peers/activemq/run'), ['server', directory, `${port}`], { env });
      await server.printed(/ActiveMQ started\n/);
      lines = createInterface({ input: server.process.stdout })[Symbol.asyncIterator]();
    },
    run: (...command) =>
      turns.run(async () => {
        server.process.stdin.write(`${JSON.stringify(command)}\n`);
        const { value, done } = await lines.next();
        if (done) throw new Error(server.output.slice(-2000));
        return JSON.parse(value);
      }),
    kill: () => server.stop('SIGKILL'),
    async stop() {
      await broker.kill();
      rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
    },
  };
  await broker.start();
  return broker;
}
