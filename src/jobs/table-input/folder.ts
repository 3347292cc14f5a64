import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { FatalError, messageOf } from '../../core/errors.ts';
import type { Column } from '../../core/table.ts';
import { decoderOf } from '../../formats/compression/hadoop-decoders.ts';
import type { TextLayout } from '../../formats/delimited/layout.ts';
import { StreamInput } from '../../formats/stream-input.ts';
import type { TableFile } from '../../formats/table/table-file.ts';
import type { FileStatus, FileSystem } from '../../storage/file-system.ts';
import type { FileSystemOptions } from '../../storage/file-system-scheme.ts';
import { childrenOf, matching } from '../../storage/find.ts';
import { conform } from './conform.ts';
import { type Portion, RecordError } from './portion.ts';
import { readText } from './text.ts';
import { readValues } from './text-values.ts';

type FileFormat = 'text' | 'avro' | 'sequence' | 'parquet' | 'orc';

export interface Shape {
  readonly format: FileFormat;
  readonly columns?: readonly Column[] | undefined;
  readonly metadata?: TableFile['metadata'] | undefined;
}

interface Reading {
  readonly layout: TextLayout;
  /** Missing fields are NULL, and extra ones in text are dropped. */
  readonly isRagged?: boolean | undefined;
}

/** No text has a control character after these words. */
const MAGIC: readonly (readonly [RegExp, FileFormat])[] = [
  [/^4f626a01/, 'avro'],
  [/^5345510[4-6]/, 'sequence'],
  [/^50415231(15|..0[0-8])/, 'parquet'],
  [/^4f5243.*?(?<=^(..)*)0[0-8]/, 'orc'],
];
const HEAD_BYTES = 16;
const LOCAL = 'file://';
/** Only Hive knows which of these folders were aborted, are still open, or have been compacted into another. */
const OF_A_TRANSACTION = /^(base|(delete_)?delta_\d{7,})_\d{7,}(_|$)/;

/** The files that hold a table's rows, in any of the formats that an import writes. */
export class TableFolder {
  /** How much of the files has been read, of those that are read from front to back. */
  readBytes = 0;

  constructor(
    private readonly fileSystem: FileSystem,
    readonly files: readonly FileStatus[],
    private readonly options: Pick<FileSystemOptions, 'disk' | 'stateDirectory'>,
  ) {}

  /** `path` is a file, a folder or a pattern. As in Hadoop, names that begin with `_` or `.` are passed over. */
  static async at(fileSystem: FileSystem, path: string, options: TableFolder['options']): Promise<TableFolder> {
    const isChosen = /^(base|delta)_/.test(posix.basename(path));
    const below = async (entries: readonly FileStatus[]): Promise<FileStatus[]> => {
      const files: FileStatus[][] = [];
      for (const entry of entries) {
        if (entry.path !== path && /^[_.]/.test(posix.basename(entry.path))) continue;
        if (entry.isDirectory && !isChosen && OF_A_TRANSACTION.test(posix.basename(entry.path))) {
          throw new FatalError(
            `${fileSystem.uri}${entry.path} is part of a transactional table, whose folders may repeat rows or hold aborted ones: copy the rows into an external table`,
          );
        }
        files.push(entry.isDirectory ? await below(await childrenOf(fileSystem, entry.path)) : [entry]);
      }
      return files.flat();
    };
    return new TableFolder(fileSystem, await below(await matching(fileSystem, path)), options);
  }

  /** Of the first file that is not empty. Text has no columns of its own. */
  async describe(assumed?: readonly Column[]): Promise<Shape> {
    const file = this.files.find(({ size }) => size > 0);
    if (!file) return { format: 'text' };
    const closers: (() => Promise<void>)[] = [];
    try {
      const { format, table } = await this.#open(file, assumed, closers);
      return { format, columns: table?.columns, metadata: table?.metadata };
    } catch (error) {
      throw this.#failure(file, error);
    } finally {
      for (const close of closers) await close();
      this.readBytes = 0;
    }
  }

  /** Every row, as these columns. A place names its file. */
  async *read(columns: readonly Column[], { layout, isRagged = false }: Reading): AsyncGenerator<Portion> {
    for (const file of this.files) {
      const closers: (() => Promise<void>)[] = [];
      try {
        const { input, table } = await this.#open(file, columns, closers);
        const unpack = decoderOf(file.path) ?? ((chunks) => chunks);
        const portions = table
          ? conform(table, columns, isRagged)
          : readText(unpack(input.rest()), columns, layout, isRagged);
        for await (const portion of portions) {
          if (!table) readValues(portion, layout);
          yield { rows: portion.rows, placeOf: (row) => `${this.#nameOf(file)}, ${portion.placeOf(row)}` };
        }
      } catch (error) {
        throw this.#failure(file, error);
      } finally {
        for (const close of closers) await close();
      }
    }
  }

  async #open(
    file: FileStatus,
    assumed: readonly Column[] | undefined,
    closers: (() => Promise<void>)[],
  ): Promise<{ format: FileFormat; input: StreamInput; table?: TableFile }> {
    const input = new StreamInput(this.#counted(this.fileSystem.read(file.path)));
    closers.push(() => input.close());
    const head = (await input.peek(HEAD_BYTES)).toString('hex');
    if (/^(fffe|feff)/.test(head)) throw new Error('it is in UTF-16, not UTF-8');
    const format = MAGIC.find(([pattern]) => pattern.test(head))?.[1] ?? 'text';
    if (format === 'text') return { format, input };
    if (format === 'avro') return { format, input, table: await (await import('./avro.ts')).openAvro(input) };
    if (format === 'sequence')
      return { format, input, table: await (await import('./sequence.ts')).openSequence(input, assumed) };

    // These two are read by position, which only a local file can be.
    const { disk, stateDirectory } = this.options;
    const path = this.fileSystem.uri === LOCAL ? file.path : join(stateDirectory, `fetched-${randomUUID()}`);
    if (path !== file.path) {
      await disk.makeDirectory(stateDirectory);
      closers.push(() => disk.remove(path));
      await pipeline(input.rest(), createWriteStream(path, { mode: 0o600 }));
    }
    const local = await disk.open(path, 'read');
    closers.unshift(() => local.close());
    this.readBytes = 0;
    const { readTableFile } = await import('../../formats/table/table-file.ts');
    const table = await readTableFile(local, (await local.stat()).size);
    if (Object.keys(table.metadata ?? {}).some((key) => key.startsWith('hive.acid.')))
      throw new Error('it is part of a transactional table, which only Hive can read');
    return { format, input, table };
  }

  async *#counted(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      this.readBytes += chunk.length;
      yield chunk;
    }
  }

  #nameOf({ path }: FileStatus): string {
    return this.fileSystem.uri === LOCAL ? path : this.fileSystem.uri + path;
  }

  #failure(file: FileStatus, error: unknown): FatalError {
    const place = error instanceof RecordError ? `, ${error.place}` : '';
    return new FatalError(`${this.#nameOf(file)}${place}: ${messageOf(error)}`, { cause: error });
  }
}
