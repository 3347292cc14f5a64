/** ORC 0.12: "ORC" | stripes, each of row indexes, streams and a footer | stripe statistics | footer | postscript */
import type { Column } from '../../core/table.ts';
import type { Draft, ValueOf } from '../../protocols/protobuf.ts';
import { type Compress, quickRawDeflate, snappy, zstd } from '../compression/compressors.ts';
import { GroupWriter } from '../table/group-writer.ts';
import { countOf } from '../table/loops.ts';
import { putLong } from '../table/numbers.ts';
import type { TableCodec, TableSpec } from '../table/table-file.ts';
import { tableVector, type Vector, withAllBelow } from '../table/vector.ts';
import { bitStream, type Cuts, type EncodedValues, valueStreams } from './column-streams.ts';
import * as orc from './messages.ts';
import { merge, NO_VALUES, type Summary, statisticsOf, summarise } from './statistics.ts';

const CHUNK_BYTES = 256 << 10;
/** A small file has dozens of such streams, and each call of a compressor would save a few bytes. */
const LEAST_COMPRESSED_BYTES = 128;
const SAMPLE_BYTES = 16 << 10;
const ROW_INDEX_STRIDE = 10_000;
/** Says which mistakes of old writers a file is free of. Hive 2.1 fails on a higher number. */
const WRITER_VERSION = 4;
const COMPRESSORS: Record<TableCodec, Compress | undefined> = { none: undefined, gzip: quickRawDeflate, snappy, zstd };

const ACID_COLUMNS: Column[] = [
  { name: 'operation', type: { kind: 'int32' } },
  { name: 'originalTransaction', type: { kind: 'int64' } },
  { name: 'bucket', type: { kind: 'int32' } },
  { name: 'rowId', type: { kind: 'int64' } },
  { name: 'currentTransaction', type: { kind: 'int64' } },
];
const INSERT = 0;

interface EncodedColumn {
  readonly encoding: EncodedValues['encoding'];
  readonly index: Buffer[];
  readonly streams: { kind: number; chunks: Buffer[] }[];
  readonly summary: Summary;
}

export class OrcWriter extends GroupWriter {
  protected readonly table: Vector;
  /** Every vector, at the number that the file gives its column. */
  readonly #vectors: Vector[];
  readonly #codec: TableCodec;
  readonly #stripes: ValueOf<typeof orc.StripeInformation>[] = [];
  readonly #summaries: Summary[][] = [];

  constructor(spec: TableSpec) {
    super(spec, orc.MAGIC);
    const row: Column = { name: 'row', type: { kind: 'struct', fields: spec.columns } };
    const root = tableVector(spec.acid ? [...ACID_COLUMNS, row] : spec.columns);
    this.table = spec.acid ? root.children.at(-1)! : root;
    this.#vectors = withAllBelow(root);
    this.#codec = spec.compression ?? 'gzip';
  }

