import { FatalError } from '../../core/errors.ts';
import { type Column, NULL_CELL, type Rows } from '../../core/table.ts';
import { CellError } from '../../formats/sqoop/cell-error.ts';
import { extensionOf, openPartWriter, type PartFormat } from '../../formats/sqoop/part-format.ts';
import { ByteWriter } from '../../protocols/rpc/byte-writer.ts';
import type { OutputFile } from '../../storage/file-system.ts';
import { KeyIndex } from '../key-index.ts';
import { SQOOP_LAYOUT } from '../sqoop/text-flags.ts';
import type { JobContext } from '../sqoop/tool.ts';
import type { TableFolder } from '../table-input/folder.ts';

export interface Merge {
  readonly newer: TableFolder;
  readonly older: TableFolder;
  /** The indexes of the columns that make the key. */
  readonly key: readonly number[];
  readonly columns: readonly Column[];
  readonly format: PartFormat;
}

/**
 * Writes the older rows whose keys are not among the newer, and then the last newer row of each key. A key with a NULL
 * equals no other. Only the newer keys are held in memory. Returns the number of rows.
 */
export async function mergeFolders(
  merge: Merge,
  create: (name: string) => Promise<OutputFile>,
  context: JobContext,
): Promise<number> {
  const { newer, older, format } = merge;
  const isText = format.kind === 'text';
  // Text is passed on as it is spelt.
  const columns = isText
    ? merge.columns.map(({ name }): Column => ({ name, type: { kind: 'string' } }))
    : merge.columns;
  const reading = { layout: isText ? format.layout : SQOOP_LAYOUT };
  const keyOf = new KeyReader(merge.key, isText ? reading.layout.nullOther : undefined);
  const stopping = context.interrupted();

  const lastRows = new KeyIndex();
  let number = 0;
  for await (const { rows } of newer.read(columns, reading)) {
    stopping.throwIfAborted();
    for (let row = 0; row < rows.count; row++, number++) {
      if (keyOf.read(rows, row)) lastRows.set(keyOf.buffer, 0, keyOf.length, number);
    }
  }

  const writer = await openPartWriter(isText ? { ...format, guardsNull: false } : format, columns);
  const file = await create(`part-r-00000${await extensionOf(format)}`);
  const progress = context.progress(undefined);
  let written = 0;
  try {
    for (const folder of [older, newer]) {
      number = 0;
      for await (const { rows, placeOf } of folder.read(columns, reading)) {
        stopping.throwIfAborted();
        const kept: number[] = [];
        for (let row = 0; row < rows.count; row++, number++) {
          const last = keyOf.read(rows, row) ? lastRows.get(keyOf.buffer, 0, keyOf.length) : undefined;
          if (last === undefined || (folder === newer && last === number)) kept.push(row);
        }
        const chunks = await writer.write(keepOnly(rows, kept)).catch((error: unknown) => {
          if (!(error instanceof CellError)) throw error;
          throw new FatalError(`${placeOf(kept[error.row]!)}: ${columns[error.column]!.name} ${error.message}`);
        });
        await file.write(chunks);
        written += kept.length;
        progress.add(kept.length);
      }
    }
    await file.write(await writer.finish());
    await file.close();
  } catch (error) {
    await file.abandon();
    throw error;
  } finally {
    progress.end();
  }
  return written;
}

function keepOnly(rows: Rows, kept: readonly number[]): Rows {
  const { starts, ends } = rows;
  const width = rows.columns.length;
  let to = 0;
  for (const row of kept) {
    for (let from = row * width; from < (row + 1) * width; from++, to++) {
      starts[to] = starts[from]!;
      ends[to] = ends[from]!;
    }
  }
  return { ...rows, count: kept.length, starts: starts.subarray(0, to), ends: ends.subarray(0, to) };
}

/** Holds one row's key: each of its cells, and between them their lengths. */
class KeyReader extends ByteWriter {
  readonly #null: Buffer | undefined;

  constructor(
    private readonly key: readonly number[],
    nullText: string | undefined,
  ) {
    super();
    this.#null = nullText === undefined ? undefined : Buffer.from(nullText);
  }

  /** Whether the key has no NULL. */
  read({ columns, bytes, starts, ends }: Rows, row: number): boolean {
    this.length = 0;
    for (const column of this.key) {
      const start = starts[row * columns.length + column]!;
      const end = ends[row * columns.length + column]!;
      if (
        start === NULL_CELL ||
        (end - start === this.#null?.length &&
          bytes[start] === this.#null[0] &&
          this.#null.compare(bytes, start, end) === 0)
      )
        return false;
      this.reserve(end - start + 4);
      if (this.key.length > 1) this.length = this.buffer.writeInt32LE(end - start, this.length);
      for (let at = start; at < end; at++) this.buffer[this.length++] = bytes[at]!;
    }
    return true;
  }
}
