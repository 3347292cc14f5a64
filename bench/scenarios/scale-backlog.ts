import { setTimeout as delay } from 'node:timers/promises';
import { freePort } from '../../test/support/scratch.ts';
import { withAgents } from '../agent.ts';
import { agentConfig, hdfsSink } from '../configs.ts';
import { costsOf, growth } from '../growth.ts';
import { Lane } from '../lane.ts';
import { countDown } from '../observe.ts';
import { LOOPBACK, stream } from '../senders.ts';

const WRITE_BYTES = 1 << 20;
const LOOK_MS = 20;

export default growth({
  summary: 'netcat fills a file channel that has no sink; after kill -9 the agent starts with one, and drains it',
  largest: 20_000,
  unit: 'MB',
  async measure(megabytes, { work, output }) {
    const lane = new Lane('backlog');
    const port = await freePort();
    const source = { type: 'netcat', bind: LOOPBACK, port, 'ack-every-event': false };
    const channel = { type: 'file', checkpointDir: `${work}/checkpoint`, dataDirs: `${work}/data`, capacity: 2e9 };
    const sink = { ...hdfsSink(`file://${output}/all`), 'hdfs.rollSize': 16 << 20, 'hdfs.idleTimeout': 1 };
    const config = agentConfig(source, channel, sink);
    async function* pages(): AsyncGenerator<Buffer> {
      while (lane.fedBytes < megabytes * 1e6) yield* lane.next(WRITE_BYTES);
    }

    const fill = await withAgents('millrace', work, [config.replace(/^a1\.sinks.*\n/gm, '')], async (agents) => {
      await agents[0]!.started();
      const costs = await costsOf('fill', agents, async () => {
        await stream(port, pages());
        await countDown(async () => lane.fedEvents - (await agents[0]!.count('EventPutSuccessCount')));
      });
      agents[0]!.kill();
      return costs;
    });
    return withAgents('millrace', work, [config], async (agents) => {
      const restart = await costsOf('restart', agents, () => agents[0]!.started());
      const consume = () =>
        countDown(async () => {
          await lane.consume(output);
          await delay(LOOK_MS);
          return lane.bytesUnderWay;
        });
      const left = async () => lane.fedEvents - (await agents[0]!.committedEvents());
      const [drain] = await Promise.all([costsOf('drain', agents, () => countDown(left)), consume()]);
      return { ...fill, ...restart, ...drain };
    });
  },
});
