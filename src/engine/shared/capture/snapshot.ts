/**
 * A snapshot that can be interrupted. Tables are read one after the other in the order of their keys, so what has been
 * emitted is some whole tables and the beginning of one. The view that they were read from ends with its connection.
 * To go on, a source opens a new view, follows the log up to it for those rows alone, and reads the rest from it. At
 * every moment, the events add up to a part of the database as it was at one place in the log.
 */
import type { CapturedColumn, CapturedTable, Place, RowChanges, Statement, TableName } from '../../../core/changes.ts';
import { UNCHANGED_CELL } from '../../../core/changes.ts';
import type { Json } from '../../../core/json.ts';
import type { Log } from '../../../core/log.ts';
import type { Rows } from '../../../core/table.ts';
import { valueAt } from '../../../db/cells.ts';
import type { Dialect, Value } from '../../../db/connection.ts';
import { isNumeric } from '../../../db/sql.ts';
import type { ChangeInput, ChangeStream } from './change-stream.ts';
import { parentsFirst, type Reference } from './references.ts';

const PIECE_BYTES = 5 << 20;

/** One consistent view of the captured tables. */
export interface SnapshotView {
  readonly place: Place;
  readonly dialect: Dialect;
  readonly tables: readonly CapturedTable[];
  /** The foreign keys, with tables named by `idOf`. */
  references(): Promise<Reference[]>;
  /** Whether the table has a key of exact numbers, dates, binary or text, which compares as it sorts. */
  isOrdered(table: CapturedTable): boolean;
  /** Selects the table's columns, with `clauses` after the table's name. */
  read(table: CapturedTable, clauses: string): AsyncIterable<Rows>;
  /** Whether `compareText` is asked about a key column. By default it is about text, and no other type. */
  isComparedAsText?(column: CapturedColumn): boolean;
  /** For each value, a number below, at or above 0 as it sorts before, with or after `other` in a text column. */
  compareText(table: CapturedTable, column: number, values: readonly string[], other: string): Promise<number[]>;
}

/** Belongs in the source's mark until the snapshot is complete. */
export type SnapshotState = {
  readonly done: readonly string[];
  /** `last` is the key of the last row, binary parts in hex. Without it, the table has to be read again. */
  readonly begun?:
    | { readonly table: string; readonly key: string; readonly last: readonly string[] | null }
    | undefined;
  /** Earlier events must be undone, so each table begins with a `truncate`. */
  readonly isRepeat: boolean;
};

/** What `SnapshotState` calls a table. */
export const idOf = ({ database, schema, name }: TableName): string => JSON.stringify([database, schema, name]);
const keyColumnsOf = ({ columns, key }: CapturedTable) => key.map((index) => columns[index]!);
const keyTextOf = (table: CapturedTable): string =>
  JSON.stringify(keyColumnsOf(table).map((each) => [each.name, each.declared]));

export class Snapshot {
  readonly #done: Set<string>;
  #begun: SnapshotState['begun'];
  #isRepeat: boolean;

  constructor(
    state: SnapshotState,
    private readonly view: SnapshotView,
  ) {
    this.#done = new Set(state.done);
    this.#begun = state.begun;
    this.#isRepeat = state.isRepeat;
  }

