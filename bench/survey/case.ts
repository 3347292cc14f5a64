import type { Side } from '../agent.ts';
import type { Folders, Keys } from '../configs.ts';
import type { Lines } from '../input.ts';

/** An input is one piece of a log over and over, so that a run may end anywhere and still be checked. */
export interface Piece {
  readonly lines: readonly string[];
  /** A file of the piece alone. */
  readonly path: string;
  /** How many events the whole input has. */
  readonly total: number;
  /** The batch size at which Flume does best. */
  readonly batch: number;
}

/** What a case is given for one run. */
export interface Setting extends Folders {
  readonly side: Side;
  readonly piece: Piece;
  /** A free port. */
  readonly port: number;
  /** Puts the whole input into the `input` folder, and gives its path. */
  file(format?: FileFormat): string;
}

export type FileFormat = (lines: readonly string[]) => { head: Buffer; repeated: Buffer };

/** The parts of an agent. Left out, they are TAILDIR, a memory channel and `file_roll`, with large batches. */
export interface Parts {
  readonly source?: Keys;
  readonly interceptors?: readonly Keys[];
  readonly channel?: Keys;
  readonly sink?: Keys;
  /** With a selector, there are two channels. With either, there are two sinks, for the folders `k1` and `k2`. */
  readonly selector?: Keys;
  readonly processor?: Keys;
}

export interface Stage extends Parts {
  /** A second agent, which listens on `port`, and is counted too. */
  readonly collector?: Parts;
  /** A command in place of the agent. Its `collector` is Millrace for both sides, and is not counted. */
  readonly command?: readonly string[];
  /** Plays the sender or the receiver until the run ends. */
  peer?(ending: AbortSignal): Promise<void>;
  /** The arguments of `programs/floor.js`. */
  readonly floor?: readonly (string | number)[];
}

/** Gives the content of an output file as records, each followed by LF. */
export type Reader = (path: string) => AsyncIterable<Buffer>;

export interface Case {
  /** Generates the input, in place of the access log. */
  readonly lines?: (seed: number) => Lines;
  /** The size of the input, if it is less than the usual. */
  readonly mostEvents?: number;
  stage(setting: Setting): Stage;
  /** The records that a line becomes, by folder. By default it is itself, in the output folder. */
  readonly expected?: (line: string) => Readonly<Record<string, string | Buffer>>;
  readonly read?: Reader;
  /** `spread`: the lines may be in any of the folders. `lossy`: some may be missing. */
  readonly order?: 'spread' | 'lossy';
  /** In place of the check against the input. It gives the number of events that it found right. */
  verify?(folders: Folders): Promise<number>;
}
