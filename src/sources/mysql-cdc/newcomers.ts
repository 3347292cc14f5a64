/**
 * Tables that come to be captured when they have rows already, by a new filter or a new name. The log does not have
 * those rows, so the source goes on as from an interrupted snapshot that had finished all other tables.
 */
import type { Statement, TableName } from '../../core/changes.ts';
import type { Catalog } from '../../db/mysql/ddl/catalog.ts';
import type { Effect } from '../../db/mysql/ddl/statements.ts';
import { CaptureFilter } from '../../engine/shared/capture/filter.ts';
import { idOf, type SnapshotState } from '../../engine/shared/capture/snapshot.ts';
import { readTables } from './definitions.ts';
import type { Server } from './server.ts';
import type { Mark } from './start.ts';

/** What the server's filter leaves to read, if the mark was stored under another. */
export async function unreadSince(mark: Mark, catalog: Catalog, server: Server): Promise<SnapshotState | undefined> {
  const earlier = CaptureFilter.of(mark.filter);
  const present = await server.ask(readTables);
  const isAny = present.some((table) => server.captures(table) && !earlier.has(table));
  if (!isAny) return mark.snapshot;
  const state = allBut(catalog, (table) => !server.captures(table) || !earlier.has(table));
  if (!mark.snapshot) return state;
  return { ...mark.snapshot, done: mark.snapshot.done.filter((id) => state.done.includes(id)), isRepeat: true };
}

/** Notes the tables that are renamed into the filter. */
export class Newcomers {
  readonly #ids = new Set<string>();

  constructor(private readonly server: Server) {}

  get isAny(): boolean {
    return this.#ids.size > 0;
  }

  /** Takes the effects of one statement. */
  follow(effects: readonly Effect[]): void {
    const { server } = this;
    const vacated = new Set<string>();
    for (const { table, renamedFrom } of effects) {
      if (!renamedFrom) continue;
      const isSwap = vacated.has(idOf(table)) && isCopy(renamedFrom, table);
      const isUnread = server.captures(renamedFrom) ? this.#ids.delete(idOf(renamedFrom)) : !isSwap;
      if (isUnread && server.captures(table)) this.#ids.add(idOf(table));
      vacated.add(idOf(renamedFrom));
    }
  }

  stateIn(catalog: Catalog): SnapshotState | undefined {
    if (!this.isAny) return undefined;
    return allBut(catalog, (table) => !this.server.captures(table) || this.#ids.has(idOf(table)));
  }
}

/** For one of a statement's effects. */
export function rowsAfter({ table, renamedFrom }: Effect, all: readonly Effect[], server: Server): Statement['rows'] {
  if (!renamedFrom || !server.captures(renamedFrom)) return undefined;
  if (server.captures(table)) return 'moved';
  // One that comes in under its name is a copy of it, or is read anew.
  const comesIn = (other: Effect): boolean =>
    other.renamedFrom !== undefined && !server.captures(other.renamedFrom) && idOf(other.table) === idOf(renamedFrom);
  return all.some(comesIn) ? undefined : 'gone';
}

/** gh-ost and pt-online-schema-change alter a table by putting a copy with the same rows in its place. */
function isCopy(copy: TableName, { database, name }: TableName): boolean {
  return copy.database === database && /^_+(.+)_(?:gho|new)$/s.exec(copy.name)?.[1] === name.replace(/^_+/, '');
}

function allBut({ tables }: Catalog, isLeftOut: (table: TableName) => boolean): SnapshotState {
  const done = Object.values(tables).flatMap((table) => (table && !isLeftOut(table) ? idOf(table) : []));
  return { done, isRepeat: true };
}
