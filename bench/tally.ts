import { Digest, localOutput } from './output.ts';

/** Sums up lines as they are sent, for an output that may have them in any order. */
export class Tally {
  readonly #sent = new Digest(true);

  /** Returns the lines as text. */
  note(lines: readonly string[], folder = '.'): string {
    const text = `${lines.join('\n')}\n`;
    this.#sent.add(folder, Buffer.from(text));
    return text;
  }

  /** Throws unless each folder of `root` has each of its lines once. */
  verify(root: string): Promise<void> {
    return this.#sent.verify(localOutput(root));
  }
}
