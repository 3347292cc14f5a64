import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type Cancel, sleep } from '../../core/clock.ts';
import { FatalError, hasCode, messageOf } from '../../core/errors.ts';
import { parseJdbcUrl } from '../../db/address.ts';
import { fatalIfRequest } from '../../db/errors.ts';
import { Feed } from '../../db/postgres/replication/feed.ts';
import { showLsn } from '../../db/postgres/replication/lsn.ts';
import { ChangeStream } from '../../engine/shared/capture/change-stream.ts';
import { CaptureFilter } from '../../engine/shared/capture/filter.ts';
import { gaugeLag } from '../../engine/shared/capture/reports.ts';
import { Snapshot, type SnapshotState } from '../../engine/shared/capture/snapshot.ts';
import type { Source, SourceContext } from '../../engine/source.ts';
import { credit, planSnapshot } from './backfill.ts';
import { checkServer, checkSlot, findSlot, gapAfter } from './checks.ts';
import { Follower } from './follower.ts';
import { Lookout } from './lookout.ts';
import type { Mark } from './mark.ts';
import { Publication } from './publication.ts';
import { Relations } from './relations.ts';
import { Roster, type RosterNote } from './roster.ts';
import { Server } from './server.ts';
import type { PostgresCaptureSettings } from './settings.ts';
import { View } from './view.ts';

const CHECKPOINT_MS = 250;
/** The server takes a moment to see that a slot's last reader has gone. */
const SLOT_IN_USE = '55006';
const [SLOT_ATTEMPTS, SLOT_PAUSE_MS] = [20, 50];
const NOTHING_READ: SnapshotState = { done: [], isRepeat: false };

export async function openPostgresCapture(settings: PostgresCaptureSettings, context: SourceContext): Promise<Source> {
  const server = new Server(parseJdbcUrl(settings.url, settings), new CaptureFilter(settings, context.log));
  const capture = new PostgresCapture(server, await ChangeStream.open<Mark>(settings, context), settings, context);
  try {
    await capture.prepare();
  } catch (error) {
    server.hangUp();
    throw fatalIfRequest(error);
  }
  return capture;
}

class PostgresCapture implements Source {
  readonly #slot: string;
  readonly #publication: Publication;
  readonly #lookout: Lookout;
  #roster!: Roster;
  /** That of the slot's creation, until its snapshot is taken. */
  #firstView: View | undefined;
  #follower: Follower | undefined;

