import { randomUUID } from 'node:crypto';
import type { Batch, Span } from '../core/batch.ts';
import type { Clock } from '../core/clock.ts';
import type { Disk } from '../core/disk.ts';
import type { DurableMap } from '../core/durable-map.ts';
import { Journal } from '../core/journal.ts';
import type { Json } from '../core/json.ts';
import type { Platform } from '../core/platform.ts';
import { type Range, RangeSet } from '../core/ranges.ts';
import type { Changes, Store } from '../core/store.ts';
import { LineageKeeper } from './lineage-keeper.ts';

/** What a sink's commit stores together with the spans that it settles. */
export interface Settlement {
  readonly sink: string;
  readonly receipt: Changes;
  /** A dead letter that counts from this commit on. */
  readonly letter: string | undefined;
}

export type LedgerCopy = Pick<Ledger, 'memo' | 'taken'> & {
  readonly isDamaged: boolean;
  readonly hasUnpublishedFiles: boolean;
};

/** The name of a ledger in its owner's folder. */
export const LEDGER_NAME = 'millrace-ledger';

/** The journal's keys. Ranges are stored as [[from, to], ...] in decimal text. */
const ID = 'id';
const MEMO = 'memo';
const TAKEN = 'taken/';
const RECEIPT = 'receipt/';
const LETTER = 'letter/';

/** One stream's ranges at their three stages. Each set includes the next. */
class Account {
  readonly admitted = new RangeSet();
  readonly recorded = new RangeSet();
  readonly durable = new RangeSet();
  waiters: { span: Span; resolve(): void }[] = [];
}

/** A channel's durable memory of which spans it has taken over, and of what its sinks must recover after a crash. */
export class Ledger {
  readonly #accounts = new Map<string, Account>();

  private constructor(
    private readonly journal: DurableMap,
    /** Generated once, so a channel whose state was wiped is a new channel. */
    readonly id: string,
    readonly lineage: LineageKeeper,
  ) {
    for (const [stream, ranges] of journal.entries(TAKEN)) {
      const { admitted, recorded, durable } = this.#account(stream);
      for (const range of rangesOf(ranges)) for (const set of [admitted, recorded, durable]) set.add(range);
    }
  }

  static async open(platform: Platform, path: string): Promise<Ledger> {
    // A commit would wait for a full disk, and nothing could stop the agent meanwhile.
    return Ledger.on(await Journal.open(platform, path, new Map([[ID, randomUUID()]])), platform.clock);
  }

  static async on(journal: DurableMap, clock: Clock): Promise<Ledger> {
    if (journal.get(ID) === undefined) await journal.commit(new Map([[ID, randomUUID()]]));
    return new Ledger(journal, journal.get(ID) as string, new LineageKeeper(journal, clock));
  }

  /** A copy of what is on disk, for a reader beside the agent. */
  static async read(disk: Disk, path: string): Promise<LedgerCopy | undefined> {
    const stored = await Journal.read(disk, path);
    return stored && Ledger.copyOf(stored.entries, stored.isDamaged);
  }

  static copyOf(entries: ReadonlyMap<string, Json>, isDamaged: boolean): LedgerCopy {
    return {
      isDamaged,
      hasUnpublishedFiles: [...entries.keys()].some((key) => key.startsWith(RECEIPT) && namesFile(key)),
      memo: entries.get(MEMO),
      taken: (stream) => new RangeSet(rangesOf(entries.get(TAKEN + stream))),
    };
  }

  /** The parts of a batch that the channel neither has nor is about to have. From now on it is about to. */
  admit(batch: Batch): Batch[] {
    if (!batch.origin) return [batch];
    const { admitted } = this.#account(batch.origin.stream);
    const parts = batch.missingFrom(admitted);
    admitted.add(batch.origin);
    return parts;
  }

  /** Takes the spans over for good, in one atomic write with the settlement. */
  async record(spans: readonly Span[], settlement?: Settlement): Promise<void> {
    const changes = this.#withSpans(spans);
    if (settlement) {
      for (const [key, value] of receiptChanges(settlement.sink, settlement.receipt)) changes.set(key, value);
      if (settlement.letter) changes.set(LETTER + settlement.letter, true);
    }
    await this.journal.commit(changes);
    this.#becameDurable(spans);
  }

