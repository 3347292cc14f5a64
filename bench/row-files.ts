/** Follows and checks the files to which a contender writes the rows of `tables.ts`, in the order of their ids from 0. */
import { closeSync, createReadStream, openSync, readSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { filesBelow } from '../test/support/output.ts';
import { Agent } from './agent.ts';
import { agentConfig, type Keys, memoryChannel } from './configs.ts';
import { touchPages } from './disk.ts';
import type { Measured } from './report.ts';
import { lineOf } from './tables.ts';

const STALL_MS = 600_000;
/** More than a line. One of Canal's has all the rows of a binlog event. */
const TAIL_BYTES = { csv: 2048, json: 2048, debezium: 2048, canal: 65_536 };
/** Values are checked in one line of so many, and the id in each. */
const CHECKED_EVERY = 97;

export interface Running {
  cpuSeconds(): number;
  peakBytes(): number;
  stop(): Promise<unknown>;
}

/** Resumes where it was stopped, and appends to the files in `output`. */
export interface Contender {
  readonly name: string;
  readonly format: keyof typeof TAIL_BYTES;
  readonly output: string;
  /** Resolves once it reads. */
  start(): Promise<Running>;
}

/** An agent that writes the source's events to files. */
export function millraceWith(source: Keys, folder: string, format: Contender['format'], started: RegExp): Contender {
  const output = join(folder, 'out');
  const sink = { type: 'file_roll', 'sink.directory': output, 'sink.rollInterval': 0 };
  return {
    name: `Millrace, ${format}`,
    format,
    output,
    async start() {
      const agent = new Agent('millrace', folder, agentConfig(source, memoryChannel, sink));
      await agent.printed(started);
      return agent;
    },
  };
}

function eventFiles({ name, output }: Contender): string[] {
  return (name === 'Debezium' ? ['events.jsonl'] : filesBelow(output)).map((file) => join(output, file));
}

const idIn = (line: string): number => Number(/(?:^"|"id":"?)(\d+)/.exec(line)?.[1] ?? -1);

/** The id in the last whole line, or -1. */
function lastId(contender: Contender): number {
  const file = eventFiles(contender).findLast((path) => statSync(path).size > 0);
  if (!file) return -1;
  const [descriptor, tail] = [openSync(file, 'r'), Buffer.alloc(TAIL_BYTES[contender.format])];
  const length = readSync(descriptor, tail, 0, tail.length, Math.max(0, statSync(file).size - tail.length));
  closeSync(descriptor);
  const line = tail.toString('latin1', 0, length).split('\n').at(-2) ?? '';
  const row = contender.format === 'canal' ? line.slice(line.lastIndexOf('{"id":', line.indexOf('"database"'))) : line;
  return idIn(row);
}

export async function reach(contender: Contender, id: number, everyMs: number): Promise<void> {
  for (const deadline = Date.now() + STALL_MS; lastId(contender) < id; await delay(everyMs)) {
    if (Date.now() > deadline) throw new Error(`${contender.name} has stalled at row ${lastId(contender)}`);
  }
}

/** The row as `lineOf` has it. */
function textOf(row: Record<string, string | number | null>, format: Contender['format']): string {
  const timeOf = (timeMs: number): string => new Date(timeMs).toISOString().replace('T', ' ').slice(0, 19);
  const plain = { ...row, weight: Number.isInteger(row.weight) ? `${row.weight}.0` : row.weight, note: `${row.note}` };
  if (format !== 'debezium') return `${Object.values(plain)}.0`;
  const unscaled = Buffer.from(`${row.price}`, 'base64');
  const price = (unscaled.readIntBE(0, unscaled.length) / 100).toFixed(2);
  const created = Number(row.created) > 1e14 ? Number(row.created) / 1000 : Number(row.created);
  const due = timeOf(Number(row.due) * 86_400_000).slice(0, 10);
  return `${Object.values({ ...plain, price, due, created: timeOf(created) })}.0`;
}

const plainOf = (line: string, format: Contender['format']): string =>
  format === 'csv' ? line.replace('""', 'null').replaceAll('"', '') : textOf(JSON.parse(line).after, format);

export async function verify(contender: Contender, rows: number): Promise<void> {
  let id = -1;
  for (const file of eventFiles(contender)) {
    for await (const line of createInterface(createReadStream(file))) {
      const isRight =
        contender.format === 'canal'
          ? JSON.parse(line).data.every(
              (row: Record<string, string>) => ++id === 0 || textOf(row, 'canal') === lineOf(id),
            )
          : idIn(line) === ++id && (id % CHECKED_EVERY !== 1 || plainOf(line, contender.format) === lineOf(id));
      if (!isRight) throw new Error(`${contender.name}: line ${id} is ${line}`);
    }
  }
  if (id !== rows) throw new Error(`${contender.name} wrote ${id} of ${rows} rows`);
}

/** From the first line behind `after` to the last, so that the start of a JVM does not count. */
export async function drain(contender: Contender, after: number, rows: number): Promise<Measured> {
  touchPages(dirname(contender.output), Math.min((rows - after) * 700, 1e9));
  const running = await contender.start();
  await reach(contender, after + 1, 5);
  const [first, startedAt, cpuBefore] = [lastId(contender), performance.now(), running.cpuSeconds()];
  await reach(contender, rows, 10);
  const [seconds, cpuSeconds] = [(performance.now() - startedAt) / 1000, running.cpuSeconds() - cpuBefore];
  const measured = { events: rows - first, seconds, cpuSeconds, peakBytes: running.peakBytes() };
  await running.stop();
  if (measured.events === 0) throw new Error(`${contender.name} was too quick to be timed: give it more --events`);
  return measured;
}
