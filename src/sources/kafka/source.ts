import { once } from 'node:events';
import type { Batch, Origin } from '../../core/batch.ts';
import { LazyHeaders } from '../../core/lazy-headers.ts';
import { unwrapEvents } from '../../engine/shared/kafka/flume-events.ts';
import { kafkaInputs } from '../../engine/shared/kafka/inputs.ts';
import { KafkaReader } from '../../engine/shared/kafka/reader.ts';
import type { Source, SourceContext } from '../../engine/source.ts';
import type { Partition } from '../../protocols/kafka/cluster.ts';
import type { KafkaSourceSettings } from './settings.ts';

export async function openKafkaSource(settings: KafkaSourceSettings, context: SourceContext): Promise<Source> {
  const pattern = settings['kafka.topics.regex'];
  const listed = settings['kafka.topics'] ?? settings.topic ?? [];
  const includes = (topic: string): boolean => pattern?.matchesWhole(topic) ?? listed.includes(topic);
  let emitted: Promise<unknown> = Promise.resolve();

  const earlierTopics = new Set<string>();
  const noteTopics = ({ headers }: Batch): void => {
    const topics = headers.has('offset') ? headers.get(settings.topicHeader) : undefined;
    for (const topic of typeof topics === 'object' ? topics : [topics]) if (topic) earlierTopics.add(topic);
  };

  const deliver = async (values: Batch, from: Partition) => {
    const records = withPlace(values, from, settings);
    const { batches, rejected } = settings.useFlumeEventFormat
      ? unwrapEvents(records, 'useFlumeEventFormat', noteTopics)
      : { batches: [records], rejected: [] };
    const emitting = Promise.all(batches.map((batch, index) => context.emit(batch, index === 0 ? rejected : [])));
    emitted = emitting.catch(() => {});
    return { safe: Promise.all((await emitting).map(({ safe }) => safe)) };
  };
  const wanted = {
    timeHeader: 'timestamp',
    headers: Object.entries(settings['header.*']),
    isWrapped: settings.useFlumeEventFormat,
  };
  const topics = pattern ?? listed;
  const reader = await KafkaReader.open(
    settings,
    { topics, wanted, defaultStart: 'latest', streams: context.streams, deliver },
    context,
  );
  kafkaInputs.set(context.stateDirectory, {
    source: context.name,
    includes,
    earlierTopics,
    clusterId: () => reader.cluster.id,
  });

  return {
    async run(stopping) {
      reader.start(stopping);
      if (!stopping.aborted) await once(stopping, 'abort');
      await emitted;
    },
    close: () => reader.close(),
  };
}

function withPlace(values: Batch, { topic, partition }: Partition, settings: KafkaSourceSettings): Batch {
  const headers = new Map(values.headers).set('partition', `${partition}`);
  if (settings.setTopicHeader) headers.set(settings.topicHeader, topic);
  return values.with({ headers: new LazyHeaders(headers, 'offset', () => offsetsOf(values.origin!)) });
}

function offsetsOf({ base, marks }: Origin): string[] {
  const first = Number(base);
  const offsets = new Array<string>(marks.length);
  for (let row = 0; row < offsets.length; row++) offsets[row] = `${first + marks[row]!}`;
  return offsets;
}
