import { table } from '../bench/report.ts';
import type { Trial } from './trial.ts';

export const whole = (value: number): string => value.toLocaleString('en');

/** As in "agent 3, broker 1". */
function tally(names: readonly string[]): string {
  const counted = (name: string) => `${name} ${whole(names.filter((each) => each === name).length)}`;
  return [...new Set(names)].sort().map(counted).join(', ') || 'none';
}

export function outcomeOf({ name, kills, failure, folder }: Trial): string {
  return `${name}: ${kills.length} kills, ${failure ? `FAILED: ${failure}\n  Its files and logs are in ${folder}` : 'passed'}`;
}

export function realReport(trials: readonly Trial[]): string[] {
  const kills = trials.flatMap((trial) => trial.kills);
  const rows = trials.flatMap(({ name, verdicts, checker, kills }) =>
    [...verdicts].map(([destination, { lost, repeated }]) => [
      `${name} to ${destination.name}`,
      destination.guarantee,
      ...[kills.length, checker.owed, lost, repeated].map(whole),
    ]),
  );
  return [
    ...table([['flow', 'promise', 'kills', 'events', 'lost', 'repeated'], ...rows]),
    '',
    `Events: ${whole(trials.reduce((sum, { checker }) => sum + checker.owed, 0))}`,
    `Kills: ${whole(kills.length)}`,
    `  by victim: ${tally(kills.map(({ victim }) => victim))}`,
    `  by moment: ${tally(kills.map(({ moment }) => moment))}`,
    `Other faults: ${tally(trials.flatMap(({ faults }) => faults))}`,
    ...(trials.every(({ disk }) => disk.canFill) ? [] : ['Full disks were SKIPPED: this user may not mount a tmpfs.']),
  ];
}
