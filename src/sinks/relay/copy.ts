/**
 * The compacted copy, in SQLite: the events that a consumer still needs, under the numbers that order them. An entry
 * with a key replaces the one before it. The event at position `p` has the number `2p + 1`, and if it moves a row to
 * another key, `2p` is the delete of the old one. `PRAGMA user_version` is the format's version.
 */
import { setImmediate } from 'node:timers/promises';
import type Libsql from 'libsql';
import { expectVersion } from '../../core/records.ts';
import { parseJdbcUrl } from '../../db/address.ts';
import { inTransaction } from '../../db/connection.ts';
import { SqliteConnection } from '../../db/sqlite/connection.ts';

const VERSION = 1;
const SCHEMA = `
  CREATE TABLE entries (number INTEGER PRIMARY KEY, owner INTEGER NOT NULL, key TEXT, hash INTEGER NOT NULL,
    old_hash INTEGER NOT NULL, is_gone INTEGER NOT NULL, body TEXT NOT NULL, UNIQUE (owner, key));
  CREATE INDEX deletes ON entries (number) WHERE is_gone;
  CREATE TABLE notes (id INTEGER PRIMARY KEY, note TEXT NOT NULL);
  PRAGMA user_version = ${VERSION};`;
/** A commit needs no sync, because the log has what it would lose. Each page costs system calls, so they are large. */
const SETTINGS = `PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768;
  PRAGMA wal_autocheckpoint = 2048; PRAGMA journal_size_limit = ${64 << 20};`;
const STATE_NOTE = 0;
const ENTRIES_A_STATEMENT = 64;
const MOST_PENDING_BYTES = 1 << 20;
/** The driver blocks, so long work is done in steps of this many entries. */
const ENTRIES_A_TURN = 4096;

/** `owner` is a table's id, negated for a statement: those outlast its rows. */
export type Entry = [
  number: number,
  owner: number,
  key: string | null,
  hash: number,
  oldHash: number,
  isGone: 0 | 1,
  body: string,
];
export type Listed = [number: number, owner: number, hash: number, oldHash: number, isGone: 0 | 1, bytes: number];

export class Copy {
  readonly #statements = new Map<string, Libsql.Statement>();
  readonly #pending = new Map<string | number, Entry>();
  #pendingBytes = 0;

  private constructor(private readonly connection: SqliteConnection) {}

  static async open(path: string): Promise<Copy> {
    const connection = await SqliteConnection.open({ ...parseJdbcUrl('jdbc:sqlite:?mode=rwc'), database: path });
    const copy = new Copy(connection);
    try {
      connection.client.defaultSafeIntegers(false).exec(SETTINGS);
      const version = copy.#value('PRAGMA user_version');
      if (version === 0) await copy.change(async () => void connection.client.exec(SCHEMA));
      else expectVersion(version, VERSION, path);
      return copy;
    } catch (error) {
      await copy.close();
      throw error;
    }
  }

  /** Every write belongs in one of these. After a failure the copy can only be closed. */
  change<T>(work: () => Promise<T>): Promise<T> {
    return inTransaction(this.connection, async () => {
      const result = await work();
      this.#writePending();
      return result;
    });
  }

