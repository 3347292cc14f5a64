/** What needs both kinds of server: the formats of other tools, and mirrors in PostgreSQL. */
import { useServer } from '../mysql-cdc/rig.ts';
import { exampleTests } from './examples.ts';
import { formatTests } from './formats.ts';
import { mirrorTests } from './mirrors.ts';
import { usePostgres } from './rig.ts';

const rigs = { postgres: usePostgres(), mysql: useServer(process.env.MYSQL_PEER ?? 'mysql') };
formatTests(rigs);
mirrorTests(rigs);
exampleTests(rigs);
