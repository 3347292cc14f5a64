import type { Batch } from '../core/batch.ts';
import { addTo } from '../core/maps.ts';
import { byHeaders } from './headers.ts';

/** The verdict on an event that no file can hold. */
export class Unfit {
  constructor(readonly reason: string) {}
}

export type RejectEvents = (events: Batch, reason: string) => void;

/** Groups events by a key that follows from the named headers, and rejects the unfit. */
export function sortEvents(
  batch: Batch,
  names: readonly string[],
  reject: RejectEvents,
  keyOf: (row: number) => string | Unfit,
): Map<string, Batch> {
  const varies = names.some((name) => typeof batch.headers.get(name) === 'object');
  return groupEvents(batch, varies ? byHeaders(batch, names, keyOf) : [keyOf(0)], reject);
}

/** `verdicts` has one for each event, or one for them all. */
export function groupEvents(
  batch: Batch,
  verdicts: readonly (string | Unfit)[],
  reject: RejectEvents,
): Map<string, Batch> {
  const fit = new Map<string, number[]>();
  const unfit = new Map<string, number[]>();
  verdicts.forEach((verdict, row) => {
    const groups = typeof verdict === 'string' ? fit : unfit;
    const key = typeof verdict === 'string' ? verdict : verdict.reason;
    addTo(groups, key, row);
  });
  const select = (rows: number[]): Batch => (verdicts.length === 1 ? batch : batch.select(rows));
  for (const [reason, rows] of unfit) reject(select(rows), reason);
  return new Map([...fit].map(([key, rows]) => [key, select(rows)]));
}
