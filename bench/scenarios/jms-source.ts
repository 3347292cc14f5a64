import { startJmsBroker } from '../activemq.ts';
import { agentConfig, fileRollSink, memoryChannel } from '../configs.ts';
import { throughput } from '../throughput.ts';

export default throughput({
  summary: 'JMS source on a backlog of persistent messages in ActiveMQ, memory channel (1000/100), file_roll',
  // The broker sets the pace for both sides, so they get the same input.
  isFlumeFast: true,
  // Flume's output has come out of order on a busy machine.
  isUnordered: true,
  inputShare: 1 / 100,
  startPeer: startJmsBroker,
  stage(folders, broker) {
    const queue = broker.nextQueue();
    return {
      configs: [agentConfig(queue, memoryChannel, fileRollSink(folders))],
      flags: ['-DJndiAllowedProtocols=tcp'],
      prepare: ({ path }) => broker.run('load', queue.destinationName, path),
      feed: () => broker.run('release', queue.destinationName),
    };
  },
});
