/** What the campaign runs. A flow is its agents, in the direction of the events. */
import type { Components, Keys } from './agent.ts';
import { hdfsFiles, localFiles, parquetFiles, rolledFiles, table, topic } from './destinations.ts';
import { growingTable, httpSender, producedTopic, rotatingLog, spooledFiles } from './feeds.ts';
import type { PeerName, PeerOf } from './peers.ts';
import type { Trial } from './trial.ts';

export interface Flow<Name extends PeerName = PeerName> {
  readonly peer: Name;
  /** Those whose names begin with `collector` are counted as such. */
  agents(trial: Trial, peer: PeerOf<Name>): Promise<Record<string, Components>>;
}

const flow = <Name extends PeerName>(peer: Name, agents: Flow<Name>['agents']): Flow<Name> => ({ peer, agents });

const memory = { type: 'memory', capacity: [1000, 5000], transactionCapacity: 100 };
/** Segments are small, so that kills meet their ends, and no reserve keeps the disk from filling. */
const segments = (dataDirs: string) => ({ dataDirs, maxFileSize: [300_000, 500_000], minimumRequiredSpace: 0 });
const file = (folder = 'queue') => ({ type: 'file', ...segments(folder) });
const spillable = { type: 'SPILLABLEMEMORY', memoryCapacity: 100, overflowTimeout: 0, ...segments('spilled') };
const jdbc = { type: 'jdbc', 'driver.url': 'jdbc:sqlite:channel.db' };
const gzip = { 'hdfs.fileType': 'CompressedStream', 'hdfs.codeC': 'gzip' };

/** One source into each of the channels, with its sink if it has one. */
function agent(source: Keys | undefined, ...branches: [channel: Keys, sink?: Keys][]): Components {
  const channels = Object.fromEntries(branches.map(([channel], index) => [`c${index}`, channel]));
  const sinks = Object.fromEntries(branches.map(([, sink], index) => [`k${index}`, { ...sink, channel: `c${index}` }]));
  return {
    ...(source && { sources: { r1: { ...source, channels: Object.keys(channels).join(' ') } } }),
    channels,
    ...(branches[0][1] && { sinks }),
  };
}

/** The two ends of an Avro hop, with a gate between them. */
async function hop(trial: Trial): Promise<{ sink: Keys; source: Keys }> {
  const port = trial.newPort();
  const gate = await trial.newGate(port);
  return {
    sink: { type: 'avro', hostname: '127.0.0.1', port: gate.port, 'request-timeout': [20_000, 30_000] },
    source: { type: 'avro', bind: '127.0.0.1', port, 'max-connections': [100, 200] },
  };
}

/** A group waits out the session of a member that was killed, so it is short. */
const consuming = (trial: Trial, kafka: PeerOf<'kafka'>): Keys => ({
  'kafka.bootstrap.servers': kafka.bootstrap,
  'kafka.consumer.group.id': trial.name,
  'kafka.consumer.auto.offset.reset': 'earliest',
  'kafka.consumer.session.timeout.ms': 1500,
  'kafka.consumer.heartbeat.interval.ms': 300,
});

export const FLOWS: Record<string, Flow> = {
  'fan-out': flow('none', async (trial) => ({
    agent: agent(
      rotatingLog(trial),
      [memory, localFiles(trial, 'memory')],
      [file(), localFiles(trial, 'file')],
      [spillable, localFiles(trial, 'spillable')],
      [jdbc, localFiles(trial, 'jdbc')],
    ),
  })),

  spooldir: flow('none', async (trial) => ({ agent: agent(spooledFiles(trial), [memory, rolledFiles(trial)]) })),

  http: flow('none', async (trial) => ({ agent: agent(httpSender(trial), [file(), localFiles(trial)]) })),

  tiers: flow('none', async (trial) => {
    const [first, second] = [await hop(trial), await hop(trial)];
    return {
      web: agent(rotatingLog(trial), [memory, first.sink]),
      batch: agent(spooledFiles(trial, 'immediate'), [spillable, first.sink]),
      collector1: agent(first.source, [file(), second.sink]),
      collector2: agent(second.source, [memory, localFiles(trial)]),
    };
  }),

  balanced: flow('none', async (trial) => {
    const hops = [await hop(trial), await hop(trial)];
    const files = localFiles(trial, 'files', { guarantee: 'at least once' });
    return {
      web: {
        ...agent(rotatingLog(trial), [memory]),
        sinks: { k0: { ...hops[0].sink, channel: 'c0' }, k1: { ...hops[1].sink, channel: 'c0' } },
        sinkgroups: { g1: { sinks: 'k0 k1', 'processor.type': 'load_balance' } },
      },
      collector1: agent(hops[0].source, [memory, files]),
      collector2: agent(hops[1].source, [file(), files]),
    };
  }),

  'postgres-cdc': flow('postgres', async (trial, postgres) => {
    const source = {
      type: 'postgres-cdc',
      tables: 'public.captured',
      ...(await growingTable(trial, postgres, 'captured')),
    };
    const eventIn = (line: string) => JSON.parse(line).after?.event ?? line;
    return { agent: agent(source, [memory, localFiles(trial, 'files', { eventIn })]) };
  }),

  'sql-source': flow('postgres', async (trial, postgres) => {
    const polling = { type: 'sql', table: 'polled', 'run.query.delay': 100, 'settle.delay': 50 };
    const source = { ...polling, ...(await growingTable(trial, postgres, 'polled')) };
    const eventIn = (line: string) => line.replace(/^"\d+","(.*)"$/, '$1');
    return { agent: agent(source, [file(), localFiles(trial, 'files', { eventIn })]) };
  }),

  'sql-sink': flow('postgres', async (trial, postgres) => ({
    agent: agent(
      rotatingLog(trial),
      [memory, await table(trial, postgres, 'from_memory')],
      [file(), await table(trial, postgres, 'from_file')],
    ),
  })),

  hdfs: flow('hdfs', async (trial, hdfs) => {
    const { sink, source } = await hop(trial);
    return {
      web: agent(rotatingLog(trial), [memory, sink]),
      collector: agent(source, [memory, hdfsFiles(trial, hdfs, 'text')]),
    };
  }),

  'hdfs-gzip': flow('hdfs', async (trial, hdfs) => ({
    agent: agent(rotatingLog(trial), [file(), { ...hdfsFiles(trial, hdfs, 'gzip'), ...gzip }]),
  })),

  staged: flow('hdfs', async (trial, hdfs) => ({
    agent: agent(
      spooledFiles(trial),
      [memory, parquetFiles(trial, hdfs)],
      [memory, hdfsFiles(trial, hdfs, 'webhdfs', `webhdfs://${hdfs.cluster.httpAddress}`)],
    ),
  })),

  'kafka-source': flow('kafka', async (trial, kafka) => ({
    agent: agent({ ...(await producedTopic(trial, kafka)), ...consuming(trial, kafka) }, [memory, localFiles(trial)]),
  })),

  'kafka-sink': flow('kafka', async (trial, kafka) => ({
    agent: agent(rotatingLog(trial), [file(), await topic(trial, kafka)]),
  })),

  'kafka-channel': flow('kafka', async (trial, kafka) => {
    await kafka.create(trial.name, 4);
    const channel = { type: 'kafka', 'kafka.topic': trial.name, ...consuming(trial, kafka) };
    const collector = agent(undefined, [channel, localFiles(trial, 'files', { guarantee: 'at least once' })]);
    return { web: agent(rotatingLog(trial), [channel]), collector1: collector, collector2: collector };
  }),
};
