import { linkSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { accessLog, finishInput, type Lines, ownLog, writeInput } from '../input.ts';
import type { Workbench } from '../workbench.ts';
import type { FileFormat, Piece } from './case.ts';

export const INPUT_NAME = 'input.log';

const USUAL_LINE_BYTES = 150;
/** About one block of a compressed file. */
const PIECE_BYTES = 900_000;
const LEAST_PIECE_LINES = 4;
const BATCH_BYTES = 2 << 20;
const MOST_BATCH_EVENTS = 10_000;

const asLines: FileFormat = (lines) => ({ head: Buffer.alloc(0), repeated: Buffer.from(`${lines.join('\n')}\n`) });

/** Makes the inputs. They are large, so only the last one is kept. */
export class Supply {
  readonly bytes: number;
  #kept: { readonly piece: Piece; readonly format: FileFormat } | undefined;
  readonly #pieces = new Map<unknown, Piece>();

  constructor(private readonly bench: Workbench) {
    this.bytes = bench.options.events * bench.options.scale * USUAL_LINE_BYTES;
  }

  piece(generate?: (seed: number) => Lines): Piece {
    const { input } = this.bench.options;
    if (!this.#pieces.has(generate)) {
      this.#pieces.set(generate, this.#pieceOf(generate?.(1) ?? (input ? ownLog(input) : accessLog(1))));
    }
    return this.#pieces.get(generate)!;
  }

  link(piece: Piece, folder: string, format = asLines): string {
    const path = join(this.bench.directory, 'whole');
    if (this.#kept?.piece !== piece || this.#kept.format !== format) {
      rmSync(path, { force: true });
      const { head, repeated } = format(piece.lines);
      const file = openSync(path, 'w');
      writeFileSync(file, head);
      for (let left = piece.total; left > 0; left -= piece.lines.length) writeFileSync(file, repeated);
      finishInput(file);
      this.#kept = { piece, format };
    }
    linkSync(path, join(folder, INPUT_NAME));
    return join(folder, INPUT_NAME);
  }

  #pieceOf(next: Lines): Piece {
    const lines: string[] = [];
    for (let size = 0; size < PIECE_BYTES || lines.length < LEAST_PIECE_LINES; size += lines.at(-1)!.length + 1) {
      lines.push(next());
    }
    const each = lines.values();
    const name = join(this.bench.directory, `piece-${this.#pieces.size}`);
    const { path, bytes } = writeInput(name, () => each.next().value!, lines.length);
    const batch = Math.min(Math.ceil((BATCH_BYTES * lines.length) / bytes), MOST_BATCH_EVENTS);
    return { lines, path, batch, total: Math.ceil(this.bytes / bytes) * lines.length };
  }
}
