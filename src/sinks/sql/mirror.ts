import { crc32 } from 'node:zlib';
import { NULL_CELL } from '../../core/table.ts';
import type { SqlColumn } from '../../db/connection.ts';
import { findColumn } from '../../db/sql.ts';
import type { JsonFields } from '../../formats/json-fields.ts';
import { ChangeRow } from './change-row.ts';
import { type Destination, type Shape, ShapeFinder } from './destination.ts';
import { BARRIER, laneOf, type Steps } from './steps.ts';

/** The members of a change that are looked for, and the places of the last two among them. */
export const MEMBERS = ['database', 'schema', 'table', 'key', 'operation', 'before', 'after'] as const;
const [BEFORE, AFTER] = [MEMBERS.indexOf('before'), MEMBERS.indexOf('after')];

/** The lane that the steps of all tied tables share. */
const TIED = 0;

export type RowOperation = 'snapshot' | 'insert' | 'update' | 'delete';

/** A change that is being read: `bytes` lie in the steps' bytes at `shift`, and `fields` have scanned the change. */
export interface Reading {
  readonly bytes: Buffer;
  readonly shift: number;
  readonly fields: JsonFields;
  readonly steps: Steps;
}

/** Turns the changes of one source table into steps for its destination. */
export class Mirror {
  readonly #before: ChangeRow;
  readonly #after: ChangeRow;
  readonly #keyAt: readonly number[];
  readonly #firstLane: number;
  readonly #puts: ShapeFinder;
  readonly #updates: ShapeFinder;
  readonly #delete: Shape;
  readonly #move: Shape;

  /** With `only`, other members are passed over. Without it, each needs a column. */
  constructor(
    readonly destination: Destination,
    keyNames: readonly string[],
    only: readonly string[] | undefined,
  ) {
    const { columns, table, defaulted } = destination;
    const key = destination.keyNamed(keyNames);
    const wanted = only && new Set([...only, ...keyNames].map((name) => name.toLowerCase()));
    const columnOf = (member: string): number => {
      if (wanted?.has(member.toLowerCase()) === false) return -1;
      try {
        return columns.indexOf(findColumn(table.columns, member));
      } catch {
        throw new Error(
          `table ${table.name} has no column ${member}: add or rename it as the source did, with its default, or leave it out with "columns"`,
        );
      }
    };
    const keyAt = key.map((column) => columns.indexOf(column));
    const keyColumnOf = (member: string): number =>
      keyAt[key.findIndex(({ name }) => name.toLowerCase() === member.toLowerCase())] ?? -1;
    this.#before = new ChangeRow(columns, keyColumnOf);
    this.#after = new ChangeRow(columns, columnOf);
    this.#keyAt = keyAt;
    this.#firstLane = crc32(destination.quoted) >>> 2;
    this.#puts = new ShapeFinder(columns, (present) =>
      destination.shape(key.length > 0 ? 'upsert' : 'insert', present, key),
    );
    // What lacks a column cannot stand for the whole row, so it never makes one.
    const isWhole = (present: readonly SqlColumn[]): boolean =>
      columns.every((column) => present.includes(column) || defaulted.has(column));
    this.#updates = new ShapeFinder(columns, (present) =>
      destination.shape(isWhole(present) ? 'upsert' : 'update', present, key),
    );
    this.#delete = destination.shape('delete', key, key);
    this.#move = destination.shape('move', [...key, ...key], key);
  }

  /** Returns why the change can never be applied, if so. It adds no step before it is sure of them all. */
  add(operation: RowOperation, row: number, { bytes, shift, fields, steps }: Reading): string | undefined {
    const before = this.#before;
    const after = this.#after;
    const keyAt = this.#keyAt;
    const findsRow = operation === 'update' || operation === 'delete';
    if (findsRow && keyAt.length === 0) return `the change has no key to find its row by: set "key"`;
    if (findsRow) before.read(bytes, fields.starts[BEFORE]!, fields.ends[BEFORE]!, shift, steps);
    if (operation !== 'delete' && !after.read(bytes, fields.starts[AFTER]!, fields.ends[AFTER]!, shift, steps)) {
      return 'the change has no row in "after"';
    }
    const subject = operation === 'delete' ? before : after;
    let lane = this.#firstLane;
    let hasMoved = false;
    for (let index = 0; index < keyAt.length; index++) {
      const column = keyAt[index]!;
      if (operation === 'update') {
        if (!after.present[column]) after.borrow(column, before);
        else if (!before.present[column]) before.borrow(column, after);
        else hasMoved ||= !after.isSame(column, before, steps.bytes.buffer);
      }
      const start = subject.starts[column]!;
      if (!subject.present[column] || start === NULL_CELL) return 'the change has no value for the key';
      const isBinary = this.destination.columns[column]!.type.kind === 'binary';
      lane = laneOf(lane, steps.bytes.buffer, start, subject.ends[column]!, isBinary);
    }
    if (this.destination.isTied) lane = TIED;

    if (operation === 'delete' || hasMoved) {
      steps.add(hasMoved ? this.#move : this.#delete, row, hasMoved ? BARRIER : lane);
      this.#addKey(before, steps);
      if (!hasMoved) return undefined;
      this.#addKey(after, steps);
    }
    const shapes = operation === 'update' ? this.#updates : this.#puts;
    const { present, starts, ends } = after;
    if (!present.includes(1)) return 'the change has no row in "after"';
    shapes.present.set(present);
    steps.add(shapes.find(), row, lane);
    for (let column = 0; column < present.length; column++)
      if (present[column]) steps.cell(starts[column]!, ends[column]!);
    return undefined;
  }

  #addKey({ starts, ends }: ChangeRow, steps: Steps): void {
    for (const column of this.#keyAt) steps.cell(starts[column]!, ends[column]!);
  }
}
