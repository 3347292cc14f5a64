import { expect, test } from 'vitest';
import { GtidSet } from '../../src/db/mysql/binlog/gtids.ts';
import { CaptureFilter } from '../../src/engine/shared/capture/filter.ts';
import { load } from '../support/in-process.ts';
import { configText } from '../support/probes.ts';

const UUID = '3e11fa47-71ca-11e1-9e33-c80aa9429562';

const loadSource = (settings) =>
  load(
    configText({
      sources: { r1: { type: 'mysql-cdc', url: 'jdbc:mysql://127.0.0.1/shop', channels: 'c1', ...settings } },
      channels: { c1: { type: 'memory' } },
      sinks: { k1: { type: 'null', channel: 'c1' } },
    }),
  );

test.each([
  [{ url: 'jdbc:postgresql://127.0.0.1/shop?password=hunter22' }, /not that of MySQL/],
  [{ url: 'mysql://me:hunter22@127.0.0.1/shop' }, /must begin like/],
  [{ tables: 'item' }, /such as shop.item/],
  [{ tables: 'shop\\\\..*' }, /no quotes and with \*/],
  [{ excludeColumns: 'item.password' }, /such as shop.item.price/],
  [{ operations: 'insert upsert' }, /some of insert/],
  [{ 'start.position': 4 }, /needs its file/],
  [{ 'start.gtid': `${UUID}:5-1` }, /expected a GTID set/],
  [{ 'start.gtid': '0-1-2', 'start.file': 'binlog.000001' }, /another start/],
  [{ 'start.timestamp': '2024-05-06 07:08:09' }, /expected milliseconds/],
  [{ 'start.timestamp': 1700000000 }, /expected milliseconds/],
  [{ 'start.file': 'binlog.000001', snapshot: true }, /of the present/],
])('%o is refused', async (settings, message) => {
  const { plan, findings } = await loadSource(settings);
  expect(plan).toBeUndefined();
  expect(JSON.stringify(findings)).toMatch(message);
  expect(JSON.stringify(findings)).not.toContain('hunter22');
});

test('a pattern matches a whole name, in any case, and its dot is a dot', async () => {
  const settings = { tables: 'Shop.*, crm.order_*_old', 'tables.regex': 'log\\\\.t\\\\d+', excludeTables: '*.tmp*' };
  const filter = new CaptureFilter((await loadSource(settings)).plan.sources[0].settings);
  const has = (name) => filter.has({ database: name.split('.')[0], name: name.split('.')[1] });
  const [wanted, others] = [
    ['shop.item', 'SHOP.Item', 'crm.order_1_old', 'log.t12'],
    ['shopping.item', 'shop.tmp_1', 'crm.order_old', 'crm.order_1_older', 'log.t12x'],
  ];
  expect([...wanted, ...others].filter(has)).toEqual(wanted);
});

test('a column that its table lacks is one warning, unless the pattern is for many tables', async () => {
  const warnings = [];
  const { plan } = await loadSource({ excludeColumns: 'shop.User.pasword shop.user.pin *.*.secret' });
  const filter = new CaptureFilter(plan.sources[0].settings, { warn: (text) => warnings.push(text) });
  const table = { database: 'shop', name: 'user', columns: [{ name: 'Password' }, { name: 'PIN' }], key: [] };
  expect([filter.narrow(table).kept, filter.narrow(table).kept]).toEqual([[0], [0]]);
  expect(warnings).toEqual(['excludeColumns: shop.user has no column pasword; it has password, pin']);
});

test('a set of GTIDs is read as servers print it', () => {
  expect(`${new GtidSet(`${UUID.toUpperCase()}:1-3:4:9:tag:7,\n${UUID}:10`)}`).toBe(`${UUID}:1-4:9-10,${UUID}:tag:7`);
  expect(`${new GtidSet('0-1-5, 2-1-18446744073709551615')}`).toBe('0-1-5,2-1-18446744073709551615');
});