  state<T>(): T | undefined {
    return JSON.parse(this.#value<string>('SELECT note FROM notes WHERE id = ?', STATE_NOTE) ?? 'null') ?? undefined;
  }

  saveState(state: object): void {
    this.saveTable(STATE_NOTE, state);
  }

  tables<T>(): T[] {
    return JSON.parse(this.#value('SELECT json_group_array(json(note)) FROM notes WHERE id > ?', STATE_NOTE)!);
  }

  saveTable(id: number, table: object): void {
    this.#run('REPLACE INTO notes VALUES (?, ?)', [id, JSON.stringify(table)]);
  }

  put(entry: Entry): void {
    const [number, owner, key, , , , body] = entry;
    this.#pending.set(key === null ? number : owner + key, entry);
    this.#pendingBytes += body.length;
    if (this.#pendingBytes > MOST_PENDING_BYTES) this.#writePending();
  }

  /** The body of a key's entry. */
  get(owner: number, key: string): string | undefined {
    const pending = this.#pending.get(owner + key);
    return pending?.[6] ?? this.#value('SELECT body FROM entries WHERE owner = ? AND key = ?', owner, key);
  }

  async clear(owner: number): Promise<void> {
    this.#writePending();
    await this.#deleteWhere('owner = ?', owner);
  }

  /** Keeps the newest `kept` deletes. Returns the number of the last one that it forgot. */
  async forgetDeletes(kept: number): Promise<number | undefined> {
    const sql = 'SELECT number FROM entries WHERE is_gone ORDER BY number DESC LIMIT 1 OFFSET CAST(? AS INTEGER)';
    const last = this.#value<number>(sql, kept);
    if (last !== undefined) await this.#deleteWhere('is_gone AND number <= ?', last);
    return last;
  }

  /** The next entries from a number on, without their bodies. */
  list(from: number): Listed[] {
    const sql = `SELECT json_group_array(json_array(number, owner, hash, old_hash, is_gone, bytes) ORDER BY number)
      FROM (SELECT number, owner, hash, old_hash, is_gone, octet_length(body) AS bytes
        FROM entries WHERE number >= ? ORDER BY number LIMIT ${ENTRIES_A_TURN})`;
    return JSON.parse(this.#value(sql, from)!);
  }

  hasFrom(number: number): boolean {
    return this.#value('SELECT EXISTS (SELECT 1 FROM entries WHERE number >= ?)', number) === 1;
  }

  /** The bodies of these entries, each with an LF. */
  lines(numbers: readonly number[]): Buffer {
    const sql = `SELECT group_concat(body || char(10), '' ORDER BY number) FROM entries
      WHERE number IN (SELECT value FROM json_each(?))`;
    return Buffer.from(this.#value<string>(sql, JSON.stringify(numbers)) ?? '');
  }

  /** Makes every commit so far durable. */
  sync(): void {
    if (this.#value('PRAGMA wal_checkpoint(FULL)') !== 0) throw new Error('another process holds the compacted copy');
  }

  close(): Promise<void> {
    this.#statements.clear();
    return this.connection.close();
  }

  async #deleteWhere(condition: string, value: number): Promise<void> {
    const some = `SELECT number FROM entries WHERE ${condition} LIMIT ${ENTRIES_A_TURN}`;
    while (this.#run(`DELETE FROM entries WHERE number IN (${some})`, [value]) > 0) await setImmediate();
  }

  #writePending(): void {
    const entries = [...this.#pending.values()];
    this.#pending.clear();
    this.#pendingBytes = 0;
    for (let at = 0; at < entries.length; ) {
      const count = entries.length - at < ENTRIES_A_STATEMENT ? 1 : ENTRIES_A_STATEMENT;
      const values: unknown[] = [];
      for (const end = at + count; at < end; at++) values.push(...entries[at]!);
      this.#run(count === 1 ? REPLACE_ONE : REPLACE_MANY, values);
    }
  }

  #run(sql: string, values: unknown[]): number {
    return Number(this.#prepared(sql).run(values).changes);
  }

  #value<T = number>(sql: string, ...values: unknown[]): T | undefined {
    return (this.#prepared(sql).raw().get(values) as T[] | undefined)?.[0];
  }

  #prepared(sql: string): Libsql.Statement {
    if (!this.#statements.has(sql)) this.#statements.set(sql, this.connection.client.prepare(sql));
    return this.#statements.get(sql)!;
  }
}

const replacing = (count: number): string =>
  `REPLACE INTO entries VALUES ${new Array(count).fill('(?, ?, ?, ?, ?, ?, ?)').join(', ')}`;
const REPLACE_ONE = replacing(1);
const REPLACE_MANY = replacing(ENTRIES_A_STATEMENT);
