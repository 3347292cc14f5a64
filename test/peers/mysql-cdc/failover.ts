import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startAgent } from '../../support/agents.ts';
import { startDatabase } from '../../support/databases.ts';
import { gateTo } from '../../support/gate.ts';
import { linesBelow } from '../../support/output.ts';
import { configText } from '../../support/probes.ts';
import { scratchDirectory } from '../../support/scratch.ts';

/** An agent that can be killed far behind its checkpoint, because the sink of its second channel delivers nothing. */
async function stalledFlow(rig) {
  const directory = scratchDirectory();
  const out = join(directory, 'out');
  const gate = await gateTo(rig.server.port);
  gate.shut();
  const start = (port) => {
    const source = rig.source({ url: `jdbc:mysql://127.0.0.1:${port}/${rig.database}`, snapshot: false });
    const config = configText({
      sources: { r1: { ...source, channels: 'c1 c2' } },
      channels: { c1: { type: 'memory' }, c2: { type: 'memory' } },
      sinks: {
        k1: { type: 'file_roll', channel: 'c1', 'sink.directory': out, 'sink.rollInterval': 0 },
        k2: { type: 'avro', channel: 'c2', hostname: '127.0.0.1', port: gate.port },
      },
    });
    return startAgent(directory, config);
  };
  return { start, ids: () => linesBelow(out).map((line) => JSON.parse(line).after?.id ?? 'ddl') };
}

async function startReplica(rig) {
  const replica = await startDatabase(rig.peer, { isOwn: true, options: ['--log-slave-updates'] });
  onTestFinished(replica.stop);
  const { gtid } = await rig.head();
  const [port, login] = [rig.server.port, "'test'"];
  await replica.sql(
    rig.isMariadb
      ? `SET GLOBAL gtid_slave_pos = '${gtid}';
        CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = ${port}, MASTER_USE_GTID = slave_pos,
          MASTER_USER = ${login}, MASTER_PASSWORD = ${login}; START REPLICA;`
      : `RESET BINARY LOGS AND GTIDS; SET GLOBAL gtid_purged = '${gtid}';
        CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${port}, SOURCE_AUTO_POSITION = 1,
          SOURCE_USER = ${login}, SOURCE_PASSWORD = ${login}, GET_SOURCE_PUBLIC_KEY = 1; START REPLICA;`,
  );
  return replica;
}

export function failoverTests(rig) {
  // A second MySQL takes ten seconds to set up.
  test.runIf(rig.isMariadb || process.env.MYSQL_REPLICA)(
    'kill -9 and a failover to a replica repeat nothing, and lose nothing of one that was behind',
    { timeout: 180_000 },
    async () => {
      await rig.newDatabase();
      const replica = await startReplica(rig);
      await rig.newDatabase('CREATE TABLE t (id int PRIMARY KEY, v text)');
      const table = `${rig.database}.t`;
      const [level, ahead] = [await stalledFlow(rig), await stalledFlow(rig)];
      const agents = [level, ahead].map(({ start }) => start(rig.server.port));
      await Promise.all(agents.map((agent) => agent.printed(/following/)));
      await rig.sql('INSERT INTO t (id) VALUES (1)', 'ALTER TABLE t ADD w int');
      await rig.sql("INSERT INTO t VALUES (2, REPEAT('x', 9000), 0), (3, 'x', 0)");
      await expect.poll(level.ids).toEqual([1, 'ddl', 2, 3]);
      await expect.poll(() => replica.sql(`SELECT COUNT(*) FROM ${table}`).catch(String)).toBe('3\n');
      await agents[0].stop('SIGKILL');
      await replica.sql('STOP REPLICA');
      // These two are of one size, so the replica's takes the position of the one that it never had.
      await rig.sql('INSERT INTO t (id) VALUES (4)');
      await replica.sql(`INSERT INTO ${table} (id) VALUES (5)`);
      await expect.poll(ahead.ids).toContain(4);
      await agents[1].stop('SIGKILL');

      const [, second] = [level, ahead].map(({ start }) => start(replica.port));
      await expect.poll(level.ids).toContain(5);
      expect(level.ids()).toEqual([1, 'ddl', 2, 3, 5]);
      await expect.poll(ahead.ids).toContain(5);
      expect(second.output).toContain('its log may differ');
    },
  );
}
