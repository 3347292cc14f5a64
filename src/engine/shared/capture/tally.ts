import { MOST_EVENTS_PER_ROW } from '../../../formats/changes/format.ts';

/** A position in a stream of changes, and a digest of the input that led to it. */
export type Count = { readonly at: number; readonly trace: number };

export const NOTHING_COUNTED: Count = { at: 0, trace: 0 };

/** Counts a log's input. Two logs that give the same count have the same transactions, in the same order and sizes. */
export class Tally {
  at: number;
  #trace: number;

  constructor({ at, trace }: Count) {
    this.at = at;
    this.#trace = trace;
  }

  get count(): Count {
    return { at: this.at, trace: this.#trace };
  }

  pass(units: number): void {
    if (units === 0) return;
    this.at += units * MOST_EVENTS_PER_ROW;
    this.#trace = mixed(this.#trace, units);
  }

  /** A transaction begins. */
  name(gtid = ''): void {
    let trace = this.#trace;
    for (let index = 0; index < gtid.length; index++) trace = mixed(trace, gtid.charCodeAt(index));
    this.#trace = trace;
  }
}

function mixed(trace: number, value: number): number {
  const product = Math.imul(trace ^ value, 0x9e37_79b1);
  return product ^ (product >>> 15);
}
