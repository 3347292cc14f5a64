/// <reference types="node" preserve="true" />
/** `millrace/plugin`: what the built-in components are made with, and helpers that work an event at a time. */
import type { ComponentKind } from '../../config/declaration.ts';
import type { Properties } from '../../config/property.ts';
import { type Component, type ComponentContext, definer } from '../component.ts';
import type { Interceptor } from '../interceptor.ts';
import type { Processor, ProcessorContext } from '../processor.ts';
import type { Selector, SelectorContext } from '../selector.ts';
import type { Sink, SinkContext } from '../sink.ts';
import type { Source, SourceContext } from '../source.ts';
import type { Deserializer, Handler, Serializer } from './parts.ts';

export type { Review } from '../../config/declaration.ts';
export {
  choice,
  flag,
  group,
  integer,
  parsed,
  port,
  type Settings,
  secret,
  text,
  words,
} from '../../config/property.ts';
export { Batch } from '../../core/batch.ts';
export { BatchBuilder } from '../../core/batch-builder.ts';
export { BadEventError, FatalError } from '../../core/errors.ts';
export { batchOf, type Event, type EventInput, eventsOf } from '../../core/event.ts';
export { Backlog, spansOf } from '../backlog.ts';
export { type Channel, type ChannelContext, defineChannel, type Lease } from '../channel.ts';
export type { ComponentContext, Reject } from '../component.ts';
export { LEDGER_NAME, Ledger } from '../ledger.ts';
export { type EditableEvent, eachEvent } from './each-event.ts';
export { eventSelector } from './event-selector.ts';
export { eventSink } from './event-sink.ts';
export type { EventView } from './event-view.ts';
export type { HandledRequest, SpooledFile } from './parts.ts';
export type {
  Deserializer,
  Handler,
  Interceptor,
  Processor,
  Selector,
  Serializer,
  Sink,
  SinkContext,
  Source,
  SourceContext,
};

type Optional<T, Keys extends keyof T> = Omit<T, Keys> & Partial<Pick<T, Keys>>;

/** A config names a plug-in by its file, so all but `create` may be left out. */
function pluginDefiner<Kind extends ComponentKind, Context, Instance>(kind: Kind) {
  type Given<P extends Properties> = Omit<Component<Kind, Context, Instance, P>, 'kind'>;
  const define = definer<Kind, Context, Instance>(kind);
  return <P extends Properties = Record<never, never>>(
    component: Optional<Given<P>, 'type' | 'aliases' | 'summary' | 'properties'>,
  ) => define<P>({ type: 'plug-in', aliases: [], summary: '', properties: {} as P, review: suppliesAny, ...component });
}

/** A plug-in with no review of its own may set any header, so no sink is said to lack one. */
const suppliesAny: NonNullable<Component<ComponentKind, never, never>['review']> = (_, review) => review.supplies();

export const defineSource = pluginDefiner<'source', SourceContext, Source>('source');
export const defineInterceptor = pluginDefiner<'interceptor', ComponentContext, Interceptor>('interceptor');
export const defineSelector = pluginDefiner<'selector', SelectorContext, Selector>('selector');
export const defineSink = pluginDefiner<'sink', SinkContext, Sink>('sink');
export const defineProcessor = pluginDefiner<'processor', ProcessorContext, Processor>('processor');
export const defineSerializer = pluginDefiner<'serializer', ComponentContext, Serializer>('serializer');
export const defineDeserializer = pluginDefiner<'deserializer', ComponentContext, Deserializer>('deserializer');
export const defineHandler = pluginDefiner<'handler', ComponentContext, Handler>('handler');
