/**
 * A durable map, kept in two files that take turns. Each begins with a snapshot and goes on with one record per
 * group of commits:
 *
 *     snapshot, salt 0:        {"version":1,"generation":7,"salt":123,"entries":[[key,value],...]}
 *     then, with that salt:    [[key,value],[deletedKey],...]
 *
 * When one file is full, or a write to it has failed, the other is overwritten with the next generation. So the last
 * good state is never touched, and since the files keep their space, commits still work on a disk that has filled up.
 */
import { randomInt } from 'node:crypto';
import { dirname } from 'node:path';
import { byteLength } from './bytes.ts';
import type { Disk, DiskFile } from './disk.ts';
import { applyChanges, DurableMap } from './durable-map.ts';
import { hasCode, unlessMissing } from './errors.ts';
import type { Json } from './json.ts';
import type { Platform } from './platform.ts';
import { expectVersion, frameRecord, RecordReader } from './records.ts';

const VERSION = 1;
const LOOKS = 20;
const LEAST_FILE_BYTES = 128 << 10;

interface Snapshot {
  readonly version: number;
  readonly generation: number;
  readonly salt: number;
  readonly entries: [string, Json][];
}

const encode = (value: unknown, salt: number): Buffer[] => frameRecord([Buffer.from(JSON.stringify(value))], salt);

export class Journal extends DurableMap {
  #generation = 0;
  /** Where the next record goes; unset when only a new snapshot can be trusted. */
  #tail: { position: number; limit: number; salt: number } | undefined;

  private constructor(
    platform: Platform,
    private readonly path: string,
    private readonly files: readonly DiskFile[],
  ) {
    super(platform);
  }

  /** The files of the journal at `path`. */
  static filesOf(path: string): [string, string] {
    return [`${path}.0`, `${path}.1`];
  }

  /** One that is new begins with the `initial` entries. */
  static async open(platform: Platform, path: string, initial = new Map<string, Json>()): Promise<Journal> {
    const { disk } = platform;
    await disk.makeDirectory(dirname(path));
    const files = await Promise.all(Journal.filesOf(path).map((name) => disk.open(name, 'update')));
    const journal = new Journal(platform, path, files);
    try {
      journal.restore(initial);
      await journal.#load();
      // What a killed process wrote can be read without being durable, so nothing is acted on before it is.
      await Promise.all([journal.#writeSnapshot(), disk.syncDirectory(dirname(path))]);
    } catch (error) {
      await journal.close();
      throw error;
    }
    return journal;
  }

  /** What it holds now, without opening it for writing. */
  static async read(disk: Disk, path: string): Promise<StoredJournal | undefined> {
    const opened = await Promise.all(Journal.filesOf(path).map((name) => unlessMissing(disk.open(name, 'read'))));
    const files = opened.filter((file) => file !== undefined);
    try {
      let stored = await load(files, path);
      // Records that its owner writes meanwhile can look like damage, but not time after time.
      for (let look = 1; look < LOOKS && stored?.isDamaged; look++) stored = await load(files, path);
      return stored;
    } finally {
      await Promise.all(files.map((file) => file.close()));
    }
  }

  override async close(): Promise<void> {
    await super.close();
    await Promise.all(this.files.map((file) => file.close()));
  }

  protected async write(): Promise<void> {
    const tail = this.#tail;
    if (!tail) return this.#writeSnapshot();
    const changes = this.takeUnwritten();
    if (changes.length === 0) return;
    const record = encode(changes, tail.salt);
    const position = tail.position + byteLength(record);
    if (position > tail.limit) return this.#writeSnapshot();
    this.#tail = undefined;
    const file = this.files[this.#generation % 2]!;
    await file.write(record, tail.position);
    await file.sync();
    this.#tail = { ...tail, position };
  }

  async #writeSnapshot(): Promise<void> {
    const generation = this.#generation + 1;
    const salt = randomInt(1, 2 ** 32);
    const record = encode({ version: VERSION, generation, salt, entries: this.entries() } satisfies Snapshot, 0);
    this.takeUnwritten();
    this.#tail = undefined;
    const file = this.files[generation % 2]!;
    const position = byteLength(record);
    await file.write(record, 0);
    const wanted = Math.max(LEAST_FILE_BYTES, position * 4);
    const [limit] = await Promise.all([file, this.files[this.#generation % 2]!].map((each) => reserve(each, wanted)));
    await file.sync();
    this.#generation = generation;
    this.#tail = { position, limit: limit!, salt };
  }

  async #load(): Promise<void> {
    const stored = await load(this.files, this.path);
    if (!stored) return;
    if (stored.isDamaged) this.platform.log.error(`${this.path} is damaged: events may be repeated`);
    this.#generation = stored.generation;
    this.restore(stored.entries);
    // If this generation was never synced, the other file, which the next one overwrites, is the only durable one.
    await this.files[stored.generation % 2]!.sync();
  }
}

export interface StoredJournal {
  readonly generation: number;
  readonly entries: Map<string, Json>;
  /** Some changes between others could not be read. */
  readonly isDamaged: boolean;
}

async function load(files: readonly DiskFile[], path: string): Promise<StoredJournal | undefined> {
  const found = await Promise.all(files.map((file) => readSnapshot(file, path)));
  const [newest] = found.filter((each) => each !== undefined).sort((a, b) => b.generation - a.generation);
  if (!newest) return undefined;
  const { reader, size, salt, generation } = newest;
  const entries = new Map(newest.entries);
  for (let isDamaged = false; ; ) {
    const expected = reader.position;
    const record = await reader.next(size, salt);
    if (!record) return { generation, entries, isDamaged };
    isDamaged ||= record.offset > expected;
    applyChanges(entries, JSON.parse(record.payload.toString()));
  }
}

async function readSnapshot(file: DiskFile, path: string) {
  const { size } = await file.stat();
  const reader = new RecordReader(file);
  const record = await reader.next(size, 0);
  if (record?.offset !== 0) return undefined;
  const snapshot: Snapshot = JSON.parse(record.payload.toString());
  expectVersion(snapshot.version, VERSION, path);
  return { ...snapshot, reader, size };
}

/** Fills the file up to `wanted` bytes if the disk has room, and returns the size that it can be written to. */
async function reserve(file: DiskFile, wanted: number): Promise<number> {
  const { size } = await file.stat();
  if (size >= wanted) return wanted;
  try {
    await file.write([Buffer.alloc(wanted - size)], size);
    return wanted;
  } catch (error) {
    if (hasCode(error, 'ENOSPC', 'EDQUOT')) return size;
    throw error;
  }
}
