import { Secrets } from '../config/secrets.ts';
import { systemClock } from '../core/clock.ts';
import { FatalError, messageOf } from '../core/errors.ts';
import { localDisk } from '../core/local-disk.ts';
import { Log, type LogLevel } from '../core/log.ts';
import type { Host } from '../engine/component.ts';
import { setDefaultTimeZone } from '../formats/java/time-zone.ts';
import type { Launch } from './command-line.ts';
import { findFlumeEnv, sourceFlumeEnv, splitAssignment } from './flume-env.ts';
import { LOG_FORMATS, type LogFormat } from './log-formats.ts';

const LOG_WRITE_CHARACTERS = 32 << 10;

const LOG4J_LEVELS = new Map<string, LogLevel>([
  ['ALL', 'debug'],
  ['TRACE', 'debug'],
  ['DEBUG', 'debug'],
  ['INFO', 'info'],
  ['WARN', 'warn'],
  ['ERROR', 'error'],
  ['FATAL', 'error'],
  ['OFF', 'off'],
]);

export interface ProcessHost extends Host {
  /** What the log masks. Loading a config adds to it. */
  readonly secrets: Secrets;
  readonly format: LogFormat;
}

/** Sources `flume-env.sh`, and gathers what components need of this process. */
export async function createHost(
  launch: Launch,
  logStream: NodeJS.WritableStream = process.stderr,
  format = LOG_FORMATS.text,
): Promise<ProcessHost> {
  const { confDirectory } = launch;
  const script = findFlumeEnv(confDirectory);
  if (script) await sourceFlumeEnv(script);
  const systemProperties = adoptSystemProperties(launch);
  const secrets = new Secrets();
  secrets.addSystemProperties(systemProperties);
  let unwritten = '';
  const log = new Log(logLevelOf(systemProperties), (entry, isFollowed) => {
    unwritten += format.entry({ ...entry, message: secrets.mask(entry.message) });
    if (isFollowed && unwritten.length < LOG_WRITE_CHARACTERS) return;
    logStream.write(unwritten);
    unwritten = '';
  });
  return {
    disk: localDisk,
    clock: systemClock,
    log,
    env: process.env,
    systemProperties,
    confDirectory,
    secrets,
    format,
  };
}

/** Gathers the `-D` options, of which the command line's win as in Flume's script, and applies their time zone. */
export function adoptSystemProperties({ definitions }: Launch): Map<string, string> {
  const jvmOptions = `${process.env.JAVA_OPTS ?? ''} ${process.env.FLUME_JAVA_OPTS ?? ''}`.split(/\s+/);
  const inherited = jvmOptions.filter((option) => option.startsWith('-D')).map((option) => option.slice(2));
  const properties = new Map([...inherited, ...definitions].map(splitAssignment));
  try {
    setDefaultTimeZone(properties.get('user.timezone') || undefined);
  } catch (error) {
    throw new FatalError(`-Duser.timezone: ${messageOf(error)}`);
  }
  return properties;
}

function logLevelOf(systemProperties: ReadonlyMap<string, string>): LogLevel {
  const name = systemProperties.get('flume.root.logger')?.split(',')[0]?.trim().toUpperCase() || 'INFO';
  const level = LOG4J_LEVELS.get(name);
  if (level) return level;
  throw new FatalError(`flume.root.logger starts with one of ${[...LOG4J_LEVELS.keys()].join(', ')}, not ${name}`);
}
