import type { z } from 'zod';
import { choice, flag, integer, parsed, port, text } from '../config/property.ts';
import type { Cancel } from '../core/clock.ts';
import { FatalError } from '../core/errors.ts';
import type { Host } from '../engine/component.ts';
import { parseEndpoint } from '../protocols/rpc/link.ts';
import type { GangliaSettings } from './ganglia.ts';
import type { Watched } from './metrics.ts';

const PACKAGE = 'org.apache.flume.instrumentation';
const TYPE = choice(['http', 'prometheus', 'ganglia'], {
  [`${PACKAGE}.http.HTTPMetricsServer`]: 'http',
  [`${PACKAGE}.http.PrometheusHTTPMetricsServer`]: 'prometheus',
  [`${PACKAGE}.GangliaServer`]: 'ganglia',
});
const DEFAULT_PORT = 41_414;

export interface Monitor {
  /** The agent has started. */
  watch(agent: Watched): void;
  /** It is about to stop. */
  withdraw(): void;
}

/** Starts what the `-Dflume.monitoring.*` options ask for, if anything. */
export async function startMonitor(host: Host): Promise<Monitor> {
  const types = setting(host, 'type', commaList(TYPE).default([]));
  const platform = { ...host, log: host.log.about('monitor') };
  const monitors: Monitor[] = [];
  if (types.includes('ganglia')) monitors.push(await startGanglia(platform));
  if (types.some((type) => type !== 'ganglia')) {
    const { MetricsServer } = await import('./metrics-server.ts');
    const server = new MetricsServer(platform.log, !types.includes('http'));
    await server.listen(setting(host, 'port', port().default(DEFAULT_PORT)), setting(host, 'host', text().optional()));
    monitors.push(server);
  }
  return {
    watch: (agent) => void monitors.map((monitor) => monitor.watch(agent)),
    withdraw: () => void monitors.map((monitor) => monitor.withdraw()),
  };
}

async function startGanglia(host: Host): Promise<Monitor> {
  const settings: GangliaSettings = {
    hosts: setting(host, 'hosts', commaList(parsed(parseEndpoint))),
    intervalMs: setting(host, 'pollFrequency', integer(1).default(60)) * 1000,
    isGanglia3: setting(host, 'isGanglia3', flag().default(false)),
  };
  const { reportToGanglia } = await import('./ganglia.ts');
  let stop: Cancel | undefined;
  return {
    watch(agent) {
      stop = reportToGanglia(agent, settings, host);
    },
    withdraw: () => stop?.(),
  };
}

function setting<T>({ systemProperties }: Host, name: string, schema: z.ZodType<T>): T {
  const key = `flume.monitoring.${name}`;
  const value = systemProperties.get(key)?.trim() || undefined;
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  throw new FatalError(value === undefined ? `-D${key} is required` : `-D${key}=${value}: ${error.issues[0]!.message}`);
}

function commaList<T>(member: z.ZodType<T, string>) {
  return text()
    .transform((value) => value.split(/\s*,\s*/).filter(Boolean))
    .pipe(member.array().min(1));
}
