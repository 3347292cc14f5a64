import { mayGoUnheard } from '../core/async.ts';
import type { Batch } from '../core/batch.ts';
import { discard } from '../core/discard.ts';
import { partitionPoint } from '../core/ranges.ts';
import type { FileEncoder, FileFormat } from './file-format.ts';

/** Enough to keep the compressing threads busy while the oldest block is written out. */
const MOST_BLOCKS_UNDER_WAY = 4;
/** Headers do not count towards a block's size, so tiny events need a limit of their own. */
const MOST_BLOCK_EVENTS = 32_768;

/** Encodes one block of a file, from batches that are all lines. Calls are made in order, but may overlap. */
export type EncodeBlock = (batches: readonly Batch[], isFirst: boolean) => Buffer[] | Promise<Buffer[]>;

/** A format as a run of blocks, after any of which the file may end. */
export interface BlockFormat extends Omit<FileFormat, 'open'> {
  /** How many bytes of events make a block. With 0, every batch is one. */
  readonly blockBytes: number;
  /** A block is its lines and nothing else. */
  readonly isBareLines?: boolean;
  startFile(): EncodeBlock;
}

export function asFileFormat({ blockBytes, isBareLines = false, startFile, ...format }: BlockFormat): FileFormat {
  return {
    ...format,
    open: () =>
      blockBytes === 0 ? new DirectEncoder(startFile(), isBareLines) : new GatheringEncoder(startFile(), blockBytes),
  };
}

class DirectEncoder implements FileEncoder {
  #blocks = 0;
  /** Of scattered lines. Left to the collector, each would be written to memory that the cache has never seen. */
  readonly #copies: Buffer[] = [];

  constructor(
    private readonly encodeBlock: EncodeBlock,
    private readonly isBareLines: boolean,
  ) {}

  async encode(batch: Batch): Promise<Buffer[]> {
    if (batch.count === 0) return [];
    if (!this.isBareLines) return this.encodeBlock([batch.asLines()], this.#blocks++ === 0);
    const views = batch.lineViews();
    if (views) return views;
    const copy = batch.copyLines();
    this.#copies.push(copy);
    return [copy];
  }

  written(): void {
    for (const copy of this.#copies.splice(0)) discard(copy);
  }

  async endBlock(): Promise<Buffer[]> {
    return [];
  }
}

class GatheringEncoder implements FileEncoder {
  #blocks = 0;
  #held: Batch[] = [];
  #heldBytes = 0;
  #heldEvents = 0;
  readonly #underWay: Promise<Buffer[]>[] = [];

  constructor(
    private readonly encodeBlock: EncodeBlock,
    private readonly blockBytes: number,
  ) {}

  async encode(batch: Batch): Promise<Buffer[]> {
    const lines = batch.asLines();
    const output: Buffer[] = [];
    for (let row = 0; row < lines.count; ) {
      row = this.#hold(lines, row);
      if (this.#heldBytes >= this.blockBytes || this.#heldEvents === MOST_BLOCK_EVENTS) this.#startBlock();
      if (this.#underWay.length > MOST_BLOCKS_UNDER_WAY) output.push(...(await this.#underWay.shift()!));
    }
    return output;
  }

  async endBlock(): Promise<Buffer[]> {
    if (this.#held.length > 0) this.#startBlock();
    return (await Promise.all(this.#underWay.splice(0))).flat();
  }

  /** Holds rows up to the one that fills the block, and returns the next. */
  #hold(lines: Batch, from: number): number {
    const full = lines.starts[from]! + this.blockBytes - this.#heldBytes;
    const filling = partitionPoint(lines.count, (row) => lines.ends[row]! + 1 < full);
    const to = Math.min(filling + 1, lines.count, from + MOST_BLOCK_EVENTS - this.#heldEvents);
    const part = lines.slice(from, to);
    this.#held.push(part);
    this.#heldBytes += part.extent.length;
    this.#heldEvents += part.count;
    return to;
  }

  #startBlock(): void {
    this.#underWay.push(mayGoUnheard(Promise.resolve(this.encodeBlock(this.#held, this.#blocks++ === 0))));
    this.#held = [];
    this.#heldBytes = 0;
    this.#heldEvents = 0;
  }
}
