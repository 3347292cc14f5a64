import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { World } from '../../simulation/world.ts';
import { startAgent } from '../../support/agents.ts';
import { runAgent } from '../../support/in-process.ts';
import { configText } from '../../support/probes.ts';
import { scratchDirectory } from '../../support/scratch.ts';
import { columnsOf, MYSQL_SAMPLES, POSTGRES_SAMPLES, POSTGRES_TYPES, rowsOf } from './samples.ts';

const ROWS = 6144;
const KILLS = Number(process.env.KILLS ?? 4);
const PADDING = "repeat('x', 2100)";

const MIRRORED = {
  boolean: 'boolean',
  float: 'real',
  double: 'double precision',
  binary: 'bytea',
  date: 'date',
  time: 'interval',
  timestamp: 'timestamp',
  instant: 'timestamptz',
  string: 'text',
};

/** One random change to the table `t`. */
function changeOf(chance, step, samples) {
  const [id, fresh, column] = [
    chance.below(ROWS),
    (ROWS + 3 * step) * (step % 2 ? 1 : -1),
    chance.below(samples.length),
  ];
  const names = samples.map((_, index) => `c${index}`);
  return [
    `INSERT INTO t (id, ${names}) VALUES ${rowsOf(samples, fresh)}`,
    `UPDATE t SET c${column} = ${samples[column][1 + chance.below(3)] ?? 'NULL'} WHERE id BETWEEN ${id} AND ${id + 5}`,
    `UPDATE t SET id = ${fresh} WHERE id = ${id}`,
    `DELETE FROM t WHERE id = ${id}`,
  ][chance.below(4)];
}

async function fill(rig, samples, more) {
  const names = [...samples.map((_, index) => `c${index}`), 'big'];
  await rig.sql(`CREATE TABLE t (id int PRIMARY KEY, ${columnsOf(samples)}, big text)`, ...more);
  await rig.sql(
    `INSERT INTO t (id, ${names.slice(0, -1)}) VALUES ${rowsOf(samples, 0)}`,
    `UPDATE t SET big = ${PADDING}`,
  );
  for (let count = 3; count < ROWS; count *= 2) await rig.sql(`INSERT INTO t SELECT id + ${count}, ${names} FROM t`);
}

