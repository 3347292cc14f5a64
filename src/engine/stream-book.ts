import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { mayGoUnheard } from '../core/async.ts';
import type { Batch, Span } from '../core/batch.ts';
import { type Cancel, finishesUnless } from '../core/clock.ts';
import type { Disk } from '../core/disk.ts';
import { Journal } from '../core/journal.ts';
import type { Json } from '../core/json.ts';
import type { Platform } from '../core/platform.ts';
import { RangeSet } from '../core/ranges.ts';
import type { Changes } from '../core/store.ts';
import type { ComponentContext } from './component.ts';
import type { Ledger } from './ledger.ts';
import type { Stream, Streams } from './source.ts';

/** The ledgers know better; this copy of the positions is for a config that no longer has any of those channels. */
const CHECKPOINT_MS = 1000;

/** The name of a book in its source's folder. */
export const BOOK_NAME = 'streams';

/** The journal's keys. */
const STREAM = 'stream/';
const NOTE = 'note';
const READERS = 'readers';
const IDENTITY = 'identity';
/** Set once the streams have gone to a source of another name. Their ids still begin with this one's. */
const HANDED_OVER = 'handed-over';
/** Stands for the routing while channels hold events that another one sent there. It equals no routing. */
const MIXED = 'mixed';

type StoredStream = { readonly safe: string; readonly details: Json };
type StoredReaders = { readonly ledgers: readonly string[]; readonly rules: string; readonly routing: string | null };

/** Who reads a source's streams. */
export interface Readers {
  /** The ledgers that hold a position back. */
  readonly required: readonly Ledger[];
  readonly optional: readonly Ledger[];
  readonly deadLetters: Ledger;
  /** The source's own, if it has one. */
  readonly identity?: string | undefined;
  /** Differs whenever other events could be refused than before. */
  readonly rules: string;
  /** Differs whenever an event could go to another channel than before. Null if every channel gets every event. */
  readonly routing: string | null;
}

class BookedStream<Details extends Json> implements Stream<Details> {
  readonly #done = new RangeSet();

  constructor(
    private readonly book: StreamBook,
    readonly id: string,
    public details: Details,
    start: bigint,
  ) {
    this.#done.add({ from: 0n, to: start });
  }

  get safe(): bigint {
    return this.#done.firstMissing(0n);
  }

  markSafe(span: Span): void {
    this.#done.add(span);
  }

  update(details: Details): Promise<void> {
    this.details = details;
    return this.book.store(this);
  }

  skipTo(position: bigint): void {
    this.book.skip({ stream: this.id, from: 0n, to: position });
  }

  retire(): Promise<void> {
    return this.book.retire(this);
  }
}

/** One source's streams, and how far each is safe. */
export class StreamBook implements Streams {
  readonly #streams = new Map<string, BookedStream<Json>>();
  /** What the channels have of each stream from before a reload. */
  readonly #handedOver = new Map<string, bigint>();
  readonly #moved = new Set<BookedStream<Json>>();
  /** Begins the ids of this source's streams. Those of the engine's own streams begin with the dot. */
  readonly #prefix: string;
  readonly #ledgers: readonly Ledger[];
  #cancelCheckpoint: Cancel | undefined;

  private constructor(
    private readonly journal: Journal,
    private readonly readers: Readers,
    private readonly context: ComponentContext,
  ) {
    this.#prefix = `${context.name}.`;
    this.#ledgers = [...readers.required, ...readers.optional, readers.deadLetters];
  }

