/**
 * Flume's service:
 *
 *     struct Event { 1: required map<string, string> headers; 2: required binary body }
 *     Status append(1: Event event)
 *     Status appendBatch(1: list<Event> events)
 */
import type { Batch } from '../../core/batch.ts';
import { encodeEvents } from '../rpc/event-encoder.ts';
import { frameWriter, sealFrame } from './frames.ts';
import { BODY, EventDecoder, type EventService, HEADERS, keepShapesOf } from './service.ts';
import { type Encoding, Kind, MalformedThriftError, Type } from './types.ts';
import { type ThriftWriter, writerOf } from './writer.ts';

export const STATUS_NAMES = ['OK', 'FAILED', 'ERROR', 'UNKNOWN'];

class FlumeDecoder extends EventDecoder {
  protected readonly headersType = Type.MAP;

  protected lacks(field: string): void {
    throw new MalformedThriftError(`an event has no ${field}`);
  }

  protected readHeaders(): void {
    const { reader } = this;
    this.beginHeaders();
    const count = reader.map();
    if (count > 0 && (reader.keyType !== Type.BINARY || reader.type !== Type.BINARY)) {
      throw new MalformedThriftError('the headers are not strings');
    }
    this.expectHeaders(count);
    for (let left = count * 2; left > 0; left--) this.addText(reader.skipBinary());
    this.endHeaders();
  }
}

keepShapesOf(FlumeDecoder);

export const flumeService: EventService = {
  methods: new Map([
    ['append', 'append'],
    ['appendBatch', 'appendBatch'],
  ]),
  Decoder: FlumeDecoder,
};

/** The frame lies in `room` if that is large enough. */
export function appendBatchFrame(encoding: Encoding, serial: number, events: Batch, room?: Buffer): Buffer {
  const call = frameWriter(encoding, { name: 'appendBatch', kind: Kind.CALL, serial }, room);
  call.field(Type.LIST, 1, 0).list(Type.STRUCT, events.count);
  encodeEvents<ThriftWriter>(
    {
      newWriter: () => writerOf(encoding),
      beforeHeaders: (writer, count) => writer.field(Type.MAP, HEADERS, 0).map(Type.BINARY, Type.BINARY, count),
      afterHeaders: (writer) => writer.field(Type.BINARY, BODY, HEADERS),
      sizeOfLength: call.widthOf,
      putLength: call.putSize,
      endsWithZero: true,
    },
    call,
    events,
  );
  return sealFrame(call.stop());
}
