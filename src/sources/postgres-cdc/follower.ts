import type { Place, RowChanges, Statement, Transaction } from '../../core/changes.ts';
import { digitsOf } from '../../core/digits.ts';
import { type Feed, KEEP_ALIVE } from '../../db/postgres/replication/feed.ts';
import { int64At, showLsn, timeUsAt } from '../../db/postgres/replication/lsn.ts';
import { MESSAGE, parseTruncate } from '../../db/postgres/replication/messages.ts';
import { Run, SIDE_AT } from '../../db/postgres/replication/run.ts';
import type { ChangeStream } from '../../engine/shared/capture/change-stream.ts';
import type { Snapshot } from '../../engine/shared/capture/snapshot.ts';
import type { Mark } from './mark.ts';
import type { Alteration, Binding, Relations } from './relations.ts';
import type { Roster } from './roster.ts';

type RowOperation = 'insert' | 'update' | 'delete';

const operationOf = (type: number): RowOperation =>
  type === MESSAGE.insert ? 'insert' : type === MESSAGE.update ? 'update' : 'delete';

/** Reads transactions from a feed into the stream. A row counts as one unit, and so does a statement for each table. */
export class Follower {
  /** Every transaction that committed before it has been read. */
  lsn: number;
  /** Of the last transaction, or nothing once the server has said that there is no later one. */
  lastTimeMs: number | undefined;
  /** `run` returns between two transactions, once it has read those that committed before this. */
  until = Number.POSITIVE_INFINITY;
  #open: { readonly place: Place; readonly transaction: Transaction } | undefined;
  #previousEnd: number | undefined;
  /** The stream holds on to the last change, so two runs take turns. */
  #run = new Run();
  #spare = new Run();
  #binding: Binding | undefined;

  constructor(
    private readonly feed: Feed,
    private readonly stream: ChangeStream<Mark>,
    private readonly relations: Relations,
    private readonly roster: Roster,
    from: number,
    /** One that was interrupted, and the table that it was in. */
    private readonly begun?: { readonly snapshot: Snapshot; readonly oid: number },
  ) {
    this.lsn = from;
  }

  get isBetweenTransactions(): boolean {
    return this.#open === undefined;
  }

