import { byteCapacityProperties, channelProperties } from '../config/shared/channel.ts';
import { defineChannel } from '../engine/channel.ts';

export default defineChannel({
  type: 'memory',
  aliases: ['org.apache.flume.channel.MemoryChannel', 'org.apache.flume.channel.PseudoTxnMemoryChannel'],
  summary: 'Holds events in memory. A replayable source keeps its position until the sinks have them.',
  properties: {
    ...channelProperties(100),
    ...byteCapacityProperties,
  },
  review: (_, review) => review.is('volatile'),
  async create(settings, context) {
    const { MemoryChannel } = await import('../engine/shared/memory-channel/memory-channel.ts');
    return MemoryChannel.open(settings, context);
  },
  async *examine(_, context) {
    yield* (await import('../engine/shared/saved-backlog.ts')).examine(context);
  },
});
