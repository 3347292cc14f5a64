import type { Place, RowChanges, Transaction } from '../../core/changes.ts';
import { FatalError } from '../../core/errors.ts';
import type { BinlogPosition } from '../../db/mysql/binlog/dump.ts';
import { type BinlogEvent, EVENT } from '../../db/mysql/binlog/events.ts';
import { RowDecoder, RowImages } from '../../db/mysql/binlog/rows.ts';
import { parseTableMap, type TableMap, tableIdOf } from '../../db/mysql/binlog/table-map.ts';
import type { ChangeInput } from '../../engine/shared/capture/change-stream.ts';
import type { Snapshot } from '../../engine/shared/capture/snapshot.ts';
import { type Binding, type Schemas, WAY_OUT } from './schemas.ts';
import type { Server } from './server.ts';
import type { Mark } from './start.ts';

/** A server gives a table a new id whenever it opens it again. */
const MOST_MAPS = 10_000;

interface Mapped {
  readonly bytes: Buffer;
  readonly map: TableMap;
  readonly isCaptured: boolean;
  binding?: Binding;
}

/** Turns table maps and rows events into changes. An event counts as many units as its rows have bytes. */
export class RowReader {
  readonly #decoder = new RowDecoder();
  readonly #maps = new Map<number, Mapped>();

  constructor(
    private readonly server: Server,
    private readonly schemas: Schemas,
    private readonly stream: ChangeInput<Mark>,
    private readonly snapshot: Snapshot | undefined,
  ) {}

  /** After DDL. Between transactions, it keeps the maps few. */
  forget(isAltered: boolean): void {
    if (isAltered || this.#maps.size > MOST_MAPS) this.#maps.clear();
  }

  /** Every statement repeats its tables' maps, so one is parsed only if it differs from the last. */
  map(event: BinlogEvent): void {
    const { bytes, start, end } = event;
    const known = this.#maps.get(tableIdOf(event))?.bytes;
    let same = 0;
    if (known?.length === end - start) while (same < known.length && known[same] === bytes[start + same]) same++;
    if (same === end - start) return;
    const copy = Buffer.from(bytes.subarray(start, end));
    const map = parseTableMap({ ...event, bytes: copy, start: 0, end: copy.length });
    this.#maps.set(tableIdOf(event), { bytes: copy, map, isCaptured: this.server.captures(map) });
  }

  /** Of a table map that has been read, or of a rows event. */
  isCaptured(event: BinlogEvent): boolean {
    return this.#mapped(event).isCaptured;
  }

  /** Returns a promise only where it has to ask the server, and needs the event until then. */
  read(event: BinlogEvent, place: Place, transaction: Transaction, at: BinlogPosition): Promise<void> | undefined {
    const { stream, snapshot } = this;
    const mapped = this.#mapped(event);
    const images = new RowImages(event);
    const units = images.end - images.start;
    const part = snapshot?.partOf(mapped.map) ?? 'all';
    if (!mapped.isCaptured || part === 'none' || !stream.wants(images.operation)) {
      stream.skip(units);
      return undefined;
    }
    if (part === 'all' && stream.skipIfDelivered(units)) return undefined;
    if (event.type === EVENT.partialUpdate) {
      throw new FatalError(
        `an update of ${mapped.map.database}.${mapped.map.name} at ${place.position} was logged with binlog_row_value_options = PARTIAL_JSON, which cannot be captured. ${WAY_OUT}`,
      );
    }
    if (!mapped.binding) {
      return this.schemas.bind(mapped.map, { file: at.file, offset: at.offset }).then((binding) => {
        mapped.binding = binding;
        return this.read(event, place, transaction, at);
      });
    }
    const { table, stored } = mapped.binding;
    const { count, before, after } = this.#decoder.decode(images, table, stored);
    const change: RowChanges = {
      kind: 'rows',
      table,
      operation: images.operation,
      count,
      before,
      after,
      place,
      transaction,
    };
    if (part === 'some') return this.#addEmittedRows(change, units);
    stream.add(change, units);
    return undefined;
  }

  async #addEmittedRows(whole: RowChanges, units: number): Promise<void> {
    if (!(await this.snapshot!.addEmitted(whole, units, this.stream))) this.#decoder.discard();
  }

  #mapped(event: BinlogEvent): Mapped {
    const mapped = this.#maps.get(tableIdOf(event));
    if (!mapped) throw new FatalError('reading began in the middle of a statement: start where a transaction begins');
    return mapped;
  }
}
