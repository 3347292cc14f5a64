import { projectPath } from '../../test/support/child.ts';

/** One command line, timed from its start to its exit. */
export interface Trial {
  readonly name: string;
  /** The lines, rows, files or flows that it works through. */
  readonly size: number;
  /** Called for each run, with a name that no other run has. */
  args(run: string): readonly string[];
  /** Whether the command did its work. */
  isRight(output: string, run: string): boolean | Promise<boolean>;
  /** Flume or Sqoop, if it takes the same arguments. */
  readonly peer?: string;
}

export const MILLRACE = projectPath('bin/millrace');

export const countOf = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;
