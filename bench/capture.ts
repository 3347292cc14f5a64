/** Change capture beside Debezium: two backlogs of inserts to JSON lines, and then single commits on a quiet system. */
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { parseJdbcUrl } from '../src/db/address.ts';
import { type Connection, connect } from '../src/db/connection.ts';
import { projectPath, runChild, startChild } from '../test/support/child.ts';
import { cpuSecondsOf, peakBytesOf } from './agent.ts';
import { figure, mediansOf, table } from './report.ts';
import { type Contender, drain, millraceWith, type Running, reach, verify } from './row-files.ts';
import { columnsIn, type Database, fillTable, timed, withDatabase } from './tables.ts';
import type { Scenario, Workbench } from './workbench.ts';

const DEBEZIUM = projectPath('peers/debezium/run');
const TRANSACTION_ROWS = 1000;
/** For each row that is committed by itself, so many are in large transactions. A server takes long to write them. */
const BULK_SHARE = 4;
const COMMITS_A_SAMPLE = 20;
function millrace(database: Database, folder: string, format: Contender['format'], number: number): Contender {
  const isPostgres = database.peer === 'postgres';
  const { url, user, password } = database;
  const own = isPostgres
    ? { slot: `bench_${format}_${number}`, tables: 'public.captured' }
    : { tables: 'test.captured' };
  return millraceWith(
    { type: `${database.peer}-cdc`, url, user, password, format, ...own },
    folder,
    format,
    /following/,
  );
}

function debezium({ peer, port }: Database, folder: string, number: number): Contender {
  const settings = [
    `table.include.list=${peer === 'postgres' ? 'public' : 'test'}.captured`,
    `slot.name=debezium_${number}`,
    'publication.autocreate.mode=filtered',
    'include.schema.changes=false',
  ];
  return {
    name: 'Debezium',
    format: 'debezium',
    output: folder,
    async start() {
      const child = startChild(DEBEZIUM, ['server', folder, peer, `${port}`, ...settings]);
      process.on('exit', () => child.stop('SIGKILL'));
      const { pid } = child.process;
      while ((await runChild(DEBEZIUM, ['ready', folder])).status !== 0) {
        if (child.process.exitCode !== null) throw new Error(`Debezium has ended: ${child.output}`);
        await delay(100);
      }
      return { cpuSeconds: () => cpuSecondsOf(pid), peakBytes: () => peakBytesOf(pid), stop: () => child.stop() };
    },
  };
}

/** From sending an INSERT, so with its commit, until the line is in the file. Sorted. */
async function latencies(contender: Contender, session: Connection, firstId: number, count: number): Promise<number[]> {
  const running = await contender.start();
  const times: number[] = [];
  for (let id = firstId; id <= firstId + count; id++) {
    const sentAt = performance.now();
    await session.query(`INSERT INTO captured (id) VALUES (${id})`);
    await reach(contender, id, 1);
    times.push(performance.now() - sentAt);
    await delay(13 + (id % 7) * 5);
  }
  await running.stop();
  // The first has waited for the start.
  return times.slice(1).sort((one, other) => one - other);
}

/** The server's limit: PostgreSQL's own client takes the same messages, and neither decodes nor stores them. */
async function serverLimit(database: Database, folder: string, rows: number, slot: string, publication: string) {
  const end = (await database.sql('SELECT pg_current_wal_lsn()')).match(/\w+\/\w+/)![0];
  const options = ['-o', 'proto_version=1', '-o', `publication_names=${publication}`];
  const args = ['receive', `${database.port}`, '-S', slot, '--start', '-E', end, '-F0', '-f', '/dev/null', ...options];
  const { seconds, cpuSeconds } = await timed(rows, folder, projectPath('peers/postgres/run'), args);
  return ['pg_recvlogical, to nowhere', figure(rows / seconds), figure(rows / cpuSeconds), '-', '-', '-'];
}

async function writeInBulk(session: Connection, after: number, upTo: number): Promise<void> {
  for (let from = after; from < upTo; from += TRANSACTION_ROWS) {
    const range = `id > ${from} AND id <= ${Math.min(from + TRANSACTION_ROWS, upTo)}`;
    await session.query(`INSERT INTO captured SELECT * FROM orders WHERE ${range} ORDER BY id`);
  }
}

/** In a loop of the server's, which meanwhile does not sync its commits. */
async function writeSingly(session: Connection, after: number, upTo: number): Promise<void> {
  const insert = 'INSERT INTO captured SELECT * FROM orders WHERE id = n';
  const syncs = (value: number) =>
    `SET GLOBAL sync_binlog = ${value}, GLOBAL innodb_flush_log_at_trx_commit = ${value}`;
  const statements =
    session.dialect.kind === 'postgresql'
      ? [
          'SET synchronous_commit = off',
          `DO $$ BEGIN FOR n IN ${after + 1}..${upTo} LOOP ${insert}; COMMIT; END LOOP; END $$`,
          'RESET synchronous_commit',
          'CHECKPOINT',
        ]
      : [
          syncs(0),
          `CREATE PROCEDURE singly(n BIGINT) WHILE n <= ${upTo} DO ${insert}; SET n = n + 1; END WHILE`,
          `CALL singly(${after + 1})`,
          syncs(1),
        ];
  for (const sql of statements) await session.query(sql);
}

