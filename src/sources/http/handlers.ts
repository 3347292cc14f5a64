import type { IncomingMessage } from 'node:http';
import iconv from 'iconv-lite';
import type { Plugged } from '../../config/property.ts';
import { Batch } from '../../core/batch.ts';
import { BatchBuilder } from '../../core/batch-builder.ts';
import type { Block } from '../../core/blocks.ts';
import { LF } from '../../core/bytes.ts';
import type { ComponentContext } from '../../engine/component.ts';
import { decodeJsonEvents } from '../../formats/json-events/decoder.ts';
import { JsonError } from '../../formats/json-events/reader.ts';
import { utf16Marked } from '../../formats/lines/charset.ts';
import { LineFramer } from '../../formats/lines/framer.ts';
import { HttpRefusal } from '../../protocols/http/refusal.ts';

export interface HandlerSettings {
  readonly handler: 'json' | 'ndjson' | 'blob' | 'typed_blob' | Plugged;
  readonly 'handler.mandatoryParameters': readonly string[];
}

/** The block's bytes are the body and an LF. */
type Decode<Result = Batch[]> = (body: Buffer, block: Block) => Result;

/** An empty event takes far more memory than the bytes that ask for it. */
const MOST_EVENTS = 1_000_000;
const tooMany = (): Error => new HttpRefusal(413, `the request has more than ${MOST_EVENTS} events`);

const FIRST_START = Uint32Array.of(0);

const SEQUENCE_TYPE = /^application\/(?:x-)?(?:ndjson|jsonl|jsonlines)\s*(?:;|$)/i;
/** The limit on a request is the only one on its lines. */
const framer = new LineFramer({ maxBytes: Number.MAX_SAFE_INTEGER });

/** Gives the way to decode a request's body. Throws what can be told from its headers alone. */
export type HandlerFor = (message: IncomingMessage) => Decode<Batch[] | Promise<Batch[]>>;

export async function openHandler(settings: HandlerSettings, context: ComponentContext): Promise<HandlerFor> {
  if (typeof settings.handler === 'string') return (message) => builtInHandler(message, settings);
  return (await import('./plugged-handler.ts')).pluggedHandler(settings.handler, context);
}

function builtInHandler(message: IncomingMessage, settings: HandlerSettings): Decode {
  const contentType = message.headers['content-type'];
  if (settings.handler === 'json') return jsonHandler(contentType ?? '');
  if (settings.handler === 'ndjson') return lines;
  const headers = parametersOf(message, settings['handler.mandatoryParameters']);
  if (settings.handler === 'typed_blob' && contentType && !headers.has('Content-Type')) {
    headers.set('Content-Type', contentType);
  }
  return ({ length }, { bytes }) => [
    new Batch({ bytes, starts: FIRST_START, ends: Uint32Array.of(length), isLines: true, headers }),
  ];
}

function parametersOf({ url = '' }: IncomingMessage, mandatory: readonly string[]): Map<string, string> {
  const parameters = new Map<string, string>();
  const query = url.includes('?') ? url.slice(url.indexOf('?')) : '';
  for (const [name, value] of new URLSearchParams(query)) if (!parameters.has(name)) parameters.set(name, value);
  const missing = mandatory.find((name) => !parameters.has(name));
  if (missing !== undefined) throw new HttpRefusal(400, `the parameter ${missing} is missing`);
  return parameters;
}

function lines(body: Buffer): Batch[] {
  for (let count = 0, at = body.length > MOST_EVENTS ? body.indexOf(LF) : -1; at >= 0; at = body.indexOf(LF, at + 1)) {
    if (++count > MOST_EVENTS) throw tooMany();
  }
  const { batch } = framer.frame(body, { isStart: true, isEnd: true });
  const rows: number[] = [];
  for (let row = 0; row < batch.count; row++) if (!isBlank(batch, row)) rows.push(row);
  return [batch.select(rows)];
}

function isBlank({ bytes, starts, ends }: Batch, row: number): boolean {
  for (let at = starts[row]!; at < ends[row]!; at++) if (bytes[at] !== 0x20 && bytes[at] !== 0x09) return false;
  return true;
}

function jsonHandler(contentType: string): Decode {
  const shape = SEQUENCE_TYPE.test(contentType) ? 'sequence' : 'array';
  const decode: Decode = (body, block) => {
    try {
      return decodeJsonEvents(body, shape, MOST_EVENTS, block);
    } catch (error) {
      if (error instanceof RangeError) throw tooMany();
      throw error instanceof JsonError ? new HttpRefusal(400, error.message) : error;
    }
  };
  const charset = /;\s*charset="?([^";\s]*)/i.exec(contentType)?.[1]?.toLowerCase() ?? 'utf-8';
  if (charset === 'utf-8' || charset === 'utf8') return decode;
  if (charset === 'utf-16' || charset === 'utf-32')
    return (body, block) => decode(toUtf8(body, charset), block).map(storedIn(charset));
  throw new HttpRefusal(415, 'the charset must be UTF-8, UTF-16 or UTF-32');
}

/** As in Java: big-endian unless a mark says otherwise. The little-endian marks of both begin alike. */
function toUtf8(body: Buffer, charset: 'utf-16' | 'utf-32'): Buffer {
  const order = utf16Marked(body)?.name === 'UTF-16LE' ? 'le' : 'be';
  return Buffer.from(iconv.decode(body, charset + order));
}

/** Flume stores a body in the charset of its request, and Java marks UTF-16 but not UTF-32. */
function storedIn(charset: 'utf-16' | 'utf-32'): (batch: Batch) => Batch {
  return (batch) => {
    const builder = new BatchBuilder();
    for (let row = 0; row < batch.count; row++) {
      const text = batch.body(row).toString();
      builder.add(iconv.encode(text, `${charset}be`, { addBOM: charset === 'utf-16' && text !== '' }));
    }
    return builder.finish().with({ headers: batch.headers });
  };
}
