import { mayGoUnheard } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { addTo } from '../../core/maps.ts';
import type { Reject } from '../../engine/component.ts';
import type { Puts } from '../../protocols/hbase/puts.ts';
import type { HBaseTable } from '../../protocols/hbase/table.ts';
import type { RowWriter } from './serializer.ts';

const PARCEL_BYTES = 4 << 20;

/** Rows that go out together. */
interface Parcel {
  readonly puts: Puts;
  /** The event behind each row. */
  readonly batches: Batch[];
  readonly rows: number[];
  readonly keysStored: Promise<void>[];
}

/** Events that will never be rows, gathered by batch and reason. */
class Refusals {
  count = 0;
  readonly #rows = new Map<Batch, Map<string, number[]>>();

  add(batch: Batch, row: number, reason: string): void {
    const byReason = this.#rows.get(batch) ?? new Map<string, number[]>();
    this.#rows.set(batch, byReason);
    addTo(byReason, reason, row);
    this.count++;
  }

  handTo(reject: Reject): void {
    for (const [batch, byReason] of this.#rows) {
      for (const [reason, rows] of byReason) reject(batch.select(rows.sort((a, b) => a - b)), reason);
    }
  }
}

/** Sends one parcel at a time, which keeps the order of a row's values, and fills the next meanwhile. */
export class Outbox {
  #filling: Parcel | undefined;
  readonly #spare: Puts[] = [];
  /** The end of the last parcel, and of the one before it. */
  #sent = Promise.resolve();
  #earlierSent = Promise.resolve();
  #rowCount = 0;
  #refusedByServer = new Refusals();

  constructor(
    private readonly table: HBaseTable,
    private readonly hasUniqueKeys: boolean,
  ) {}

  async add(batch: Batch, writeRow: RowWriter, keysStored: Promise<void> | undefined, reject: Reject): Promise<void> {
    const refusals = new Refusals();
    for (let row = 0; row < batch.count; ) {
      if (!this.#filling || this.#filling.puts.byteLength >= PARCEL_BYTES) await this.#room();
      const { puts, batches, rows, keysStored: waits } = this.#filling ?? this.#newParcel();
      if (keysStored) waits.push(keysStored);
      for (; row < batch.count && puts.byteLength < PARCEL_BYTES; row++) {
        const refusal = writeRow(row, puts) ?? puts.end();
        if (refusal) {
          refusals.add(batch, row, refusal);
        } else {
          batches.push(batch);
          rows.push(row);
        }
      }
    }
    this.#rowCount += batch.count - refusals.count;
    refusals.handTo(reject);
  }

  /** Waits for all that was added before the call, and says how many rows that has made since the last. */
  async drain(reject: Reject): Promise<number> {
    const [rowCount, refusals] = [this.#rowCount, this.#refusedByServer];
    this.#filling = undefined;
    this.#rowCount = 0;
    this.#refusedByServer = new Refusals();
    await this.#sent;
    refusals.handTo(reject);
    return rowCount - refusals.count;
  }

  #room(): Promise<void> {
    this.#filling = undefined;
    return this.#earlierSent;
  }

  #newParcel(): Parcel {
    const parcel: Parcel = { puts: this.#spare.pop() ?? this.table.newPuts(), batches: [], rows: [], keysStored: [] };
    const refusals = this.#refusedByServer;
    this.#filling = parcel;
    this.#earlierSent = this.#sent;
    this.#sent = mayGoUnheard(this.#sent.then(() => this.#send(parcel, refusals)));
    return parcel;
  }

  async #send(parcel: Parcel, refusals: Refusals): Promise<void> {
    if (this.#filling === parcel) this.#filling = undefined;
    const { puts, batches, rows, keysStored } = parcel;
    await Promise.all(keysStored);
    const refused = await this.table.put(puts, { hasUniqueKeys: this.hasUniqueKeys });
    for (const [index, reason] of refused) refusals.add(batches[index]!, rows[index]!, reason);
    puts.clear();
    this.#spare.push(puts);
  }
}
