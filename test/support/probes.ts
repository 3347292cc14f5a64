import { batchOf, eventsOf } from '../../src/core/event.ts';
import { defineSink } from '../../src/engine/sink.ts';
import { defineSource } from '../../src/engine/source.ts';

export { configText } from './config-text.ts';

const declared = (type) => ({ type, aliases: [], summary: '', properties: {} });

/** A source of type `probe` that the test feeds by hand. Events are text, or have a `body` and `headers`. */
export function probeSource() {
  const probe = {
    context: undefined,
    send: (...events) => probe.context.emit(batchOf(events.map((body) => (body.body === undefined ? { body } : body)))),
    component: defineSource({
      ...declared('probe'),
      create(_, context) {
        probe.context = context;
        return { async run() {} };
      },
    }),
  };
  return probe;
}

/** Sinks of type `probe` that keep what they get. `fault(name, events)` may throw, hang or return a number of rows. */
export function probeSinks() {
  const received = new Map();
  const probe = {
    fault: (_name, _events) => undefined,
    contexts: new Map(),
    events: (name) => received.get(name) ?? [],
    bodies: (name) => probe.events(name).map(({ body }) => `${body}`),
    component: defineSink({
      ...declared('probe'),
      create(_, context) {
        const { name } = context;
        probe.contexts.set(name, context);
        return {
          async write(batch) {
            const events = eventsOf(batch);
            const rows = await probe.fault(name, events);
            received.set(name, [...probe.events(name), ...events.slice(0, rows)]);
            return rows;
          },
        };
      },
    }),
  };
  return probe;
}
