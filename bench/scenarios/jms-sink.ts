import { startJmsBroker } from '../activemq.ts';
import { agentConfig, memoryChannel, taildir } from '../configs.ts';
import { throughput } from '../throughput.ts';

export default throughput({
  summary: 'TAILDIR, memory channel (1000/100), JMS sink with persistent messages into ActiveMQ',
  isMillraceOnly: true,
  inputShare: 1 / 100,
  startPeer: startJmsBroker,
  stage(folders, broker) {
    const queue = broker.nextQueue();
    return {
      configs: [agentConfig(taildir(folders), memoryChannel, queue)],
      output: {
        size: async () => ({ bytes: 0, files: 0 }),
        async *read() {
          for (const { text } of await broker.run('take', queue.destinationName)) yield ['.', Buffer.from(`${text}\n`)];
        },
      },
    };
  },
});
