/** Sources that read a whole table of eight mixed columns into files. The server's CPU time is not counted. */

import type { Keys } from './configs.ts';
import { repeat } from './observe.ts';
import { figure, mediansOf, table } from './report.ts';
import { type Contender, drain, millraceWith, verify } from './row-files.ts';
import { type Database, fillTable, withDatabase } from './tables.ts';
import type { Scenario } from './workbench.ts';

/** `sourceOf` gives the source of the table `orders`, without its login. */
export function tableReading(
  summary: string,
  format: Contender['format'],
  sourceOf: (database: Database, run: number) => Keys,
): Scenario {
  return {
    summary,
    async run(bench) {
      const rows = Math.ceil(bench.options.events / 2);
      const lines = [['', 'rows/s', 'per CPU-second', 'peak MB']];
      for (const peer of ['mariadb', 'postgres'] as const) {
        const measured = await withDatabase(peer, async (database) => {
          const { url, user, password } = database;
          await fillTable(database, 'orders', rows);
          await database.sql('INSERT INTO orders (id) VALUES (0)');
          let run = 0;
          return repeat(bench.options.runs, () =>
            bench.inFolder(async (folder) => {
              const source = { ...sourceOf(database, run++), url, user, password };
              const contender = millraceWith(source, folder, format, /started a1/);
              const timed = await drain(contender, 0, rows);
              await verify(contender, rows);
              return timed;
            }),
          );
        });
        lines.push([peer, ...mediansOf(measured).map((each) => figure(each))]);
      }
      return table(lines);
    },
  };
}
