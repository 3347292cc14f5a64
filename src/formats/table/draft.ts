import type { Batch } from '../../core/batch.ts';
import { batchOf } from '../../core/event.ts';
import { keepShapeOf } from '../../core/shapes.ts';
import { type Column, NULL_CELL, type Rows } from '../../core/table.ts';
import { groupEvents, type RejectEvents, Unfit } from '../sort-events.ts';
import { Cells } from './cells.ts';

/** The records of a batch, one for each event, while the unfit among them are found. */
export class Draft {
  #verdicts: (string | Unfit)[] | undefined;

  constructor(
    private readonly columns: readonly Column[],
    private readonly batch: Batch,
    readonly cells: Cells,
  ) {}

  get hasUnfit(): boolean {
    return this.#verdicts !== undefined;
  }

  /** The cells of a refused row are all NULL, so that no later check finds fault with it. */
  get rows(): Rows {
    const { columns, batch, cells } = this;
    return { columns, count: batch.count, bytes: cells.finish(), starts: cells.starts, ends: cells.ends };
  }

  refuse(row: number, reason: string): void {
    const width = this.columns.length;
    this.#verdicts ??= new Array<string | Unfit>(this.batch.count).fill('');
    this.#verdicts[row] ||= new Unfit(reason);
    this.cells.starts.fill(NULL_CELL, row * width, (row + 1) * width);
  }

  /** Rejects the refused events, and returns the others with their rows. */
  finish(reject: RejectEvents): { rows: Rows; events: Batch } {
    const { rows, batch } = this;
    const verdicts = this.#verdicts;
    if (!verdicts) return { rows, events: batch };
    const { starts, ends } = rows;
    const width = this.columns.length;
    let kept = 0;
    for (let row = 0; row < batch.count; row++) {
      for (let cell = row * width; !verdicts[row] && cell < (row + 1) * width; cell++) {
        starts[kept] = starts[cell]!;
        ends[kept++] = ends[cell]!;
      }
    }
    const events = groupEvents(batch, verdicts, reject).get('') ?? batch.select([]);
    return {
      rows: { ...rows, count: events.count, starts: starts.subarray(0, kept), ends: ends.subarray(0, kept) },
      events,
    };
  }
}

keepShapeOf(new Draft([], batchOf([]), new Cells(0, 0)));
