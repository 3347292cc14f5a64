/**
 * What the source remembers of each table, as of a checkpoint. The log has no DDL, so a change of definition is known by
 * comparing. A table is *followed* once its rows have been emitted and none of its changes can have been missed; the
 * changes of any other are passed over, because a snapshot will have them.
 */
import { createHash } from 'node:crypto';
import type { StatementAction } from '../../core/changes.ts';
import type { Attribute, Relation } from '../../db/postgres/replication/messages.ts';
import type { ListedTable } from './catalog.ts';
import type { Named } from './server.ts';

export type Entry = {
  readonly schema: string;
  readonly name: string;
  /** A digest of the columns, if they have been seen. */
  readonly shape?: string | undefined;
  readonly key?: readonly string[] | undefined;
  /** The one in the publication under which it was read. */
  readonly membership?: string | null | undefined;
  readonly state: 'unread' | 'followed' | 'lapsed';
};

/** The source's note. The slot that it names is the source's own to drop. */
export type RosterNote = { readonly slot: string; readonly tables: Readonly<Record<string, Entry>> };

export const isSameName = (one: Named, other: Named): boolean => one.schema === other.schema && one.name === other.name;

export function shapeOf(attributes: readonly Attribute[]): string {
  const columns = JSON.stringify(attributes.map(({ name, type, modifier }) => [name, type, modifier]));
  return createHash('sha256').update(columns).digest('base64').slice(0, 16);
}

export class Roster {
  readonly #entries: Map<number, Entry>;
  readonly #slot: string;
  #note: RosterNote | undefined;

  constructor(
    note: RosterNote,
    /** Whether a table that was not known is new, and has all its rows in the log. */
    private readonly hasAllTables: boolean,
  ) {
    this.#entries = new Map(Object.entries(note.tables).map(([oid, entry]) => [Number(oid), entry]));
    this.#slot = note.slot;
    this.#note = note;
  }

  /** The same object until something changes. */
  get note(): RosterNote {
    this.#note ??= { slot: this.#slot, tables: Object.fromEntries(this.#entries) };
    return this.#note;
  }

  get entries(): Iterable<[number, Entry]> {
    return this.#entries;
  }

  get(oid: number): Entry | undefined {
    return this.#entries.get(oid);
  }

  set(oid: number, entry: Entry | undefined): void {
    if (JSON.stringify(entry) === JSON.stringify(this.#entries.get(oid))) return;
    if (entry) this.#entries.set(oid, entry);
    else this.#entries.delete(oid);
    this.#note = undefined;
  }

  /** For a table that is captured and published. */
  needsSnapshot({ oid, membership }: ListedTable): boolean {
    const entry = this.#entries.get(oid);
    return entry ? entry.state !== 'followed' || entry.membership !== membership : !this.hasAllTables;
  }

  /** Whether events under this name have been emitted, which rows that are read now must replace. */
  wasEmitted(table: Named): boolean {
    return [...this.#entries.values()].some((entry) => entry.state !== 'unread' && isSameName(entry, table));
  }

  /** The other tables whose events have had one of these names. */
  namesakes(oid: number, ...names: Named[]): number[] {
    const isNamesake = (entry: Entry): boolean =>
      entry.state !== 'unread' && names.some((name) => isSameName(entry, name));
    return [...this.#entries].flatMap(([other, entry]) => (other !== oid && isNamesake(entry) ? other : []));
  }

  /** It has to be read again. */
  lapse(oid: number): void {
    const entry = this.#entries.get(oid)!;
    if (entry.state === 'followed') this.set(oid, { ...entry, state: 'lapsed' });
  }

  /** Takes in a table as the log describes it, and returns what must have been done to it. */
  observe(relation: Relation, key: readonly string[], isCaptured: boolean): StatementAction | undefined {
    const { oid, schema, name } = relation;
    const old = this.#entries.get(oid);
    const seen = { schema, name, shape: shapeOf(relation.attributes), key };
    if (!old) {
      if (!this.hasAllTables) return undefined;
      const action = this.wasEmitted(relation) ? 'truncate' : 'create';
      this.set(oid, { ...seen, membership: 'implied', state: isCaptured ? 'followed' : 'unread' });
      return action;
    }
    this.set(oid, { ...old, ...seen, state: !isCaptured && old.state === 'followed' ? 'lapsed' : old.state });
    if (!isSameName(old, relation)) return 'rename';
    return old.shape === undefined || old.shape === seen.shape ? undefined : 'alter';
  }
}
