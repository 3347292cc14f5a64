import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FatalError, messageOf } from '../../core/errors.ts';
import { describeFlags } from '../../jobs/sqoop/arguments.ts';
import { expandOptionsFiles } from '../../jobs/sqoop/options-file.ts';
import type { JobContext } from '../../jobs/sqoop/tool.ts';
import { loadTool, runTool, TOOLS } from '../../jobs/tools.ts';
import { createHost } from '../host.ts';
import { printLines } from '../output.ts';
import { showProgress } from '../sqoop/progress.ts';

const GENERAL_FLAGS = {
  'options-file': { value: 'file', help: 'more of the command line, a word a line' },
  D: { value: 'name=value', help: 'a setting of Hadoop’s or Sqoop’s' },
};

/** Sqoop's whole command line, from the name of the tool on. */
export default async function sqoop(commandLine: string[]): Promise<number> {
  const [name, ...words] = await expandOptionsFiles(commandLine);
  if (name === 'version' || name === '--version') return (await import('./version.ts')).default();
  if (name === undefined || /^(help|--help|-h)$/.test(name)) return help(words[0], name ? 0 : 1);
  if (words.includes('--help')) return help(name, 0);

  const definitions = words.includes('--verbose') ? ['flume.root.logger=DEBUG'] : [];
  const host = await createHost({ confDirectory: undefined, definitions });
  let interruption: AbortSignal | undefined;
  const context: JobContext = {
    ...host,
    log: host.log.about(name),
    // Where files wait for their upload. Only this user can look into it.
    stateDirectory: await mkdtemp(join(tmpdir(), 'millrace-job-')),
    interrupted: () => (interruption ??= listenForInterruption()),
    print: printLines,
    askPassword: async () => (await import('../sqoop/password.ts')).askPassword(),
    progress: showProgress,
  };
  try {
    await runTool(name, words, context);
    return 0;
  } catch (error) {
    if (error instanceof Error && error.stack) context.log.debug(error.stack);
    throw new FatalError(host.secrets.mask(messageOf(error)));
  } finally {
    await rm(context.stateDirectory, { recursive: true, force: true });
  }
}

/** A second signal ends the process at once. */
function listenForInterruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => controller.abort(new FatalError(`interrupted by ${signal}`)));
  }
  return controller.signal;
}

async function help(name: string | undefined, status: number): Promise<number> {
  if (name === undefined) {
    const lines = [...TOOLS].map(([tool, { summary }]) => `  ${tool.padEnd(20)}${summary}\n`);
    process.stdout.write(`Usage: sqoop <tool> [flags]\n\nTools:\n${lines.join('')}\nSee "sqoop help <tool>".\n`);
    return status;
  }
  const flags = describeFlags({ ...(await loadTool(name)).flags, ...GENERAL_FLAGS });
  process.stdout.write(`Usage: sqoop ${name} [flags]\n\nTo ${TOOLS.get(name)!.summary}.\n\n${flags}`);
  return status;
}
