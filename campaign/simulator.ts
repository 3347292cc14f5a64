/** A worker of `runSimulated`. Run by hand with a seed, it repeats that schedule and prints what the agents logged. */
import { simulateFileChannel } from '../test/simulation/file-channel-model.ts';
import { simulateJournal } from '../test/simulation/journal-model.ts';
import { LONG, Scenario, SHORT } from '../test/simulation/scenario.ts';
import { simulateTakeOver } from '../test/simulation/take-over-model.ts';

/** One seed in so many is long, and also runs the simulations of single parts. */
const LONG_EVERY = 1000;
const PARTS = {
  'the journal': simulateJournal,
  'the file channel': simulateFileChannel,
  "Flume's logs": simulateTakeOver,
};

/** It would have ended a real agent. */
let unheard: unknown;
process.on('unhandledRejection', (error) => {
  unheard ??= error;
});

async function run(seed: number) {
  const isLong = seed % LONG_EVERY === 0;
  const scenario = new Scenario(seed, isLong ? LONG : SHORT);
  unheard = undefined;
  try {
    await scenario.run();
    if (isLong) scenario.count('long schedules');
    for (const [part, simulate] of isLong ? Object.entries(PARTS) : []) {
      await simulate(seed);
      scenario.count(`further runs of ${part} alone`);
    }
    return { scenario, error: unheard };
  } catch (error) {
    return { scenario, error };
  }
}

if (process.send) {
  // Every abort makes an error, and nobody reads its stack here.
  Error.stackTraceLimit = 0;
  process.on('message', async (seeds: number[]) => {
    const outcomes = [];
    for (const seed of seeds) {
      const { scenario, error } = await run(seed);
      outcomes.push({ seed, counts: scenario.counts, message: error && `${error.message}` });
    }
    process.send({ outcomes, usage: process.cpuUsage() });
  });
} else {
  const { scenario, error } = await run(Number(process.argv[2]));
  console.log([JSON.stringify(scenario.layout), ...scenario.logged].join('\n'));
  if (error) throw error;
}
