import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { withAgents } from '../agent.ts';
import { agentConfig, fileRollSink, memoryChannel, taildir } from '../configs.ts';
import { costsOf, growth } from '../growth.ts';
import { accessLog } from '../input.ts';
import { countDown } from '../observe.ts';
import { Tally } from '../tally.ts';

const LINES_A_FILE = 10;
/** Lets the last positions be stored before the idling is timed. */
const REST_MS = 2_000;
const IDLE_MS = 5_000;

export default growth({
  summary: 'TAILDIR of many files in one folder: the first start, idling, a restart, and a new line in each',
  largest: 50_000,
  unit: 'files',
  async measure(files, folders) {
    const configs = [agentConfig(taildir(folders), memoryChannel, fileRollSink(folders))];
    const [tally, nextLine] = [new Tally(), accessLog(1)];
    const appendToAll = (lines: number): void => {
      for (let file = 0; file < files; file++) {
        appendFileSync(join(folders.input, `app${file}.log`), tally.note(Array.from({ length: lines }, nextLine)));
      }
    };
    appendToAll(LINES_A_FILE);
    const first = await withAgents('millrace', folders.work, configs, async (agents) => {
      const left = async () => files * LINES_A_FILE - (await agents[0]!.committedEvents());
      const start = await costsOf('first start', agents, () => countDown(left));
      await delay(REST_MS);
      const idle = await costsOf('idle', agents, () => delay(IDLE_MS));
      return { ...start, 'idle: % of a core': (100 * idle['idle: CPU seconds']!) / idle['idle: seconds']! };
    });
    const second = await withAgents('millrace', folders.work, configs, async (agents) => {
      const restart = await costsOf('restart', agents, () => agents[0]!.started());
      const append = await costsOf('a line in each', agents, () => {
        appendToAll(1);
        return countDown(async () => files - (await agents[0]!.committedEvents()));
      });
      return { ...restart, ...append };
    });
    await tally.verify(folders.output);
    return { ...first, ...second };
  },
});
