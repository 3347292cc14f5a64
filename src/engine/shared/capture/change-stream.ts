/**
 * A database's log as one of the engine's streams. Positions count the input, in units that the source chooses, from a
 * checkpoint: a place between two transactions at which the source can resume. Reading on from there gives every change
 * the position that it had before, so the channels skip what they have, even in the middle of a transaction.
 */
import type { CaptureSettings } from '../../../config/shared/capture.ts';
import { mayGoUnheard } from '../../../core/async.ts';
import type { Batch } from '../../../core/batch.ts';
import type { Boundary, Change, Operation, RowChanges, Statement } from '../../../core/changes.ts';
import type { Cancel } from '../../../core/clock.ts';
import type { Json } from '../../../core/json.ts';
import { RangeSet } from '../../../core/ranges.ts';
import { expectVersion } from '../../../core/records.ts';
import { ChangeBatcher } from '../../../formats/changes/batcher.ts';
import { type ChangeFormat, MOST_EVENTS_PER_ROW } from '../../../formats/changes/format.ts';
import type { SourceContext, Stream } from '../../source.ts';
import { layoutOf, openChangeFormat } from './formats.ts';
import { Spool } from './spool.ts';
import { type Count, NOTHING_COUNTED, Tally } from './tally.ts';

const VERSION = 1;
const BATCH_BYTES = 1800 << 10;
/** Marks have 32 bits. */
const MOST_BATCH_SPAN = 2 ** 30;
/** Changes wait this long for others to share a batch with, and a few times that when the log is busy. */
const LINGER_MS = 5;
const BUSY_BYTES = 16 << 10;
const MOST_BUSY_TURNS = 5;
const CHECKPOINT_MS = 250;

type Checkpoint<Mark> = { version: number; at: number; trace?: number; mark: Mark; format: string; generation: number };
/** No channel has anything from behind `sent`. */
type Details<Mark> = Checkpoint<Mark> & { sent?: Count | undefined };

/** What reads a log needs of its stream. */
export type ChangeInput<Mark extends Json> = Pick<
  ChangeStream<Mark>,
  | 'beginTransaction'
  | 'commitTransaction'
  | 'wants'
  | 'add'
  | 'skip'
  | 'skipIfDelivered'
  | 'room'
  | 'isCheckpointDue'
  | 'checkpoint'
>;

/** `Mark` is what the source needs to resume at a checkpoint. */
export class ChangeStream<Mark extends Json> {
  /** Set it before all else, if another server may take over. Each batch then waits until `sent` is stored. */
  notesSent = false;
  readonly #batcher: ChangeBatcher;
  readonly #spool: Spool;
  #stream: Stream<Details<Mark>> | undefined;
  #tally = new Tally(NOTHING_COUNTED);
  /** The position at which the batch that is being filled starts. */
  #batchFrom = 0;
  /** The channels had all that lies before this when reading began. */
  #delivered = 0;
  /** A `begin` waits for a captured change, and a change waits to hear whether it is the last. */
  #held: { change: Change; position: number } | undefined;
  #cancelLinger: Cancel | undefined;
  /** The last batch may go out, it has gone out, and the one before it has. */
  #noted: Promise<unknown> = Promise.resolve();
  #emitted: Promise<unknown> = Promise.resolve();
  #room: Promise<unknown> = Promise.resolve();
  #safe: Promise<unknown> = Promise.resolve();
  #checkpointMs = 0;
  #isClosed = false;
  /** Batches that could not be read again, and wait for `commitSpooled`. */
  #spooled: Batch[] = [];
  #isSpooling = false;

  private constructor(
    private readonly format: ChangeFormat,
    private readonly settings: CaptureSettings,
    private readonly context: SourceContext,
  ) {
    this.#batcher = new ChangeBatcher(format);
    this.#spool = new Spool(context);
  }

