import type { Batch } from '../../core/batch.ts';
import type { Json } from '../../core/json.ts';
import type { Queue } from '../../engine/shared/queue-channel/queue-channel.ts';
import type { QueueCursor } from '../../storage/disk-queue/disk-queue.ts';
import type { Stretch } from '../../storage/disk-queue/reader.ts';
import { type Append, decodePuts, encodePuts, type StoredPut } from './entries.ts';
import type { Session } from './session.ts';
import type { Rider, SqlJournal } from './sql-journal.ts';

/** Numbered events in a table. They are written and deleted in the ledger's transactions. */
export class SqlQueue implements Queue {
  end: number;
  readonly #pending: Append[] = [];
  /** The number of the first event that was not read yet, and the puts from there on that are in memory. */
  #next: number;
  #fetched: StoredPut[] = [];
  /** The events below the first are done with, and their entries are deleted up to the second. */
  #head: number;
  #deleted = 0;

  private constructor(
    private readonly session: Session,
    private readonly journal: SqlJournal,
    private readonly cursor: QueueCursor,
    end: number,
  ) {
    this.end = Math.max(end, cursor.leastEnd);
    this.#next = cursor.head;
    this.#head = cursor.head;
    journal.rider = () => this.#rider();
  }

  /** It makes one attempt. Only the last entry has puts that the ledger may not know of. */
  static async open(session: Session, journal: SqlJournal, cursor: QueueCursor): Promise<SqlQueue> {
    const last = await session.run(async ({ events }) => events.after(((await events.last())?.number ?? 0) - 1));
    for (const { batch, label } of last ? await decodePuts(last, session.title) : []) {
      cursor.stored({ ...label, count: batch.count, source: batch.source });
    }
    return new SqlQueue(session, journal, cursor, last?.number ?? 0);
  }

  get isFailing(): boolean {
    return this.session.isFailing;
  }

  get hasUnread(): boolean {
    return this.#next < this.end;
  }

  /** The puts that are not known to be committed, and that no source can read again. */
  get irreplaceable(): Batch[] {
    return this.#pending.map(({ batch }) => batch).filter(({ origin }) => !origin);
  }

  append(batch: Batch, tag: Json): Promise<void> {
    batch.block?.hold();
    this.#pending.push({ batch, tag });
    return this.journal.commit();
  }

  async read(): Promise<Stretch> {
    const first = this.#next;
    const entryEnd = this.#fetched.length > 0 ? first : await this.#fetch();
    const put = this.#fetched[0];
    if (!put || put.label.first > first) {
      this.#next = put?.label.first ?? entryEnd;
      return { first, end: this.#next };
    }
    this.#fetched.shift();
    this.#next = put.label.first + put.batch.count;
    return { first: put.label.first, end: this.#next, batch: put.batch };
  }

  discardBefore(head: number): void {
    this.#head = head;
  }

  /** What is pending goes with the ledger's last commit. */
  async close(): Promise<void> {}

  /** Resolves to the end of the entry. */
  async #fetch(): Promise<number> {
    const { end } = this;
    const entry = await this.session.run(async (tables) => {
      await this.journal.verify(tables);
      return tables.events.after(this.#next);
    });
    // One beyond the end is of a commit that was never confirmed, and is about to be written again.
    if (!entry || entry.number > this.end) return end;
    const puts = await decodePuts(entry, this.session.title);
    this.#fetched = puts.filter(({ batch, label }) => label.first + batch.count > this.#next);
    return entry.number;
  }

  #rider(): Rider | undefined {
    const [appends, head] = [[...this.#pending], this.#head];
    if (appends.length === 0 && head === this.#deleted) return undefined;
    return {
      write: async ({ events }, writer, isRepeat) => {
        if (isRepeat) await events.remove(this.end);
        if (head > this.#deleted) await events.remove(this.#deleted, head);
        if (appends.length > 0) await events.add(encodePuts(appends, this.end), writer);
      },
      committed: () => {
        this.#deleted = head;
        for (const { batch, tag } of this.#pending.splice(0, appends.length)) {
          const { count, source, block } = batch;
          this.end += count;
          this.cursor.stored({ first: this.end - count, count, source, tag });
          block?.release();
        }
      },
    };
  }
}
