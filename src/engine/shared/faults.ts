import type { Batch } from '../../core/batch.ts';
import { addTo } from '../../core/maps.ts';
import type { Reject } from '../component.ts';

/** The rows of a batch that are to be set aside, gathered so that each reason is one refusal. */
export class Faults {
  readonly #rows = new Map<string, number[]>();

  /** Rows ascend, and each is added once at most. */
  add(row: number, reason: string): void {
    addTo(this.#rows, reason, row);
  }

  report(batch: Batch, reject: Reject): void {
    for (const [reason, rows] of this.#rows) reject(batch.select(rows), reason);
  }
}

/** For a sink that learns the reasons against its rows in no order. */
export function rejectRows(batch: Batch, reasons: ReadonlyMap<number, string>, reject: Reject): void {
  const faults = new Faults();
  for (const [row, reason] of [...reasons].sort(([one], [other]) => one - other)) faults.add(row, reason);
  faults.report(batch, reject);
}