  /** A disk that fails once the journal is open is waited for, until `giveUp` aborts. */
  static async open(readers: Readers, context: ComponentContext, giveUp?: AbortSignal): Promise<StreamBook> {
    const journal = await Journal.open(context, join(context.stateDirectory, BOOK_NAME));
    const book = new StreamBook(journal, readers, context);
    if (await finishesUnless(context.clock, book.#resume(), giveUp)) return book;
    await journal.close();
    throw new Error(`cannot store the positions in ${context.stateDirectory}`);
  }

  /** Whether the book in a source's folder has no stream. */
  static async isEmpty(disk: Disk, folder: string): Promise<boolean> {
    const stored = await Journal.read(disk, join(folder, BOOK_NAME));
    return !stored?.isDamaged && ![...(stored?.entries.keys() ?? [])].some((key) => key.startsWith(STREAM));
  }

  /** Moves all of a closed book to a source that has never run, if it has this identity. Says whether it did. */
  static async handOver(platform: Platform, fromFolder: string, toFolder: string, identity: string): Promise<boolean> {
    const [from, to] = [join(fromFolder, BOOK_NAME), join(toFolder, BOOK_NAME)];
    const { entries } = (await Journal.read(platform.disk, from).catch(() => undefined)) ?? {};
    if (entries?.get(IDENTITY) !== identity || (await Journal.read(platform.disk, to))?.entries.has(READERS))
      return false;
    const commit = async (path: string, changes: Changes): Promise<void> => {
      const journal = await Journal.open(platform, path);
      await journal.commit(changes).finally(() => journal.close());
    };
    await commit(to, entries);
    await commit(
      from,
      new Map<string, Json | undefined>([...entries.keys()].map((key) => [key, undefined])).set(HANDED_OVER, true),
    );
    return true;
  }

  get note(): Json | undefined {
    return this.journal.get(NOTE);
  }

  setNote(note: Json): Promise<void> {
    return this.journal.commit(new Map([[NOTE, note]]));
  }

  list<Details extends Json>(): Stream<Details>[] {
    return [...this.#streams.values()] as BookedStream<Details>[];
  }

  has(stream: string): boolean {
    return this.#streams.has(stream);
  }

  async open<Details extends Json>(details: Details, start: bigint): Promise<Stream<Details>> {
    const id = this.#newId();
    const stream = new BookedStream(this, id, details, start);
    this.#streams.set(id, stream);
    await this.store(stream);
    stream.skipTo(start);
    return stream;
  }

  /** Leaves out the events that went into the channels before a reload. The span stays whole. */
  withoutHandedOver(batch: Batch): Batch {
    const { origin } = batch;
    const to = origin && this.#handedOver.get(origin.stream);
    if (!origin || to === undefined || origin.from >= to) return batch;
    const rest = batch.missingFrom(new RangeSet([{ from: 0n, to }]))[0] ?? batch.select([]);
    return rest.with({ origin: { ...rest.origin!, from: origin.from } });
  }

  /** Every required channel has the span. */
  markSafe(span: Span): void {
    const stream = this.#streams.get(span.stream);
    if (!stream) return;
    stream.markSafe(span);
    this.#moved.add(stream);
    this.#cancelCheckpoint ??= this.context.clock.after(CHECKPOINT_MS, () => this.#checkpoint());
  }

  skip(span: Span): void {
    this.#closeGaps(span);
    this.markSafe(span);
  }

  store(stream: BookedStream<Json>): Promise<void> {
    const stored: StoredStream = { safe: `${stream.safe}`, details: stream.details };
    return this.journal.commit(new Map(this.#streams.has(stream.id) ? [[STREAM + stream.id, stored]] : []));
  }

  async retire(stream: BookedStream<Json>): Promise<void> {
    await this.journal.commit(new Map(this.#streams.delete(stream.id) ? [[STREAM + stream.id, undefined]] : []));
    for (const ledger of this.#ledgers) ledger.forget(stream.id);
  }

  close(): Promise<void> {
    // A sink may have delivered part of a batch, and the next channel of this source may be a new one.
    for (const { id: stream, safe } of this.#streams.values()) {
      const to = least(this.readers.required.map((ledger) => ledger.taken(stream).firstMissing(safe))) ?? safe;
      if (to > safe) this.markSafe({ stream, from: safe, to });
    }
    this.#checkpoint();
    return this.journal.close();
  }

  /** A ledger that did not get every part of a safe span would keep each gap for ever. */
  #closeGaps(safe: Span): void {
    if (!this.#streams.has(safe.stream)) return;
    for (const ledger of this.#ledgers) {
      // Few streams ever have a dead letter, and there may be 50,000 of them.
      if (ledger !== this.readers.deadLetters || ledger.knows(safe.stream)) ledger.forgo(safe);
    }
  }

  #newId(): string {
    return this.#prefix + randomUUID();
  }

  #checkpoint(): void {
    this.#cancelCheckpoint?.();
    this.#cancelCheckpoint = undefined;
    for (const stream of this.#moved) {
      void this.store(stream);
      this.#closeGaps({ stream: stream.id, from: 0n, to: stream.safe });
    }
    this.#moved.clear();
  }

  async #resume(): Promise<void> {
    const { required, deadLetters, rules, routing, identity } = this.readers;
    const isSoleOwner = !this.journal.get(HANDED_OVER);
    const before = this.journal.get(READERS) as StoredReaders | undefined;
    if (before?.rules !== rules) {
      for (const [id] of this.journal.entries(STREAM)) deadLetters.forget(id);
      await deadLetters.flush();
    }
    for (const [id, stored] of this.journal.entries(STREAM)) this.#resumeStream(id, stored as StoredStream, before);
    const inFlight = [...this.#handedOver].map(([stream, to]) => ({ stream, from: 0n, to }));
    const isMixed = inFlight.length > 0 && before?.routing !== routing;
    const readers: StoredReaders = { ledgers: required.map(({ id }) => id), rules, routing };
    this.journal.stage(new Map([[IDENTITY, identity]]));
    await this.journal.commit(new Map([[READERS, isMixed ? { ...readers, routing: MIXED } : readers]]));
    for (const ledger of this.#ledgers) {
      for (const id of ledger.streams(this.#prefix)) if (isSoleOwner && !this.#streams.has(id)) ledger.forget(id);
      if (!before?.ledgers.includes(ledger.id) && required.includes(ledger)) ledger.note(inFlight);
    }
    for (const { id, safe } of this.#streams.values()) this.#closeGaps({ stream: id, from: 0n, to: safe });
    if (!isMixed) return;
    const arrivals = required.flatMap((ledger) => inFlight.map((span) => ledger.whenTaken(span)));
    mayGoUnheard(Promise.all(arrivals).then(() => this.journal.commit(new Map([[READERS, readers]]))));
  }

  /**
   * Puts a stream at the earliest point that a channel lacks. After a reload the channels may hold more than that in
   * memory, which is not sent again. A channel new to the config starts behind it.
   */
  #resumeStream(storedId: string, stored: StoredStream, before: StoredReaders | undefined): void {
    const { required, optional, routing } = this.readers;
    const known = required.filter(({ id }) => before?.ledgers.includes(id));
    const floor = BigInt(stored.safe);
    const safe = least(known.map((ledger) => ledger.taken(storedId).firstMissing(floor))) ?? floor;
    const sent = least(known.map((ledger) => ledger.firstUnadmitted(storedId, floor))) ?? floor;
    // A channel that is ahead would skip events that go to it now and did not before. Under a new id they repeat.
    const isAhead = [...required, ...optional].some((ledger) => ledger.taken(storedId).end > sent);
    const id = isAhead && before?.routing !== routing ? this.#newId() : storedId;
    const stream = new BookedStream(this, id, stored.details, safe);
    this.#streams.set(id, stream);
    if (id !== storedId) this.journal.stage(new Map([[STREAM + storedId, undefined]]));
    else if (sent > safe) this.#handedOver.set(id, sent);
    if (id !== storedId || safe !== floor) void this.store(stream);
  }
}

const least = (positions: bigint[]): bigint | undefined => positions.sort((a, b) => Number(a - b))[0];
