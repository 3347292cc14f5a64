import { FatalError, messageOf } from '../../core/errors.ts';
import type { Json } from '../../core/json.ts';
import { type Checkpoint, InDoubtError, type JobContext, type Outcome, withSettings } from '../sqoop/tool.ts';
import type { JobStore, Run, SavedJob } from './store.ts';
import { nextRun } from './timetable.ts';
import type { Tools } from './tool.ts';
import { overridden } from './words.ts';

const KEPT_RUNS = 50;
const KEPT_ERROR_CHARACTERS = 1000;

export interface Execution {
  readonly store: JobStore;
  readonly tools: Tools;
  readonly name: string;
  /** Flags that replace the saved ones, for this run. */
  readonly words: readonly string[];
  /** The scheduler is asking, and somebody may have run the job since it looked. */
  readonly onlyIfDue: boolean;
}

/** Runs a job, and records the run. The caller holds the job. */
export async function execute(
  { store, tools, name, words, onlyIfDue }: Execution,
  outer: JobContext,
): Promise<Outcome> {
  const { clock, secrets } = outer;
  let job = await store.read(name);
  const due = onlyIfDue
    ? nextRun(job, job.schedule.after === undefined ? undefined : await store.find(job.schedule.after))
    : undefined;
  if (onlyIfDue && !(due && due.atMs <= clock.now())) return {};
  const given = overridden((await tools.load(job.tool)).flags, job.args, words);
  const save = async (change: Partial<SavedJob>): Promise<void> => {
    // If the write fails it may yet have happened, so later ones must not take it back.
    job = { ...job, ...change };
    await store.write(job);
  };
  const run: Run = { trigger: due?.trigger ?? 'hand', attempt: due?.attempt ?? 1, startedAtMs: clock.now() };
  const earlier = job.runs.slice(0, KEPT_RUNS - 1);
  const ended = (end: Partial<Run>) => ({ runs: [{ ...run, endedAtMs: clock.now(), ...end }, ...earlier] });
  await save({ runs: [run, ...earlier] });

  const context = { ...outer, stateDirectory: store.folderOf(name) };
  const checkpoint: Checkpoint = {
    lastValue: given.lastValue ?? job.lastValue,
    prepare: ({ lastValue = job.lastValue, publication }) => save({ lastValue, publication }),
  };
  try {
    // From anywhere else, a relative path would send this run's files to another folder than the earlier ones.
    await outer.disk.makeDirectory(job.directory);
    process.chdir(job.directory);
    if (job.publication !== undefined) {
      await finishPublication(job.publication, withSettings(context, given.settings));
      // That was all that the failed attempt had left to do. An import that is not incremental would add its rows again.
      const isDone = run.trigger === 'retry';
      await save({ publication: undefined, ...(isDone && ended({})) });
      if (isDone) return {};
    }
    await store.clearFolderOf(name);
    const outcome = await tools.run(job.tool, given.words, { ...context, checkpoint });
    await save({
      ...ended({ rows: outcome.rows }),
      publication: undefined,
      lastValue: outcome.lastValue ?? job.lastValue,
    });
    return outcome;
  } catch (error) {
    const message = secrets.mask(messageOf(error)).slice(0, KEPT_ERROR_CHARACTERS);
    await save(ended({ error: message, isInDoubt: error instanceof InDoubtError }));
    throw error;
  }
}

/** Puts in place what an earlier run had moved the last value for. */
async function finishPublication(publication: Json, context: JobContext): Promise<void> {
  context.log.info('finishing the output of the run before');
  const { publish } = await import('../import/publication.ts');
  await publish(publication, context).catch((error: unknown) => {
    throw new FatalError(`cannot finish the output of the run before: ${messageOf(error)}`);
  });
}