  protected async encodeGroup(): Promise<void> {
    const { offset } = this;
    const rows = this.table.slots;
    if (this.spec.acid) this.#identifyRows(this.spec.acid);
    const cuts = Array.from({ length: Math.ceil(rows / ROW_INDEX_STRIDE) }, (_, group) => group * ROW_INDEX_STRIDE);
    const columns = await this.#encode(this.#vectors[0]!, [...cuts, rows]);
    const indexes = columns.map(({ index }, column) => ({
      kind: orc.Stream.ROW_INDEX,
      column,
      length: this.emit(index),
    }));
    const indexLength = this.offset - offset;
    const data = columns.flatMap(({ streams }, column) =>
      streams.map(({ kind, chunks }) => ({ kind, column, length: this.emit(chunks) })),
    );
    const dataLength = this.offset - offset - indexLength;
    const encodings = columns.map(({ encoding }) => encoding);
    const footer = orc.StripeFooter.encode({ streams: [...indexes, ...data], encodings, zone: 'UTC' });
    this.#stripes.push({
      offset,
      indexLength,
      dataLength,
      footerLength: this.emit(await this.#compress(footer)),
      rows,
    });
    this.#summaries.push(columns.map(({ summary }) => summary));
  }

  protected async encodeTail(): Promise<void> {
    const vectors = this.#vectors;
    const statistics = (summaries: Summary[]) => summaries.map((each, id) => statisticsOf(vectors[id]!.type, each));
    const totals = vectors.map((_, id) => this.#summaries.map((stripe) => stripe[id]!).reduce(merge, NO_VALUES));
    const metadata = { ...(this.spec.acid && this.#acidMetadata(this.spec.acid)), ...this.spec.metadata };
    const footer = orc.Footer.encode({
      headerLength: orc.MAGIC.length,
      contentLength: this.offset,
      stripes: this.#stripes,
      types: vectors.map((vector) => this.#typeOf(vector)),
      metadata: Object.entries(metadata).map(([name, value]) => ({ name, value })),
      rows: this.rowsBefore,
      statistics: statistics(totals),
      rowIndexStride: ROW_INDEX_STRIDE,
      calendar: orc.PROLEPTIC_GREGORIAN,
    });
    const stripes = this.#summaries.map((stripe) => ({ columns: statistics(stripe) }));
    const postScript = orc.PostScript.encode({
      metadataLength: this.emit(await this.#compress(orc.Metadata.encode({ stripes }))),
      footerLength: this.emit(await this.#compress(footer)),
      codec: orc.CODECS.indexOf(this.#codec),
      chunkBytes: CHUNK_BYTES,
      version: [0, 12],
      writerVersion: WRITER_VERSION,
      magic: orc.MAGIC.toString(),
    });
    this.emit([postScript, Buffer.of(postScript.length)]);
  }

  /** The vector and all below it, one after the other, so that only one's streams lie about uncompressed. */
  async #encode(vector: Vector, slotCuts: Cuts): Promise<EncodedColumn[]> {
    const hasNulls = vector.values < vector.slots;
    const cuts = hasNulls ? valueCuts(vector, slotCuts) : slotCuts;
    const { encoding, streams: plain } = valueStreams(vector, cuts);
    if (hasNulls) plain.unshift(bitStream(orc.Stream.PRESENT, vector.present, slotCuts));
    const streams = await Promise.all(
      plain.map(async ({ kind, bytes }) => ({ kind, chunks: await this.#compress(bytes, !vector.text) })),
    );
    const groups = cuts
      .slice(1)
      .map((to, group) => summarise(vector, cuts[group]!, to, slotCuts[group + 1]! - slotCuts[group]!));
    const entries = groups.map((summary, group) => ({
      positions: plain.flatMap(({ marks }, stream) => this.#position(marks[group], streams[stream]!.chunks)),
      statistics: statisticsOf(vector.type, summary),
    }));
    const index = await this.#compress(orc.RowIndex.encode({ entries }));
    const columns = [{ encoding, index, streams, summary: groups.reduce(merge) }];
    const childCuts = vector.type.kind === 'struct' ? cuts : cuts.map((value) => vector.startOf(value));
    for (const child of vector.children) columns.push(...(await this.#encode(child, childCuts)));
    return columns;
  }

  /** In a compressed stream, an offset becomes that of a chunk and one inside it. */
  #position(mark: readonly number[] | undefined, chunks: readonly Buffer[]): readonly number[] {
    if (!mark || this.#codec === 'none') return mark ?? [];
    const [offset = 0, ...skips] = mark;
    const before = chunks.slice(0, Math.floor(offset / CHUNK_BYTES));
    return [before.reduce((sum, chunk) => sum + chunk.length, 0), offset % CHUNK_BYTES, ...skips];
  }

  /** Each chunk begins with three bytes: twice its length, plus one if it is stored as it was. */
  async #compress(bytes: Buffer, isNumbers = false): Promise<Buffer[]> {
    const compress = COMPRESSORS[this.#codec];
    if (!compress) return [Buffer.from(bytes)];
    const chunk = async (_: unknown, index: number): Promise<Buffer> => {
      const original = bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES);
      const isFutile =
        original.length < LEAST_COMPRESSED_BYTES ||
        (isNumbers && this.#codec === 'gzip' && !(await isWorthDeflating(original)));
      const compressed = isFutile ? original : await compress(original);
      const content = compressed.length < original.length ? compressed : original;
      const head = Buffer.allocUnsafe(3);
      head.writeUIntLE(2 * content.length + Number(content === original), 0, 3);
      return Buffer.concat([head, content]);
    };
    return Promise.all(Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, chunk));
  }

  #typeOf({ type, children }: Vector): Draft<ValueOf<typeof orc.Type>> {
    return {
      kind: orc.KINDS.indexOf(type.kind as (typeof orc.KINDS)[number]),
      subtypes: children.map((child) => this.#vectors.indexOf(child)),
      fieldNames: type.kind === 'struct' ? children.map(({ name }) => name) : [],
      ...(type.kind === 'decimal' && { precision: type.precision, scale: type.scale ?? 0 }),
    };
  }

  #identifyRows({ writeId, bucket }: NonNullable<TableSpec['acid']>): void {
    const root = this.#vectors[0]!;
    const rows = this.table.slots;
    root.slots = root.values = 0;
    for (let row = 0; row < rows; row++) root.addSlot();
    [INSERT, writeId, bucket, undefined, writeId].forEach((constant, column) => {
      const vector = root.children[column]!;
      vector.clear();
      for (let row = 0; row < rows; row++) {
        const at = vector.addSlot();
        const value = constant ?? this.rowsBefore + row;
        if (vector.width === 1) vector.words[at] = value;
        else putLong(vector.words, at, value | 0, value);
      }
    });
  }

  /** Hive finds a row by the last key of each stripe. */
  #acidMetadata({ writeId, bucket }: NonNullable<TableSpec['acid']>): Record<string, string> {
    let lastRow = -1;
    const lastKeys = this.#stripes.map(({ rows }) => {
      lastRow += rows;
      return `${writeId},${bucket},${lastRow};`;
    });
    return {
      'hive.acid.key.index': lastKeys.join(''),
      'hive.acid.stats': `${this.rowsBefore},0,0`,
      'hive.acid.version': '2',
    };
  }
}

function valueCuts({ present }: Vector, slotCuts: Cuts): Cuts {
  let values = 0;
  return slotCuts.map((cut, group) => {
    values += countOf(present, 1, slotCuts[group - 1] ?? 0, cut);
    return values;
  });
}

/** Deflating packed numbers is slow, and a sample tells whether it would save a sixth of them. */
async function isWorthDeflating(numbers: Buffer): Promise<boolean> {
  if (numbers.length < 4 * SAMPLE_BYTES) return true;
  const sample = numbers.subarray(numbers.length >> 1).subarray(0, SAMPLE_BYTES);
  return (await quickRawDeflate(sample)).length < (SAMPLE_BYTES * 5) / 6;
}
