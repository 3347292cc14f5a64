import type { Secrets } from '../../config/secrets.ts';
import type { Json } from '../../core/json.ts';
import type { FileSystemOptions } from '../../storage/file-system-scheme.ts';
import type { Arguments, Flag } from './arguments.ts';

export interface Progress {
  add(rows: number): void;
  end(): void;
}

/** What a saved job keeps of an import. */
export interface Checkpoint {
  /** Stands in for `--last-value`. */
  readonly lastValue?: string | undefined;
  /**
   * Called when all the output is staged and none of it shows. Once it has stored both in one write, the import has
   * happened: `publish` puts the output in place, and may be called again after a crash at any point.
   */
  prepare(next: { lastValue: string | undefined; publication: Json }): Promise<void>;
}

/** What a tool needs of the process that runs it. */
export interface JobContext extends FileSystemOptions {
  /** What the log and the errors mask. */
  readonly secrets: Secrets;
  /** Aborts at SIGINT or SIGTERM, from the first time that it is asked for. */
  interrupted(): AbortSignal;
  /** Writes lines of a result to standard output. Resolves to `false` if the reader has gone. */
  print(lines: readonly string[]): Promise<boolean>;
  askPassword(): Promise<string>;
  /** Shows a bar, on a terminal. */
  progress(expectedRows: number | undefined): Progress;
  readonly checkpoint?: Checkpoint | undefined;
}

/** With the `-D` settings of a command line. */
export function withSettings(context: JobContext, settings: ReadonlyMap<string, string>): JobContext {
  context.secrets.addSystemProperties(settings);
  return { ...context, hadoopSettings: new Map([...(context.hadoopSettings ?? []), ...settings]) };
}

/** A tool failed in a way that leaves open whether its work was done, so running it again may do it twice. */
export class InDoubtError extends Error {
  override readonly name = 'InDoubtError';
}

export interface Outcome {
  readonly rows?: number | undefined;
  readonly lastValue?: string | undefined;
}

export interface Tool<Name extends string = string> {
  readonly flags: Readonly<Record<Name, Flag>>;
  /** Whatever it throws is printed as one line, and the status is 1. */
  run(args: Arguments<Name>, context: JobContext): Promise<Outcome>;
}

export const defineTool = <Name extends string>(tool: Tool<Name>): Tool<Name> => tool;
