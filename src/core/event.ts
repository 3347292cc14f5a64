import { type Batch, valueAt } from './batch.ts';
import { BatchBuilder } from './batch-builder.ts';

/** An event as an object: for the edges of the agent, never for its main path. */
export interface Event {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer;
}

export interface EventInput {
  readonly headers?: Readonly<Record<string, string>>;
  readonly body: Buffer | string;
}

export function batchOf(events: Iterable<EventInput>): Batch {
  // A generator may use its buffer and its headers again for the next event.
  const all: readonly EventInput[] = Array.isArray(events) ? events : Array.from(events, copyOf);
  const builder = new BatchBuilder(all.reduce((sum, { body }) => sum + body.length + 1, 0));
  builder.addBodies(all.map(({ body }) => body));
  all.forEach(({ headers }, row) => {
    if (headers) for (const name of Object.keys(headers)) builder.setHeader(name, String(headers[name]), row);
  });
  return builder.finish();
}

export function copyOf({ headers, body }: EventInput): EventInput {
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
