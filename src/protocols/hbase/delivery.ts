import { allFinished, forEachConcurrently } from '../../core/async.ts';
import { addTo } from '../../core/maps.ts';
import { isRemote, RemoteError } from '../hadoop/rpc-wire.ts';
import type { Cluster } from './cluster.ts';
import { cellBlock, multiFailures, multiRequest, type Share } from './multi.ts';
import { ENVELOPE_BYTES, type Puts, ROW_TOO_LARGE } from './puts.ts';
import type { Region, RegionMap } from './regions.ts';

const REQUESTS_PER_SERVER = 4;

export interface DeliveryOptions {
  readonly rowsPerRequest: number;
  /** A larger row goes alone. */
  readonly bytesPerRequest: number;
  readonly durability: number;
  /** No two rows have the same key, so their order does not matter, and a region may get several requests at once. */
  readonly hasUniqueKeys: boolean;
}

/** Gets the rows of one `Puts` to their regions, in as many attempts as it takes. */
export class Delivery {
  /** Why the server will never take a row, by its number. */
  readonly refusals = new Map<number, string>();
  /** How many rows are stored or refused. */
  doneCount = 0;
  readonly #isDone: Uint8Array;

  constructor(
    private readonly cluster: Cluster,
    private readonly puts: Puts,
    private readonly options: DeliveryOptions,
  ) {
    this.#isDone = new Uint8Array(puts.count);
  }

  /** Sends all that is left, and throws unless that was the end of it. Nothing is under way when it returns. */
  async attempt(regions: RegionMap): Promise<void> {
    this.#refuseTooLarge();
    const width = this.options.hasUniqueKeys ? REQUESTS_PER_SERVER : 1;
    const toServer = (shares: Share[]): Promise<void> => {
      // After a failure nothing more is sent, or an older value of a row could be put last.
      let hasFailed = false;
      return forEachConcurrently(this.#requestsOf(shares), width, async (request) => {
        try {
          if (!hasFailed) await this.#send(request);
        } catch (error) {
          hasFailed = true;
          throw error;
        }
      });
    };
    await allFinished(this.#byServer(regions).map(toServer));
    if (this.doneCount < this.puts.count) throw regions.gapError();
  }

  /** By the limit that a server has named, which may be lower than that of our settings. */
  #refuseTooLarge(): void {
    const mostBytes = this.cluster.mostRequestBytes - ENVELOPE_BYTES;
    if (this.puts.byteLength <= mostBytes) return;
    for (let row = 0; row < this.puts.count; row++) {
      if (!this.#isDone[row] && this.puts.sizeOf(row) > mostBytes) this.#refuse(row, ROW_TOO_LARGE);
    }
  }

  #byServer(regions: RegionMap): Share[][] {
    const { puts } = this;
    const byRegion = new Map<Region, number[]>();
    for (let row = 0; row < puts.count; row++) {
      const region = this.#isDone[row] ? undefined : regions.find(puts.bytes, puts.keyStartOf(row), puts.keyEndOf(row));
      if (region) addTo(byRegion, region, row);
    }
    const byServer = new Map<string, Share[]>();
    for (const [region, rows] of byRegion) {
      const server = `${region.server.host}:${region.server.port}`;
      addTo(byServer, server, { region, rows });
    }
    return [...byServer.values()];
  }

  #requestsOf(shares: readonly Share[]): Share[][] {
    const { puts, options } = this;
    const mostBytes = Math.min(options.bytesPerRequest, this.cluster.mostRequestBytes / 2);
    const requests: Share[][] = [];
    let [roomRows, roomBytes] = [0, 0];
    for (const { region, rows } of shares) {
      let taken: number[] | undefined;
      for (const row of rows) {
        const size = puts.sizeOf(row);
        if (roomRows === 0 || size > roomBytes) {
          requests.push([]);
          [roomRows, roomBytes, taken] = [options.rowsPerRequest, mostBytes, undefined];
        }
        if (!taken) {
          taken = [];
          requests.at(-1)!.push({ region, rows: taken });
        }
        taken.push(row);
        roomRows--;
        roomBytes -= size;
      }
    }
    return requests;
  }

  async #send(shares: readonly Share[]): Promise<void> {
    const { cluster, puts, options } = this;
    const server = { ...shares[0]!.region.server, hasCellBlocks: true };
    const failures = await cluster
      .call(server, 'Multi', multiRequest(puts, shares, options.durability), cellBlock(puts, shares))
      .then(
        (response) => multiFailures(response, shares),
        (error: Error) => shares.map(() => error),
      );
    for (const [index, { rows }] of shares.entries()) if (!failures[index]) this.#finish(rows);
    for (const [index, failure] of failures.entries()) if (failure) await this.#sortOut(shares[index]!, failure);
  }

  /** A server fails all of a region's rows for the sake of one, so they are halved until that one is found. */
  async #sortOut({ region, rows }: Share, failure: Error): Promise<void> {
    const refusal = refusalIn(failure);
    if (!refusal) throw failure;
    if (rows.length === 1) return this.#refuse(rows[0]!, refusal);
    await this.#send([{ region, rows: rows.slice(0, rows.length >> 1) }]);
    await this.#send([{ region, rows: rows.slice(rows.length >> 1) }]);
  }

  #refuse(row: number, reason: string): void {
    this.refusals.set(row, reason);
    this.#finish([row]);
  }

  #finish(rows: readonly number[]): void {
    for (const row of rows) this.#isDone[row] = 1;
    this.doneCount += rows.length;
  }
}

/** The reason, if the failure is a row's own fault. The server's words are not used, since they quote the row. */
function refusalIn(failure: Error): string | undefined {
  if (isRemote(failure, 'ConstraintException')) return "the row breaks one of the table's constraints";
  if (!(failure instanceof RemoteError)) return undefined;
  if (/^Cell.* with size \d+ exceeds limit of \d+ bytes/s.test(failure.message))
    return 'a cell is larger than hbase.server.keyvalue.maxsize';
  return undefined;
}
