/** The ways out. Each gives the sink that writes to it, and leaves the trial a way to read it that is not Millrace's. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectPath, runChild } from '../test/support/child.ts';
import { filesBelow } from '../test/support/output.ts';
import type { Keys } from './agent.ts';
import type { Guarantee } from './checker.ts';
import type { PeerOf } from './peers.ts';
import type { Trial } from './trial.ts';

export interface Destination {
  readonly name: string;
  readonly guarantee: Guarantee;
  /** The files that are not published. */
  unfinished?(): Promise<string[]>;
  read(): Promise<string[]>;
}

interface Wishes {
  readonly guarantee?: Guarantee;
  /** Finds the event in a line. */
  readonly eventIn?: (line: string) => string;
}

const ROLLING = {
  type: 'hdfs',
  'hdfs.fileType': 'DataStream',
  'hdfs.rollCount': 0,
  'hdfs.rollInterval': 3,
  'hdfs.rollSize': [200_000, 50_000],
};

const isUnfinished = (name: string): boolean => /^[._]|\.tmp$/.test(name);
/** A last line with no end is kept, for the checker to find. */
const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, '').split('\n') : []);

function localFolder(trial: Trial, name: string, { guarantee = 'exactly once', eventIn = (line) => line }: Wishes) {
  const folder = join(trial.disk.path, 'out', name);
  const linesIn = (file: string) => linesOf(readFileSync(join(folder, file), 'utf8'));
  trial.destinations.push({
    name,
    guarantee,
    unfinished: async () => filesBelow(folder).filter(isUnfinished),
    read: async () => filesBelow(folder).flatMap(linesIn).map(eventIn),
  });
  return folder;
}

export function localFiles(trial: Trial, name = 'files', wishes: Wishes = {}): Keys {
  return { ...ROLLING, 'hdfs.path': `file:${localFolder(trial, name, wishes)}` };
}

export function rolledFiles(trial: Trial, name = 'file_roll'): Keys {
  return { type: 'file_roll', 'sink.directory': localFolder(trial, name, {}), 'sink.rollInterval': [2, 1] };
}

function hdfsFolder(trial: Trial, hdfs: PeerOf<'hdfs'>, name: string, text: (uris: string[]) => Promise<string[]>) {
  const folder = `/${trial.name}/${name}`;
  const files = async (): Promise<string[]> => {
    const listing = await fetch(`http://${hdfs.cluster.httpAddress}/webhdfs/v1${folder}?op=LISTSTATUS`);
    return ((await listing.json()).FileStatuses?.FileStatus ?? []).map(({ pathSuffix }) => pathSuffix);
  };
  trial.destinations.push({
    name,
    guarantee: 'exactly once',
    unfinished: async () => (await files()).filter(isUnfinished),
    read: async () => text((await files()).map((file) => `${hdfs.cluster.uri}${folder}/${file}`)),
  });
  return folder;
}

/** Read by Hadoop's shell, which unpacks them. */
export function hdfsFiles(trial: Trial, hdfs: PeerOf<'hdfs'>, name: string, uri = hdfs.uri): Keys {
  const text = async (uris: string[]) => linesOf(await hdfs.cluster.run('dfs', '-text', ...uris));
  return { ...ROLLING, 'hdfs.path': uri + hdfsFolder(trial, hdfs, name, text) };
}

/** Read by Parquet's Java library. */
export function parquetFiles(trial: Trial, hdfs: PeerOf<'hdfs'>): Keys {
  const records = async (uris: string[]) => {
    const { status, stdout, output } = await runChild(projectPath('peers/hive/run'), [
      'parquet',
      trial.folder,
      ...uris,
    ]);
    if (status !== 0) throw new Error(output.slice(-2000));
    return [...stdout.matchAll(/^--\nstream: (.*)\nnumber: (.*)\nfilling: (.*)/gm)].map(([, ...cells]) =>
      cells.join('-'),
    );
  };
  return {
    ...ROLLING,
    'hdfs.path': hdfs.uri + hdfsFolder(trial, hdfs, 'parquet', records),
    'hdfs.fileType': 'Parquet',
    'records.format': 'delimited',
    'records.delimiter': '-',
    'records.schema': 'stream string, number int, filling string',
  };
}

/** Read by Kafka's own consumer. */
export async function topic(trial: Trial, kafka: PeerOf<'kafka'>): Promise<Keys> {
  await kafka.create(trial.name, 3);
  trial.destinations.push({ name: 'topic', guarantee: 'at least once', read: () => kafka.java.values(trial.name) });
  return {
    type: 'kafka',
    'kafka.bootstrap.servers': kafka.bootstrap,
    'kafka.topic': trial.name,
    'kafka.producer.compression.type': ['none', 'lz4'],
  };
}

/** Read by psql. No key keeps a repeat out. */
export async function table(trial: Trial, postgres: PeerOf<'postgres'>, name: string): Promise<Keys> {
  await postgres.sql(`CREATE TABLE ${name} (id BIGSERIAL, body TEXT)`);
  const read = async () => linesOf(await postgres.sql(`SELECT body FROM ${name} ORDER BY id`));
  trial.destinations.push({ name, guarantee: 'exactly once', read });
  return { type: 'sql', ...postgres.login, table: name, round: [false, true] };
}
