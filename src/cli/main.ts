import { FatalError } from '../core/errors.ts';
import { commandNamed, usage } from './commands.ts';
import { printError } from './output.ts';
import { tuneHeap } from './tune-heap.ts';

/** Runs the command that the arguments name, and ends the process with its status. */
export async function main([name = '', ...args]: readonly string[]): Promise<never> {
  tuneHeap();
  // A reader that has gone away, such as `head`, is no reason to crash, least of all for an agent.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  const status = await run(name, args).catch((error: unknown) => {
    if (!(error instanceof FatalError)) throw error;
    printError(`millrace: ${error.message}`);
    return 1;
  });
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
  process.exit(status);
}

async function run(name: string, args: string[]): Promise<number> {
  if (name) return (await commandNamed(name).load()).default(args);
  process.stderr.write(usage());
  return 1;
}
