/**
 * Folds changes into the compacted copy. Its entries, applied in order from any number on, bring a consumer that was
 * there to the present. So statements stay in their places, and a row keeps the table name and the columns that it had
 * at its last change.
 */
import type { Log } from '../../core/log.ts';
import { isStatement, type JsonChange } from '../../formats/changes/json-change.ts';
import { EVERYWHERE, filterName, hashOf, keyOf, parseLine, type Row } from './changes.ts';
import type { Copy } from './copy.ts';
import { namesOf, type Route } from './routes.ts';
import type { PlainChange } from './shapes.ts';
import type { TableState, Tables } from './tables.ts';

type Placed = Pick<Route, 'hash' | 'oldHash' | 'line'>;

export class Compactor {
  constructor(
    private readonly copy: Copy,
    private readonly tables: Tables,
    private readonly log: Log,
  ) {}

  /** Nothing, unless the line is a change. Only a statement takes a promise. */
  fold(line: string, position: number): Route | Promise<Route> | undefined {
    const plain = this.tables.shapes.match(line);
    if (plain) return this.#plain(plain, position);
    const change = parseLine(line);
    if (!change) return undefined;
    const isInTransaction = change.transaction !== undefined && !change.last;
    const routeOf = ({ hash, oldHash, line }: Placed): Route => ({
      hash,
      oldHash,
      line,
      tables: namesOf(change),
      isInTransaction,
    });
    return isStatement(change)
      ? this.#statement(change, line, position).then(routeOf)
      : routeOf(this.#row(change, line, position));
  }

  #plain({ shape, key, entry, isInTransaction }: PlainChange, position: number): Route {
    const hash = hashOf(key);
    const isGone = shape.isDelete ? 1 : 0;
    this.copy.put([2 * position + 1 - isGone, shape.owner, key, hash, hash, isGone, entry]);
    return { hash, oldHash: hash, line: undefined, tables: shape.tableName, isInTransaction };
  }

  async #statement(change: JsonChange, line: string, position: number): Promise<Placed> {
    const { copy, tables } = this;
    const { operation, renamedFrom, columns } = change;
    if (renamedFrom) {
      const [moved, replaced] = [tables.named(renamedFrom), tables.named(change)];
      if (replaced !== moved) await this.#drop(replaced);
      tables.rename(moved, change, position);
    }
    const table = tables.named(change);
    if (columns) tables.update(table, { columns: columns.map(({ name }) => name) });
    if (operation === 'drop') await this.#drop(table);
    if (operation === 'truncate') {
      await copy.clear(table.id);
      tables.update(table, { key: undefined, columns: columns ? table.columns : [] });
    }
    copy.put([
      2 * position + 1,
      -table.id,
      operation === 'truncate' ? operation : null,
      EVERYWHERE,
      EVERYWHERE,
      0,
      line,
    ]);
    return { hash: EVERYWHERE, oldHash: EVERYWHERE };
  }

  #row(change: JsonChange, line: string, position: number): Placed {
    const { copy } = this;
    const { operation, before, after, key: columns = [] } = change;
    const table = this.tables.named(change);
    const key = keyOf(columns, after, before);
    const oldKey = before && after ? keyOf(columns, before, after) : key;
    const hash = hashOf(key);
    const oldHash = oldKey === key ? hash : hashOf(oldKey);
    const number = 2 * position + 1;
    if (!this.#isCompacted(table, change)) {
      copy.put([number, table.id, null, hash, oldHash, 0, line]);
      return { hash, oldHash };
    }
    const isWhole = !after || this.#hasEveryColumn(table, after) || operation !== 'update';
    if (isWhole) this.tables.shapes.learn(line, change, table.id);
    const row = isWhole ? after : this.#completed(table, oldKey, after);
    if (!row || oldKey !== key) {
      const known = { ...after, ...before };
      const gone = Object.fromEntries(columns.map((name) => [name, known[name]!]));
      copy.put([number - 1, table.id, oldKey, oldHash, oldHash, 1, entryOf(change, 'delete', gone, undefined)]);
    }
    if (row) {
      const body = operation === 'snapshot' ? line : entryOf(change, 'snapshot', undefined, row);
      copy.put([number, table.id, key, hash, hash, 0, body]);
    }
    return { hash, oldHash, line: isWhole || oldKey === key ? undefined : JSON.stringify({ ...change, after: row }) };
  }

  async #drop(table: TableState): Promise<void> {
    await this.copy.clear(table.id);
    this.tables.update(table, { place: undefined, columns: [] });
  }

  /** Rows that are stored under one key cannot be found by another. */
  #isCompacted(table: TableState, change: JsonChange): boolean {
    const { key = [] } = change;
    const stored = table.key;
    if (stored?.length === 0) return false;
    if (stored?.length === key.length && stored.every((name, index) => name === key[index])) return true;
    this.tables.update(table, { key: stored ? [] : key });
    if (table.key!.length > 0) return true;
    const why = stored ? 'has another key than it had' : 'has no key';
    this.log.warn(`${filterName(change)} ${why}, so all its events are kept until it is truncated or read anew`);
    return false;
  }

  /** Also learns of the columns that are new. */
  #hasEveryColumn(table: TableState, row: Row): boolean {
    const names = Object.keys(row);
    const { columns } = table;
    if (names.some((name, index) => name !== columns[index] && !columns.includes(name))) {
      this.tables.update(table, { columns: [...new Set([...columns, ...names])] });
    }
    return names.length === table.columns.length;
  }

  /** An update with the values that it left unchanged. */
  #completed({ id, columns }: TableState, key: string, after: Row): Row {
    const stored: JsonChange | null = JSON.parse(this.copy.get(id, key) ?? 'null');
    const row = { ...stored?.after, ...after };
    return Object.fromEntries(columns.filter((name) => Object.hasOwn(row, name)).map((name) => [name, row[name]!]));
  }
}

function entryOf(change: JsonChange, operation: string, before: Row | undefined, after: Row | undefined): string {
  const { database, schema, table, key, time, position } = change;
  return JSON.stringify({ database, schema, table, key, operation, time, position, before, after });
}
