import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type Batch, numberedOrigin } from '../../core/batch.ts';
import { readBatchFile, writeBatchFile } from '../../core/batch-file.ts';
import { FatalError, messageOf, unlessMissing } from '../../core/errors.ts';
import { namesIn, removeDurably } from '../../core/files.ts';
import type { ComponentContext } from '../component.ts';
import { DAMAGED_LEDGER, type Evidence } from '../evidence.ts';
import { LEDGER_NAME, Ledger, type LedgerCopy } from '../ledger.ts';

const PREFIX = 'saved-';

const streamOf = (name: string): string => `.${name}`;

/**
 * The events that a stop could not drain. Each file is a replayable stream under its own name, and stays until the
 * ledger has all of it, so a crash after the next start neither loses nor repeats them.
 */
export class SavedBacklog {
  #lastNumber = 0;
  readonly #removals: Promise<void>[] = [];

  constructor(
    private readonly context: ComponentContext,
    private readonly ledger: Ledger,
  ) {}

  async load(): Promise<Batch[]> {
    const { disk, stateDirectory, log } = this.context;
    const names = await savedNames(this.context);
    for (const stream of this.ledger.streams(streamOf(PREFIX))) {
      if (!names.some((name) => streamOf(name) === stream)) this.ledger.forget(stream);
    }
    const unsettled: Batch[][] = [];
    for (const name of names) {
      this.#lastNumber = Number.parseInt(name.slice(PREFIX.length), 10);
      await readBatchFile(disk, join(stateDirectory, name)).then(
        (stored) =>
          unsettled.push(
            this.#admit(
              name,
              stored.map(({ batch }) => batch),
            ),
          ),
        (error: unknown) => log.error(`cannot deliver the events saved at the last stop: ${messageOf(error)}`),
      );
    }
    return unsettled.flat();
  }

  async save(batches: readonly Batch[]): Promise<void> {
    await Promise.all(this.#removals);
    if (batches.length === 0) return;
    const { disk, stateDirectory, log } = this.context;
    const path = join(stateDirectory, `${PREFIX}${String(this.#lastNumber + 1).padStart(6, '0')}-${randomUUID()}`);
    await disk.makeDirectory(stateDirectory);
    await writeBatchFile(
      disk,
      path,
      batches.map((batch) => ({ batch, label: null })),
    );
    log.info(`saved ${batches.reduce((sum, { count }) => sum + count, 0)} events for the next start in ${path}`);
  }

  #admit(name: string, batches: readonly Batch[]): Batch[] {
    const { disk, stateDirectory, log } = this.context;
    const stream = streamOf(name);
    const all = numbered(stream, batches);
    const unsettled = all.flatMap((batch) => this.ledger.admit(batch));
    void this.ledger.whenTaken({ stream, from: 0n, to: all.at(-1)?.origin?.to ?? 0n }).then(() => {
      const removal = removeDurably(disk, join(stateDirectory, name));
      this.#removals.push(removal.catch((error: unknown) => log.warn(messageOf(error))));
    });
    return unsettled;
  }
}

/** What the next start would load. */
export async function* examine(context: ComponentContext): AsyncGenerator<Evidence> {
  const { disk, stateDirectory } = context;
  if (!(await disk.stat(stateDirectory))) {
    throw new FatalError(`channel ${context.name} has never run with its state in ${stateDirectory}`);
  }
  const ledger = await Ledger.read(disk, join(stateDirectory, LEDGER_NAME));
  if (!ledger || ledger.isDamaged) yield DAMAGED_LEDGER;
  yield* examineSaved(ledger, context);
  yield { kind: 'note', message: 'only what a stop has saved is on disk: "millrace top" shows what is in memory' };
}

export async function* examineSaved(
  ledger: LedgerCopy | undefined,
  context: ComponentContext,
): AsyncGenerator<Evidence> {
  const { disk, stateDirectory } = context;
  for (const name of await savedNames(context)) {
    const [path, stream] = [join(stateDirectory, name), streamOf(name)];
    yield { kind: 'file', path, bytes: (await disk.stat(path))?.size ?? 0 };
    try {
      const stored = ((await unlessMissing(readBatchFile(disk, path))) ?? []).map(({ batch }) => batch);
      const waiting = numbered(stream, stored).flatMap((each) =>
        ledger ? each.missingFrom(ledger.taken(stream)) : each,
      );
      for (const batch of waiting) yield { kind: 'waiting', batch };
    } catch (error) {
      if (error instanceof FatalError || (error as NodeJS.ErrnoException).code) throw error;
      yield { kind: 'damage', message: messageOf(error) };
    }
  }
}

async function savedNames({ disk, stateDirectory }: ComponentContext): Promise<string[]> {
  return (await namesIn(disk, stateDirectory)).filter((name) => name.startsWith(PREFIX));
}

function numbered(stream: string, batches: readonly Batch[]): Batch[] {
  let next = 0n;
  return batches.map((batch) => {
    const origin = numberedOrigin(stream, next, batch.count);
    next = origin.to;
    return batch.with({ origin });
  });
}
