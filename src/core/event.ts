import { type Batch, valueAt } from './batch.ts';
import { BatchBuilder } from './batch-builder.ts';
import type { Block } from './blocks.ts';

/** An event as an object: for the edges of the agent, never for its main path. */
export interface Event {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer;
}

export interface EventInput {
  readonly headers?: Readonly<Record<string, string>>;
  readonly body: Buffer | string;
}

/** A string is a body without headers. */
export type EventOrText = EventInput | string;

/** Given a way to take a block, the batch lies in one, which the caller releases. */
export function batchOf(events: Iterable<EventOrText>, takeBlock?: (size: number) => Block): Batch {
  // A generator may use its buffer and its headers again for the next event.
  const all: readonly EventOrText[] = Array.isArray(events) ? events : Array.from(events, copyOf);
  // V8 compiles a loop after some batches, but `map` and its kin only after thousands.
  const bodies = new Array<Buffer | string>(all.length);
  let size = all.length;
  for (let row = 0; row < all.length; row++) {
    const event = all[row]!;
    bodies[row] = typeof event === 'string' ? event : event.body;
    size += bodies[row]!.length;
  }
  const builder = new BatchBuilder(takeBlock?.(size) ?? size, all.length);
  builder.addBodies(bodies);
  for (let row = 0; row < all.length; row++) {
    const event = all[row]!;
    const headers = typeof event !== 'string' && event.headers;
    if (headers) for (const name of Object.keys(headers)) builder.setHeader(name, String(headers[name]), row);
  }
  return builder.finish();
}

export function copyOf(event: EventInput): EventInput;
export function copyOf(event: EventOrText): EventOrText;
export function copyOf(event: EventOrText): EventOrText {
  if (typeof event === 'string') return event;
  const { headers, body } = event;
  return { headers: { ...headers }, body: typeof body === 'string' ? body : Buffer.from(body) };
}

/** The bodies are copies, so the events may outlive the batch. */
export function eventsOf(batch: Batch): Event[] {
  return Array.from({ length: batch.count }, (_, row) => ({
    headers: Object.fromEntries(headersAt(batch, row)),
    body: Buffer.from(batch.body(row)),
  }));
}

export function headersAt(batch: Batch, row: number): [name: string, value: string][] {
  const present: [string, string][] = [];
  for (const [name, header] of batch.headers) {
    const value = valueAt(header, row);
    if (value !== undefined) present.push([name, value]);
  }
  return present;
}