  get state(): SnapshotState {
    return { done: [...this.#done], begun: this.#begun, isRepeat: this.#isRepeat };
  }

  /** While following the log up to the view: how much of a table has been emitted, and so needs its changes. */
  partOf(table: TableName): 'all' | 'some' | 'none' {
    const id = idOf(table);
    return this.#done.has(id) ? 'all' : this.#begun?.table === id && this.#begun.last ? 'some' : 'none';
  }

  /** While following the log up to the view: takes note of a statement, which is emitted in any case. */
  follow({ action, table, renamedFrom, definition }: Statement): void {
    if (action === 'truncate' || action === 'create' || action === 'create index') return;
    const [old, id] = [idOf(renamedFrom ?? table), idOf(table)];
    // Another table may take its name.
    if (action === 'drop' && (this.#done.has(old) || this.#begun?.table === old)) this.#isRepeat = true;
    if (this.#done.delete(old) && action !== 'drop') this.#done.add(id);
    if (this.#begun?.table !== old) return;
    // The order of text can change with nothing that the definition shows.
    const isSame = definition && keyTextOf(definition) === this.#begun.key && !keyColumnsOf(definition).some(isText);
    this.#begun = action === 'drop' ? undefined : { ...this.#begun, table: id, last: isSame ? this.#begun.last : null };
  }

  /** For a table of which `some` was emitted: adds what concerns those rows. Says whether there was any. */
  async addEmitted<Mark extends Json>(whole: RowChanges, units: number, stream: ChangeInput<Mark>): Promise<boolean> {
    const runs = (await this.narrow(whole)).filter(({ change }) => stream.wants(change.operation));
    let passed = 0;
    for (const { row, change } of runs) {
      stream.skip(row - passed);
      stream.add(change, change.count);
      passed = row + change.count;
    }
    stream.skip(units - passed);
    return runs.length > 0;
  }

  /**
   * For a table of which `some` was emitted: the runs of the change that concern those rows, each with its first row.
   * An update that moves a row out of them becomes a delete, and one that moves it in an insert.
   */
  async narrow(change: RowChanges): Promise<{ row: number; change: RowChanges }[]> {
    if (keyTextOf(change.table) !== this.#begun!.key) {
      this.#begun = { ...this.#begun!, last: null };
      return [];
    }
    const { before, after, count, table } = change;
    const isIn = before || change.operation === 'insert' ? undefined : await this.#areEmitted(table, after!, after!);
    const was = isIn ?? (before && (await this.#areEmitted(table, before, before)));
    const is = isIn ?? (after && (await this.#areEmitted(table, after, before ?? after)));
    const runs: { row: number; change: RowChanges }[] = [];
    for (let row = 0, end = 1; row < count; row = end++) {
      while (end < count && was?.[end] === was?.[row] && is?.[end] === is?.[row]) end++;
      if (!was?.[row] && !is?.[row]) continue;
      const operation = !was?.[row] ? 'insert' : is?.[row] ? 'update' : 'delete';
      const [old, fresh] = [was?.[row] ? before : undefined, is?.[row] ? after : undefined];
      const part = {
        operation,
        count: end - row,
        before: sliced(old, row, end),
        after: sliced(fresh, row, end),
        offsets: change.offsets?.subarray(row, end),
      } as const;
      if (operation !== change.operation && !old && part.after!.starts.includes(UNCHANGED_CELL)) {
        // The log has only a part of the row that moves in, so the table has to be read again.
        this.#begun = { ...this.#begun!, last: null };
        return runs;
      }
      runs.push({ row, change: { ...change, ...part } });
    }
    return runs;
  }

  /**
   * Emits the rest, once the log has been followed up to the view and a checkpoint is stored there. `markOf` makes the
   * source's mark for that place. Resolves early if `stopping` aborts.
   */
  async finish<Mark extends Json>(
    stream: ChangeStream<Mark>,
    markOf: (state: SnapshotState | undefined) => Mark,
    { log, stopping }: { readonly log: Log; readonly stopping: AbortSignal },
  ): Promise<void> {
    const tables = await this.#unread();
    let isComplete = false;
    try {
      for (const table of tables) {
        let count = 0;
        for await (const change of this.#changesOf(table)) {
          stream.addSpooled(change);
          if (change.kind === 'rows') count += change.count;
          if (stopping.aborted) return;
          if (stream.spooledBytes >= PIECE_BYTES) await stream.commitSpooled(markOf(this.state));
        }
        log.info(`snapshot of ${table.schema ?? table.database}.${table.name}: ${count} rows`);
      }
      isComplete = true;
    } finally {
      await stream.commitSpooled(markOf(isComplete ? undefined : this.state));
    }
  }

  /** In the order in which to read them. */
  async #unread(): Promise<CapturedTable[]> {
    const tables = new Map(this.view.tables.map((table) => [idOf(table), table]));
    const ids = parentsFirst([...tables.keys()], await this.view.references()).filter((id) => !this.#done.has(id));
    const isBegun = (id: string): number => Number(id === this.#begun?.table);
    return ids.sort((one, other) => isBegun(other) - isBegun(one)).map((id) => tables.get(id)!);
  }

  /** The state includes each change by the time that it is yielded. */
  async *#changesOf(table: CapturedTable): AsyncIterable<RowChanges | Statement> {
    const { view } = this;
    const [id, key, isOrdered] = [idOf(table), keyTextOf(table), view.isOrdered(table)];
    const logged = { table, place: view.place, transaction: undefined };
    const begun = this.#begun?.table === id ? this.#begun : undefined;
    const last = begun?.key === key && begun.last;
    if (!last && (begun || this.#isRepeat))
      yield { ...logged, kind: 'statement', action: 'truncate', sql: '', definition: table };
    const names = keyColumnsOf(table).map(({ name }) => view.dialect.quote(name));
    const clauses = `${last ? `WHERE ${this.#after(table, names, last)} ` : ''}${isOrdered ? `ORDER BY ${names}` : ''}`;
    for await (const rows of view.read(table, clauses)) {
      const { count } = rows;
      const after = { ...rows, columns: table.columns };
      const lastKey = table.key.map((column) => valueAt(after, count - 1, column)!.toString('hex'));
      this.#begun = { table: id, key, last: isOrdered ? lastKey : null };
      yield { ...logged, kind: 'rows', operation: 'snapshot', count, before: undefined, after };
    }
    this.#done.add(id);
    this.#begun = undefined;
  }

  /** Spelled out, because MySQL uses no index for a comparison of rows. */
  #after(table: CapturedTable, names: readonly string[], last: readonly string[]): string {
    const values = keyColumnsOf(table).map(({ type }, part) =>
      this.view.dialect.literal(type.kind === 'binary' ? Buffer.from(last[part]!, 'hex') : last[part]!, type),
    );
    const cases = names.map((_, greater) =>
      names.slice(0, greater + 1).map((name, part) => `${name} ${part < greater ? '=' : '>'} ${values[part]}`),
    );
    return cases.map((terms) => `(${terms.join(' AND ')})`).join(' OR ');
  }

  /** A part of the key that `rows` leaves out is taken from `fallback`. */
  async #areEmitted(table: CapturedTable, rows: Rows, fallback: Rows): Promise<boolean[]> {
    const orders = new Array<number>(rows.count).fill(0);
    for (const [part, index] of table.key.entries()) {
      const column = table.columns[index]!;
      const last = this.#begun!.last![part]!;
      const tied = [...orders.keys()].filter((row) => orders[row] === 0);
      if (tied.length === 0) break;
      const values = tied.map((row) =>
        valueAt(rows.starts[row * table.columns.length + index] === UNCHANGED_CELL ? fallback : rows, row, index),
      );
      const compared = (this.view.isComparedAsText ?? isText)(column)
        ? await this.view.compareText(table, index, values as string[], last)
        : values.map((value) => compare(value, last, isNumeric(column.type)));
      for (const [at, row] of tied.entries()) orders[row] = compared[at]!;
    }
    return orders.map((order) => order <= 0);
  }
}

function isText({ type }: CapturedColumn): boolean {
  return type.kind === 'string';
}

/** Numbers of one column have the same scale, and hex, dates and times sort as their text does. */
function compare(value: Value, other: string, isNumber: boolean): number {
  const [one, two] = [value!.toString('hex'), other].map((text) => (isNumber ? BigInt(text.replace('.', '')) : text));
  return one! < two! ? -1 : Number(one! > two!);
}

function sliced(rows: Rows | undefined, from: number, to: number): Rows | undefined {
  if (!rows) return undefined;
  const [start, end] = [from * rows.columns.length, to * rows.columns.length];
  return { ...rows, count: to - from, starts: rows.starts.subarray(start, end), ends: rows.ends.subarray(start, end) };
}
