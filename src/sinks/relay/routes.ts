/**
 * The headers that the log keeps with a batch, so that a page is filtered and cut without parsing any event: `tables`
 * for each event, and once for all `routes`, which in base64 has the hash, the old hash (i32 LE each) and a byte that is
 * 1 if the event's transaction goes on.
 */
import { Batch, type Header, valueAt } from '../../core/batch.ts';
import { BatchBuilder } from '../../core/batch-builder.ts';
import type { JsonChange } from '../../formats/changes/json-change.ts';
import { filterName } from './changes.ts';

/** Between the two names of a rename. No database allows it in a name. */
const SEPARATOR = '\0';
const ROUTE_BYTES = 9;

/** What the log is to know of a change. */
export interface Route {
  readonly hash: number;
  readonly oldHash: number;
  /** As `namesOf` gives them. */
  readonly tables: string;
  readonly isInTransaction: boolean;
  /** In place of the event's own. A row that moves to another key may reach a partition that has never seen it. */
  readonly line?: string | undefined;
}

/** Makes the log's batch of the events that it takes from the channel's. */
export class RoutedBatch {
  readonly #rows: number[] = [];
  readonly #tables: string[] = [];
  readonly #lines = new Map<number, string>();
  readonly #routes: Buffer;

  constructor(private readonly source: Batch) {
    this.#routes = Buffer.allocUnsafe(source.count * ROUTE_BYTES);
  }

  get count(): number {
    return this.#rows.length;
  }

  add(row: number, { hash, oldHash, tables, isInTransaction, line }: Route): void {
    const at = this.count * ROUTE_BYTES;
    this.#routes.writeInt32LE(hash, at);
    this.#routes.writeInt32LE(oldHash, at + 4);
    this.#routes[at + 8] = Number(isInTransaction);
    this.#rows.push(row);
    this.#tables.push(tables);
    if (line) this.#lines.set(row, line);
  }

  finish(): Batch {
    const { bytes, starts, ends, isLines } = this.#bodies();
    const routes = this.#routes.toString('base64', 0, this.count * ROUTE_BYTES);
    return new Batch({ bytes, starts, ends, isLines }).withHeader('tables', this.#tables).withHeader('routes', routes);
  }

  #bodies(): Batch {
    if (this.#lines.size === 0) return this.source.select(this.#rows);
    const bodies = new BatchBuilder(this.source.extent.length);
    for (const row of this.#rows) bodies.addBody(this.#lines.get(row) ?? this.source.body(row));
    return bodies.finish();
  }
}

export class Routes {
  readonly #tables: Header | undefined;
  readonly #routes: Buffer;

  constructor({ headers }: Batch) {
    this.#tables = headers.get('tables');
    this.#routes = Buffer.from(headers.get('routes') as string, 'base64');
  }

  tables(row: number): string {
    return valueAt(this.#tables, row)!;
  }

  hash(row: number): number {
    return this.#routes.readInt32LE(row * ROUTE_BYTES);
  }

  oldHash(row: number): number {
    return this.#routes.readInt32LE(row * ROUTE_BYTES + 4);
  }

  isOpen(row: number): boolean {
    return this.#routes[row * ROUTE_BYTES + 8] === 1;
  }
}

export const namesIn = (tables: string): string[] => tables.split(SEPARATOR);

/** A change's table, and the name that it had before a rename. */
export function namesOf(change: JsonChange): string {
  return filterName(change) + (change.renamedFrom ? SEPARATOR + filterName(change.renamedFrom) : '');
}
