import type { ComponentContext } from '../../engine/component.ts';
import type { Evidence } from '../../engine/evidence.ts';
import { rememberedDirectories } from '../../engine/shared/file-channel/data-directories.ts';
import { examine as examineOverflow, readLedger } from '../../engine/shared/file-channel/examine.ts';
import { examineSaved } from '../../engine/shared/saved-backlog.ts';

export async function* examine(configured: readonly string[], context: ComponentContext): AsyncGenerator<Evidence> {
  const directories = (await rememberedDirectories(context)) ?? configured;
  yield* examineSaved(await readLedger(directories, context), context);
  yield* examineOverflow(directories, context);
  yield { kind: 'note', message: 'only what was spilled or saved is on disk: "millrace top" shows what is in memory' };
}