  constructor(
    private readonly server: Server,
    private readonly stream: ChangeStream<Mark>,
    private readonly settings: PostgresCaptureSettings,
    private readonly context: SourceContext,
  ) {
    this.#slot = settings.slot ?? `millrace_${context.name.toLowerCase().replace(/\W/g, '_')}`.slice(0, 63);
    this.#publication = new Publication(server, settings, this.#slot, context.log);
    this.#lookout = new Lookout(server, this.#publication, this.#slot, context);
    gaugeLag(context, () => this.#follower?.lastTimeMs);
  }

  /** Fixes the first start, so that nothing is missed once the agent says that it has started. */
  async prepare(): Promise<void> {
    await this.server.introduce();
    await checkServer(this.server);
    if (!this.stream.hasPast) await this.#begin();
  }

  async run(stopping: AbortSignal): Promise<void> {
    const stopped = (stopping.aborted ? Promise.resolve() : once(stopping, 'abort')).then(() => this.server.hangUp());
    try {
      let mark = await Promise.race([this.#resume(), stopped]);
      if (mark) this.#lookout.start(this.#roster, this.settings.discoveryInterval);
      while (mark && !stopping.aborted) {
        if (mark.snapshot) mark = await this.#takeSnapshot(mark, stopping, stopped);
        else {
          this.context.log.info(`following the slot ${mark.slot} from ${showLsn(mark.lsn)}`);
          mark = { ...(await this.#follow(mark)), snapshot: NOTHING_READ };
        }
      }
    } catch (error) {
      if (!stopping.aborted) throw error;
    } finally {
      this.#lookout.stop();
      await this.stream.flush();
    }
  }

  async close(): Promise<void> {
    this.server.hangUp();
    await this.stream.close();
  }

  async #begin(): Promise<Mark> {
    const { server, stream, settings, context } = this;
    const [slot, publication] = [this.#slot, this.#publication];
    const earlier = context.streams.note as RosterNote | null | undefined;
    const existing = await findSlot(server, slot);
    if (existing && (earlier?.slot !== slot || existing.database !== server.database)) {
      throw new FatalError(
        `the slot ${slot} exists, and this source's state does not say that it is its own. Name another in \`slot\`, or if nothing reads it any more, run: SELECT pg_drop_replication_slot('${slot}');`,
      );
    }
    if (earlier && earlier.slot !== slot) context.log.warn(`the slot ${earlier.slot} retains WAL until it is dropped`);
    await checkServer(server, existing ? 0 : 1);
    await publication.establish();
    await publication.check();
    // From here on, a slot that a crash leaves behind is known as the source's own.
    await context.streams.setNote({ tables: {}, ...earlier, slot });
    if (existing) await this.#whenSlotIsFree(() => server.run('SELECT pg_drop_replication_slot($1)', [slot]));
    context.log.info(`creating the slot ${slot}, which waits for the transactions that are open`);
    const view = await View.open(server, publication.name, slot, false);
    if (view.captured.length === 0) context.log.warn('there is no table to capture yet');
    const roster = new Roster({ slot, tables: {} }, publication.hasAllTables);
    for (const { oid, schema, name } of view.listed) roster.set(oid, { schema, name, state: 'unread' });
    const state = { ...NOTHING_READ, isRepeat: stream.hasPast && settings.snapshot };
    const snapshot = planSnapshot(roster, view, { state, begunOid: undefined, readsOld: settings.snapshot });
    const { system } = await this.#identify();
    const mark = { lsn: view.place.offset, system, slot, publication: publication.name, snapshot };
    await stream.begin(mark, roster.note);
    this.#firstView = view;
    return mark;
  }

  async #resume(): Promise<Mark> {
    const publication = this.#publication;
    const mark = (await this.stream.resume()) ?? (await this.#begin());
    if (!this.#firstView) {
      const { system, head } = await this.#identify();
      if (system !== mark.system) throw gapAfter(mark.lsn, 'this is another server');
      if (head < mark.lsn) throw gapAfter(mark.lsn, `the log ends at ${showLsn(head)}, so the server was restored`);
      if (mark.slot !== this.#slot) throw gapAfter(mark.lsn, `they are in the slot ${mark.slot}, not in ${this.#slot}`);
      await checkSlot(this.server, mark.slot, mark.lsn);
      if (mark.publication !== publication.name) throw gapAfter(mark.lsn, `their publication is ${mark.publication}`);
      if (!(await publication.check())) throw gapAfter(mark.lsn, `the publication ${mark.publication} is gone`);
    }
    this.#roster = new Roster(this.context.streams.note as RosterNote, publication.hasAllTables);
    return mark;
  }

  async #identify(): Promise<{ system: string; head: number }> {
    const session = await this.server.replicate();
    return session.identify().finally(() => this.server.release(session));
  }

  /** Resolves to the place from which the log goes on. */
  async #takeSnapshot(from: Mark, stopping: AbortSignal, stopped: Promise<void>): Promise<Mark> {
    const { server, stream, context } = this;
    const roster = this.#roster;
    const { view, state } = this.#firstView
      ? { view: this.#firstView, state: from.snapshot! }
      : await this.#catchUp(from);
    this.#firstView = undefined;
    const mark = { ...from, lsn: view.place.offset, snapshot: state };
    await Promise.race([stream.checkpoint(mark, roster.note), stopped]);
    if (stopping.aborted) return mark;
    if (view.tables.length > 0) context.log.info(`taking a snapshot at ${view.place.position}`);
    const snapshot = new Snapshot(state, view);
    await snapshot.finish(stream, () => ({ ...mark, snapshot: snapshot.state }), { log: context.log, stopping });
    view.close();
    if (stopping.aborted) return mark;
    credit(roster, snapshot.state, server.database);
    const after = { ...mark, snapshot: undefined };
    void stream.checkpoint(after, roster.note);
    return after;
  }

  /** Opens a new view, and follows the log up to it for the rows that have been emitted. */
  async #catchUp(from: Mark): Promise<{ view: View; state: SnapshotState }> {
    const { server } = this;
    const roster = this.#roster;
    const begunOid = credit(roster, from.snapshot!, server.database);
    await checkServer(server, 1);
    this.context.log.info('opening a new view of the tables, which waits for the transactions that are open');
    const view = await View.open(server, from.publication, `millrace_view_${randomBytes(8).toString('hex')}`, true);
    const snapshot = new Snapshot({ ...from.snapshot!, done: [] }, view);
    await this.#follow(from, { snapshot, oid: begunOid ?? 0, until: view.place.offset });
    const state = planSnapshot(roster, view, { state: snapshot.state, begunOid, readsOld: this.settings.snapshot });
    return { view, state };
  }

  /** Returns at the place to catch up with, or else when there are tables to read. */
  async #follow(from: Mark, catchingUp?: { snapshot: Snapshot; oid: number; until: number }): Promise<Mark> {
    const { server, stream, context } = this;
    const roster = this.#roster;
    const feed = await this.#whenSlotIsFree(() => this.#openFeed(from));
    const follower = new Follower(feed, stream, new Relations(server, roster), roster, from.lsn, catchingUp);
    const markNow = (): Mark => ({ ...from, lsn: follower.lsn, snapshot: catchingUp?.snapshot.state });
    let [storedLsn, isStoring] = [-1, false];
    let cancelPause: Cancel | undefined;
    // The slot moves only to a place that is stored, and so safe.
    const checkpoint = (): void => {
      if (isStoring || cancelPause || follower.lsn === storedLsn || !follower.isBetweenTransactions) return;
      [storedLsn, isStoring] = [follower.lsn, true];
      const confirm = (): void => {
        isStoring = false;
        feed.confirm(storedLsn);
        checkpoint();
      };
      stream.checkpoint(markNow(), roster.note).then(confirm, () => {});
      cancelPause = context.clock.after(CHECKPOINT_MS, () => {
        cancelPause = undefined;
        checkpoint();
      });
    };
    this.#follower = follower;
    if (catchingUp) follower.until = catchingUp.until;
    else {
      this.#lookout.onNewTables = () => {
        follower.until = 0;
        feed.ping();
      };
    }
    try {
      feed.ping();
      await follower.run(checkpoint);
      return markNow();
    } finally {
      this.#lookout.onNewTables = undefined;
      cancelPause?.();
      cancelPause = () => {};
      feed.close();
    }
  }

  async #openFeed({ slot, publication, lsn }: Mark): Promise<Feed> {
    const { server } = this;
    const session = await server.replicate();
    const feed = await Feed.start(session, { slot, publication, from: lsn }, this.context.clock);
    session.socket.once('close', () => server.release(session));
    // Now that nothing else can move it.
    await checkSlot(server, slot, lsn);
    return feed;
  }

  async #whenSlotIsFree<T>(use: () => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await use();
      } catch (error) {
        if (!hasCode(error, SLOT_IN_USE)) throw error;
        if (attempt === SLOT_ATTEMPTS) throw new Error(`${messageOf(error)}: something else is reading it`);
      }
      await sleep(this.context.clock, SLOT_PAUSE_MS);
    }
  }
}
