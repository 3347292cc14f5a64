import { flag, integer, parsed, type Settings, secret, text, unused } from '../../config/property.ts';
import { type Address, parseJdbcUrl } from '../../db/address.ts';

const NO_HIBERNATE = 'There is no Hibernate.';

export const properties = {
  url: secret().optional().describe('A JDBC URL.'),
  user: text().optional().describe('The login.'),
  password: secret().optional().describe('Its password.'),
  table: text().optional().describe('The table or view.'),
  column: text()
    .optional()
    .describe('A whole number or a timestamp that rises. By default the primary key, or the first column of a query.'),
  'columns.to.select': text().default('*').describe('What follows SELECT.'),
  'custom.query': text().optional().describe('A query in place of the table. `$@$` stands for the last value.'),
  'start.from': text().optional().describe('At the first start, only rows above this value are read.'),
  'run.query.delay': integer().default(10_000).describe('Milliseconds between two looks for new rows.'),
  'settle.delay': integer()
    .default(2_000)
    .describe('Milliseconds that may pass between the choice of a value and the statement that writes it.'),
  'watch.rows': integer()
    .default(100_000)
    .describe(
      'How many of the newest rows are remembered, so that a row which is written among them later is read too.',
    ),
  'max.rows': integer().default(10_000).describe('About how many rows one query reads. 0 is no limit.'),
  'delimiter.entry': parsed((value) => {
    if (value === '' || /^["\r\n]/.test(value)) throw new Error('expected a character other than a quote');
    return [...value][0]!;
  })
    .default(',')
    .describe('Between the values in a body.'),
  'enclose.by.quotes': flag().default(true).describe('Quote every value, and not just those that need it.'),
  'default.charset.resultset': text()
    .regex(/^utf-?8$/i, 'expected UTF-8')
    .optional()
    .describe('Bodies are UTF-8.'),
  'hibernate.connection.url': secret().optional().describe('Another name for `url`.'),
  'hibernate.connection.user': text().optional().describe('Another name for `user`.'),
  'hibernate.connection.password': secret().optional().describe('Another name for `password`.'),
  'status.file.path': text().default('/var/lib/flume').describe('The folder of `status.file.name`.'),
  'status.file.name': text().optional().describe("The keedio source's file, which is read at the first start."),
  'batch.size': unused('Rows are handed over in large batches.'),
  'read.only': unused('The source only reads.'),
  'hibernate.connection.autocommit': unused(NO_HIBERNATE),
  'hibernate.connection.driver_class': unused(NO_HIBERNATE),
  'hibernate.connection.provider_class': unused(NO_HIBERNATE),
  'hibernate.dialect': unused(NO_HIBERNATE),
  'hibernate.c3p0.min_size': unused(NO_HIBERNATE),
  'hibernate.c3p0.max_size': unused(NO_HIBERNATE),
};

export type SqlSettings = Settings<typeof properties>;

export function addressOf(settings: SqlSettings): Address {
  return parseJdbcUrl(settings.url ?? settings['hibernate.connection.url'] ?? '', {
    user: settings.user ?? settings['hibernate.connection.user'],
    password: settings.password ?? settings['hibernate.connection.password'],
  });
}