  /** Calls `onProgress` between transactions. */
  async run(onProgress: () => void): Promise<void> {
    const { feed, stream } = this;
    while (this.#open || this.lsn < this.until) {
      if (!feed.next()) {
        this.#run.keep(feed);
        await stream.room;
        await feed.fill();
        continue;
      }
      for (let pending = this.#take(); pending; pending = this.#take()) await pending;
      if (!this.#open) onProgress();
    }
  }

  /** If it returns a promise, the message has to be taken again after that. */
  #take(): Promise<void> | undefined {
    const { feed, relations } = this;
    switch (feed.type) {
      case MESSAGE.insert:
      case MESSAGE.update:
      case MESSAGE.delete:
        return this.#row();
      case MESSAGE.begin:
        return void this.#begin();
      case MESSAGE.commit:
        return this.#endRun() ?? void this.#commit();
      case MESSAGE.truncate:
        return this.#endRun() ?? this.#truncate();
      case MESSAGE.relation:
        return void relations.describe(feed.bytes.subarray(feed.start, feed.end));
      case MESSAGE.type:
        return void relations.describeType(feed.bytes.subarray(feed.start, feed.end));
      case KEEP_ALIVE:
        // This is what moves the slot while only other tables or databases are written to.
        if (!this.#open) [this.lsn, this.lastTimeMs] = [Math.max(this.lsn, feed.lsn), undefined];
        return undefined;
      default:
        return undefined;
    }
  }

  #begin(): void {
    const { view, start } = this.feed;
    const offset = int64At(view, start + 1);
    if (offset >= this.until) {
      this.lsn = Math.max(this.lsn, this.until);
      return;
    }
    const timeUs = timeUsAt(view, start + 9);
    const place = { position: showLsn(offset), offset, timeMs: Math.floor(timeUs / 1000), timeUs };
    const xid = view.getUint32(start + 17);
    const transaction = { id: digitsOf(xid), xid, previousEnd: this.#previousEnd };
    this.#open = { place, transaction };
    this.lastTimeMs = place.timeMs;
    this.stream.beginTransaction({ kind: 'begin', place, transaction });
  }

  #commit(): void {
    const { place, transaction } = this.#open!;
    this.stream.commitTransaction({ kind: 'commit', place, transaction });
    this.#open = undefined;
    this.#previousEnd = this.lsn = int64At(this.feed.view, this.feed.start + 10);
  }

  #row(): Promise<void> | undefined {
    const { feed, stream } = this;
    const oid = feed.view.getUint32(feed.start + 1);
    const binding = this.relations.get(oid);
    const run = this.#run;
    const isAlike =
      binding === this.#binding && feed.type === run.type && feed.bytes[feed.start + SIDE_AT] === run.side;
    if (run.count === 0 || !isAlike || run.isFull) {
      const pending = this.#endRun() ?? (binding ? undefined : this.#bind(oid));
      if (pending) return pending;
      if (this.#partOf(binding!) === 'none' || !stream.wants(operationOf(feed.type))) return void stream.skip(1);
      this.#binding = binding;
      this.#run.begin(feed, binding!);
    }
    this.#run.add(feed);
    return undefined;
  }

  #endRun(): Promise<void> | undefined {
    const { stream } = this;
    const run = this.#run;
    const { count } = run;
    if (count === 0) return undefined;
    const isWhole = this.#partOf(this.#binding!) === 'all';
    if (isWhole && stream.skipIfDelivered(count)) return void run.discard();
    const { place, transaction } = this.#open!;
    const { table } = this.#binding!;
    const { before, after, offsets } = run.take(this.feed);
    const operation = operationOf(run.type);
    const change: RowChanges = { kind: 'rows', table, operation, count, before, after, offsets, place, transaction };
    if (!isWhole) return this.#addEmittedRows(change);
    stream.add(change, count);
    this.#swapRuns();
    return undefined;
  }

  #swapRuns(): void {
    const run = this.#run;
    this.#run = this.#spare;
    this.#spare = run;
  }

  async #addEmittedRows(whole: RowChanges): Promise<void> {
    if (await this.begun!.snapshot.addEmitted(whole, whole.count, this.stream)) this.#swapRuns();
  }

  #truncate(): Promise<void> | undefined {
    const { feed, relations } = this;
    const oids = parseTruncate(feed.bytes.subarray(feed.start, feed.end));
    const unbound = oids.find((oid) => !relations.get(oid));
    if (unbound !== undefined) return this.#bind(unbound);
    for (const oid of oids) this.#state(relations.get(oid)!, { action: 'truncate' });
    return undefined;
  }

  async #bind(oid: number): Promise<void> {
    const { binding, alteration, mixedUp } = await this.relations.bind(oid);
    if (alteration) this.#state(binding, alteration);
    for (const other of mixedUp) this.roster.lapse(other);
  }

  #state(binding: Binding, alteration: Alteration): void {
    const { table } = binding;
    const statement: Statement = {
      kind: 'statement',
      ...alteration,
      table,
      definition: table,
      sql: '',
      ...this.#open!,
    };
    const isEmitted = binding.isCaptured && binding.oid === this.begun?.oid;
    if (isEmitted) this.begun!.snapshot.follow(statement);
    if (isEmitted || this.#partOf(binding) === 'all') this.stream.add(statement, 1);
    else this.stream.skip(1);
  }

  /** How much of the table has been emitted, and so needs its changes. */
  #partOf({ oid, table, isCaptured }: Binding): 'all' | 'some' | 'none' {
    if (!isCaptured) return 'none';
    if (oid === this.begun?.oid) return this.begun.snapshot.partOf(table);
    return this.roster.get(oid)?.state === 'followed' ? 'all' : 'none';
  }
}