  /** Takes over spans that are durable by other means, and that recovery would learn of again. */
  note(spans: readonly Span[]): void {
    const news = spans.filter((span) => !this.taken(span.stream).covers(span));
    this.journal.stage(this.#withSpans(news));
    this.#becameDurable(news);
  }

  /** Gives up on the parts of a span that the channel was never offered. What it holds is still to be settled. */
  forgo({ stream, from, to }: Span): void {
    const gaps = this.#account(stream).admitted.gapsIn({ from, to });
    this.note(gaps.map((gap) => ({ ...gap, stream })));
  }

  /** A value of the channel's own. */
  get memo(): Json | undefined {
    return this.journal.get(MEMO);
  }

  /** It reaches the disk with the next write. */
  noteMemo(memo: Json): void {
    this.journal.stage(new Map([[MEMO, memo]]));
  }

  /** Resolves once all that was noted is on disk too. */
  flush(): Promise<void> {
    return this.journal.commit();
  }

  /** What is durably taken over of a stream. */
  taken(stream: string): RangeSet {
    return this.#accounts.get(stream)?.durable ?? new RangeSet();
  }

  /** The first position from `position` on that the channel neither has nor is about to have. */
  firstUnadmitted(stream: string, position: bigint): bigint {
    return this.#accounts.get(stream)?.admitted.firstMissing(position) ?? position;
  }

  whenTaken(span: Span): Promise<void> {
    if (this.taken(span.stream).covers(span)) return Promise.resolve();
    const { stream, from, to } = span;
    return new Promise((resolve) => this.#account(stream).waiters.push({ span: { stream, from, to }, resolve }));
  }

  knows(stream: string): boolean {
    return this.#accounts.has(stream);
  }

  streams(prefix: string): string[] {
    return [...this.#accounts.keys()].filter((stream) => stream.startsWith(prefix));
  }

  /** For a stream that will never be offered again. */
  forget(stream: string): void {
    if (this.#accounts.delete(stream)) this.journal.stage(new Map([[TAKEN + stream, undefined]]));
  }

  /** Of one sink, or else of them all. */
  receipts(sink?: string): Store {
    return {
      entries: () => this.journal.entries(receiptPrefix(sink)),
      commit: (changes) => this.journal.commit(receiptChanges(sink, changes)),
    };
  }

  unpublishedFiles(): { sink: string; uri: string }[] {
    return this.journal.entries(RECEIPT).flatMap(([key]) => {
      const dot = key.indexOf('.');
      return namesFile(key) ? { sink: key.slice(0, dot), uri: key.slice(dot + 1) } : [];
    });
  }

  /** The dead letters that were committed and may not be published yet. */
  letters(): string[] {
    return this.journal.entries(LETTER).map(([letter]) => letter);
  }

  forgetLetter(letter: string): void {
    this.journal.stage(new Map([[LETTER + letter, undefined]]));
  }

  close(): Promise<void> {
    void this.flush();
    return this.journal.close();
  }

  #account(stream: string): Account {
    let account = this.#accounts.get(stream);
    if (!account) {
      account = new Account();
      this.#accounts.set(stream, account);
    }
    return account;
  }

  #withSpans(spans: readonly Span[]): Map<string, Json | undefined> {
    for (const span of spans) {
      const { admitted, recorded } = this.#account(span.stream);
      admitted.add(span);
      recorded.add(span);
    }
    const stored = (stream: string): Json =>
      this.#account(stream).recorded.ranges.map(({ from, to }) => [`${from}`, `${to}`]);
    return new Map([...streamsOf(spans)].map((stream) => [TAKEN + stream, stored(stream)]));
  }

  #becameDurable(spans: readonly Span[]): void {
    for (const span of spans) this.#accounts.get(span.stream)?.durable.add(span);
    for (const stream of streamsOf(spans)) {
      const account = this.#accounts.get(stream);
      if (!account) continue;
      account.waiters = account.waiters.filter(({ span, resolve }) => {
        const isTaken = account.durable.covers(span);
        if (isTaken) resolve();
        return !isTaken;
      });
    }
  }
}

const rangesOf = (stored: Json = []): Range[] =>
  (stored as [string, string][]).map(([from, to]) => ({ from: BigInt(from), to: BigInt(to) }));

const streamsOf = (spans: readonly Span[]): Set<string> => new Set(spans.map(({ stream }) => stream));

/** A component's name never holds a dot. */
const receiptPrefix = (sink?: string): string => (sink === undefined ? RECEIPT : `${RECEIPT}${sink}.`);

const namesFile = (receiptKey: string): boolean => receiptKey.includes('://');

function receiptChanges(sink: string | undefined, changes: Changes): Changes {
  return new Map([...changes].map(([key, value]) => [receiptPrefix(sink) + key, value]));
}
