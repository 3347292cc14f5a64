import { tableReading } from '../table-reading.ts';

export default tableReading('the sql source reads a table of eight columns to CSV in files', 'csv', () => ({
  type: 'sql',
  table: 'orders',
}));
