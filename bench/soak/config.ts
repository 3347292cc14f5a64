import type { Folders, Keys } from '../configs.ts';
import { LOOPBACK } from '../senders.ts';

export interface Layout extends Folders {
  readonly spool: string;
  readonly logs: readonly string[];
  readonly syslogPort: number;
  readonly avroPort: number;
}

/**
 * Three flows, each into `<output>/<host>/<time>`:
 *
 *     TAILDIR   > memory channel > hdfs
 *     syslogtcp > file channel   > hdfs with gzip
 *     spooldir  > file channel   > avro sink > avro source > memory channel > hdfs
 *
 * Each `edition` restarts other components than the one before. It spares syslogtcp, whose senders cannot know what
 * a closed connection has lost.
 */
export function soakConfig(
  { input, output, work, spool, logs, syslogPort, avroPort }: Layout,
  edition: number,
): string {
  const [odd, even] = [Math.ceil(edition / 2) % 2, Math.floor(edition / 2) % 2];
  const stamped = { interceptors: 'time', 'interceptors.time.type': 'timestamp' };
  const memory = { type: 'memory', capacity: 10_000, transactionCapacity: 100 };
  const onDisk = (name: string) => ({
    type: 'file',
    checkpointDir: `${work}/${name}`,
    dataDirs: `${work}/${name}/data`,
  });
  const files = (channel: string, parity: number) => ({
    type: 'hdfs',
    channel,
    'hdfs.path': `file://${output}/%{host}/%Y%m%d%H%M%S`,
    'hdfs.timeZone': 'UTC',
    'hdfs.round': true,
    'hdfs.roundValue': 5,
    'hdfs.fileType': 'DataStream',
    'hdfs.rollCount': 0,
    'hdfs.rollSize': (2 << 20) + parity,
    'hdfs.rollInterval': 1,
  });
  const groups = logs.flatMap((log) => [
    [`filegroups.${log}`, `${input}/${log}.log`],
    [`headers.${log}.host`, log],
  ]);
  const components: Record<string, Record<string, Keys>> = {
    sources: {
      tail: {
        type: 'TAILDIR',
        channels: 'tailed',
        filegroups: logs.join(' '),
        ...Object.fromEntries(groups),
        writePosInterval: 3000 + odd,
        ...stamped,
      },
      syslog: { type: 'syslogtcp', channels: 'sent', host: LOOPBACK, port: syslogPort, ...stamped },
      spool: {
        type: 'spooldir',
        channels: 'spooled',
        spoolDir: spool,
        pollDelay: 500 + even,
        interceptors: 'host',
        'interceptors.host.type': 'static',
        'interceptors.host.key': 'host',
        'interceptors.host.value': 'spool',
      },
      collector: { type: 'avro', channels: 'collected', bind: LOOPBACK, port: avroPort, ...stamped },
    },
    channels: { tailed: memory, sent: onDisk('sent'), spooled: onDisk('spooled'), collected: memory },
    sinks: {
      plain: files('tailed', even),
      packed: { ...files('sent', odd), 'hdfs.fileType': 'CompressedStream', 'hdfs.codeC': 'gzip' },
      hop: { type: 'avro', channel: 'spooled', hostname: LOOPBACK, port: avroPort, 'request-timeout': 60_000 + odd },
      store: files('collected', even),
    },
  };
  const lines = Object.entries(components).flatMap(([kind, named]) => [
    `a1.${kind} = ${Object.keys(named).join(' ')}`,
    ...Object.entries(named).flatMap(([name, keys]) =>
      Object.entries(keys).map(([key, value]) => `a1.${kind}.${name}.${key} = ${value}`),
    ),
  ]);
  return `${lines.join('\n')}\n`;
}
