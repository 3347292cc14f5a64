import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseJdbcUrl } from '../../src/db/address.ts';
import { connect } from '../../src/db/connection.ts';
import { findTable, selectFrom } from '../../src/db/sql.ts';
import { seeds } from '../simulation/seeds.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { COLUMNS } from './awkward-values.ts';
import { tool } from './tools.ts';

const ROWS = 40;
const NULLS = ['--null-string', '<none>', '--null-non-string', '\\\\N'];
/** The flags that the import and the export share, and those of the import alone. */
const WAYS = {
  'escaped text': [['--escaped-by', '\\\\', ...NULLS], []],
  'enclosed text': [['--enclosed-by', '"', '--escaped-by', '\\\\', '--fields-terminated-by', '\\t', ...NULLS], ['-z']],
  'MySQL’s text': [
    ['--mysql-delimiters', '--lines-terminated-by', '|', ...NULLS],
    ['--compression-codec', 'snappy'],
  ],
  SequenceFile: [[], ['--as-sequencefile']],
  'compressed SequenceFile': [[], ['--as-sequencefile', '-z']],
  Avro: [[], ['--as-avrodatafile', '-z']],
  Parquet: [[], ['--as-parquetfile']],
  'Parquet’s own types': [[], ['--as-parquetfile', '--native-types']],
  ORC: [[], ['--as-orcfile']],
};

/** Fills a table by plain SQL, imports it, exports the files to a twin, and compares the two in the database's text. */
export function roundTripSuite(kind, databaseOf) {
  const columns = COLUMNS[kind];
  it.each(seeds(1))('imports and exports every type in every format, seed %i', { timeout: 120_000 }, async (seed) => {
    const database = databaseOf();
    const connection = await connect(parseJdbcUrl(database.url, database), { utc: true });
    const contentOf = async (name) => {
      const table = await findTable(connection, name);
      return (await connection.query(`${selectFrom(connection.dialect, table, table.columns)} ORDER BY id`)).rows;
    };
    try {
      for (const name of ['original', 'twin']) {
        await connection.query(`DROP TABLE IF EXISTS ${name}`);
        await connection.query(
          `CREATE TABLE ${name} (id int PRIMARY KEY, ${columns.map(([type], index) => `c${index} ${type}`)})`,
        );
      }
      const types = (await findTable(connection, 'original')).columns.map(({ type }) =>
        type.kind === 'boolean' ? { kind: 'int8' } : type,
      );
      const rows = fc.sample(fc.tuple(...columns.map(([, values]) => fc.option(values, { freq: 8 }))), {
        seed,
        numRuns: ROWS,
      });
      const tuples = rows.map(
        (row, id) => `(${[`${id}`, ...row].map((value, index) => connection.dialect.literal(value, types[index]))})`,
      );
      await connection.query(`INSERT INTO original VALUES ${tuples}`);
      const original = await contentOf('original');
      expect(original).toHaveLength(ROWS);

      const asText = columns.flatMap(([, , only], index) => (only ? `c${index}=String` : []));
      for (const [index, [way, [shared, importing]]] of Object.entries(WAYS).entries()) {
        const folder = join(scratchDirectory(), 'files');
        const mapping = shared.length === 0 && asText.length > 0 ? ['--map-column-java', asText.join()] : [];
        await tool([
          'import',
          ...database.flags,
          '--table',
          'original',
          '--target-dir',
          folder,
          '-m',
          1,
          ...shared,
          ...importing,
          ...mapping,
        ]);
        await connection.query('DELETE FROM twin');
        const mode = (seed + index) % 3;
        if (mode === 2) await connection.query('INSERT INTO twin (id) SELECT id FROM original');
        const modes = [
          ['--validate'],
          ['--update-key', 'id', '--update-mode', 'allowinsert'],
          ['--update-key', 'id', '--validate'],
        ];
        await tool(['export', ...database.flags, '--table', 'twin', '--export-dir', folder, ...shared, ...modes[mode]]);
        expect(await contentOf('twin'), way).toEqual(original);
      }
    } finally {
      await connection.close();
    }
  });
}
