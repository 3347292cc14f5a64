import type { Batch, Span } from '../../core/batch.ts';
import { partitionPoint } from '../../core/ranges.ts';
import { NULL_CELL, type Rows } from '../../core/table.ts';
import type { Reject } from '../../engine/component.ts';
import { Faults } from '../../engine/shared/faults.ts';
import { ByteWriter } from '../../protocols/rpc/byte-writer.ts';
import type { Shape } from './destination.ts';

/** A step that keeps its place among all the others, and one that may go anywhere. Any other lane is 0 or more. */
export const BARRIER = -1;
export const UNORDERED = -2;
const MOST_KEPT_BYTES = 16 << 20;

/** Steps of one shape, by their numbers. */
export interface Group {
  readonly shape: Shape;
  readonly steps: number[];
}

/**
 * What the next transaction is to do, in columns. An event is one step or more, and events are numbered through the
 * batches. Steps in the same lane, such as those of one key, keep their order.
 */
export class Steps {
  readonly bytes = new ByteWriter();
  events = 0;
  readonly #batches: { readonly batch: Batch; readonly first: number }[] = [];
  readonly #shapes: Shape[] = [];
  readonly #events: number[] = [];
  readonly #lanes: number[] = [];
  readonly #firstCells: number[] = [];
  /** The start and the end of each cell. */
  #cells = new Int32Array(1024);
  #filled = 0;

  /** Ready for another transaction, unless it has grown too large to keep. */
  emptied(): this | undefined {
    if (this.bytes.buffer.length > MOST_KEPT_BYTES) return undefined;
    for (const list of [this.#batches, this.#shapes, this.#events, this.#lanes, this.#firstCells]) list.length = 0;
    this.bytes.length = this.events = this.#filled = 0;
    return this;
  }

  /** The batch whose events the steps since the last call belong to. */
  endBatch(batch: Batch): void {
    this.#batches.push({ batch, first: this.events });
    this.events += batch.count;
  }

  /** A step for a row of the batch that is being read. Its cells follow, one for each column of the shape. */
  add(shape: Shape, row: number, lane: number): void {
    this.#shapes.push(shape);
    this.#events.push(this.events + row);
    this.#lanes.push(lane);
    this.#firstCells.push(this.#filled);
    const needed = this.#filled + shape.columns.length * 2;
    if (needed <= this.#cells.length) return;
    const larger = new Int32Array(needed * 2);
    larger.set(this.#cells);
    this.#cells = larger;
  }

  /** It lies in `bytes`, or `start` is `NULL_CELL`. */
  cell(start: number, end: number): void {
    this.#cells[this.#filled++] = start;
    this.#cells[this.#filled++] = end;
  }

  /** Puts text at the end of `bytes`, and returns where it starts. */
  append(text: string): number {
    const { bytes } = this;
    const start = bytes.length;
    bytes.reserve(text.length * 3);
    bytes.length += bytes.buffer.write(text, start);
    return start;
  }

  eventOf(step: number): number {
    return this.#events[step]!;
  }

  /** The steps of the events `from` up to `to`, in as few groups as their lanes allow. The groups are in order. */
  groups(from: number, to: number): Group[] {
    const groups: Group[] = [];
    const latestOfShape = new Map<Shape, number>();
    const latestOfLane = new Map<number, number>();
    const stepAt = (event: number): number => partitionPoint(this.#events.length, (step) => this.eventOf(step) < event);
    for (let step = stepAt(from), end = stepAt(to), floor = 0; step < end; step++) {
      const shape = this.#shapes[step]!;
      const lane = this.#lanes[step]!;
      let earliest = floor;
      if (lane === BARRIER) earliest = Math.max(0, groups.length - 1);
      else if (lane >= 0) earliest = Math.max(floor, latestOfLane.get(lane) ?? 0);
      let group = latestOfShape.get(shape) ?? -1;
      if (group < earliest) {
        group = groups.push({ shape, steps: [] }) - 1;
        latestOfShape.set(shape, group);
      }
      groups[group]!.steps.push(step);
      if (lane === BARRIER) floor = group;
      else if (lane >= 0 && group > floor) latestOfLane.set(lane, group);
    }
    return groups;
  }

  rowsOf({ columns }: Shape, steps: readonly number[]): Rows {
    const starts = new Int32Array(steps.length * columns.length);
    const ends = new Int32Array(starts.length);
    const cells = this.#cells;
    for (let row = 0, cell = 0; row < steps.length; row++) {
      for (let at = this.#firstCells[steps[row]!]!, left = columns.length; left > 0; left--, cell++) {
        starts[cell] = cells[at++]!;
        ends[cell] = starts[cell] === NULL_CELL ? NULL_CELL : cells[at]!;
        at++;
      }
    }
    return { columns, count: steps.length, bytes: this.bytes.finish(), starts, ends };
  }

  /** The spans of the events `from` up to `to`, without those in `refused`. */
  spans(from: number, to: number, refused: ReadonlyMap<number, string>): Span[] {
    return this.#batches.flatMap(({ batch, first }) => {
      const spans: Span[] = [];
      const end = Math.min(to - first, batch.count);
      for (let start = Math.max(from - first, 0), row = start; start < end; start = ++row) {
        if (refused.size === 0) row = end;
        while (row < end && !refused.has(first + row)) row++;
        const origin = row > start && batch.slice(start, row).origin;
        if (origin) spans.push(origin);
      }
      return spans;
    });
  }

  report(refused: ReadonlyMap<number, string>, reject: Reject): void {
    for (const { batch, first } of refused.size > 0 ? this.#batches : []) {
      const faults = new Faults();
      for (let row = 0; row < batch.count; row++)
        if (refused.has(first + row)) faults.add(row, refused.get(first + row)!);
      faults.report(batch, reject);
    }
  }
}

/**
 * The lane of a key, a column at a time. Keys that a database could take for equal get the same: case, spaces, signs
 * and zeros do not count. What a collation makes of other alphabets is not known, so such a key is a `BARRIER`.
 */
export function laneOf(lane: number, bytes: Buffer, start: number, end: number, isBinary: boolean): number {
  if (lane === BARRIER) return lane;
  let hash = lane;
  for (let at = start; at < end && start !== NULL_CELL; at++) {
    const byte = bytes[at]!;
    if (byte > 0x7f && !isBinary) return BARRIER;
    if (byte > 0x30) hash = (Math.imul(hash, 31) + (byte | 0x20)) & 0x3fffffff;
  }
  return hash;
}
