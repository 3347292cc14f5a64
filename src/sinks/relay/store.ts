/**
 * The log and the compacted copy, kept in step. A batch is folded into the copy in a transaction that commits once the
 * log has the batch. Each record's tag is its span in the source's stream, so after a crash the copy is brought up to
 * the log, and then knows which of the events that the channel hands out again it has.
 */
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Condition, Serial } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import { FatalError, StoppedError } from '../../core/errors.ts';
import { RangeSet } from '../../core/ranges.ts';
import type { Reject } from '../../engine/component.ts';
import type { SinkContext } from '../../engine/sink.ts';
import { parseLine } from './changes.ts';
import { Compactor } from './compactor.ts';
import { Copy } from './copy.ts';
import { RelayLog } from './log.ts';
import { type Route, RoutedBatch } from './routes.ts';
import type { RelaySettings } from './settings.ts';
import { Tables } from './tables.ts';

const NOT_A_CHANGE = 'it is not a change event of format = json';
/** A write ends early when moved rows have grown it by this much. */
const MOST_ADDED_BYTES = 4 << 20;
/** A change source has one stream at a time. Others are a channel's backlog, and dead letters that are replayed. */
const MOST_STREAMS = 64;

type Tag = [stream: string, from: string, to: string] | null;

interface State {
  /** Tells this relay's checkpoints from those of any other. */
  readonly id: string;
  /** The copy has every change before this position. */
  end: number;
  isInTransaction: boolean;
  /** It has every delete from this number on. */
  deletesFrom: number;
  taken: [stream: string, ranges: [from: string, to: string][]][];
}

export class RelayStore {
  readonly tables: Tables;
  /** Notified when there are new changes, and at the close. */
  readonly changed = new Condition();
  readonly #compactor: Compactor;
  readonly #turns = new Serial();

  private constructor(
    readonly copy: Copy,
    readonly log: RelayLog,
    /** In step with the copy only during a turn. */
    readonly state: State,
    private readonly closing: AbortController,
    private readonly settings: RelaySettings,
    private readonly context: SinkContext,
  ) {
    this.tables = new Tables(copy);
    this.#compactor = new Compactor(copy, this.tables, context.log);
  }

  static async open(settings: RelaySettings, context: SinkContext): Promise<RelayStore> {
    const { disk, stateDirectory } = context;
    await disk.makeDirectory(stateDirectory);
    const copy = await Copy.open(join(stateDirectory, 'copy.db'));
    const closing = new AbortController();
    try {
      const id = randomBytes(8).toString('hex');
      const state = copy.state<State>() ?? { id, end: 0, isInTransaction: false, deletesFrom: 0, taken: [] };
      const log = await RelayLog.open(context, stateDirectory, settings['retention.bytes'], state.end, closing.signal);
      const store = new RelayStore(copy, log, state, closing, settings, context);
      await store.#catchUp();
      return store;
    } catch (error) {
      await copy.close();
      throw error;
    }
  }

  get isClosed(): boolean {
    return this.closing.signal.aborted;
  }

  /** Has the copy to itself. */
  inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    return this.#turns.run(async () => {
      if (this.isClosed) throw new StoppedError();
      return work();
    });
  }

  /** Resolves, once they are durable, to the number of rows that it has dealt with. */
  write(batch: Batch, reject: Reject): Promise<number> {
    return this.inTurn(async () => {
      try {
        const done = await this.copy.change(() => this.#take(batch, reject));
        await this.#trim();
        return done;
      } catch (error) {
        // What is in memory may be ahead of the copy.
        this.closing.abort();
        throw error;
      } finally {
        this.changed.notify();
      }
    });
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.changed.notify();
    await this.#turns.run(() => this.log.close());
    await this.copy.close();
  }

  async #take(batch: Batch, reject: Reject): Promise<number> {
    const { origin, bytes, starts, ends } = batch;
    const taken = origin && this.#takenOf(origin.stream);
    const mayBeRepeated = origin && taken!.end > origin.from;
    const logged = new RoutedBatch(batch);
    const refused: number[] = [];
    let [row, addedBytes] = [0, 0];
    for (; row < batch.count && (addedBytes < MOST_ADDED_BYTES || batch.continuesInput(row)); row++) {
      const line = bytes.toString('utf8', starts[row], ends[row]);
      const at = mayBeRepeated ? origin.base + BigInt(origin.marks[row]!) : undefined;
      if (at !== undefined && taken!.firstMissing(at) > at && parseLine(line)) continue;
      const folding = this.#compactor.fold(line, this.state.end);
      const route = folding instanceof Promise ? await folding : folding;
      if (!route) refused.push(row);
      else {
        this.#advance(route);
        logged.add(row, route);
        addedBytes += route.line?.length ?? 0;
      }
    }
    if (logged.count > 0) {
      const span = batch.slice(0, row).origin;
      const tag: Tag = span ? [span.stream, `${span.from}`, `${span.to}`] : null;
      await this.log.append(logged.finish(), tag);
      this.#saveWith(tag);
    }
    if (refused.length > 0) reject(batch.select(refused), NOT_A_CHANGE);
    return row;
  }

  #advance({ isInTransaction }: Route): void {
    this.state.end++;
    this.state.isInTransaction = isInTransaction;
  }

  async #catchUp(): Promise<void> {
    const { copy, log, state } = this;
    for await (const { batch, label } of log.read(state.end)) {
      await copy.change(async () => {
        for (let row = 0; row < batch.count; row++) {
          this.#advance((await this.#compactor.fold(batch.body(row).toString(), state.end))!);
        }
        this.#saveWith(label.tag as Tag);
      });
    }
    if (state.end < log.end) {
      const mend = "delete the folder, and change the source's generation";
      throw new FatalError(
        `${this.context.stateDirectory} has lost the changes from position ${state.end} on: ${mend}`,
      );
    }
    await copy.change(async () => copy.saveState(state));
    copy.sync();
    await this.#trim();
  }

  #takenOf(stream: string): RangeSet {
    const [, ranges = []] = this.state.taken.find(([name]) => name === stream) ?? [];
    return new RangeSet(ranges.map(([from, to]) => ({ from: BigInt(from), to: BigInt(to) })));
  }

  #saveWith(tag: Tag): void {
    const { state } = this;
    if (tag) {
      const [stream, from, to] = tag;
      const taken = this.#takenOf(stream);
      taken.add({ from: BigInt(from), to: BigInt(to) });
      // Spans without events never come here, and would leave ever more gaps.
      taken.add({ from: 0n, to: this.context.settledBefore(stream) });
      state.taken = state.taken.filter(([name]) => name !== stream).slice(1 - MOST_STREAMS);
      state.taken.push([stream, taken.ranges.map((range) => [`${range.from}`, `${range.to}`])]);
    }
    this.copy.saveState(state);
  }

  async #trim(): Promise<void> {
    const { copy, log, state } = this;
    const start = log.dueStart;
    if (start <= log.start) return;
    await copy.change(async () => {
      const forgotten = await copy.forgetDeletes(this.settings['retention.deletes']);
      if (forgotten !== undefined) state.deletesFrom = forgotten + 1;
      copy.saveState(state);
    });
    copy.sync();
    log.discardBefore(start);
  }
}
