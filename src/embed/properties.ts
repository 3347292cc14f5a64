/** The properties of Flume's embedded agent, as the config of an ordinary one. */
import { escapeKey, escapeValue } from 'properties-file/escape';
import type { Finding } from '../config/findings.ts';
import { ConfigError } from './start.ts';

/** `channel.*`, `sinks`, `<sink>.*`, `processor.*` and `source.*`. One that is `undefined` is not set. */
export type EmbeddedProperties = Readonly<Record<string, string | number | boolean | undefined>>;

export const SOURCE_TYPE = 'embedded';
const SOURCE_NAMES = /^(embedded|org\.apache\.flume\.agent\.embedded\.EmbeddedSource)$/i;

const GROUP = 'agent.sinkgroups.group';
/** Where the keys with each first word go, other than a sink's. */
const HOMES = new Map([
  ['source', 'agent.sources'],
  ['channel', 'agent.channels'],
  ['processor', GROUP],
]);
const SINKS = 'agent.sinks';
const ANY_HOME = /\bagent\.(?:(?:sources|channels|sinks|sinkgroups\.group)\.)?/g;

export function configOf(properties: EmbeddedProperties): string {
  const given = new Map(
    Object.entries(properties)
      .filter(([, value]) => value !== undefined)
      .map(textOf),
  );
  const sinks = sinksOf(given);
  const untyped = ['channel', ...sinks].find((name) => !given.get(`${name}.type`));
  if (untyped) throw new ConfigError(`${untyped}.type: is required`);
  if (!SOURCE_NAMES.test(given.get('source.type')?.trim() ?? SOURCE_TYPE)) {
    throw new ConfigError('source.type: is always embedded. For other sources there is startAgent.');
  }
  const entries = new Map([
    ['agent.sources', 'source'],
    ['agent.sources.source.type', SOURCE_TYPE],
    ['agent.sources.source.channels', 'channel'],
    ['agent.channels', 'channel'],
    [SINKS, sinks.join(' ')],
    ['agent.sinkgroups', 'group'],
    [`${GROUP}.sinks`, sinks.join(' ')],
    ...sinks.map((sink) => [`${SINKS}.${sink}.channel`, 'channel'] as const),
  ]);
  for (const [key, value] of given) {
    if (key === 'sinks' || key === 'source.type') continue;
    const [owner = '', property] = key.split('.');
    const home = sinks.includes(owner) ? SINKS : HOMES.get(owner);
    if (!home || !property) {
      throw new ConfigError(`${key}: a key begins with source., channel., processor. or the name of one of the sinks`);
    }
    entries.set(`${home}.${key}`, value);
  }
  // A program has no need of `${...}`, and a password may contain it.
  return [...entries]
    .map(([key, value]) => `${escapeKey(key)} = ${escapeValue(value.split('${').join('$${'))}`)
    .join('\n');
}

/** A finding in the terms of the properties. */
export function describeFinding({ key, message, mend }: Finding): string {
  return `${key ?? 'the properties'}: ${message}. ${mend}`
    .replace(ANY_HOME, '')
    .replace('source source', 'the application');
}

function textOf([key, value]: [string, unknown]): [string, string] {
  if (['string', 'number', 'boolean'].includes(typeof value)) return [key, String(value)];
  throw new ConfigError(`${key}: a value is a string, a number or a boolean`);
}

function sinksOf(given: ReadonlyMap<string, string>): string[] {
  const sinks = given.get('sinks')?.split(/\s+/).filter(Boolean) ?? [];
  if (sinks.length === 0) throw new ConfigError('sinks: is required. Name one or more, as in "sink1 sink2".');
  const reserved = sinks.find((sink) => HOMES.has(sink.toLowerCase()));
  if (reserved) throw new ConfigError(`sinks: a sink cannot be named ${reserved}`);
  return sinks;
}
