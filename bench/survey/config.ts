import { mkdirSync } from 'node:fs';
import { fileRollSink, intercepted, type Keys, section, taildir } from '../configs.ts';
import type { Parts, Setting } from './case.ts';

const BATCHES_A_CHANNEL = 20;

/** Flume at its best: large batches, a cheap sink, and a source that neither sleeps nor gives up on a full channel. */
export function configOf({ selector, processor, interceptors, ...parts }: Parts, setting: Setting): string {
  const { batch } = setting.piece;
  const channels = selector ? ['c1', 'c2'] : ['c1'];
  const sinks = selector || processor ? ['k1', 'k2'] : ['k1'];
  const source = {
    ...(parts.source ?? { ...taildir(setting), batchSize: batch }),
    ...(interceptors && intercepted(...interceptors)),
    ...below('selector', selector),
    channels: channels.join(' '),
  };
  const channel = {
    ...(parts.channel ?? { type: 'memory', capacity: BATCHES_A_CHANNEL * batch }),
    transactionCapacity: batch,
    'keep-alive': 60,
  };
  const sinkNamed = (name: string, index: number): [string, Keys] => {
    const output = sinks.length > 1 ? `${setting.output}/${name}` : setting.output;
    mkdirSync(output, { recursive: true });
    const own = parts.sink?.type ? {} : { ...fileRollSink({ ...setting, output }), 'sink.batchSize': batch };
    return [name, { ...own, ...parts.sink, channel: channels[index] ?? 'c1' }];
  };
  return (
    section('sources', { r1: source }) +
    section('channels', Object.fromEntries(channels.map((name) => [name, channel]))) +
    section('sinks', Object.fromEntries(sinks.map(sinkNamed))) +
    (processor ? section('sinkgroups', { g1: { sinks: 'k1 k2', ...below('processor', processor) } }) : '')
  );
}

function below(prefix: string, keys: Keys = {}): Keys {
  return Object.fromEntries(Object.entries(keys).map(([key, value]) => [`${prefix}.${key}`, value]));
}
