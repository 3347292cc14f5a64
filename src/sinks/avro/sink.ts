import type { AvroClientSettings } from '../../config/shared/rpc.ts';
import type { Batch } from '../../core/batch.ts';
import type { Lineage } from '../../core/lineage.ts';
import { dialOf } from '../../engine/shared/rpc-options.ts';
import { RpcSink } from '../../engine/shared/rpc-sink.ts';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import { type Hop, isSound } from '../../protocols/avro/hop.ts';

/** With each call, so many of the streams that a receiver knows are looked at, in turn. */
const STREAMS_CHECKED_PER_CALL = 8;

export async function createAvroSink(settings: AvroClientSettings, context: SinkContext): Promise<Sink> {
  let lineage: Lineage;
  const dial = await dialOf(settings, context, () => hopsOf(context, () => lineage));
  const sink = new RpcSink(dial, settings, context);
  return {
    goesByOrigin: true,
    async write(batch, reject) {
      lineage = await context.lineage();
      return sink.write(batch, reject);
    },
    flush: () => sink.flush(),
    isInTouch: () => sink.isInTouch(),
    close: () => sink.close(),
  };
}

/** Describes the calls of one connection, and tells its receiver which of their streams it may forget. */
function hopsOf(context: SinkContext, lineage: () => Lineage): (events: Batch) => Hop | undefined {
  const known = new Set<string>();
  // Two channels of one source have the same streams, and each has to deliver its own copy.
  const nameOf = (stream: string): string => `${context.channelId}/${stream}`;
  const takeEnded = (): string[] => {
    const ended: string[] = [];
    for (let left = Math.min(known.size, STREAMS_CHECKED_PER_CALL); left > 0; left--) {
      const stream = known.values().next().value!;
      known.delete(stream);
      if (context.hasEnded(stream)) ended.push(nameOf(stream));
      else known.add(stream);
    }
    return ended;
  };
  return ({ origin }) => {
    if (!origin || !isSound(origin)) return undefined;
    const ended = takeEnded();
    known.add(origin.stream);
    const settledBefore = context.settledBefore(origin.stream);
    return { origin: { ...origin, stream: nameOf(origin.stream) }, settledBefore, ended, lineage: lineage() };
  };
}
