import { linkSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { withAgents } from '../agent.ts';
import { agentConfig, type Folders, fileRollSink, memoryChannel, taildir } from '../configs.ts';
import { type Costs, costsOf, growth } from '../growth.ts';
import { post } from '../http.ts';
import { accessLog, type Input, writeInput } from '../input.ts';
import { countDown } from '../observe.ts';
import { expectedOf, localOutput } from '../output.ts';
import { LOOPBACK, listeningFlow } from '../senders.ts';
import { foldersIn, type Stage } from '../throughput.ts';

const EVENTS = 30;

type Way = (folders: Folders) => Promise<Pick<Stage, 'configs' | 'feed'>>;

/** Every limit has its default. */
const WAYS: Record<string, Way> = {
  TAILDIR: async (folders) => ({ configs: [agentConfig(taildir(folders), memoryChannel, fileRollSink(folders))] }),
  async 'file channel'(folders) {
    const channel = { type: 'file', checkpointDir: `${folders.work}/checkpoint`, dataDirs: `${folders.work}/data` };
    return { configs: [agentConfig(taildir(folders), channel, fileRollSink(folders))] };
  },
  async 'Avro hop'(folders) {
    const { port, configs } = await listeningFlow('avro', folders);
    const sender = agentConfig(taildir(folders), memoryChannel, { type: 'avro', hostname: LOOPBACK, port });
    return { configs: [...configs, sender] };
  },
  async http(folders) {
    const { port, configs } = await listeningFlow('http', folders);
    return { configs, feed: (input) => post(port, input, 1) };
  },
};

export default growth({
  summary: `${EVENTS} large events by each of four ways to file_roll, with the default limits`,
  largest: 10_000,
  unit: 'KB',
  async measure(kilobytes, { work }) {
    const nextLine = accessLog(1);
    const text = Array.from({ length: kilobytes * 10 }, nextLine).join(' ');
    const input = writeInput(join(work, 'large.log'), () => `${nextLine()} ${text}`.slice(0, kilobytes * 1000), EVENTS);
    const costs: Costs = {};
    for (const [name, way] of Object.entries(WAYS)) {
      mkdirSync(join(work, name.replace(' ', '-')));
      Object.assign(costs, await send(name, way, input, foldersIn(join(work, name.replace(' ', '-')))));
    }
    return costs;
  },
});

async function send(name: string, way: Way, input: Input, folders: Folders): Promise<Costs> {
  const { configs, feed = async () => linkSync(input.path, join(folders.input, 'large.log')) } = await way(folders);
  const costs = await withAgents('millrace', folders.work, configs, async (agents) => {
    await agents.at(-1)!.started();
    const left = async () => input.events - (await agents[0]!.committedEvents());
    return costsOf(name, agents, () => Promise.all([feed(input), countDown(left)]));
  });
  await (await expectedOf([input], { isUnordered: name === 'http' })).verify(localOutput(folders.output));
  return costs;
}
