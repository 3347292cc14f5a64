/** The half of the campaign with real processes. */
import { mkdirSync, mkdtempSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { freePorts } from '../test/support/hdfs-cluster.ts';
import { FLOWS } from './flows.ts';
import { PEERS } from './peers.ts';
import { Trial } from './trial.ts';

const MUTANT_KILLS = 12;

export interface Options {
  readonly flows: readonly string[];
  readonly seed: number;
  /** Shared evenly among the flows. */
  readonly kills: number;
  readonly rate: number;
  /** The package under test. */
  readonly root: string;
  readonly dir: string;
}

/** One peer runs at a time, with all its flows side by side. `onEnd` hears of each flow as it ends. */
export async function runReal(options: Options, onEnd: (trial: Trial) => void = () => {}): Promise<Trial[]> {
  const { flows, dir } = options;
  const kills = Math.ceil(options.kills / flows.length);
  mkdirSync(dir, { recursive: true });
  const directory = mkdtempSync(join(resolve(dir), 'millrace-campaign-'));
  const trials: Trial[] = [];
  for (const [peerName, start] of Object.entries(PEERS)) {
    const names = flows.filter((name) => FLOWS[name].peer === peerName);
    if (names.length === 0) continue;
    const peer = await start();
    process.on('exit', peer.stop);
    let port = await freePorts();
    const run = async (name: string) => {
      const trial = new Trial(name, { ...options, kills, directory, peer, newPort: () => port++ });
      trials.push(trial);
      await trial.run(FLOWS[name]);
      onEnd(trial);
    };
    await Promise.all(names.map(run));
    process.off('exit', peer.stop);
    for (const gate of peer.gates) gate.stop();
    await peer.stop();
  }
  if (readdirSync(directory).length === 0) rmdirSync(directory);
  return trials;
}

/** For a package that lacks its range check. Resolves to the checker's complaint of repeats, if it has one. */
export async function huntRepeats(options: Omit<Options, 'flows' | 'kills'>): Promise<string | undefined> {
  const [{ verdicts, failure, folder }] = await runReal({ ...options, flows: ['fan-out'], kills: MUTANT_KILLS });
  if (![...verdicts.values()].some(({ repeated }) => repeated > 0)) return undefined;
  rmSync(dirname(folder), { recursive: true });
  return failure;
}
