import { appendFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { withAgents } from '../agent.ts';
import { agentConfig, hdfsSink, memoryChannel, taildir } from '../configs.ts';
import { costsOf, growth } from '../growth.ts';
import { accessLog } from '../input.ts';
import { countDown } from '../observe.ts';
import { Tally } from '../tally.ts';

const LINES_A_PARTITION = 200;

export default growth({
  summary: `TAILDIR to an hdfs sink on local files, with ${LINES_A_PARTITION} lines for each partition, dealt out in turn`,
  largest: 5_000,
  unit: 'partitions',
  async measure(partitions, folders) {
    const [tally, nextLine] = [new Tally(), accessLog(1)];
    const draft = join(folders.work, 'input');
    for (let round = 0; round < LINES_A_PARTITION; round++) {
      const lines = Array.from({ length: partitions }, (_, key) => tally.note([`${key} ${nextLine()}`], `${key}`));
      appendFileSync(draft, lines.join(''));
    }
    const source = {
      ...taildir(folders),
      interceptors: 'i1',
      'interceptors.i1.type': 'regex_extractor',
      'interceptors.i1.regex': String.raw`^(\d+)`,
      'interceptors.i1.serializers': 's1',
      'interceptors.i1.serializers.s1.name': 'key',
    };
    const sink = { ...hdfsSink(`file://${folders.output}/%{key}`), 'hdfs.idleTimeout': 600 };
    const configs = [agentConfig(source, memoryChannel, sink)];
    const costs = await withAgents('millrace', folders.work, configs, async (agents) => {
      await agents[0]!.started();
      return costsOf('write', agents, () => {
        renameSync(draft, join(folders.input, 'app.log'));
        return countDown(async () => partitions * LINES_A_PARTITION - (await agents[0]!.committedEvents()));
      });
    });
    await tally.verify(folders.output);
    return costs;
  },
});
