/**
 * The headers that the log keeps with a batch, so that a page is filtered and cut without parsing any event: `tables`
 * for each event, and once for all `routes`, which in base64 has the hash, the old hash (i32 LE each) and a byte that is
 * 1 if the event's transaction goes on.
 */
import { type Batch, type Header, valueAt } from '../../core/batch.ts';
import { BatchBuilder } from '../../core/batch-builder.ts';
import type { JsonChange } from '../../formats/changes/json-change.ts';
import { filterName } from './changes.ts';
import type { Folded } from './compactor.ts';

/** Between the two names of a rename. No database allows it in a name. */
const SEPARATOR = '\0';
const ROUTE_BYTES = 9;

/** Makes the log's batch of the events that it takes from the channel's. */
export class RoutedBatch {
  readonly #events: BatchBuilder;
  readonly #routes: Buffer;

  constructor(private readonly source: Batch) {
    this.#events = new BatchBuilder(source.extent.length + source.count);
    this.#routes = Buffer.allocUnsafe(source.count * ROUTE_BYTES);
  }

  get count(): number {
    return this.#events.count;
  }

  add(row: number, change: JsonChange, { hash, oldHash, line }: Folded, isOpen: boolean): void {
    const { bytes, starts, ends } = this.source;
    const at = this.count * ROUTE_BYTES;
    this.#routes.writeInt32LE(hash, at);
    this.#routes.writeInt32LE(oldHash, at + 4);
    this.#routes[at + 8] = Number(isOpen);
    if (line) this.#events.addBody(line);
    else this.#events.add(bytes, starts[row], ends[row]);
    const oldName = change.renamedFrom ? SEPARATOR + filterName(change.renamedFrom) : '';
    this.#events.setHeader('tables', filterName(change) + oldName);
  }

  finish(): Batch {
    const routes = this.#routes.toString('base64', 0, this.count * ROUTE_BYTES);
    return this.#events.finish().withHeader('routes', routes);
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
