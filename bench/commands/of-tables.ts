import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { APACHE_SQOOP, type Database, fillTable, lineOf, timed } from '../tables.ts';
import { countOf, MILLRACE, type Trial } from './trial.ts';

const COLUMNS = 'id,customer,price,weight,status,note,due,created';
/** Every tenth row of a merge is replaced. */
const NEWER = 10;

/** Sqoop's tools other than `import` and `export`, which have scenarios of their own, on a table of `rows` rows. */
export async function tableTrials(
  folder: string,
  database: Database,
  rows: number,
  hasSqoop: boolean,
): Promise<Trial[]> {
  const { flags } = database;
  await fillTable(database, 'orders', rows);
  const ids = Array.from({ length: rows }, (_, index) => index + 1);
  const changed = ids.filter((id) => id % NEWER === 0);
  const newer = changed.map((id) => lineOf(id).replace('status', 'newer'));
  for (const [name, lines] of Object.entries({ older: ids.map(lineOf), newer })) {
    mkdirSync(join(folder, name));
    writeFileSync(join(folder, name, 'part-m-00000'), `${lines.join('\n')}\n`);
  }
  // Sqoop's local job runner finds the class only on its class path, which has this folder.
  const classes = join(folder, '.sqoop-state/conf');
  if (hasSqoop) await timed(0, folder, APACHE_SQOOP, ['codegen', ...flags, '--table', 'orders', '--bindir', classes]);
  const shape = hasSqoop
    ? ['--jar-file', join(classes, 'orders.jar'), '--class-name', 'orders']
    : ['--columns', COLUMNS];
  const job = ['job', '--state-dir', 'state'];
  const count = ['eval', '--connect', `${database.url}?user=test&password=test`, '-e', 'SELECT count(*) FROM orders'];
  await timed(0, folder, MILLRACE, [...job, '--create', 'count', '--', ...count]);

  const peer = APACHE_SQOOP;
  return [
    {
      name: 'eval',
      size: rows,
      args: () => ['eval', ...flags, '-e', 'SELECT * FROM orders'],
      isRight: (output) => countOf(output, /\| status-\d/g) === rows,
      peer,
    },
    {
      name: 'list-tables',
      size: 1,
      args: () => ['list-tables', ...flags],
      isRight: (output) => /^orders$/m.test(output),
      peer,
    },
    {
      name: 'list-databases',
      size: 1,
      args: () => ['list-databases', ...flags],
      isRight: (output) => /^test$/m.test(output),
      peer,
    },
    {
      name: 'merge',
      size: rows,
      args: (run) => [
        'merge',
        '--new-data',
        'newer',
        '--onto',
        'older',
        '--merge-key',
        'id',
        '--target-dir',
        run,
        ...shape,
      ],
      isRight(_, run) {
        const text = readFileSync(join(folder, run, 'part-r-00000'), 'latin1');
        return countOf(text, /\n/g) === rows && countOf(text, /newer/g) === changed.length;
      },
      peer,
    },
    {
      name: 'job --exec',
      size: 1,
      args: () => [...job, '--exec', 'count'],
      isRight: (output) => output.includes(`| ${rows} `),
    },
  ];
}
