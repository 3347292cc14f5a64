import type { Column, Rows } from '../../core/table.ts';
import { type Input, readBytes } from '../input.ts';

export const TABLE_FORMATS = ['parquet', 'orc'] as const;
export const TABLE_CODECS = ['none', 'snappy', 'gzip', 'zstd'] as const;
export type TableCodec = (typeof TABLE_CODECS)[number];

/** All that decides a file's bytes, besides its rows. It is plain JSON. */
export interface TableSpec {
  readonly format: (typeof TABLE_FORMATS)[number];
  readonly columns: readonly Column[];
  /** By default snappy for Parquet and gzip, which it calls ZLIB, for ORC. */
  readonly compression?: TableCodec | undefined;
  /** For the footer. */
  readonly metadata?: Readonly<Record<string, string>> | undefined;
  /** ORC only: the rows are inserts into a transactional table of Hive. `bucket` is the encoded bucket property. */
  readonly acid?: { readonly writeId: number; readonly bucket: number } | undefined;
  /** How many bytes of values are held in memory to make a row group or a stripe. */
  readonly groupBytes?: number | undefined;
}

/** Turns rows into the bytes of one file. Calls never overlap, and after one has failed there are no more. */
export interface TableWriter {
  /** Keeps no view of the rows. Rejects, naming the column, if a cell does not fit its type. */
  write(rows: Rows): Promise<Buffer[]>;
  /** The rest of the file. */
  finish(): Promise<Buffer[]>;
}

/** A file that is being read. */
export interface TableFile {
  readonly columns: readonly Column[];
  /** From the footer. */
  readonly metadata?: Readonly<Record<string, string>>;
  rows(): AsyncIterable<Rows>;
}

export async function openTableWriter(
  spec: TableSpec,
): Promise<TableWriter & { writePacked(bytes: Buffer, totalBytes: number): Promise<Buffer[]> }> {
  if (spec.format === 'orc') return new (await import('../orc/writer.ts')).OrcWriter(spec);
  return new (await import('../parquet/writer.ts')).ParquetWriter(spec);
}

/** Which format the first four bytes of a file show, if any. */
function tableFormatIn(head: Buffer): TableSpec['format'] | undefined {
  if (head.toString('latin1', 0, 4) === 'PAR1') return 'parquet';
  return head.toString('latin1', 0, 3) === 'ORC' ? 'orc' : undefined;
}

/** Reads the footer of a Parquet or ORC file. Positions of `input` are read in any order. */
export async function readTableFile(input: Input, size: number): Promise<TableFile> {
  const format = tableFormatIn(await readBytes(input, 0, Math.min(size, 4)));
  if (!format) throw new Error('the file is neither Parquet nor ORC');
  if (format === 'orc') return (await import('../orc/reader.ts')).readOrc(input, size);
  return (await import('../parquet/reader.ts')).readParquet(input, size);
}