  static async open<Mark extends Json>(settings: CaptureSettings, context: SourceContext) {
    const changes = new ChangeStream<Mark>(await openChangeFormat(settings, context.clock), settings, context);
    [changes.#stream] = context.streams.list<Details<Mark>>();
    if (changes.#stream) expectVersion(changes.#stream.details.version, VERSION, context.stateDirectory);
    return changes;
  }

  /** Whether there was an earlier run, of this generation or another. */
  get hasPast(): boolean {
    return this.#stream !== undefined;
  }

  /** Comes first. Returns the last checkpoint's mark, from which to read on; without one, call `begin`. */
  async resume(): Promise<Mark | undefined> {
    const stream = this.#stream;
    if (!stream) return undefined;
    const { at, trace = 0, mark, format, generation, sent } = stream.details;
    if (sent && !this.notesSent) await stream.update({ ...stream.details, sent: undefined });
    this.#moveTo({ at, trace });
    for await (const batch of this.#spool.recover(stream, at)) await this.#emit(batch);
    if (generation !== this.settings.generation) return undefined;
    if (format !== layoutOf(this.settings)) await this.begin(mark, this.context.streams.note);
    return mark;
  }

  /** After `resume`: where the checkpoint is, and how far the channels may have come, if that is known. */
  get unconfirmed(): readonly [from: Count, to: Count] | undefined {
    const { sent } = this.#stream!.details;
    return sent && [this.#tally.count, sent];
  }

  /**
   * Begins a new stream, and resolves once that is durable. It is also the way on where the log does not read as it
   * did: what followed the mark is then repeated rather than lost.
   */
  async begin(mark: Mark, note?: Json): Promise<void> {
    const { streams } = this.context;
    await this.#safe;
    if (this.#stream) await this.#spool.removeBefore(this.#stream.safe);
    const sent = this.notesSent ? NOTHING_COUNTED : undefined;
    const opening = streams.open<Details<Mark>>({ ...this.#checkpointAt(NOTHING_COUNTED, mark), sent }, 0n);
    [this.#stream] = await Promise.all([opening, this.#stream?.retire(), streams.setNote(note ?? null)]);
    this.#moveTo(NOTHING_COUNTED);
  }

  /** Passes over a captured change without its being decoded, if the channels have it already. */
  skipIfDelivered(units: number): boolean {
    if (this.#tally.at + units * MOST_EVENTS_PER_ROW > this.#delivered || this.format.countsRows) return false;
    this.#held = undefined;
    this.skip(units);
    return true;
  }

  /** Whether the `operations` setting has it. `add` asks this too. */
  wants(operation: Operation | 'ddl'): boolean {
    return this.settings.operations.includes(operation);
  }

  /** Passes over input that is not captured. */
  skip(units: number): void {
    this.#tally.pass(units);
    this.#linger();
  }

  /**
   * `units` is at least the number of rows, and must be what `skip` would be given if the filters were different. The
   * cells must stay as they are until the next change has been added.
   */
  add(change: RowChanges | Statement, units: number): void {
    if (this.#isWanted(change)) {
      this.#release(false);
      if (change.transaction) this.#held = { change, position: this.#tally.at };
      else this.#write(change, this.#tally.at, false);
    }
    this.skip(units);
  }

  beginTransaction(begin: Boundary): void {
    this.#held = { change: begin, position: this.#tally.at };
    if (this.notesSent) this.#tally.name(begin.transaction?.gtid);
    this.skip(1);
  }

  commitTransaction(commit: Boundary): void {
    if (this.#held?.change.kind === 'begin') this.#held = undefined;
    else {
      this.#release(true);
      this.#write(commit, this.#tally.at, false);
    }
    this.skip(1);
  }

  /** The back-pressure: await it before reading more. */
  get room(): Promise<unknown> {
    return this.#room;
  }

  get isCheckpointDue(): boolean {
    return this.context.clock.now() - this.#checkpointMs >= CHECKPOINT_MS;
  }

  /**
   * Only between transactions. Once all that came before is safe, stores the mark, and `note` as the source's note if
   * that is another object than the one stored. Resolves then, or never if the agent stops first.
   */
  checkpoint(mark: Mark, note?: Json): Promise<void> {
    this.#checkpointMs = this.context.clock.now();
    this.#cut();
    const checkpoint = this.#checkpointAt(this.#tally.count, mark);
    const stored = this.#safe.then(() => this.#store(checkpoint, note));
    return mayGoUnheard(stored);
  }

  /** Adds a change that could not be read again, such as a snapshot's rows. It is emitted by `commitSpooled`. */
  addSpooled(change: RowChanges | Statement): void {
    if (!this.#isSpooling) this.#cut();
    this.#isSpooling = true;
    this.add(change, change.kind === 'rows' ? change.count : 1);
  }

  get spooledBytes(): number {
    return this.#spooled.reduce((sum, { bytes }) => sum + bytes.length, this.#batcher.length);
  }

  /** Stores what was spooled together with a checkpoint behind it, and emits it. All else must be safe by then. */
  async commitSpooled(mark: Mark, note?: Json): Promise<void> {
    this.#isSpooling = true;
    this.#cut();
    await this.#spool.write(this.#spooled);
    await this.#store(this.#checkpointAt(this.#tally.count, mark), note);
    // Until here, a failure leaves them for the next attempt, whose checkpoint counts on them.
    const batches = this.#spooled.splice(0);
    this.#isSpooling = false;
    await this.#emitted;
    for (const batch of batches) void this.#emit(batch);
  }

  /** Emits what is complete, and waits for the channels to take it. */
  async flush(): Promise<void> {
    if (!this.#isSpooling) this.#cut();
    await this.#emitted;
  }

  async close(): Promise<void> {
    this.#cancelLinger?.();
    this.#isClosed = true;
    if (this.#stream) await this.#spool.removeBefore(this.#stream.safe);
  }

  #checkpointAt(count: Count, mark: Mark): Checkpoint<Mark> {
    return { version: VERSION, ...count, mark, format: layoutOf(this.settings), generation: this.settings.generation };
  }

  async #store(checkpoint: Checkpoint<Mark>, note: Json | undefined): Promise<void> {
    const { streams } = this.context;
    const stream = this.#stream!;
    if (this.#isClosed) return new Promise(() => {});
    const details = { ...checkpoint, sent: stream.details.sent };
    const isNewNote = note !== undefined && note !== streams.note;
    if (!isNewNote && JSON.stringify(details) === JSON.stringify(stream.details)) return;
    await Promise.all([stream.update(details), isNewNote && streams.setNote(note)]);
    await this.#spool.removeBefore(stream.safe);
  }

  #moveTo(count: Count): void {
    this.#tally = new Tally(count);
    this.#batchFrom = count.at;
    this.#delivered = Number(this.#stream!.safe);
  }

  #isWanted(change: RowChanges | Statement): boolean {
    if (change.kind === 'rows' && change.count === 0) return false;
    return !change.transaction || this.wants(change.kind === 'rows' ? change.operation : 'ddl');
  }

  #release(isLast: boolean): void {
    const held = this.#held;
    this.#held = undefined;
    if (held) this.#write(held.change, held.position, isLast);
  }

  #write(change: Change, position: number, isLast: boolean): void {
    if (this.#batcher.length >= BATCH_BYTES || position - this.#batchFrom > MOST_BATCH_SPAN) {
      this.#cut(position);
      this.#cancelLinger?.();
      this.#cancelLinger = undefined;
    }
    this.#batcher.add(change, position - this.#batchFrom, isLast);
  }

  #linger(turns = 1): void {
    this.#cancelLinger ??= this.context.clock.after(LINGER_MS, () => {
      this.#cancelLinger = undefined;
      if (this.#isSpooling) return;
      if (this.#batcher.length > BUSY_BYTES && turns < MOST_BUSY_TURNS) this.#linger(turns + 1);
      else this.#cut();
    });
  }

  #cut(to = this.#held?.position ?? this.#tally.at): void {
    if (to === this.#batchFrom) return;
    const batch = this.#batcher.take({ stream: this.#stream!.id, from: BigInt(this.#batchFrom), to: BigInt(to) });
    this.#batchFrom = to;
    if (this.#isSpooling) return void this.#spooled.push(batch);
    if (this.notesSent) this.#noteSent();
    void this.#emit(batch);
  }

  #noteSent(): void {
    const stream = this.#stream!;
    const sent = this.#tally.count;
    if (sent.at <= (stream.details.sent?.at ?? 0)) return;
    this.#noted = Promise.all([this.#noted, stream.update({ ...stream.details, sent })]).then(() => {});
  }

  #emit(batch: Batch): Promise<unknown> {
    const [fresh] = batch.missingFrom(new RangeSet([{ from: 0n, to: BigInt(this.#delivered) }]));
    const emitted = this.#noted.then(() => fresh && this.context.emit(fresh)).finally(() => batch.block?.release());
    [this.#room, this.#emitted] = [this.#emitted, mayGoUnheard(emitted)];
    this.#safe = mayGoUnheard(Promise.all([this.#safe, emitted.then((delivery) => delivery?.safe)]).then(() => {}));
    return emitted;
  }
}
