import { tableReading } from '../table-reading.ts';

export default tableReading(
  "change capture's snapshot of a table of eight columns, to JSON lines in files",
  'json',
  ({ peer }, run) =>
    peer === 'postgres'
      ? { type: 'postgres-cdc', tables: 'public.orders', slot: `snapshot_${run}` }
      : { type: 'mysql-cdc', tables: 'test.orders' },
);
