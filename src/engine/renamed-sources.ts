import { join } from 'node:path';
import type { Plan, PlannedSource } from '../config/plan.ts';
import { namesIn, removeDurably } from '../core/files.ts';
import { Journal } from '../core/journal.ts';
import type { Platform } from '../core/platform.ts';
import { stateFolderOf } from './leftovers.ts';
import type { SourceComponent } from './source.ts';
import { BOOK_NAME, StreamBook } from './stream-book.ts';

export function identityOf({ declaration, settings }: PlannedSource): string | undefined {
  return (declaration as SourceComponent).identity?.(settings);
}

/** Gives a source that has no state yet the streams of one that has left the config, and had its identity. */
export async function followRename(
  source: PlannedSource,
  plan: Plan,
  platform: Platform,
  stateDirectory: string,
): Promise<void> {
  const { disk, log } = platform;
  const identity = identityOf(source);
  if (identity === undefined) return;
  const inUse = new Set(plan.sources.map(stateFolderOf));
  const home = join(stateDirectory, stateFolderOf(source));
  for (const name of await namesIn(disk, join(stateDirectory, 'sources'))) {
    const former = join(stateDirectory, 'sources', name);
    if (inUse.has(join('sources', name)) || !name.endsWith(`.${source.declaration.type}`)) continue;
    if (!(await StreamBook.handOver(platform, former, home, identity))) continue;
    // What else it kept there, such as a position file, would mislead the next source of that name.
    const stale = (await namesIn(disk, former)).filter((file) => !Journal.filesOf(BOOK_NAME).includes(file));
    for (const file of stale) await removeDurably(disk, join(former, file));
    return log.info(`source ${source.name} goes on where source ${name} stopped`);
  }
}
