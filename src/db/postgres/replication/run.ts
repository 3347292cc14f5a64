/**
 * pgoutput sends one row to a message. A row is two bytes of count, then for each cell a letter: `n` for NULL, `u` for
 * a large value that has not changed, or `t` with four bytes of length and the text.
 */
import { UNCHANGED_CELL } from '../../../core/changes.ts';
import { type Column, NULL_CELL, type Rows } from '../../../core/table.ts';
import { JsonWriter } from '../../../formats/json-writer.ts';
import { CellGrid } from '../../cell-grid.ts';
import { rewritten } from '../reader.ts';
import type { Feed } from './feed.ts';
import { MESSAGE } from './messages.ts';

const [KEY_ROW, NEW_ROW, NULL, TEXT] = [0x4b, 0x4e, 0x6e, 0x74];
/** Of the letter that says which row comes first. */
export const SIDE_AT = 5;
const MOST_ROWS = 256;
const FULL_BYTES = 32 << 10;
const MOST_KEPT_BYTES = 4 << 20;

/** Where a table's cells go. */
export interface RowLayout {
  readonly columns: readonly Column[];
  /** For each column of the log, its place in `columns`, or -1. */
  readonly targets: Int16Array;
  /** For each column of the log, whether an old row that has only the key has it. */
  readonly isIdentity: Uint8Array;
}

/** Collects messages of one kind and table. Where a run ends depends on the log alone, not on how it arrived. */
export class Run {
  count = 0;
  type = 0;
  side = 0;
  readonly #offsets = new Float64Array(MOST_ROWS);
  readonly #before = new CellGrid();
  readonly #after = new CellGrid();
  #layout!: RowLayout;
  #kept = new JsonWriter();
  /** The messages that are still in the feed's buffer. */
  #from = 0;
  #to = 0;
  #size = 0;
  #hasUnchanged = false;

  get isFull(): boolean {
    return this.count === MOST_ROWS || this.#size >= FULL_BYTES;
  }

  begin({ type, bytes, start }: Feed, layout: RowLayout): void {
    this.type = type;
    this.side = bytes[start + SIDE_AT]!;
    this.#layout = layout;
    this.#before.reserve(layout.columns.length * MOST_ROWS);
    this.#after.reserve(layout.columns.length * MOST_ROWS);
    if (this.#kept.buffer.length > MOST_KEPT_BYTES) this.#kept = new JsonWriter();
    this.#kept.length = 0;
    this.#size = 0;
    this.#hasUnchanged = false;
  }

  add(feed: Feed): void {
    if (this.#from === this.#to) this.#from = feed.start;
    this.#to = feed.end;
    this.#size += feed.end - feed.start;
    let at = feed.start + SIDE_AT;
    if (this.side !== NEW_ROW) at = this.#read(feed, at, this.#before);
    if (this.type !== MESSAGE.delete) this.#read(feed, at, this.#after);
    this.#offsets[this.count++] = feed.lsn;
  }

  /** Before the feed's buffer is filled again. */
  keep({ bytes }: Feed): void {
    this.#kept.words(bytes, this.#from, this.#to);
    this.#from = this.#to = 0;
  }

  discard(): void {
    this.#from = this.#to = this.count = 0;
  }

  /** The rows last until `begin`. */
  take(feed: Feed): { before: Rows | undefined; after: Rows | undefined; offsets: Float64Array } {
    const { count } = this;
    const { columns } = this.#layout;
    this.keep(feed);
    this.count = 0;
    const before = this.side === NEW_ROW ? undefined : rewritten(this.#before.rows(columns, count, this.#kept.buffer));
    const after =
      this.type === MESSAGE.delete ? undefined : rewritten(this.#after.rows(columns, count, this.#kept.buffer));
    if (this.#hasUnchanged && before && after) fillUnchanged(after, before);
    return { before, after, offsets: this.#offsets };
  }

  /** `at` is the row's letter. Returns where the row ends. */
  #read({ bytes, view }: Feed, start: number, { starts, ends }: CellGrid): number {
    const { columns, targets, isIdentity } = this.#layout;
    const first = this.count * columns.length;
    const shift = this.#kept.length - this.#from;
    const isKeyOnly = bytes[start] === KEY_ROW;
    if (view.getUint16(start + 1) !== targets.length) throw new Error('a row has other columns than its table');
    let at = start + 3;
    for (let column = 0; column < targets.length; column++) {
      const kind = bytes[at++];
      let from = NULL_CELL;
      if (kind === TEXT) {
        from = at + 4 + shift;
        at += 4 + view.getInt32(at);
      } else if (kind !== NULL || (isKeyOnly && !isIdentity[column])) {
        from = UNCHANGED_CELL;
        this.#hasUnchanged = true;
      }
      const target = targets[column]!;
      if (target < 0) continue;
      starts[first + target] = from;
      ends[first + target] = from < 0 ? from : at + shift;
    }
    return at;
  }
}

function fillUnchanged({ starts, ends }: Rows, before: Rows): void {
  for (let cell = 0; cell < starts.length; cell++) {
    // An unchanged value is never NULL. An old row says so only of a column that it lacks.
    if (starts[cell] !== UNCHANGED_CELL || before.starts[cell]! < 0) continue;
    starts[cell] = before.starts[cell]!;
    ends[cell] = before.ends[cell]!;
  }
}
