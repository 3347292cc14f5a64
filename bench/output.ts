import { createReadStream, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Input } from './input.ts';

/** Where a flow's lines end up. */
export interface Output {
  /** Asked while Flume is timed, so it has to be cheap. */
  size(): Promise<{ bytes: number; files: number }>;
  /** Its content after the agents have stopped: each folder's files in the order in which they were written. */
  read(): AsyncIterable<[folder: string, chunk: Buffer]>;
}

export interface Expectation {
  /** The folder that a line belongs in, or `undefined` if the flow drops it. By default, all go to `.`. */
  readonly folderOf?: (line: string) => string | undefined;
  /** What the flow makes of a line that it keeps, if not the line itself. It needs `folderOf`. */
  readonly bodiesOf?: (line: string) => readonly string[];
  /** For a flow that keeps no order, such as one with several senders. */
  readonly isUnordered?: boolean;
}

const READ = { highWaterMark: 1 << 20 };

export function localOutput(root: string): Output {
  // Hadoop keeps checksums in hidden files.
  const files = () =>
    readdirSync(root, { recursive: true, encoding: 'utf8' })
      .filter((path) => !basename(path).startsWith('.'))
      .map((path) => ({ path, stats: statSync(join(root, path), { throwIfNoEntry: false }) }))
      .filter(({ stats }) => stats?.isFile());
  return {
    async size() {
      const found = files();
      return { bytes: found.reduce((sum, { stats }) => sum + stats!.size, 0), files: found.length };
    },
    async *read() {
      for (const { path } of files().sort((a, b) => a.path.localeCompare(b.path, 'en', { numeric: true }))) {
        for await (const chunk of createReadStream(join(root, path), READ)) yield [dirname(path), chunk];
      }
    },
  };
}

/** A count of events is cheap to ask a peer for, and stands for its share of each input's bytes. */
export function bytesOfEvents(count: number, fed: readonly Input[]): number {
  let [left, bytes] = [count, 0];
  for (const input of fed) {
    bytes += input.bytes * Math.min(1, left / input.events);
    left = Math.max(0, left - input.events);
  }
  return bytes;
}

/** The length and the checksum of each folder's lines. */
export class Digest {
  readonly #folders = new Map<string, { bytes: number; checksum: number; unfinished: string }>();
  bytes = 0;

  constructor(private readonly isUnordered = false) {}

  add(folder: string, chunk: Buffer): void {
    const sum = this.#folders.get(folder) ?? { bytes: 0, checksum: 0, unfinished: '' };
    this.#folders.set(folder, sum);
    this.bytes += chunk.length;
    sum.bytes += chunk.length;
    if (this.isUnordered) {
      const lines = (sum.unfinished + chunk.toString('latin1')).split('\n');
      sum.unfinished = lines.pop()!;
      for (const line of lines) sum.checksum = (sum.checksum + crc32(line)) >>> 0;
    } else {
      sum.checksum = crc32(chunk, sum.checksum);
    }
  }

  /** Throws unless the output has the same. */
  async verify(output: Output): Promise<void> {
    const found = new Digest(this.isUnordered);
    for await (const [folder, chunk] of output.read()) found.add(folder, chunk);
    if (`${found}` !== `${this}`) throw new Error(`wrong output\n  expected ${this}\n  found    ${found}`);
  }

  toString(): string {
    const folders = [...this.#folders].map(([name, { bytes, checksum }]) => `${name}: ${bytes} bytes, sum ${checksum}`);
    return folders.sort().join('; ');
  }
}

/** How much the output holds once an input, and those before it, have gone through. */
export interface Milestone {
  readonly events: number;
  readonly bytes: number;
}

export interface Expected {
  readonly milestones: readonly Milestone[];
  /** Throws unless the output has every line once, unchanged, in its folder and in order. */
  verify(output: Output): Promise<void>;
}

export async function expectedOf(
  inputs: readonly Input[],
  { folderOf, bodiesOf = (line) => [line], isUnordered }: Expectation,
): Promise<Expected> {
  const expected = new Digest(isUnordered);
  const milestones: Milestone[] = [];
  let events = 0;
  for (const input of inputs) {
    if (folderOf) {
      events += await addRouted(expected, input, { folderOf, bodiesOf });
    } else {
      for await (const chunk of createReadStream(input.path, READ)) expected.add('.', chunk);
      events += input.events;
    }
    milestones.push({ events, bytes: expected.bytes });
  }
  return { milestones, verify: (output) => expected.verify(output) };
}

async function addRouted(
  digest: Digest,
  input: Input,
  { folderOf, bodiesOf }: Required<Pick<Expectation, 'folderOf' | 'bodiesOf'>>,
) {
  let events = 0;
  let unfinished = '';
  for await (const text of createReadStream(input.path, { ...READ, encoding: 'utf8' })) {
    const lines = (unfinished + text).split('\n');
    unfinished = lines.pop()!;
    const byFolder = new Map<string, string>();
    for (const line of lines) {
      const folder = folderOf(line);
      if (folder === undefined) continue;
      for (const body of bodiesOf(line)) {
        byFolder.set(folder, `${byFolder.get(folder) ?? ''}${body}\n`);
        events++;
      }
    }
    for (const [folder, kept] of byFolder) digest.add(folder, Buffer.from(kept));
  }
  return events;
}
