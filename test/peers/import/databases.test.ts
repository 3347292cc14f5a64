import { chmodSync, chownSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import avro from 'avsc';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { Log } from '../../../dist/core/log.js';
import { parseJdbcUrl } from '../../../dist/db/address.js';
import { valueAt } from '../../../dist/db/cells.js';
import { connect } from '../../../dist/db/connection.js';
import { millrace } from '../../support/agents.ts';
import { STORE_PASSWORD, writeCertificates } from '../../support/certificates.ts';
import { startDatabase } from '../../support/databases.ts';
import { gateTo } from '../../support/gate.ts';
import { importer, linesIn, sqoop } from '../../support/imports.ts';
import { exportCases } from '../export/cases.ts';
import { besideSqoop, TYPED_TABLES } from './beside-sqoop.ts';

const NOBODY = 65_534;
const ACCOUNTS = 60_000;

const keys = mkdtempSync(join(tmpdir(), 'millrace-keys-'));
const key = writeCertificates(keys);
chmodSync(keys, 0o755);
chmodSync(key('server.pem'), 0o600);
if (userInfo().uid === 0) chownSync(key('server.pem'), NOBODY, NOBODY);
const pgSettings = ['ssl=on', `ssl_cert_file=${key('server.crt')}`, `ssl_key_file=${key('server.pem')}`];
const [mysql, mariadb, postgres] = await Promise.all([
  startDatabase('mysql', {
    options: [`--ssl-ca=${key('authority.crt')}`, `--ssl-cert=${key('server.crt')}`, `--ssl-key=${key('server.pem')}`],
  }),
  startDatabase('mariadb'),
  startDatabase('postgres', { options: pgSettings.flatMap((setting) => ['-c', setting]) }),
]);
afterAll(async () => {
  await Promise.all([mysql, mariadb, postgres].map((database) => database.stop()));
  rmSync(keys, { recursive: true });
});
await Promise.all([
  mariadb.sql(TYPED_TABLES.mariadb),
  mysql.sql(TYPED_TABLES.mariadb.replace(/^/, "SET sql_mode = '';")),
  postgres.sql(TYPED_TABLES.postgres),
]);

const withParameters = (database, parameters, user = 'test') => ({
  flags: ['--connect', `${database.url}?${parameters}`, '--username', user, '--password', 'test'],
});

async function open(database, parameters = '') {
  const connection = await connect(parseJdbcUrl(`${database.url}?${parameters}`, database));
  onTestFinished(() => connection.close());
  return connection;
}

const create = (database, name, columns, values) =>
  database.sql(`DROP TABLE IF EXISTS ${name}; CREATE TABLE ${name} (${columns}); INSERT INTO ${name} ${values}`);

describe('beside Apache Sqoop', () => besideSqoop(mariadb, postgres));

describe.each([mysql, mariadb, postgres])('$peer', (database) => {
  const isPostgres = database === postgres;

  test.each(['sequencefile', 'avrodatafile', 'parquetfile', 'orcfile'])(
    'every type reads back from a %s',
    async (format) => {
      expect((await importer(database)('--table', 'typed', `--as-${format}`, '--validate')).log).toContain(
        'validated: 5 rows',
      );
    },
  );

  test('values are bound, and failures are classed', async () => {
    const connection = await open(database, isPostgres ? '' : "sessionVariables=sql_mode='NO_BACKSLASH_ESCAPES'");
    const { dialect } = connection;
    const text = "it's \\' OR 1 = 1 -- ?";
    const literal = dialect.literal(text, { kind: 'string' });
    expect((await connection.query(`SELECT ${dialect.placeholder(0)}, ${literal}`, [text])).rows).toEqual([
      [text, text],
    ]);
    await expect(connection.query('INSERT INTO typed (id) VALUES (1)')).rejects.toMatchObject({ fault: 'row' });
    await expect(connection.query('SELECT * FROM absent')).rejects.toMatchObject({ fault: 'request' });
    await connection.close();
    await expect(connection.query('SELECT 1')).rejects.toMatchObject({ fault: 'outage' });
  });

  test('a row of more than one packet is read whole, and the connection goes on', async () => {
    const connection = await open(database);
    const lengths = [];
    const sql =
      "SELECT repeat('a', n), repeat('b', n) FROM (SELECT 9000000 AS n UNION ALL SELECT 300 UNION ALL SELECT 70000) sizes";
    for await (const rows of connection.read(sql)) {
      for (let row = 0; row < rows.count; row++) lengths.push(/^b*/.exec(valueAt(rows, row, 1))[0].length);
    }
    expect([lengths, (await connection.query('SELECT 1')).rows]).toEqual([[9_000_000, 300, 70_000], [['1']]]);
  });

  test('a result that breaks off is no import', async () => {
    const run = importer(database);
    const failing = 'SELECT (SELECT a.id FROM typed a WHERE a.id <= b.id) AS id FROM typed b WHERE $CONDITIONS';
    await expect(run('-m', 1, '-e', failing)).rejects.toThrow(/more than (1|one) row/);
    const gate = await gateTo(database.port);
    const cut = importer({ flags: database.flags.map((flag) => flag.replace(database.port, gate.port)) });
    const long = `SELECT repeat('a', 100000) AS text FROM typed a, typed b, typed c, typed d, typed e WHERE $CONDITIONS`;
    const progress = () => ({ add: () => gate.shut(), end() {} });
    await expect(sqoop(cut.flagsOf(['-m', 1, '-e', long]), { progress })).rejects.toMatchObject({ fault: 'outage' });
    expect([readdirSync(run.parent), readdirSync(cut.parent)]).toEqual([[], []]);
  });

  test('a date that may be zero or NULL divides the rows', async () => {
    expect(
      (await importer(database)('--table', 'typed', '--columns', 'id', '--split-by', 'born', '--validate')).rows,
    ).toBe(5);
  });

  describe('a large table', () => {
    const digits =
      '(SELECT 0 AS d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)';
    const ids = `SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d AS id FROM ${[...'abcde'].map((name) => `${digits} ${name}`)}`;
    const ready = create(
      database,
      'accounts',
      'id bigint PRIMARY KEY, balance int, name text',
      `SELECT id, 100, '1' FROM (${ids}) ids WHERE id <= ${ACCOUNTS}`,
    );
    // Text from a server on the same machine may be left to one thread.
    const LARGE = ['--table', 'accounts', '--as-avrodatafile'];

    async function expectBalanced(folder) {
      const parts = [0, 1, 2, 3].map((part) =>
        avro.createFileDecoder(join(folder, `part-m-0000${part}.avro`)).toArray(),
      );
      const balances = (await Promise.all(parts)).flat().map(({ balance }) => balance);
      expect([balances.length, balances.reduce((a, b) => a + b)]).toEqual([ACCOUNTS, 100 * ACCOUNTS]);
      expect(balances.some((balance) => balance < 100)).toBe(true);
    }

    async function whileMoneyMoves(work) {
      await ready;
      const writer = await open(database);
      let isDone = false;
      const moving = (async () => {
        const both = `id IN (1, ${ACCOUNTS / 2 + 9}, ${ACCOUNTS})`;
        while (!isDone)
          await writer.query(
            `UPDATE accounts SET balance = balance + CASE WHEN id = 1 THEN -2 ELSE 1 END WHERE ${both}`,
          );
      })();
      return work().finally(() => {
        isDone = true;
        return moving;
      });
    }

    test.each([
      ['a table', LARGE],
      [
        'a query',
        ['-e', 'SELECT a.* FROM accounts a WHERE $CONDITIONS ORDER BY id', '--split-by', 'id', '--as-avrodatafile'],
      ],
    ])('is read in parallel from one snapshot, as %s', async (_, flags) => {
      const run = importer(database);
      const { log } = await whileMoneyMoves(() => run(...flags, '--validate'));
      expect(log).not.toContain('one after another');
      await expectBalanced(run.out);
    });

    test.runIf(database === mysql)('is read in turn by a user who may not lock it', async () => {
      await ready;
      await database.sql("CREATE USER IF NOT EXISTS reader IDENTIFIED BY 'test'; GRANT SELECT ON test.* TO reader");
      const run = importer(withParameters(database, '', 'reader'));
      expect((await whileMoneyMoves(() => run(...LARGE))).log).toContain('one after another');
      await expectBalanced(run.out);
    });

    test('leaves nothing if one part fails, whichever thread has it', async () => {
      await ready;
      for (const id of [ACCOUNTS / 2 - 9, ACCOUNTS]) {
        await database.sql(
          `UPDATE accounts SET name = CASE WHEN id = ${id} THEN 'x' ELSE '1' END WHERE id = ${id} OR name <> '1'`,
        );
        const run = importer(database);
        await expect(run(...LARGE, '--map-column-java', 'name=Long')).rejects.toThrow(`id = ${id}, the value of name`);
        expect(readdirSync(run.parent)).toEqual([]);
      }
    });
  });

  test('a saved job misses no row that commits late, whatever the zones', async () => {
    const zone = isPostgres ? 'options=-c TimeZone=Asia/Kolkata' : "sessionVariables=time_zone='%2B05:30'";
    const type = isPostgres ? 'timestamp' : 'datetime';
    await create(
      database,
      'events',
      `id int PRIMARY KEY, at ${type} DEFAULT CURRENT_TIMESTAMP`,
      "VALUES (1, '2020-01-01')",
    );
    const [early, late] = [await open(database, zone), await open(database, zone)];
    const clock = async () => (await early.query('SELECT LOCALTIMESTAMP')).rows[0][0].slice(0, 19);
    const nextSecond = async () => expect.poll(clock).not.toBe(await clock());
    const run = importer(withParameters(database, zone));
    const flags = run.flagsOf([
      '--table',
      'events',
      '-m',
      1,
      '--append',
      '--incremental',
      'lastmodified',
      '--check-column',
      'at',
    ]);
    await late.query('BEGIN');
    await late.query('INSERT INTO events (id) VALUES (2)');
    await nextSecond();
    const { lastValue } = await sqoop(flags, { checkpoint: { prepare() {} } });
    await late.query('COMMIT');
    // MySQL lists its transactions anew only after a tenth of a second without a look.
    await nextSecond();
    await sqoop(flags, { checkpoint: { lastValue, prepare() {} } });
    expect(linesIn(run.out).map((line) => line[0])).toEqual(['1', '2']);

    // An import that is not saved waits, here for a row that stays within its range.
    await late.query('BEGIN');
    await late.query("UPDATE events SET at = '2021-01-01' WHERE id = 1");
    const log = new Log('debug', ({ message }) => message.startsWith('waiting for') && late.query('COMMIT'));
    await sqoop(flags, { log });
    expect(linesIn(run.out).filter((line) => line.startsWith('1,202'))).toHaveLength(2);
    expect(linesIn(run.out).filter((line) => /^1,20(21-01-01|20-12-31)/.test(line))).toHaveLength(1);
  });

  test('an append waits for a lower key that is not committed yet', async () => {
    await create(database, 'sales', 'id int PRIMARY KEY', 'VALUES (1), (3)');
    const late = await open(database);
    for (const sql of ['BEGIN', 'INSERT INTO sales VALUES (2)']) await late.query(sql);
    const run = importer(database);
    const log = new Log('debug', ({ message }) => message.startsWith('waiting for') && late.query('COMMIT'));
    await sqoop(run.flagsOf(['--table', 'sales', '-m', 1, '--incremental', 'append', '--check-column', 'id']), { log });
    expect(linesIn(run.out).sort()).toEqual(['1', '2', '3']);
  });

  test.for([
    ['append', 'id'],
    ['lastmodified', 'at'],
  ])('an import by %s waits for a late row although others leave its range', async ([mode, column]) => {
    const table = `swaps_${mode}`;
    const rows = [1, 2, 4].map((id) => `(${id}, '2020-01-02')`);
    await create(database, table, `id int PRIMARY KEY, at ${isPostgres ? 'timestamp' : 'datetime'}`, `VALUES ${rows}`);
    const late = await open(database);
    for (const sql of ['BEGIN', `DELETE FROM ${table} WHERE id < 3`, `INSERT INTO ${table} VALUES (3, '2020-01-02')`])
      await late.query(sql);
    const run = importer(database);
    const log = new Log('debug', ({ message }) => message.startsWith('waiting for') && late.query('COMMIT'));
    await sqoop(run.flagsOf(['--table', table, '-m', 1, '--incremental', mode, '--check-column', column]), { log });
    expect(
      linesIn(run.out)
        .map((line) => line[0])
        .sort(),
    ).toEqual(['3', '4']);
  });

  test('a wrong password is not shown', async () => {
    const { status, output } = await millrace(
      ['import', '--connect', database.url, '--username', 'test', '-P', '--table', 'typed'],
      { input: 'hunter2\n' },
    );
    expect([status, output]).toEqual([
      1,
      expect.stringMatching(/^millrace: cannot connect to jdbc:(?!.*hunter2).*(denied|failed).*\n$/),
    ]);
  });
});

describe('TLS', () => {
  const store = `trustCertificateKeyStorePassword=${STORE_PASSWORD}&trustCertificateKeyStoreUrl=file:`;

  test.each([
    [
      mysql,
      `sslMode=VERIFY_IDENTITY&${store}${key('authority.p12')}`,
      `sslMode=VERIFY_CA&${store}${key('stranger.p12')}`,
    ],
    [postgres, `sslmode=verify-full&sslrootcert=${key('authority.crt')}`, 'ssl=true'],
  ])('checks the server’s certificate (%#)', async (database, good, bad) => {
    expect((await importer(withParameters(database, good))('--table', 'typed', '--columns', 'id')).rows).toBe(5);
    await expect(open(database, bad)).rejects.toThrow(/certificate/);
  });

  test('shows the client’s certificate', async () => {
    await mysql.sql(
      "CREATE USER IF NOT EXISTS holder IDENTIFIED BY 'test' REQUIRE X509; GRANT SELECT ON test.* TO holder",
    );
    const run = (parameters) =>
      importer(withParameters(mysql, parameters, 'holder'))('--table', 'typed', '--columns', 'id');
    await expect(run('')).rejects.toThrow('Access denied');
    expect((await run(`keyStore=${key('client.p12')}&keyStorePassword=${STORE_PASSWORD}`)).rows).toBe(5);
  });

  test('that is required is not done without', async () => {
    await expect(open(mariadb, 'sslMode=REQUIRED')).rejects.toThrow('does not support secure connection');
  });
});

describe('what Sqoop damages', () => {
  test('a TINYINT(1) of 7 is no boolean', async () => {
    await create(mariadb, 'flags', 'id int PRIMARY KEY, flag tinyint(1)', 'VALUES (1, 1), (2, 7)');
    await expect(importer(mariadb)('--table', 'flags')).rejects.toThrow(
      /id = 2, the value of flag .*tinyInt1isBit=false/,
    );
    const run = importer(withParameters(mariadb, 'tinyInt1isBit=false'));
    await run('--table', 'flags');
    expect(linesIn(run.out)).toEqual(['1,1', '2,7']);
  });

  test('zero dates are counted, kept or refused', async () => {
    const flags = ['--table', 'typed', '--columns', 'id,seen', '--where', 'id = 7'];
    expect((await importer(mariadb)(...flags)).log).toContain('1 zero dates became NULL');
    await expect(importer(withParameters(mariadb, 'zeroDateTimeBehavior=EXCEPTION'))(...flags)).rejects.toThrow(
      /id = 7.*zero date/,
    );
    const run = importer(withParameters(mariadb, 'zeroDateTimeBehavior=keep'));
    await run(...flags);
    expect(linesIn(run.out)).toEqual(['7,0000-00-00 00:00:00.0']);
  });

  test.each([mysql, mariadb])(
    '$peer gives every digit, and splits by an unsigned BIGINT or an ENUM',
    async (database) => {
      const columns =
        "id bigint unsigned PRIMARY KEY, single float, bits bit(9), span time(6), at datetime(6), kind enum('z','m','a')";
      const values = `VALUES (18446744073709551615, 16777216, 257, '-838:59:58.5', '2020-01-02 03:04:05.123456', 'a'),
      (18446744073709551614, 1.2345678, 0, '01:02:03', NULL, 'm'), (1, 0, 1, NULL, NULL, 'z')`;
      await create(database, 'exact', columns, values);
      for (const flags of [
        ['--table', 'exact'],
        ['-e', 'SELECT * FROM exact WHERE $CONDITIONS', '--split-by', 'kind'],
      ]) {
        const run = importer(database);
        await run(...flags);
        expect(linesIn(run.out).sort()).toEqual([
          '1,0.0,1,null,null,z',
          '18446744073709551614,1.2345678,0,01:02:03,null,m',
          '18446744073709551615,1.6777216E7,257,-838:59:58.5,2020-01-02 03:04:05.123456,a',
        ]);
      }
      const run = importer(database);
      await expect(run('--table', 'exact', '--as-avrodatafile')).rejects.toThrow('--map-column-java id=String');
      await expect(run('--table', 'exact', '--as-parquetfile', '--map-column-java', 'id=String')).rejects.toThrow(
        /finer than.*--native-types/,
      );
      expect((await run('--table', 'exact', '--as-parquetfile', '--native-types', '--validate')).rows).toBe(3);
    },
  );

  test('a time that ORC cannot store is named', async () => {
    await create(postgres, 'moments', 'id int PRIMARY KEY, at timestamp', "VALUES (7, '1969-12-31 23:59:59.5')");
    await expect(importer(postgres)('--table', 'moments', '--as-orcfile')).rejects.toThrow(
      /id = 7, the value of at .*1969; --map-column-java at=String/,
    );
  });

  test('PostgreSQL’s instants are in UTC, and its own types keep their text', async () => {
    await postgres.sql('CREATE SCHEMA IF NOT EXISTS other');
    await create(
      postgres,
      'other."Own"',
      'id uuid PRIMARY KEY, at timestamptz, doc jsonb, tags int[], day date',
      `VALUES ('00000000-0000-0000-0000-000000000001', '2020-01-02 23:04:05.123456+00', '{"n": 9007199254740993}', '{1}', 'infinity')`,
    );
    const run = importer(withParameters(postgres, 'options=-c TimeZone=Asia/Kolkata -c DateStyle=German'));
    await run('--table', 'Own', '--', '--schema', 'other');
    expect(linesIn(run.out)).toEqual([
      '00000000-0000-0000-0000-000000000001,2020-01-02 23:04:05.123456,{"n": 9007199254740993},{1},infinity',
    ]);
  });
});

// On the same servers, which take long to start.
describe('the other way', () => exportCases({ mysql, mariadb, postgres }));
