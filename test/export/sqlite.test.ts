import { describe, expect, it } from 'vitest';
import { HADOOP_CODECS } from '../../src/formats/compression/hadoop-codecs.ts';
import { exportSuite, itemsIn } from './export-suite.ts';
import { roundTripSuite } from './round-trip-suite.ts';
import { range } from './rows.ts';
import { folderOf, newSqlite, query, tool } from './tools.ts';
import { writerSuite } from './writer-suite.ts';

describe('writing rows to SQLite', () => writerSuite('sqlite', newSqlite));

describe('round trip', () => roundTripSuite('sqlite', newSqlite));

describe('export', () => {
  exportSuite(newSqlite);

  it('refuses the folders of a transactional table, unless they are chosen by name', async () => {
    const database = newSqlite();
    await query(database, 'CREATE TABLE t (id integer)');
    const table = folderOf({
      'p=1/base_0000001_v0000009/000000_0': '1\n',
      'p=1/delta_0000001_0000001_0000/000000_0': '1\n',
    });
    const send = (folder) => tool(['export', ...database.flags, '--table', 't', '--export-dir', folder]);
    for (const folder of [table, `${table}/*/*`]) await expect(send(folder)).rejects.toThrow('transactional table');
    await send(`${table}/*/base_*`);
    expect(await query(database, 'SELECT * FROM t')).toEqual([['1']]);
  });

  it('reads text as people save it, and passes over the files that Hadoop does', async () => {
    const { send, stored } = await itemsIn(newSqlite());
    await send({
      a: '\ufeff1,null,\r\n\r\n2,,null\r\n  \n3, x ,1.5,\n',
      'sub/b': '4,last,2',
      empty: '',
      _SUCCESS: 'x',
      '.a.crc': 'x',
      '_temporary/c': 'x',
    });
    expect(await stored()).toEqual([
      ['1', null, null],
      ['2', '', null],
      ['3', ' x ', '1.5'],
      ['4', 'last', '2'],
    ]);
  });

  it.each([
    [['--fields-terminated-by', '\\001', '--input-null-string', '\\\\N'], '1\x01\\N\x01\n', null],
    [['--input-fields-terminated-by', '§', '--input-lines-terminated-by', '|'], '1§a\n¶b§|', 'a\n¶b'],
    [['--mysql-delimiters'], "1,'a,\\'b\n\\\\',null\n", "a,'b\n\\"],
    [['--input-enclosed-by', '"'], '"1","say ""a""","null"\r\n', 'say "a"'],
    [['--input-escaped-by', '\\\\'], '1,a\\,\\\nb,\n', 'a,\nb'],
    [['--input-escaped-by', '\\\\', '--input-null-string', '\\\\N'], '1,\\N,\n', null],
    [['--ragged-rows'], '1,short\n', 'short'],
  ])('takes %j', async (flags, text, name) => {
    const { send, stored } = await itemsIn(newSqlite());
    await send({ a: text }, ...flags);
    expect(await stored()).toEqual([['1', name, null]]);
  });

  it.each([
    ['1\ta\t2\n', /a, line 1: it has 1 field for 3 columns: set --input-fields-terminated-by/],
    ['1,"two\nlines",2\n2,b,3,4\n', /a, line 3: it has 4 fields for 3 columns/],
    ['1,a,2\n2,"open,3\n', /a, line 2: an enclosed field does not end/],
    ['1,a,2\r2,b,3\r', /a, line 1: its lines end in CR alone/],
    ['id,name,price\n1,a,2\n', /a, line 1: the value for id \(int\) is not a number/i],
    ['1,a,0.12345678901234567891\n', /line 1: the value for price .* would be rounded, which needs --allow-rounding/],
    [Buffer.from('\ufeff1,a,2\n', 'utf16le'), /a: it is in UTF-16/],
    [Buffer.from('1,é,2\n', 'latin1'), /a, line 1: the value for name .* is not UTF-8/],
  ])('refuses %j', async (text, message) => {
    const { send, stored } = await itemsIn(newSqlite());
    await expect(send({ a: text }, '--optionally-enclosed-by', '"')).rejects.toThrow(message);
    expect(await stored()).toEqual([]);
  });

  it('reads booleans and bytes, and takes no unknown word for false', async () => {
    const { send, stored } = await itemsIn(newSqlite(), '(id int, ok boolean, data blob)');
    await send({ a: '1,YES,00 ff 0a\n2,off,\n3,,null\n' });
    expect(await stored('ok, hex(data), data IS NULL')).toEqual([
      ['1', '00FF0A', '0'],
      ['0', '', '0'],
      [null, '', '1'],
    ]);
    await expect(send({ a: '4,maybe,00\n' })).rejects.toThrow('is neither true nor false');
    await expect(send({ a: '4,1,0g\n' })).rejects.toThrow('line 1: the value for data is not bytes in hex');
  });

  it.each(Object.entries(HADOOP_CODECS))('reads %s in several blocks, but not cut short', async (_, codec) => {
    const { send, stored } = await itemsIn(newSqlite());
    const blocks = range(2, (block) =>
      Buffer.from(range(200, (id) => `${200 * block + id},name ${id % 7},1\n`).join('')),
    );
    const packed = await Promise.all(blocks.map((block) => codec.compress([block])));
    const file = Buffer.concat([codec.header ?? [], ...packed, codec.trailer ?? []].flat());
    const name = `part${codec.extension}`;
    await expect(send({ [name]: file.subarray(0, -9) })).rejects.toThrow(`${name}: `);
    await send({ [name]: file, [`empty${codec.extension}`]: '' });
    expect(await stored()).toEqual(range(400, (id) => [`${id}`, `name ${(id % 200) % 7}`, '1']));
  });

  it('rolls back if the table reads back differently', async () => {
    const database = newSqlite();
    const { send, stored } = await itemsIn(database);
    await query(database, 'CREATE TRIGGER shout AFTER INSERT ON item BEGIN UPDATE item SET name = upper(name); END');
    await expect(send({ a: '1,a,2\n' }, '--validate')).rejects.toThrow('the values of name read back differently');
    expect(await stored()).toEqual([]);

    await send({ a: '1,A,2\n2,B,2\n' });
    await query(database, 'CREATE TRIGGER cap AFTER UPDATE ON item BEGIN UPDATE item SET price = min(price, 5); END');
    const update = (text) => send({ a: text }, '--update-key', 'id', '--validate');
    await expect(update('1,A,3\n2,B,6\n')).rejects.toThrow('1 row(s) read back differently');
    expect((await update('1,A,9\n1,A,4.0\n')).log).toContain('the rows of 1 of 1 keys');
    expect(await stored('price')).toEqual([['4'], ['2']]);
  });
});

it('evaluates a statement, and lists tables and databases', async () => {
  const { flags } = newSqlite();
  await tool(['eval', ...flags, '-e', 'CREATE TABLE t (flag boolean, name varchar(6))']);
  expect((await tool(['eval', ...flags, '--query', "INSERT INTO t VALUES (1, 'a'), (0, NULL)"])).log).toBe(
    '2 row(s) updated.',
  );
  const rule = '-'.repeat(14);
  expect((await tool(['eval', ...flags, '-e', 'SELECT * FROM t'])).printed).toEqual([
    rule,
    '| flag | name   | ',
    rule,
    '| 1 | a      | ',
    '| 0 | (null) | ',
    rule,
  ]);
  expect((await tool(['eval', ...flags, '-e', "SELECT x'00ff'"])).printed[3]).toMatch(/^\| 0x00ff /);
  expect((await tool(['list-tables', ...flags])).printed).toEqual(['t']);
  expect((await tool(['list-databases', ...flags])).printed).toEqual(['main']);
});
