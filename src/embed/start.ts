import { resolve } from 'node:path';
import { builtIns } from '../cli/catalogue.ts';
import { LOG_FORMATS } from '../cli/log-formats.ts';
import { findingLines } from '../cli/output.ts';
import type { Shelf } from '../config/catalogue.ts';
import type { Declaration } from '../config/declaration.ts';
import { type Finding, isError } from '../config/findings.ts';
import { loadConfig } from '../config/load.ts';
import { Secrets } from '../config/secrets.ts';
import { systemClock } from '../core/clock.ts';
import { localDisk } from '../core/local-disk.ts';
import { LOG_LEVELS, Log, type LogEntry, type LogLevel } from '../core/log.ts';
import { Agent } from '../engine/agent.ts';
import type { Host } from '../engine/component.ts';

export interface AgentOptions {
  /** The agent's own folder, for positions, saved events and dead letters. Give it the same one at each start. */
  readonly stateDirectory: string;
  /** Takes the agent's log, with secrets masked. By default it goes to standard error. */
  readonly log?: (entry: LogEntry) => void;
  /** `warn` by default. */
  readonly logLevel?: LogLevel;
  /** What the command line gives as `-Dname=value`, such as `java.security.krb5.conf`. */
  readonly systemProperties?: Readonly<Record<string, string>>;
  /** Components made with `millrace/plugin`, which the config names by their `type` or an alias. */
  readonly plugins?: readonly Declaration[];
}

export interface RunningAgent {
  /** Drains the memory channels, saves what is left and closes every file. Rejects if something could not be saved. */
  stop(): Promise<void>;
}

/** Nothing was started. The message lists every error, each with its mend. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';
}

/** A config, and how to speak of it to whoever wrote it. */
interface Launch {
  readonly text: string;
  readonly name?: string | undefined;
  /** Components beyond the catalogue's. */
  readonly components?: readonly Declaration[];
  describe(finding: Finding): string;
}

/** Starts the agent of a config's text inside this process. `name` chooses among several. */
export function startAgent(text: string, options: AgentOptions & { readonly name?: string }): Promise<RunningAgent> {
  // On one line, since the log would show a line break as an escape.
  const describe = (finding: Finding): string => findingLines(finding).trimEnd().replace(/\n +/, '. ');
  return launch({ text, name: options?.name, describe }, options);
}

export async function launch(
  { text, name, components = [], describe }: Launch,
  options: AgentOptions,
): Promise<RunningAgent> {
  if (!options?.stateDirectory) throw new TypeError('stateDirectory names a folder for the state of the agent');
  const secrets = new Secrets();
  const host = hostOf(options, secrets);
  const own = [...components, ...(options.plugins ?? [])];
  const catalogue: Shelf = async (kind, type) => [...own, ...(await builtIns(kind, type))];
  const { plan, findings } = await loadConfig([{ name: 'config', text }], { ...host, secrets, catalogue, agent: name });
  if (!plan) throw new ConfigError(findings.filter(isError).map(describe).join('\n'));
  for (const finding of findings) host.log.warn(describe(finding));
  const masked = (error: Error): never => {
    throw new Error(secrets.mask(error.message));
  };
  const agent = await Agent.start(plan, host, resolve(options.stateDirectory)).catch(masked);
  return { stop: () => agent.stop().catch(masked) };
}

function hostOf(
  { log = toStandardError, logLevel = 'warn', systemProperties = {} }: AgentOptions,
  secrets: Secrets,
): Host {
  if (!LOG_LEVELS.includes(logLevel)) throw new TypeError(`logLevel is one of ${LOG_LEVELS.join(', ')}`);
  const properties = new Map(Object.entries(systemProperties));
  secrets.addSystemProperties(properties);
  return {
    disk: localDisk,
    clock: systemClock,
    // Outside the engine's own work, which a listener that throws would break off.
    log: new Log(logLevel, (entry) => queueMicrotask(() => log({ ...entry, message: secrets.mask(entry.message) }))),
    env: process.env,
    systemProperties: properties,
    confDirectory: undefined,
  };
}

function toStandardError(entry: LogEntry): void {
  process.stderr.write(LOG_FORMATS.text.entry(entry));
}
