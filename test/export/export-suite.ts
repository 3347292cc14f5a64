import { expect, it } from 'vitest';
import { range } from './rows.ts';
import { folderOf, query, tool } from './tools.ts';

/** A new table `item`, and ways to export to it and to read it. */
export async function itemsIn(database, definition = '(id int PRIMARY KEY, name varchar(40), price decimal(8,2))') {
  await query(database, 'DROP TABLE IF EXISTS item', `CREATE TABLE item ${definition}`);
  return {
    send: (files, ...flags) =>
      tool(['export', ...database.flags, '--table', 'item', '--export-dir', folderOf(files), ...flags]),
    stored: (columns = '*') => query(database, `SELECT ${columns} FROM item ORDER BY id`),
  };
}

const lines = (count, make) => range(count, (index) => `${make(index)}\n`).join('');

/** What an export owes on every database. */
export function exportSuite(databaseOf) {
  it('leaves nothing behind when a late row breaks a constraint, in any mode, and names its file and line', async () => {
    const { send, stored } = await itemsIn(databaseOf(), '(id int PRIMARY KEY, amount int CHECK (amount >= 0))');
    await send({ 'part-m-00000': lines(10, (id) => `${id},1`) });
    const good = lines(1000, (index) => `${10 + index},2`);
    await expect(send({ a: good, b: `${lines(700, (index) => `${2000 + index},2`)}500,2\n` })).rejects.toThrow(
      /\/b, line 701: .*(Duplicate|duplicate|UNIQUE).*\. Nothing was exported\.$/,
    );
    for (const mode of ['updateonly', 'allowinsert']) {
      const files = { a: `1,5\n${good}`, b: lines(9, (id) => `${id},${id === 7 ? -1 : 3}`) };
      await expect(send(files, '--update-key', 'id', '--update-mode', mode)).rejects.toThrow(/\/b, line 8: /);
    }
    expect(await stored()).toEqual(range(10, (id) => [`${id}`, '1']));
  });

  it('does not validate an update in which one record has two rows and another none', async () => {
    const { send } = await itemsIn(databaseOf(), '(id int, name varchar(40))');
    await send({ a: '1,a\n1,b\n' });
    await expect(send({ a: '1,c\n2,d\n' }, '--update-key', 'id', '--validate')).rejects.toThrow('1 key(s) have no row');
  });

  it('prints the result of a query, an empty one too', async () => {
    const database = databaseOf();
    const { send } = await itemsIn(database);
    await send({ a: lines(20_000, (id) => `${id},é${id},null`) });
    const printed = async (sql) => (await tool(['eval', ...database.flags, '-e', sql])).printed;
    const all = await printed('SELECT * FROM item ORDER BY id;');
    expect([all.length, all.at(-2)]).toEqual([
      20_004,
      expect.stringMatching(/^\| 19999 +\| é19999 +\| \(null\) +\| $/),
    ]);
    expect(await printed('SELECT * FROM item WHERE id < 0')).toEqual([...all.slice(0, 3), all[0]]);
    await expect(printed('SELECT missing FROM item')).rejects.toThrow('missing');
  });

  it('updates, upserts, and validates', async () => {
    const { send, stored } = await itemsIn(databaseOf());
    await send({ a: '0,first,0.5\n' });
    const { log } = await send({ a: lines(9, (id) => `${id + 1},old,1.50`) }, '--validate', '-m', 4, '--batch');
    expect(log).toMatch(/validated: 9 rows, and the checksums of 3 of 3 columns\nExported 9 records\./);
    const news = [{ a: lines(8, (id) => `new,${id + 4}`) }, '--columns', 'NAME,id', '--update-key', 'id'];
    await expect(send(...news, '--validate')).rejects.toThrow('8 records matched 6 rows');
    expect((await send(...news)).log).toContain('8 records matched only 6 rows');
    expect((await stored('name')).join()).toBe('first,old,old,old,new,new,new,new,new,new');
    expect((await send(...news, '--update-mode', 'allowinsert', '--validate')).log).toContain(
      'validated: the rows of 8 of 8 keys, in 2 of 2 columns',
    );
    expect((await stored()).slice(9).map((row) => row.with(2, row[2] && Number(row[2])))).toEqual([
      ['9', 'new', 1.5],
      ['10', 'new', null],
      ['11', 'new', null],
    ]);
  });
}
