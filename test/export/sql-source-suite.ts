import { expect, it, onTestFinished } from 'vitest';
import { parseJdbcUrl } from '../../src/db/address.ts';
import { connect } from '../../src/db/connection.ts';
import { gateTo } from '../support/gate.ts';
import { runAgent } from '../support/in-process.ts';
import { configText, probeSinks } from '../support/probes.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { query } from './tools.ts';

export const polling = ({ url, user, password }, more) => ({
  type: 'sql',
  channels: 'c1',
  url,
  ...(user && { user, password }),
  'run.query.delay': 10,
  'settle.delay': 0,
  ...more,
});

export async function poll(source, directory = scratchDirectory(), sinks = probeSinks()) {
  const config = configText({
    sources: { r1: source },
    channels: { c1: { type: 'memory' } },
    sinks: { k1: { type: 'probe', channel: 'c1' } },
  });
  const agent = await runAgent(directory, config, { components: [sinks.component] });
  return { ...agent, directory, sinks, bodies: () => sinks.bodies('k1') };
}

/** What the sql source owes on a server, where several transactions write at once. */
export function sqlSourceSuite(kind, databaseOf) {
  const create = (definition) =>
    query(databaseOf(), 'DROP TABLE IF EXISTS polled_rows', `CREATE TABLE polled_rows ${definition}`);
  const plain = (more) => polling(databaseOf(), { 'enclose.by.quotes': false, ...more });

  it.each([{ table: 'polled_rows' }, { 'custom.query': 'SELECT id, note FROM polled_rows WHERE id > $@$;' }])(
    'waits for a row that commits after a higher one: %j',
    async (what) => {
      const database = databaseOf();
      await create('(id serial PRIMARY KEY, note text)');
      const slow = await connect(parseJdbcUrl(database.url, database));
      onTestFinished(() => slow.close());
      const insert = (note) => `INSERT INTO polled_rows (note) VALUES ('${note}')`;
      await query(database, insert('first'));
      const gate = await gateTo(database.port);
      const { bodies, logged } = await poll(plain({ ...what, url: database.url.replace(database.port, gate.port) }));
      await expect.poll(bodies).toEqual(['1,first']);
      for (const sql of ['BEGIN', insert('late')]) await slow.query(sql);
      await query(database, insert('early'));
      // The source has seen the higher row, and looks for writers again and again. Then it loses its connection.
      await expect.poll(() => logged.join()).toContain('waiting for an open transaction');
      gate.shut();
      gate.open();
      await slow.query('COMMIT');
      await expect.poll(bodies).toEqual(['1,first', '2,late', '3,early']);
    },
  );

  it.runIf(kind === 'postgresql')('waits for a transaction that has taken its now() and not written yet', async () => {
    const database = databaseOf();
    await create('(id int, at timestamptz DEFAULT now())');
    const slow = await connect(parseJdbcUrl(`${database.url}?ApplicationName=shop`, database));
    onTestFinished(() => slow.close());
    await slow.query('BEGIN');
    await query(database, 'INSERT INTO polled_rows (id) VALUES (2)');
    const { bodies, logged } = await poll(plain({ table: 'polled_rows', column: 'at', 'columns.to.select': 'id' }));
    await expect.poll(() => logged.join()).toContain('waiting for an open transaction');
    for (const sql of ['INSERT INTO polled_rows (id) VALUES (1)', 'COMMIT']) await slow.query(sql);
    await expect.poll(bodies).toEqual(['1', '2']);
  });

  it.each([
    ['a key', 'PRIMARY KEY', 'UPDATE polled_rows SET at = LATER WHERE id = 1', '1,1,2,3,4,5'],
    ['no key', '', 'UPDATE polled_rows SET id = 9 WHERE id = 3', '1,2,3,4,5'],
  ])('reads rows that are written long after their time, in a table with %s', async (_, key, update, expected) => {
    await create(`(id int ${key}, at ${kind === 'mysql' ? 'datetime' : 'timestamp'})`);
    const at = (second) => `'2020-01-02 03:04:0${second}'`;
    await query(databaseOf(), `INSERT INTO polled_rows VALUES (1, ${at(1)}), (2, ${at(1)}), (3, ${at(5)})`);
    const { bodies } = await poll(plain({ table: 'polled_rows', column: 'at', 'columns.to.select': 'id' }));
    await expect.poll(bodies).toHaveLength(3);
    const insert = `INSERT INTO polled_rows VALUES (4, ${at(1)}), (5, ${at(2)})`;
    await query(databaseOf(), 'BEGIN', update.replace('LATER', at(9)), insert, 'COMMIT');
    await expect.poll(() => bodies().sort().join()).toBe(expected);
  });

  it('polls by a timestamp that rows share, in small pages and across a restart, and is not misled by a future one', async () => {
    await create(`(id int, at ${kind === 'mysql' ? 'datetime(6)' : 'timestamptz'})`);
    const insert = (ids, at) =>
      query(databaseOf(), `INSERT INTO polled_rows VALUES ${ids.map((id) => `(${id}, '${at}')`)}`);
    await insert([1, 2, 3], '1969-12-31 23:59:59.999999');
    await insert([4, 5, 6], '2020-01-02 03:04:05');
    await insert([99], '2999-01-01');
    const source = plain({ table: 'polled_rows', column: 'at', 'columns.to.select': 'id', 'max.rows': 2 });
    const first = await poll(source);
    await expect.poll(() => first.bodies().sort().join()).toBe('1,2,3,4,5,6');
    await first.stop();
    await insert([7], '2020-01-02 03:04:05.000001');
    const second = await poll(source, first.directory);
    await expect.poll(second.bodies).toEqual(['7']);
  });
}
