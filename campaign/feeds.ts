/** The ways in. Each gives the source that reads it, and leaves a feed with the trial. */
import { appendFileSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Keys } from './agent.ts';
import type { PeerOf } from './peers.ts';
import type { Trial } from './trial.ts';

export interface Feed {
  /** The time between two bursts, on average. Every feed has the same rate of events. */
  readonly pauseMs: number;
  burst(count: number): Promise<void>;
}

/** Lets a reload restart the source. */
const RESTARTABLE = { interceptors: 'i1', 'interceptors.i1.type': 'static', 'interceptors.i1.key': ['a', 'b'] };
const ANSWER_MS = 10_000;

const asLines = (events: string[]): string => `${events.join('\n')}\n`;

function newFolder(trial: Trial, name: string): string {
  const folder = join(trial.folder, name);
  mkdirSync(folder);
  return folder;
}

/** A log that is rotated by renaming. Its writer often stops in the middle of a line. */
export function rotatingLog(trial: Trial): Keys {
  const { checker } = trial;
  const chance = trial.newChance();
  const path = join(newFolder(trial, 'logs'), 'app.log');
  let stream = checker.newStream();
  const append = async (events: string[]) => {
    const text = asLines(events);
    const cut = chance.below(text.length);
    appendFileSync(path, text.slice(0, cut));
    await new Promise((resolve) => setTimeout(resolve, 1));
    appendFileSync(path, text.slice(cut));
  };
  trial.feeds.push({
    pauseMs: 40,
    async burst(count) {
      await checker.handOut(stream, count, append);
      if (!chance.chance(0.01)) return;
      renameSync(path, `${path}.${stream.name}`);
      stream = checker.newStream();
    },
  });
  return {
    type: 'TAILDIR',
    filegroups: 'f',
    'filegroups.f': `${path}.*`,
    positionFile: 'positions.json',
    ...RESTARTABLE,
  };
}

export function spooledFiles(trial: Trial, deletePolicy = 'never'): Keys {
  const spoolDir = newFolder(trial, 'spool');
  trial.feeds.push({
    pauseMs: 150,
    burst(count) {
      const stream = trial.checker.newStream();
      return trial.checker.handOut(stream, count, (events) => {
        writeFileSync(join(spoolDir, '.next'), asLines(events));
        renameSync(join(spoolDir, '.next'), join(spoolDir, stream.name));
      });
    },
  });
  return { type: 'spooldir', spoolDir, deletePolicy, settleTime: 0, pollDelay: 50, ...RESTARTABLE };
}

/** What fails is not sent again: it may or may not arrive, and the sender goes on with a new stream. */
function acknowledged(trial: Trial, pauseMs: number, send: (events: string[]) => Promise<unknown>): void {
  let stream = trial.checker.newStream();
  trial.feeds.push({
    pauseMs,
    burst: (count) =>
      trial.checker.handOut(stream, count, send).catch(() => {
        stream = trial.checker.newStream();
      }),
  });
}

export function httpSender(trial: Trial): Keys {
  const port = trial.newPort();
  acknowledged(trial, 40, async (events) => {
    const request = { method: 'POST', body: asLines(events), signal: AbortSignal.timeout(ANSWER_MS) };
    const response = await fetch(`http://127.0.0.1:${port}`, request);
    const answer = await response.text();
    if (!response.ok) throw new Error(answer);
  });
  return { type: 'http', bind: '127.0.0.1', port, handler: 'ndjson', ...RESTARTABLE };
}

/** Kafka's own producer, with a feed for each partition. It never retries, so the topic has no repeats. */
export async function producedTopic(trial: Trial, kafka: PeerOf<'kafka'>): Promise<Keys> {
  const partitions = [0, 1];
  await kafka.create(trial.name, partitions.length);
  const settings = {
    retries: 0,
    'enable.idempotence': false,
    'max.in.flight.requests.per.connection': 1,
    'max.block.ms': ANSWER_MS,
    'request.timeout.ms': ANSWER_MS / 2,
    'delivery.timeout.ms': ANSWER_MS,
  };
  for (const partition of partitions) {
    const recordOf = (value: string) => ({ value, partition });
    acknowledged(trial, 500, (events) => kafka.java.produce(trial.name, events.map(recordOf), { settings }));
  }
  return { type: 'kafka', 'kafka.topics': trial.name, ...RESTARTABLE };
}

/** Inserts into a table that has rows already. The event is in the column `event`. */
export async function growingTable(trial: Trial, postgres: PeerOf<'postgres'>, table: string): Promise<Keys> {
  await postgres.sql(`CREATE TABLE ${table} (id BIGSERIAL PRIMARY KEY, event TEXT)`);
  const insert = (events: string[]) =>
    postgres.pool.query(`INSERT INTO ${table} (event) SELECT unnest($1::text[])`, [events]);
  await trial.checker.handOut(trial.checker.newStream(), 20_000, insert);
  acknowledged(trial, 60, insert);
  return { ...postgres.login, ...RESTARTABLE };
}
