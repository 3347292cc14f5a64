/** The parts that scenarios build their configs from, with the settings that real configs have. */

export type Keys = Readonly<Record<string, string | number | boolean>>;

/** The empty folders of one run. */
export interface Folders {
  readonly input: string;
  readonly output: string;
  /** For positions, channels and the agents' own files. */
  readonly work: string;
}

/** The keys as lines of a config, each with the prefix. */
export function linesBelow(prefix: string, keys: Keys): string {
  return Object.entries(keys)
    .map(([key, value]) => `${prefix}${key} = ${`${value}`.replaceAll('\\', '\\\\')}\n`)
    .join('');
}

/** The components of one kind, such as `sinks`, of the agent `a1`. */
export function section(kind: string, components: Readonly<Record<string, Keys>>): string {
  const each = Object.entries(components).map(([name, keys]) => linesBelow(`a1.${kind}.${name}.`, keys));
  return `a1.${kind} = ${Object.keys(components).join(' ')}\n${each.join('')}`;
}

/** One agent with one source, channel and sink. */
export function agentConfig(source: Keys, channel: Keys, sink: Keys): string {
  return (
    section('sources', { r1: { ...source, channels: 'c1' } }) +
    section('channels', { c1: channel }) +
    section('sinks', { k1: { ...sink, channel: 'c1' } })
  );
}

/** A source's keys for a chain of interceptors. */
export function intercepted(...chain: readonly Keys[]): Keys {
  const own = chain.flatMap((keys, index) =>
    Object.entries(keys).map(([key, value]) => [`interceptors.i${index}.${key}`, value]),
  );
  return { interceptors: chain.map((_, index) => `i${index}`).join(' '), ...Object.fromEntries(own) };
}

export function taildir({ input, work }: Folders): Keys {
  return {
    type: 'TAILDIR',
    filegroups: 'f1',
    'filegroups.f1': `${input}/.*log`,
    positionFile: `${work}/position.json`,
  };
}

export const memoryChannel: Keys = { type: 'memory', capacity: 1000, transactionCapacity: 100 };

export function hdfsSink(path: string): Keys {
  return {
    type: 'hdfs',
    'hdfs.path': path,
    'hdfs.fileType': 'DataStream',
    'hdfs.rollInterval': 0,
    'hdfs.rollCount': 0,
    // Flume's stop may interrupt the close of a file, and lose its end.
    'hdfs.idleTimeout': 5,
    'hdfs.rollSize': 128 << 20,
  };
}

export function fileRollSink({ output }: Folders): Keys {
  return { type: 'file_roll', 'sink.directory': output, 'sink.rollInterval': 0 };
}
