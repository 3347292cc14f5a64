import type { Named } from './changes.ts';
import { filterName } from './changes.ts';
import type { Copy } from './copy.ts';
import { Shapes } from './shapes.ts';

/** A table from its first event to its `drop`, under whatever names. */
export interface TableState {
  readonly id: number;
  /** As `placeOf` gives it. A table that was dropped has none. */
  place?: string | undefined;
  /** Every name that it has had, for filters, and the position of each rename between two of them. */
  names: string[];
  renames: number[];
  /** What its rows are compacted by. Unset while it has had no rows, and empty if all its events are kept. */
  key?: readonly string[] | undefined;
  /** Every column that one of its stored rows may have, and that the table still has. */
  columns: string[];
}

const placeOf = ({ database, schema, table }: Named): string => JSON.stringify([database, schema, table]);

/** The tables of the compacted copy. */
export class Tables {
  readonly #byId = new Map<number, TableState>();
  readonly #byPlace = new Map<string, TableState>();
  /** Of what is known about them now. */
  readonly shapes = new Shapes();
  #last: { name: Named; table: TableState } | undefined;

  constructor(private readonly copy: Copy) {
    for (const table of copy.tables<TableState>()) this.#index(table);
  }

  byId(id: number): TableState {
    return this.#byId.get(id)!;
  }

  /** The table that has this name now. */
  named(name: Named): TableState {
    const last = this.#last;
    if (last?.name.table === name.table && last.name.database === name.database && last.name.schema === name.schema) {
      return last.table;
    }
    const place = placeOf(name);
    const table =
      this.#byPlace.get(place) ??
      this.#saved({ id: this.#byId.size + 1, place, names: [filterName(name)], renames: [], columns: [] });
    this.#last = { name, table };
    return table;
  }

  update(table: TableState, changes: Partial<TableState>): void {
    if (table.place !== undefined) this.#byPlace.delete(table.place);
    this.#last = undefined;
    this.shapes.clear();
    this.#saved(Object.assign(table, changes));
  }

  rename(table: TableState, name: Named, position: number): void {
    const [names, renames] = [
      [...table.names, filterName(name)],
      [...table.renames, position],
    ];
    this.update(table, { place: placeOf(name), names, renames });
  }

  /** The old and the new name of each rename from a position on. */
  *renamesFrom(position: number): Iterable<[from: string, to: string]> {
    for (const { names, renames } of this.#byId.values()) {
      for (const [index, at] of renames.entries()) if (at >= position) yield [names[index]!, names[index + 1]!];
    }
  }

  #saved(table: TableState): TableState {
    this.copy.saveTable(table.id, table);
    return this.#index(table);
  }

  #index(table: TableState): TableState {
    this.#byId.set(table.id, table);
    if (table.place !== undefined) this.#byPlace.set(table.place, table);
    return table;
  }
}
