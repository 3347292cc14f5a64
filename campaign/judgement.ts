/** The end of a trial, once its feeds have stopped. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Destination } from './destinations.ts';
import { exclusively } from './peers.ts';
import type { Trial } from './trial.ts';

const QUIET_MS = 1000;

/** Everything has to arrive without the help of a stop, and is judged after one. Throws what is wrong. */
export async function judge(trial: Trial): Promise<void> {
  const breaches: string[] = [];
  await trial
    .until('the last events', async () => (await isQuiet(trial)) && hasArrived(trial))
    .catch((error) => breaches.push(error.message));
  for (const agent of trial.agents) await agent.stop();
  for (const destination of trial.destinations) breaches.push(...(await breachesAt(trial, destination)));
  if (breaches.length > 0) throw new Error(breaches.join('; '));
}

async function isQuiet({ agents }: Trial): Promise<boolean> {
  const counts = async () => `${await Promise.all(agents.map((agent) => agent.delivered()))}`;
  const before = await counts();
  await delay(QUIET_MS);
  return before === (await counts());
}

async function hasArrived({ destinations, checker, peer }: Trial): Promise<boolean> {
  for (const { unfinished, read, guarantee } of destinations) {
    if ((await unfinished?.())?.length) return false;
    // A file may be renamed under the reader.
    const events = await exclusively(peer, read).catch(() => []);
    if (checker.judge(events, guarantee).lost > 0) return false;
  }
  return true;
}

async function breachesAt({ checker, verdicts, folder, peer }: Trial, destination: Destination) {
  const { name, guarantee, read, unfinished } = destination;
  const events = await exclusively(peer, read);
  const verdict = checker.judge(events, guarantee);
  verdicts.set(destination, verdict);
  if (verdict.breaches.length > 0) writeFileSync(join(folder, `${name}.found`), events.join('\n'));
  const unpublished = ((await unfinished?.()) ?? []).map((file) => `${file} is not published`);
  return [...verdict.breaches, ...unpublished].map((breach) => `${name}: ${breach}`);
}
