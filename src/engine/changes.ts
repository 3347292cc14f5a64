import { isDeepStrictEqual } from 'node:util';
import type { Plan, Planned, PlannedSource } from '../config/plan.ts';
import { traitsOf } from '../config/property.ts';
import { CHANNEL_LIMITS, type Channel } from './channel.ts';
import { identityOf } from './renamed-sources.ts';

export type Parts = Omit<Plan, 'agent'>;

/** The way from some components to others. One that is restarted is both `leaving` and `arriving`. */
export interface Changes {
  readonly leaving: Parts;
  readonly arriving: Parts;
  /** Channels that stay open, with other limits. */
  readonly resized: readonly Planned[];
}

/** A component stays if the config says the same of it, and its channels and its sink group stay too. */
export function changesBetween(before: Parts, after: Parts, openChannel: (name: string) => Channel): Changes {
  const channels = compare(before.channels, after.channels, (old, now) => {
    const { resize, isShared, isVolatile } = openChannel(now.name);
    const hasSink = ({ sinks }: Parts): boolean => sinks.some(({ channel }) => channel === now.name);
    // A shared channel would keep its share of the events from the agents that can still deliver them.
    if (isShared && hasSink(before) && !hasSink(after)) return false;
    // The source's position goes on without this channel, so what it holds of that source has to be drained or saved.
    const leavesIt = (source: PlannedSource): boolean =>
      source.channels.includes(now.name) && heirOf(source, before, after)?.channels.includes(now.name) === false;
    if (isVolatile && before.sources.some(leavesIt)) return false;
    return differences(old, now).every((name) => CHANNEL_LIMITS.includes(name) && resize !== undefined);
  });
  const groups = compare(
    before.groups,
    after.groups,
    (old, now) => old.revision === now.revision && isDeepStrictEqual(old.sinks, now.sinks),
  );
  const reopened = new Set(channels.leaving.map(({ name }) => name));
  const regrouped = new Set([...groups.leaving, ...groups.arriving].flatMap(({ sinks }) => sinks));
  const sources = compare(
    before.sources,
    after.sources,
    (old, now) =>
      old.revision === now.revision &&
      isDeepStrictEqual(old.channels, now.channels) &&
      !now.channels.some((name) => reopened.has(name)),
  );
  const sinks = compare(
    before.sinks,
    after.sinks,
    (old, now) => old.revision === now.revision && !reopened.has(now.channel) && !regrouped.has(now.name),
  );
  const side = (which: 'leaving' | 'arriving'): Parts => ({
    channels: channels[which],
    groups: groups[which],
    sources: sources[which],
    sinks: sinks[which],
  });
  const resized = channels.staying.filter((now) => differences(twinOf(now, before.channels)!, now).length > 0);
  return { leaving: side('leaving'), arriving: side('arriving'), resized };
}

/** As in `restarted source r1, sink k1; resized channel c1`. */
export function describe({ leaving, arriving, resized }: Changes): string {
  const titleOf = ({ declaration, name }: Planned): string => `${declaration.kind} ${name}`;
  const titles = ({ sources, channels, sinks }: Parts): string[] => [...sources, ...channels, ...sinks].map(titleOf);
  const [gone, come] = [titles(leaving), titles(arriving)];
  const clauses = Object.entries({
    added: come.filter((title) => !gone.includes(title)),
    restarted: come.filter((title) => gone.includes(title)),
    resized: resized.map(titleOf),
    removed: gone.filter((title) => !come.includes(title)),
  }).flatMap(([verb, objects]) => (objects.length > 0 ? `${verb} ${objects.join(', ')}` : []));
  return clauses.join('; ') || 'no component has changed';
}

/**
 * Whether the events of `stream` that `channel` holds when it closes will be read again under the next plan. A source
 * resumes at what its remaining channels lack, or, if none remains, at what none had delivered. `reader` is the
 * source that has the stream, if that runs: after a rename, the stream's id does not tell.
 */
export function isReadAgain(
  stream: string,
  reader: PlannedSource | undefined,
  channel: string,
  before: Parts,
  after: Parts,
): boolean {
  // The engine's own streams are files that stay until their events are delivered.
  if (stream.startsWith('.')) return true;
  const source = reader
    ? heirOf(reader, before, after)
    : after.sources.find(({ name }) => stream.startsWith(`${name}.`));
  if (!source) return false;
  const earlier = (reader ?? twinOf(source, before.sources) ?? source).channels;
  const remaining = after.channels.filter(
    (each) => source.channels.includes(each.name) && earlier.includes(each.name) && twinOf(each, before.channels),
  );
  return remaining.length === 0 || remaining.some(({ name }) => name === channel);
}

/** The component of the same name and type, which has the same state folder. */
export function twinOf<P extends Planned>({ name, declaration }: Planned, others: readonly P[]): P | undefined {
  return others.find((other) => other.name === name && other.declaration.type === declaration.type);
}

/** The source that goes on with this one's streams: its twin, or a new one with its identity. */
function heirOf(source: PlannedSource, before: Parts, after: Parts): PlannedSource | undefined {
  const identity = identityOf(source);
  const isRenamed = (other: PlannedSource): boolean =>
    other.declaration.type === source.declaration.type &&
    identityOf(other) === identity &&
    !twinOf(other, before.sources);
  return twinOf(source, after.sources) ?? (identity === undefined ? undefined : after.sources.find(isRenamed));
}

function compare<P extends Planned>(before: readonly P[], after: readonly P[], mayStay: (old: P, now: P) => boolean) {
  const staying = after.filter((now) => {
    const old = twinOf(now, before);
    return old !== undefined && mayStay(old, now);
  });
  const changes = (planned: P): boolean => !twinOf(planned, staying);
  return { staying, leaving: before.filter(changes), arriving: after.filter(changes) };
}

/** The properties that have an effect and another value. */
function differences(old: Planned, now: Planned): string[] {
  if (old.revision === now.revision) return [];
  return Object.entries(now.declaration.properties)
    .filter(([name, schema]) => !traitsOf(schema).unused && !isDeepStrictEqual(old.settings[name], now.settings[name]))
    .map(([name]) => name);
}