type Formats = readonly Contender['format'][];

async function compare(
  bench: Workbench,
  database: Database,
  session: Connection,
  folder: string,
  formats: Formats,
): Promise<string[]> {
  const { events: rows, runs, flumeRuns, sides, samples } = bench.options;
  const total = rows + Math.ceil(rows / BULK_SHARE);
  if (database.peer === 'mysql') {
    await database.sql(`SET cte_max_recursion_depth = ${total}; SET sql_log_bin = 0; CREATE TABLE seq_1_to_${total} AS
      WITH RECURSIVE numbers(seq) AS (SELECT 1 UNION ALL SELECT seq + 1 FROM numbers WHERE seq < ${total}) TABLE numbers;`);
  }
  await fillTable(database, 'orders', total);
  await session.query(`CREATE TABLE captured (${columnsIn(database.peer)})`);
  const times = (count: number, make: (number: number) => Contender) =>
    Array.from({ length: count }, (_, at) => make(at));
  const groups = [
    ...formats.map((format) =>
      times(runs, (number) => millrace(database, join(folder, `${format}-${number}`), format, number)),
    ),
    times(sides.includes('flume') ? flumeRuns : 0, (number) =>
      debezium(database, join(folder, `peer-${number}`), number),
    ),
  ].filter((group) => group.length > 0);
  // Each takes its position before the backlog is written. Debezium stores one only with an event, which row 0 gives.
  const waiting: Running[] = [];
  for (const contender of groups.flat()) waiting.push(await contender.start());
  await session.query('INSERT INTO captured (id) VALUES (0)');
  for (const contender of groups.flat()) await reach(contender, 0, 10);
  await Promise.all(waiting.map((running) => running.stop()));
  const isPostgres = database.peer === 'postgres';
  const backlogs = [
    { title: `${TRANSACTION_ROWS} to a transaction`, after: 0, upTo: rows, write: writeInBulk },
    { title: 'one to a transaction', after: rows, upTo: total, write: writeSingly },
  ];
  const reports = [];
  for (const { title, after, upTo, write } of backlogs) {
    if (isPostgres) await session.query(`SELECT pg_create_logical_replication_slot('floor_${after}', 'pgoutput')`);
    await write(session, after, upTo);
    const results: number[][] = [];
    for (const group of groups) {
      const measured = [];
      for (const contender of group) measured.push(await drain(contender, after, upTo));
      results.push(mediansOf(measured));
    }
    const publication = `bench_${formats[0]}_0`;
    const floor = isPostgres ? [await serverLimit(database, folder, upTo - after, `floor_${after}`, publication)] : [];
    reports.push({ title, results, floor });
  }
  for (const contender of groups.flat()) await verify(contender, total);
  for (const [index, [contender]] of groups.entries()) {
    const count = contender!.name === 'Debezium' ? samples : samples * COMMITS_A_SAMPLE;
    const sorted = await latencies(contender!, session, total + 1 + index * 1e6, count);
    reports[0]!.results[index]!.push(sorted[count >> 1]!, sorted[Math.ceil(count * 0.99) - 1]!);
  }
  return reports.flatMap(({ title, results, floor }) => {
    const lines = results.map((figures, index) => [groups[index]![0]!.name, ...figures.map((each) => figure(each))]);
    const theirs = results[formats.length];
    for (const [index, ours] of results.slice(0, theirs ? -1 : 0).entries()) {
      lines.push([
        `${lines[index]![0]} / Debezium`,
        ...ours.map((each, column) => figure(each / theirs![column]!, 'x')),
      ]);
    }
    const head = [title, 'rows/s', 'per CPU-second', 'peak MB', 'latency, ms', 'p99, ms'];
    return table([head, ...lines, ...floor].map((line) => line.slice(0, lines[0]!.length)));
  });
}

/** `--flume-runs` and `--only` hold for Debezium here. The server's CPU time is not counted. */
export function captureScenario(peer: 'mysql' | 'postgres', formats: Formats = ['json', 'debezium']): Scenario {
  return {
    summary: `inserts of eight columns, ${TRANSACTION_ROWS} to a transaction and then one, from the log of ${peer} to JSON lines; only Millrace syncs`,
    run: (bench) =>
      withDatabase(peer, async (database) => {
        const session = await connect(parseJdbcUrl(database.url, database));
        return bench
          .inFolder((folder) => compare(bench, database, session, folder, formats))
          .finally(() => session.close());
      }),
  };
}
