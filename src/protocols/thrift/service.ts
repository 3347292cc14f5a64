import type { Batch } from '../../core/batch.ts';
import type { Block } from '../../core/blocks.ts';
import { keepShapeOf } from '../../core/shapes.ts';
import { EventCollector, MOST_EVENTS } from '../rpc/event-collector.ts';
import { NO_FIELD, readerOf, type ThriftReader } from './reader.ts';
import { BINARY_MARK, COMPACT_MARK, MalformedThriftError, Type } from './types.ts';

/** A service whose methods take events as argument 1, and answer 0 if they were stored and 1 to have them sent again. */
export interface EventService {
  /** Whether each method takes one event or a list. */
  readonly methods: ReadonlyMap<string, CallShape>;
  readonly Decoder: new (reader: ThriftReader) => EventDecoder;
}

export type CallShape = 'append' | 'appendBatch';

export const STORED = 0;
export const TRY_AGAIN = 1;

/** The fields of an event. */
export const HEADERS = 1;
export const BODY = 2;
/** Ends a struct in both encodings. */
const STOP = 0;

/** A decoder and its reader live for one call. */
export function keepShapesOf(Decoder: EventService['Decoder']): void {
  for (const mark of [BINARY_MARK, COMPACT_MARK]) keepShapeOf(new Decoder(readerOf(Buffer.of(mark))));
}

/** Reads the arguments of one call. */
export abstract class EventDecoder extends EventCollector<ThriftReader> {
  constructor(reader: ThriftReader) {
    super(reader, MalformedThriftError);
  }

  /** The bodies stay in the reader's buffer, which is overwritten to make lines of them. */
  readArguments(shape: CallShape, block?: Block): Batch[] {
    const { reader } = this;
    let hasEvents = false;
    reader.struct((id, type) => {
      if (id !== 1 || type !== (shape === 'append' ? Type.STRUCT : Type.LIST)) return false;
      if (hasEvents) throw new MalformedThriftError('the call has its argument twice');
      this.#readEvents(shape === 'append' ? 1 : reader.list(), block);
      hasEvents = true;
      return true;
    });
    if (!hasEvents) throw new MalformedThriftError('the call lacks its argument');
    if (reader.remaining > 0) throw new MalformedThriftError(`${reader.remaining} bytes follow the call`);
    return this.lines({ block });
  }

  /** The type of the field that gives an event its headers. */
  protected abstract readonly headersType: Type;
  protected abstract readHeaders(): void;
  /** Throws unless an event may lack the field. */
  protected abstract lacks(field: 'headers' | 'body'): void;

  #readEvents(count: number, block: Block | undefined): void {
    if (count > MOST_EVENTS) throw new MalformedThriftError(`a call has over ${MOST_EVENTS} events`);
    if (count > 0 && this.reader.type !== Type.STRUCT) throw new MalformedThriftError('the events are not structs');
    this.reserve(count, block);
    while (this.count < count) {
      const first = this.reader.position;
      const leadSize = this.#readEvent();
      if (leadSize > 0) this.#readAlike(first, leadSize, count);
    }
  }

  /** Most events begin with the same bytes as the one before and end with their body, so only that has to be read. */
  #readAlike(lead: number, leadSize: number, count: number): void {
    const { reader } = this;
    const { buffer } = reader;
    for (let at = reader.position; this.count < count && this.repeats(lead, at, leadSize); at = ++reader.position) {
      reader.position = at + leadSize;
      const start = reader.skipBinary();
      if (buffer[reader.position] !== STOP) {
        reader.position = at;
        return;
      }
      this.addBody(start, reader.position);
    }
  }

  /** If the event ends with its body, returns how many bytes come before the body's size. Otherwise 0. */
  #readEvent(): number {
    const { reader } = this;
    const first = reader.position;
    let leadSize = 0;
    let hasHeaders = false;
    let start = -1;
    let end = -1;
    for (let id = reader.field(0); id !== NO_FIELD; id = reader.field(id)) {
      leadSize = 0;
      if (id === HEADERS && reader.type === this.headersType) {
        if (!this.skipRepeatedHeaders()) this.readHeaders();
        hasHeaders = true;
      } else if (id === BODY && reader.type === Type.BINARY) {
        leadSize = reader.position - first;
        start = reader.skipBinary();
        end = reader.position;
      } else {
        reader.skip(reader.type);
      }
    }
    if (!hasHeaders) {
      this.lacks('headers');
      this.beginHeaders();
    }
    if (start < 0) {
      this.lacks('body');
      start = end = reader.position;
    }
    this.addBody(start, end);
    return leadSize;
  }
}
