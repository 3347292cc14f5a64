import type { Batch } from '../../core/batch.ts';
import { BatchBuilder } from '../../core/batch-builder.ts';
import type { Rejected } from '../../engine/source.ts';
import { javaDouble, javaFloat } from '../../formats/java/number-text.ts';
import { type Charset, UTF8 } from '../../formats/lines/charset.ts';
import type { JmsMessage, JmsValue, Properties } from '../../protocols/jms/links.ts';

const NO_BODY = 'a map or stream message has no text or bytes; its content is kept here as JSON';

/** Flume's default converter, for one batch. What Flume would make an empty or a garbled event of is rejected. */
export class Converter {
  readonly #events = new BatchBuilder(4096);
  readonly #rejected = new Map<string, BatchBuilder>();
  byteLength = 0;

  constructor(private readonly charset: Charset) {}

  add(message: JmsMessage): void {
    const { kind, body, properties } = message;
    if (kind === 'values') this.#put(Buffer.from(jsonOf(body)), properties, NO_BODY);
    else if (kind === 'unreadable') this.#put(body, properties, `${message.reason}; it is kept here as it came`);
    else if (kind === 'text' && this.charset !== UTF8) this.#putRecoded(body, properties);
    else this.#put(body, properties);
  }

  finish(): [Batch, Rejected[]] {
    const rejected = [...this.#rejected].map(([reason, builder]) => ({ reason, events: builder.finish() }));
    return [this.#events.finish(), rejected];
  }

  #putRecoded(utf8: Buffer, properties: Properties<JmsValue>): void {
    const { charset } = this;
    const text = utf8.toString();
    const encoded = charset.encode(text);
    if (charset.name.startsWith('UTF-') || charset.decode(encoded) === text) this.#put(encoded, properties);
    else this.#put(utf8, properties, `the text has characters that ${charset.name} lacks; it is kept here as UTF-8`);
  }

  #put(body: Buffer, properties: Properties<JmsValue>, objection?: string): void {
    if (objection && !this.#rejected.has(objection)) this.#rejected.set(objection, new BatchBuilder());
    const builder = objection ? this.#rejected.get(objection)! : this.#events;
    builder.addBody(body);
    this.byteLength += body.length;
    for (const [name, value] of properties) if (value !== null) builder.setHeader(name, textOf(value));
  }
}

/** What `getStringProperty` gives. */
function textOf(value: JmsValue): string {
  if (value === null || typeof value !== 'object') return `${value}`;
  if (Buffer.isBuffer(value)) return value.toString('base64');
  if ('float' in value) return javaFloat(value.float);
  return 'double' in value ? javaDouble(value.double) : jsonOf(value);
}

function jsonOf(value: JmsValue): string {
  if (Array.isArray(value)) return `[${value.map(jsonOf).join(',')}]`;
  if (value instanceof Map) return `{${[...value].map((pair) => pair.map(jsonOf).join(':')).join(',')}}`;
  const text = textOf(value);
  const isQuoted = typeof value === 'string' || Buffer.isBuffer(value) || /NaN|Infinity/.test(text);
  return isQuoted ? JSON.stringify(text) : text;
}
