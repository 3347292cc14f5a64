/**
 * What a source's statement means for the mirror. Rows are moved or deleted within the sink's transaction. Tables and
 * columns are left to their owner, and an error makes the sink wait for that.
 */
import type { Log } from '../../core/log.ts';
import type { JsonChange, JsonName } from '../../formats/changes/json-change.ts';
import type { Destination, Shape } from './destination.ts';
import type { Destinations } from './destinations.ts';
import type { SqlSettings } from './settings.ts';

const isNamed = (columns: readonly { readonly name: string }[], name: string): boolean =>
  columns.some((column) => column.name.toLowerCase() === name.toLowerCase());

/** Resolves to the shape of its one step, if it has any. */
export async function stepOf(
  statement: JsonChange,
  destinations: Destinations,
  { merge }: SqlSettings,
  log: Log,
): Promise<Shape | undefined> {
  const { operation, table, renamedFrom, rows } = statement;
  if (operation.endsWith('index')) return undefined;
  if (!merge && operation === 'truncate') return (await destinations.claim(statement)).shape('empty', [], []);
  if (!merge && operation === 'drop') return emptying(statement, destinations);
  if (!merge && renamedFrom && rows === 'gone') return emptying(renamedFrom, destinations);
  if (!merge && renamedFrom && rows === 'moved') return moving(renamedFrom, statement, destinations);
  if (operation === 'alter') checkColumns(statement, await destinations.find(statement));
  log.warn(`does not apply the source's ${operation} of table ${table}`);
  return undefined;
}

/** Rows that stayed would be taken for those of the next table of that name. */
async function emptying(source: JsonName, destinations: Destinations): Promise<Shape | undefined> {
  return (await destinations.find(source)) && (await destinations.claim(source)).shape('empty', [], []);
}

async function moving(from: JsonName, to: JsonName, destinations: Destinations): Promise<Shape | undefined> {
  // Its owner may have renamed it already.
  if (!(await destinations.find(from))) return undefined;
  const old = await destinations.claim(from);
  if (old.quoted === (await destinations.find(to))?.quoted) return void destinations.release(old);
  const renamed = `the source has renamed ${from.table} to ${to.table}`;
  if (old.isTied || !(await destinations.find(to))) throw new Error(`${renamed}: rename ${old.table.name} likewise`);
  const destination = await destinations.claim(to);
  const lacking = old.columns.find(({ name }) => !isNamed(destination.table.columns, name));
  if (lacking) throw new Error(`${renamed}, and ${destination.table.name} has no column ${lacking.name}: add it`);
  const columns = destination.columns.filter(({ name }) => isNamed(old.columns, name));
  return { destination, action: 'adopt', columns, key: [], from: old };
}

/** A column that the source has dropped or renamed, and that needs a value, would make a dead letter of each new row. */
function checkColumns({ columns }: JsonChange, destination: Destination | undefined): void {
  const needed = columns && destination?.required.find(({ name }) => !isNamed(columns, name));
  if (!needed) return;
  throw new Error(
    `the source no longer has the column ${needed.name}, which ${destination!.table.name} needs: drop or rename it likewise, or give it a default`,
  );
}
