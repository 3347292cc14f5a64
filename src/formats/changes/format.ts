import type { CapturedTable, Change, RowChanges } from '../../core/changes.ts';
import type { HeaderPairs } from '../headers.ts';
import type { JsonWriter } from '../json-writer.ts';

/** A format may make this many events of a row, a statement or a boundary. */
export const MOST_EVENTS_PER_ROW = 4;

/** Where a format writes bodies, one after the other. */
export interface EventOutput extends JsonWriter {
  /**
   * Makes an event of what was written since the last one, with the usual headers and any `extra` ones, which win.
   * `row` is the change that it is about, and gives the `key` header; an event about a whole run, or about no row, has
   * none. Rows never descend. Passing the same `extra` object again is cheap.
   */
  endEvent(row?: number, extra?: HeaderPairs): void;
}

/** Turns changes into events. The same change must always give the same number of them. */
export interface ChangeFormat {
  /** `isLast`: its transaction has no further captured change before the `commit`. Cells are valid during the call. */
  write(change: Change, output: EventOutput, isLast: boolean): void;
  /** Writes the `key` header, in place of the usual one, of the event that is being ended. */
  writeKey?(change: RowChanges, row: number, output: JsonWriter): void;
  /** It numbers the rows of a transaction, so it must also see those whose events have been delivered. */
  readonly countsRows?: boolean;
}

/** For what a format prepares once for each table, such as its column names as bytes. */
export function perTable<T>(prepare: (table: CapturedTable) => T): (table: CapturedTable) => T {
  const prepared = new WeakMap<CapturedTable, T>();
  return (table) => {
    const known = prepared.get(table);
    return known ?? prepared.set(table, prepare(table)).get(table)!;
  };
}