export function mirrorTests({ postgres, mysql }) {
  test.each([
    ['postgres', postgres],
    ['mysql', mysql],
  ])('a mirror of %s follows tables that are renamed, and that swap their names', async (kind, rig) => {
    const create = (table) => `CREATE TABLE ${table} (id int PRIMARY KEY)`;
    await postgres.newDatabase('CREATE SCHEMA mirror', ...['a', 'b', 'c'].map((name) => create(`mirror.${name}`)));
    if (kind === 'mysql') await mysql.newDatabase();
    await rig.sql(create('a'), create('b'), 'INSERT INTO a VALUES (1)', 'INSERT INTO b VALUES (2)');
    const source = rig.source(kind === 'mysql' ? {} : { tables: 'public.a public.b public.c', discoveryInterval: 50 });
    const login = { url: postgres.url(), user: 'test', password: 'test' };
    await runAgent(
      scratchDirectory(),
      configText({
        sources: { r1: { ...source, channels: 'c1' } },
        channels: { c1: { type: 'memory' } },
        sinks: { k1: { type: 'sql', channel: 'c1', format: 'changes', table: 'mirror.%{table}', ...login } },
      }),
    );
    const all = ['a', 'b', 'c'].map((name) => `SELECT '${name}' || id FROM mirror.${name}`).join(' UNION ');
    const mirrored = async () => (await postgres.sql(`${all} ORDER BY 1`)).join();
    const rename = (...pairs) => pairs.map(([from, to]) => `ALTER TABLE ${from} RENAME TO ${to}`);
    await expect.poll(mirrored).toBe('a1,b2');
    await rig.sql(...rename('ac', 'ba', 'cb'), 'INSERT INTO a VALUES (3)', 'INSERT INTO b VALUES (4)');
    await expect.poll(mirrored).toBe('a2,a3,b1,b4');
    await rig.sql(...rename('bc'), 'INSERT INTO c VALUES (5)');
    await expect.poll(mirrored).toBe('a2,a3,c1,c4,c5');
  });

  test.each([
    ['postgres', postgres, POSTGRES_SAMPLES, ['ALTER TABLE t ALTER big SET STORAGE EXTERNAL']],
    ['mysql', mysql, MYSQL_SAMPLES, []],
  ])(
    'under writes, DDL and kill -9, a mirror of %s ends equal to it in every type',
    async (kind, rig, samples, more) => {
      const chance = new World(Number(process.env.SEED ?? 1));
      await postgres.newDatabase(...POSTGRES_TYPES, 'CREATE SCHEMA mirror');
      if (kind === 'mysql') await mysql.newDatabase();
      await fill(rig, samples, more);
      const typeOf = ({ declared, type }) =>
        kind === 'postgres' ? declared : (MIRRORED[type.kind] ?? (type.kind === 'decimal' ? 'numeric' : 'bigint'));
      const declared = (await rig.session.describe({ name: 't' })).columns.map(
        (column) => `${column.name} ${typeOf(column)}`,
      );
      await postgres.sql(`CREATE TABLE mirror.t (${declared}, PRIMARY KEY (id))`);

      const [writer, target] = [await rig.connect(), await postgres.connect()];
      onTestFinished(() => Promise.all([writer.close(), target.close()]).then(() => {}));
      let [step, added] = [0, 0];
      const write = async (count) => {
        for (const last = step + count; step < last; await setTimeout(5)) {
          await writer.query(changeOf(chance, ++step, samples));
          if (step % 60 > 0) continue;
          // The sink applies no DDL, so a column is added to the mirror first.
          await target.query(`ALTER TABLE mirror.t ADD extra${++added} bigint`);
          await writer.query(`ALTER TABLE t ADD extra${added} int${added > 2 ? `, DROP extra${added - 2}` : ''}`);
          await writer.query(`UPDATE t SET extra${added} = id WHERE id % 200 = ${added}`);
        }
      };

      const directory = scratchDirectory();
      const login = { url: postgres.url(), user: 'test', password: 'test' };
      const config = configText({
        sources: {
          r1: { ...rig.source({ tables: kind === 'mysql' ? `${rig.database}.t` : 'public.t' }), channels: 'c1' },
        },
        channels: { c1: { type: 'memory' } },
        sinks: { k1: { type: 'sql', channel: 'c1', format: 'changes', table: 'mirror.%{table}', ...login } },
      });
      const mirrored = async () => Number((await postgres.sql('SELECT count(*) FROM mirror.t'))[0][0]);
      let output = '';
      for (let kills = 0; kills < KILLS; kills++) {
        const [agent, before] = [startAgent(directory, config), await mirrored()];
        const early = write(20);
        await agent.printed(kills < KILLS / 2 ? /taking a snapshot|following/ : /following/);
        await early;
        const writing = write(80);
        // The first kill falls in the snapshot for certain.
        if (kills > 0) await expect.poll(async () => (await mirrored()) !== before).toBe(true);
        await setTimeout(chance.below(kills < KILLS / 2 ? 30 : 400));
        await agent.stop('SIGKILL');
        await writing;
        output += agent.output;
      }
      await rig.sql('INSERT INTO t (id) VALUES (2000000000)');
      const agent = startAgent(directory, config);
      await expect
        .poll(() => postgres.sql('SELECT FROM mirror.t WHERE id = 2000000000'), { interval: 100 })
        .toHaveLength(1);
      await agent.stop();
      expect(output.match(/taking a snapshot/g).length).toBeGreaterThan(1);

      const { columns } = await rig.session.describe({ name: 't' });
      const names = columns.map(({ name }) => name);
      if (kind === 'mysql') await copyToPostgres(mysql, postgres, columns);
      const textsOf = (table) => postgres.sql(`SELECT md5(ROW(${names})::text), id FROM ${table} ORDER BY id`);
      const [copy, original] = [await textsOf('mirror.t'), await textsOf('public.t')];
      expect([copy.length, original.filter((row, index) => `${row}` !== `${copy[index]}`).slice(0, 5)]).toEqual([
        original.length,
        [],
      ]);
    },
  );
}

/** By plain SELECT and INSERT, so that PostgreSQL can compare. */
async function copyToPostgres(mysql, postgres, columns) {
  const { literal } = postgres.session.dialect;
  const rows = await mysql.sql(`SELECT ${columns.map(mysql.session.dialect.exactly)} FROM t`);
  const values = rows.map((row) => `(${row.map((value, index) => literal(value, columns[index].type))})`);
  await postgres.sql(
    'CREATE TABLE t (LIKE mirror.t)',
    `INSERT INTO t (${columns.map(({ name }) => name)}) VALUES ${values}`,
  );
}
