import { table } from '../bench/report.ts';
import type { Simulated } from './simulated.ts';
import type { Trial } from './trial.ts';

const MOST_FAILURES = 10;

export const whole = (value: number): string => value.toLocaleString('en');

/** As in "agent 3, broker 1". */
function tally(names: readonly string[]): string {
  const counted = (name: string) => `${name} ${whole(names.filter((each) => each === name).length)}`;
  return [...new Set(names)].sort().map(counted).join(', ') || 'none';
}

export function outcomeOf({ name, kills, failure, folder, setting }: Trial): string {
  if (failure === undefined) return `${name}: passed ${kills.length} kills`;
  const flags = `--seed ${setting.seed} --kills ${setting.kills} --rate ${setting.rate} --schedules 0`;
  return [
    `${name}: FAILED after ${kills.length} kills: ${failure}`,
    `Its files and logs are in ${folder}`,
    `To repeat it: npm run campaign -- ${name} ${flags}`,
  ].join('\n  ');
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

export function simulatedReport({ schedules, counts, failures }: Simulated): string[] {
  const rows = Object.entries({ schedules, ...counts, failures: failures.length });
  return [
    ...table(rows.map(([name, count]) => [name, whole(count)])),
    ...failures
      .slice(0, MOST_FAILURES)
      .map(({ seed, message, repeat }) => `Seed ${seed} FAILED: ${message}\n  To repeat it: ${repeat}`),
  ];
}
