// Prints every row, and then every change. Started again, it goes on from where it was.
// Run it with:  node consumer.js [URL]
// A copy needs Millrace installed in its own project: Node does not import what was installed with -g.
import { consume } from 'millrace/client';

const url = process.argv[2] ?? 'http://127.0.0.1:11115';
const onRetry = (error) => console.error(error.message);

await consume({ url, checkpoint: 'consumer.checkpoint', onRetry }, ({ reset, changes }) => {
  if (reset) console.log('from the beginning:');
  for (const { operation, table, before, after, sql } of changes) console.log(operation, table, after ?? before ?? sql);
});
