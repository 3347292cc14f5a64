import { describe, expect, test } from 'vitest';
import { seeds } from '../simulation/seeds.ts';
import { World } from '../simulation/world.ts';
import { change, mirroring, newName, newTable, runSqlSink } from './support.ts';

/** What the sink does on every database. `databaseOf()` gives one's URL and login. */
export function sqlSinkCases(name, databaseOf) {
  const create = (...args) => newTable(databaseOf(), ...args);

  describe(`the sql sink on ${name}`, () => {
    test('stores the raw body and headers, under names that need quotes', async () => {
      const columns = 'id $SERIAL, "order" $BYTES, "all headers" TEXT, host VARCHAR(20), seen $MOMENT';
      const table = await create(columns, `${newName()} '; --`);
      const mapping = {
        bodyColumn: 'ORDER',
        headersColumn: 'all headers',
        'headers.host': 'h',
        'headers.seen': 'time',
      };
      const sink = await runSqlSink({ ...table.settings, ...mapping });
      const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
      const headers = { h: `a'\\"b`, time: '1700000000123' };
      await sink.send({ body: bytes, headers }, { body: 'x' });
      await sink.settles(2);
      const [first, second] = await table.sql('SELECT "order", host, seen, "all headers" FROM $t ORDER BY id');
      const seen = table.kind === 'sqlite' ? headers.time : '2023-11-14 22:13:20.123';
      expect([...first.slice(0, 3), JSON.parse(first[3])]).toEqual([bytes, headers.h, seen, headers]);
      expect(second).toEqual([Buffer.from('x'), null, null, '{}']);
    });

    test('gives a missing JSON member its default, and sets aside what the table can never take', async () => {
      const table = await create(
        "id $SERIAL, n BIGINT NOT NULL UNIQUE, note VARCHAR(20) DEFAULT 'none', price DECIMAL(6,2) CHECK (price > 0)",
      );
      const sink = await runSqlSink({ ...table.settings, format: 'json' });
      const many = Array.from({ length: 200 }, (_, n) => ({ n: 10 + n, note: 'many', price: n % 50 === 7 ? -1 : 1 }));
      const good = [
        '\ufeff{"N":9007199254740993}\r',
        { n: 1, note: null, price: '' },
        { n: 2, note: 'é"\n', price: '1.25' },
      ];
      const bad = [
        'not JSON',
        { other: 1 },
        { n: 'hunter2' },
        { note: 'hunter2' },
        { n: 10, note: 'hunter2', price: 1 },
      ];
      await sink.send(...good, ...many, ...bad);
      await sink.settles(199, 9);
      expect(await table.sql("SELECT n, note, price FROM $t WHERE note IS NULL OR note <> 'many' ORDER BY n")).toEqual([
        ['1', null, null],
        ['2', 'é"\n', '1.25'],
        ['9007199254740993', 'none', null],
      ]);
      expect(await table.sql('SELECT COUNT(*) FROM $t')).toEqual([['199']]);
      expect((await sink.reasons()).join('\n')).not.toMatch(/hunter2|'10'/);
    });

    test('upserts in order, and leaves the columns alone that an event lacks', async () => {
      const table = await create('id INT PRIMARY KEY, a INT, b INT');
      const sink = await runSqlSink({ ...table.settings, format: 'json', mode: 'upsert' });
      const events = [{ a: 1, b: 1 }, { a: 2 }, { a: 3, b: 3 }, { b: null }, { a: 5 }].flatMap((values) =>
        Array.from({ length: 30 }, (_, id) => ({ id, ...values })),
      );
      await sink.send(...events, { a: 6 });
      await sink.settles(150, 1);
      expect(await table.sql('SELECT a, b, COUNT(*) FROM $t GROUP BY a, b')).toEqual([['5', null, '30']]);
    });

    test.each([
      [{ format: 'delimited', columns: 'b, , a' }, ['"x,""y""",skipped,1\r', '\\N,,2', 'too,few']],
      [{ format: 'regex', regex: '(\\d+)(?: (.+))?' }, ['1 x,"y"', '2', 'no match']],
    ])('cuts bodies by %o', async (format, bodies) => {
      const table = await create('a INT, b TEXT');
      const sink = await runSqlSink({ ...table.settings, ...format });
      await sink.send(...bodies);
      await sink.settles(2, 1);
      expect(await table.sql('SELECT a, b FROM $t ORDER BY a')).toEqual([
        ['1', 'x,"y"'],
        ['2', null],
      ]);
    });

    test('does not start on a table that no event could fit', async () => {
      const { settings } = await create('body TEXT, needed INT NOT NULL');
      await expect(runSqlSink(settings)).rejects.toThrow('nothing fills the column needed');
      await expect(runSqlSink({ ...settings, table: 'absent' })).rejects.toThrow('there is no table absent');
      await expect(runSqlSink({ ...settings, format: 'json', mode: 'upsert' })).rejects.toThrow('has no primary key');
    });

    test.for(seeds(2))('a mirror ends equal to its source under random changes (seed %i)', async (seed) => {
      const isTied = seed % 2 === 0;
      const table = await create(`id INT PRIMARY KEY, place INT ${isTied ? 'UNIQUE' : ''}, wide TEXT, data $BYTES`);
      const { rows, changes } = randomChanges(new World(seed), table.name, isTied ? 300 : 1000);
      const sink = await runSqlSink(mirroring(table));
      for (let at = 0; at < changes.length; at += 250) await sink.send(...changes.slice(at, at + 250));
      await sink.settles(changes.length);
      const shown = ({ id, place, wide, data }) => [`${id}`, `${place}`, wide, Buffer.from(data.base64, 'base64')];
      const expected = [...rows.values()].sort((a, b) => a.id - b.id).map(shown);
      expect(await table.sql('SELECT id, place, wide, data FROM $t ORDER BY id')).toEqual(expected);
    });

    test('a mirror keeps the order between tables that a foreign key ties, and computes its own columns', async () => {
      const parent = await create('id INT PRIMARY KEY, flag SMALLINT, twice INT GENERATED ALWAYS AS (id * 2) STORED');
      const reference = `REFERENCES ${parent.name} (id) ON UPDATE CASCADE ON DELETE CASCADE`;
      const child = await create(`id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) ${reference}`);
      const sink = await runSqlSink(mirroring(parent));
      const family = (id) => [
        change(parent.name, 'insert', { after: { id, flag: true, twice: id * 2 } }),
        change(child.name, 'insert', { after: { id, parent: id } }),
      ];
      await sink.send(
        ...family(1),
        change(parent.name, 'delete', { before: { id: 1 } }),
        ...family(2),
        change(parent.name, 'update', { before: { id: 2 }, after: { id: 3 } }),
        change(child.name, 'insert', { after: { id: 9, parent: 9 } }),
        change(child.name, 'delete', { key: [], before: { id: 2, parent: 3 } }),
        { id: 1 },
      );
      await sink.settles(6, 3);
      expect(await parent.sql('SELECT * FROM $t')).toEqual([['3', '1', '6']]);
      expect(await child.sql('SELECT * FROM $t')).toEqual([['2', '3']]);
    });

    test('a table that is dropped and made anew has none of its old rows in the mirror', async () => {
      const table = await create('id INT PRIMARY KEY');
      const sink = await runSqlSink(mirroring(table));
      await sink.send(
        change(table.name, 'insert', { after: { id: 1 } }),
        change('never_mirrored', 'drop'),
        change(table.name, 'drop'),
        change(table.name, 'create'),
        change(table.name, 'insert', { after: { id: 2 } }),
      );
      await sink.settles(5);
      expect(await table.sql('SELECT * FROM $t')).toEqual([['2']]);
    });

    test('rows follow a rename, and leave with a table that is no longer captured', async () => {
      const [old, fresh] = [await create('id INT PRIMARY KEY, v TEXT'), await create('v TEXT, id INT PRIMARY KEY')];
      const sink = await runSqlSink(mirroring(old));
      const insert = (table, id) => change(table, 'insert', { after: { id, v: 'x' } });
      const rename = (from, to, rows) => change(to, 'rename', { renamedFrom: { database: 'shop', table: from }, rows });
      const ids = async (table) => (await old.sql(`SELECT id FROM ${table} ORDER BY id`)).join();
      await sink.send(
        ...[insert(old.name, 1), insert(fresh.name, 2), rename(fresh.name, 'archive', 'gone')],
        ...[rename(old.name, fresh.name, 'moved'), insert(fresh.name, 3), insert(old.name, 4)],
        rename(old.name, 'copy_takes_over'),
      );
      await sink.settles(7);
      expect([await ids(old.name), await ids(fresh.name)]).toEqual(['4', '1,3']);

      const third = newName();
      await sink.send(rename(old.name, third, 'moved'), insert(third, 5));
      await expect.poll(sink.log).toContain(`rename ${old.name} likewise`);
      await old.sql(`ALTER TABLE $t RENAME TO ${third}`);
      await sink.settles(9);
      expect(await ids(third)).toBe('4,5');
      await sink.send(rename(third, fresh.name, 'moved'));
      await expect.poll(sink.log).toContain('which is not empty');
    });

    test('a mirror waits at the drop of a column that it needs, and makes no dead letters', async () => {
      const table = await create('id INT PRIMARY KEY, v INT NOT NULL');
      const sink = await runSqlSink(mirroring(table));
      const altered = change(table.name, 'alter', { columns: [{ name: 'ID' }] });
      await sink.send(altered, change(table.name, 'insert', { after: { id: 1 } }));
      await expect.poll(sink.log).toContain('no longer has the column v');
      await table.sql('ALTER TABLE $t DROP COLUMN v');
      await sink.settles(2);
    });

    test('a mirror applies all that comes before a new column, and waits until the table has it', async () => {
      const table = await create('id INT PRIMARY KEY');
      const sink = await runSqlSink(mirroring(table));
      await sink.send(
        change(table.name, 'insert', { after: { id: 1 } }),
        change(table.name, 'alter', { sql: 'ALTER TABLE ...' }),
        change(table.name, 'insert', { after: { id: 2, added: 5 } }),
      );
      await expect.poll(sink.log).toContain('has no column added');
      await sink.settles(2);
      await table.sql('ALTER TABLE $t ADD added INT');
      await sink.settles(3);
      expect(await table.sql('SELECT * FROM $t ORDER BY id')).toEqual([
        ['1', null],
        ['2', '5'],
      ]);

      await sink.send({ ...change(table.name, 'truncate'), database: 'another' });
      await expect.poll(sink.log).toContain('would share one table');
      expect(await table.sql('SELECT COUNT(*) FROM $t')).toEqual([['2']]);
    });
  });
}

