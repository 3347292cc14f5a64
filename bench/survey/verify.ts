// The readers are the built ones: under jiti, each use of an import costs a call.
import { createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Batch } from '../../dist/core/batch.js';
import { LF } from '../../dist/core/bytes.js';
import { AvroContainer } from '../../dist/formats/avro-input/container.js';
import { decoderOf } from '../../dist/formats/compression/hadoop-decoders.js';
import { openSequenceFile } from '../../dist/formats/sequence-file-input.js';
import { StreamInput } from '../../dist/formats/stream-input.js';
import type { Folders } from '../configs.ts';
import type { Case, Piece, Reader } from './case.ts';

const MOST_ROUNDS_IN_CHANNELS = 60;

export const plain: Reader = (path) => createReadStream(path, { highWaterMark: 1 << 20 });

export const compressed: Reader = (path) => decoderOf(path.replace(/\.tmp$/, ''))!(plain(path));

export async function* avroRecords(path: string): AsyncGenerator<Buffer> {
  const container = await AvroContainer.open(new StreamInput(plain(path)));
  for await (const records of container.records()) yield records.asLines().extent;
}

/** Each value without the four bytes in which a `BytesWritable` has its length. */
export async function* sequenceValues(path: string): AsyncGenerator<Buffer> {
  for await (const values of (await openSequenceFile(new StreamInput(plain(path)))).values()) {
    yield new Batch({ ...values, starts: values.starts.map((start) => start + 4) }).asLines().extent;
  }
}

/** The chunks as whole lines, with a character for each byte. */
async function* linesIn(chunks: AsyncIterable<Buffer>): AsyncGenerator<string[]> {
  let unfinished = '';
  for await (const chunk of chunks) {
    const lines = (unfinished + chunk.toString('latin1')).split('\n');
    unfinished = lines.pop()!;
    yield lines;
  }
}

/** The agent was killed, so a file may end anywhere. That shows as too few events if it ends too early. */
export async function* contentOf(folder: string, read = plain): AsyncGenerator<Buffer> {
  const names = readdirSync(folder).filter((name) => !name.startsWith('.'));
  for (const name of names.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))) {
    try {
      yield* read(join(folder, name));
    } catch {
      return;
    }
  }
}

/** What each folder holds once the piece has gone through. */
export function recordsOf({ expected = (line) => ({ '.': line }) }: Case, piece: Piece): Map<string, Buffer[]> {
  const folders = new Map<string, Buffer[]>();
  for (const [folder, record] of piece.lines.flatMap((line) => Object.entries(expected(line)))) {
    if (!folders.has(folder)) folders.set(folder, []);
    folders.get(folder)!.push(Buffer.concat([Buffer.from(record), Buffer.of(LF)]));
  }
  return folders;
}

/** Throws unless all of the output is right, and has every event that was counted. */
export async function verify(trial: Case, piece: Piece, folders: Folders, committed: number): Promise<void> {
  let found = 0;
  if (trial.verify) found = await trial.verify(folders);
  else if (trial.order) found = await countScattered(piece, folders.output, trial.order);
  else {
    for (const [folder, records] of recordsOf(trial, piece)) {
      found += await countRepeated(records, contentOf(join(folders.output, folder), trial.read));
    }
  }
  if (found < committed) throw new Error(`the output has ${found} of ${committed} events`);
}

/** The content must be the records in order, over and over. */
async function countRepeated(records: readonly Buffer[], content: AsyncIterable<Buffer>): Promise<number> {
  const round = Buffer.concat(records);
  let bytes = 0;
  for await (const chunk of content) {
    for (let at = 0; at < chunk.length; ) {
      const from = bytes % round.length;
      const size = Math.min(chunk.length - at, round.length - from);
      if (round.compare(chunk, at, at + size, from, from + size) !== 0) {
        throw new Error(`the output is wrong after byte ${bytes}: ${chunk.subarray(at, at + 200)}`);
      }
      at += size;
      bytes += size;
    }
  }
  let rest = bytes % round.length;
  const inLastRound = records.findIndex(({ length }) => {
    rest -= length;
    return rest < 0;
  });
  return Math.floor(bytes / round.length) * records.length + inLastRound;
}

/** Every line must be one of the piece. Unless some may be lost, each is as frequent, but for what the channels held. */
async function countScattered(piece: Piece, output: string, order: Case['order']): Promise<number> {
  const tallies = new Map<string, { given: number; found: number }>();
  for (const line of piece.lines) {
    const key = Buffer.from(line).toString('latin1');
    tallies.set(key, { given: (tallies.get(key)?.given ?? 0) + 1, found: 0 });
  }
  for (const folder of order === 'spread' ? ['k1', 'k2'] : ['.']) {
    for await (const lines of linesIn(contentOf(join(output, folder)))) {
      for (const line of lines) {
        const tally = tallies.get(line);
        if (!tally) throw new Error(`the output has a line that the input lacks: ${line}`);
        tally.found++;
      }
    }
  }
  const all = [...tallies.values()];
  const rounds = all.map(({ given, found }) => found / given);
  const [least, most] = [Math.min(...rounds), Math.max(...rounds)];
  if (order === 'spread' && most - least > MOST_ROUNDS_IN_CHANNELS) {
    throw new Error(`one line is there ${least} times, and another ${most} times`);
  }
  return all.reduce((sum, { found }) => sum + found, 0);
}

/** The lines must count from 0. */
export async function countNumbers(content: AsyncIterable<Buffer>): Promise<number> {
  let [found, number] = [0, 0];
  for await (const chunk of content) {
    for (let at = 0; at < chunk.length; at++) {
      const digit = chunk[at]! - 0x30;
      if (digit >= 0) number = number * 10 + digit;
      else if (number === found++) number = 0;
      else throw new Error(`the output has ${number} in place of ${found - 1}`);
    }
  }
  return found;
}

/** The events in an agent's log that have the form of the `logger` sink. */
export async function countLogged(log: AsyncIterable<Buffer>): Promise<number> {
  const form = / Event: \{ headers:\{\} body:[ \dA-F]{49}.{0,16} \}$/;
  let found = 0;
  for await (const lines of linesIn(log)) found += lines.filter((line) => form.test(line)).length;
  return found;
}
