/** Copies of the built agent that each lack one safeguard. A checker that passes one of them proves nothing. */
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { projectPath } from '../test/support/child.ts';
import { type Failure, runSimulated } from './simulated.ts';

const MOST_SCHEDULES = 5000;
const COPIED = ['bin', 'dist', 'package.json', 'campaign', 'test/simulation', 'test/support'];
const LINKED = ['node_modules', 'src'];

/** The file in dist/, the text to remove from it, and what takes its place. */
export const MUTANTS: Record<string, [file: string, text: RegExp, replacement?: string]> = {
  'channel-sync': ['storage/disk-queue/writer.js', /await file\.sync\(\);/],
  'channel-directory-sync': ['storage/disk-queue/writer.js', /await disk\.syncDirectory\(directory\);/],
  'journal-sync': ['core/journal.js', /(?<=tail\.position\);\s+)await file\.sync\(\);/],
  'sink-sync': ['storage/local-file-system.js', /await this\.file\.sync\(\);/],
  'sink-directory-sync': ['storage/local-file-system.js', /await this\.disk\.syncDirectory\(dirname\(this\.path\)\);/],
  'rename-directory-sync': ['storage/local-file-system.js', /await this\.disk\.syncDirectory\(dirname\(finalPath\)\);/],
  'recovery-cut': ['storage/local-file-system.js', /await file\.truncate\(size\);/],
  'range-check': ['engine/ledger.js', /batch\.missingFrom\(admitted\)/, '[batch]'],
};

/** The new content of the mutant's file. */
export function mutated(name: string): string {
  const [file, text, replacement = ';'] = MUTANTS[name];
  const parts = readFileSync(projectPath(`dist/${file}`), 'utf8').split(text);
  if (parts.length !== 2)
    throw new Error(`mutant ${name}: dist/${file} has ${text} ${parts.length - 1} times, not once`);
  return parts.join(replacement);
}

/** Gives `use` the root of a scratch copy of the package. */
export async function withMutant<T>(name: string, use: (root: string) => Promise<T>): Promise<T> {
  const content = mutated(name);
  const root = mkdtempSync(join(tmpdir(), 'millrace-mutant-'));
  try {
    for (const path of COPIED) cpSync(projectPath(path), join(root, path), { recursive: true });
    for (const path of LINKED) symlinkSync(projectPath(path), join(root, path));
    writeFileSync(join(root, 'dist', MUTANTS[name][0]), content);
    return await use(root);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

const isLossOrRepeat = ({ message }: Failure): boolean => /^(lost|repeated) in /.test(message);

/** Runs the simulation on each mutant, from seed 1 until the checker reports a loss or a repeat. */
export async function huntMutants({ workers }: { workers: number }) {
  const verdicts: { name: string; caughtAfter: number | undefined; message: string }[] = [];
  for (const name of Object.keys(MUTANTS)) {
    const isEnough = ({ failures }) => failures.some(isLossOrRepeat);
    const { failures } = await withMutant(name, (root) =>
      runSimulated({ firstSeed: 1, count: MOST_SCHEDULES, workers, root, isEnough }),
    );
    const first = failures.find(isLossOrRepeat);
    verdicts.push({
      name,
      caughtAfter: first?.seed,
      message: first?.message ?? `survived ${MOST_SCHEDULES} schedules`,
    });
  }
  return verdicts;
}