/** Changes as a source would log them, and the rows that they leave. No two rows ever have the same `place`. */
function randomChanges(world, table, count) {
  const rows = new Map();
  const free = (column) => {
    for (;;) {
      const value = world.below(60);
      if (![...rows.values()].some((row) => row[column] === value)) return value;
    }
  };
  const wide = () => world.pick([null, '', `it's \\ "${world.below(1e6)}"\n日本`]);
  const data = () => ({ base64: Buffer.of(0, world.below(256), 255).toString('base64') });
  const next = () => {
    const old = world.pick([...rows.values()]);
    if (world.chance(0.002)) {
      rows.clear();
      return change(table, 'truncate');
    }
    if (rows.size < 10 || (rows.size < 50 && world.chance(0.3))) {
      const after = { id: free('id'), place: free('place'), wide: wide(), data: data() };
      rows.set(after.id, after);
      return change(table, world.pick(['insert', 'snapshot']), { after });
    }
    const changed = { place: free('place'), ...(world.chance(0.1) && { id: free('id') }) };
    if (world.chance(0.5)) Object.assign(changed, { wide: wide(), data: data() });
    rows.delete(old.id);
    if (world.chance(0.2)) return change(table, 'delete', { before: world.pick([old, { id: old.id }]) });
    const after = { ...old, ...changed };
    rows.set(after.id, after);
    // A full image, a minimal one, and PostgreSQL's, which has no old key unless it changes.
    const images = [
      { before: old, after },
      { before: { id: old.id }, after: changed },
      { before: changed.id === undefined ? undefined : { id: old.id }, after: { id: after.id, ...changed } },
    ];
    return change(table, 'update', world.pick(images));
  };
  return { changes: Array.from({ length: count }, next), rows };
}
