import { posix } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import { Semaphore } from '../../core/semaphore.ts';
import type { Rows } from '../../core/table.ts';
import { rowsInLog } from '../../formats/table/row-log.ts';
import type { Table } from '../../protocols/metastore/calls.ts';
import type { Upload, UploadStore } from '../staging/upload-store.ts';
import type { Load, Memo } from './load.ts';
import { fullName, type TableName } from './metastore.ts';
import { valuesInPath } from './partition-name.ts';
import { loadPlainly, publishDrafts } from './plain-load.ts';
import { isTransactional } from './table-definition.ts';
import { loadInTransaction, settleTransaction } from './transactional-load.ts';
import type { Warehouse } from './warehouse.ts';

const SCHEME = 'hive://';
/** Each holds row groups in memory. A second has the processor while the first waits for a server. */
const LOADS_AT_ONCE = 2;

export function tableOfUri(uri: string): TableName {
  const [database, name] = uri.slice(SCHEME.length).split('.') as [string, string];
  return { database, name };
}

/**
 * A table as a store that takes whole logs of rows, each at `/<partition's name>/<number>`. What becomes of a log is
 * decided when it is uploaded, by what the metastore says then.
 */
export class TableStore implements UploadStore {
  readonly uri: string;
  /** As the last upload found it. */
  latest: Table | undefined;
  readonly #loads = new Semaphore(LOADS_AT_ONCE);

  /** It owns the warehouse. */
  constructor(
    private readonly warehouse: Warehouse,
    private readonly name: TableName,
  ) {
    this.uri = SCHEME + fullName(name);
  }

  upload(upload: Upload): Promise<void> {
    // Without its code, which is about a file of the table and would be taken to be about the log.
    return this.#loads
      .run(() => this.#load(upload))
      .catch((cause: unknown) => {
        throw new Error(`cannot load rows into ${fullName(this.name)}: ${messageOf(cause)}`, { cause });
      });
  }

  /** A log that has been uploaded is no file any more. */
  async status(): Promise<undefined> {}

  async list(): Promise<never[]> {
    return [];
  }

  async *read(): AsyncIterable<Buffer> {}

  async remove(): Promise<void> {}

  close(): Promise<void> {
    return this.warehouse.close();
  }

  async #load(upload: Upload): Promise<void> {
    const { warehouse } = this;
    const memo = upload.memo === undefined ? undefined : (JSON.parse(upload.memo) as Memo);
    if (memo && !('transaction' in memo)) return publishDrafts(warehouse, memo);
    if (memo && (await settleTransaction(warehouse, this.name, memo))) return;
    const table = await warehouse.metastore.table(this.name);
    this.latest = table;
    const load: Load = {
      warehouse,
      table,
      values: valuesInPath(table, posix.dirname(upload.path)),
      id: `${posix.basename(upload.path)}-${upload.id.replaceAll('-', '')}`,
      readRows: () => this.#rowsOf(upload),
      remember: (next) => upload.remember(JSON.stringify(next)),
    };
    await (isTransactional(table) ? loadInTransaction(load) : loadPlainly(load));
  }

  async *#rowsOf({ size, read, path }: Upload): AsyncIterable<Rows> {
    const { closed, options } = this.warehouse;
    const input = {
      read: async (into: Buffer, position: number) =>
        (await read(position, Math.min(into.length, size - position))).copy(into),
    };
    const reportLoss = (bytes: number): void => options.log.error(`${this.uri}${path} has lost ${bytes} damaged bytes`);
    for await (const rows of rowsInLog(input, size, reportLoss)) {
      closed.throwIfAborted();
      yield rows;
    }
  }
}
