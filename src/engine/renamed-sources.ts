import { join } from 'node:path';
import type { Plan, PlannedSource } from '../config/plan.ts';
import { namesIn } from '../core/files.ts';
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
    // A position file goes with the streams: if the rename is undone, one that is missing would have all read again.
    const others = (await namesIn(disk, former)).filter((file) => !Journal.filesOf(BOOK_NAME).includes(file));
    for (const file of others) await disk.rename(join(former, file), join(home, file));
    for (const folder of [home, former]) await disk.syncDirectory(folder);
    return log.info(`source ${source.name} goes on where source ${name} stopped`);
  }
}
