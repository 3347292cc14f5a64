import { once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { finishesWithin } from '../../core/clock.ts';
import { hasCode, messageOf } from '../../core/errors.ts';
import { parseJdbcUrl } from '../../db/address.ts';
import { fatalIfRequest } from '../../db/errors.ts';
import { CANNOT_READ_BINLOG } from '../../db/mysql/binlog/dump.ts';
import type { Catalog } from '../../db/mysql/ddl/catalog.ts';
import { ChangeStream } from '../../engine/shared/capture/change-stream.ts';
import { CaptureFilter } from '../../engine/shared/capture/filter.ts';
import { gapError, gaugeLag } from '../../engine/shared/capture/reports.ts';
import { Snapshot } from '../../engine/shared/capture/snapshot.ts';
import type { Source, SourceContext } from '../../engine/source.ts';
import { checkServer } from './checks.ts';
import { BinlogGapError, Follower } from './follower.ts';
import { Newcomers, unreadSince } from './newcomers.ts';
import { readsAlike } from './rehearsal.ts';
import { catalogAtStart, Schemas, takeSurvey } from './schemas.ts';
import { Server } from './server.ts';
import { type MysqlCaptureSettings, takesSnapshot } from './settings.ts';
import { afterGtids, firstMark, type Mark, markAt, resumingAt, showMark } from './start.ts';
import { View } from './view.ts';

const LAST_CHECKPOINT_MS = 10_000;

export async function openMysqlCapture(settings: MysqlCaptureSettings, context: SourceContext): Promise<Source> {
  const address = parseJdbcUrl(settings.url, settings);
  const isUnfiltered = !settings.tables && !settings['tables.regex'];
  const tables = isUnfiltered && address.database ? [`${address.database.toLowerCase()}.*`] : settings.tables;
  const server = new Server(address, new CaptureFilter({ ...settings, tables }, context.log));
  const capture = new MysqlCapture(server, await ChangeStream.open<Mark>(settings, context), settings, context);
  try {
    await server.ask(async (connection) => {
      await server.introduce(connection);
      await checkServer(server, connection, tables ?? [], context.log);
      await server.scan(await server.head(connection), () => true);
    });
    await capture.prepare();
  } catch (error) {
    throw fatalIfRequest(error);
  }
  return capture;
}

class MysqlCapture implements Source {
  #view: View | undefined;
  #follower: Follower | undefined;
  #schemas!: Schemas;

  constructor(
    private readonly server: Server,
    private readonly stream: ChangeStream<Mark>,
    private readonly settings: MysqlCaptureSettings,
    private readonly context: SourceContext,
  ) {
    gaugeLag(context, () => this.#follower?.lastTimeMs);
  }

  /** Fixes the first start, so that nothing is missed once the agent says that it has started. */
  async prepare(): Promise<void> {
    this.stream.notesSent = this.server.hasGtids;
    if (this.stream.hasPast) return;
    await this.#begin().catch(async (error: unknown) => {
      await this.#view?.close();
      throw error;
    });
  }

  async run(stopping: AbortSignal): Promise<void> {
    const stopped = stopping.aborted ? Promise.resolve() : once(stopping, 'abort');
    void stopped.then(() => this.#hangUp());
    try {
      let mark = await Promise.race([this.#resume(), stopped.then(() => undefined)]);
      while (mark && !stopping.aborted) {
        if (mark.snapshot) mark = await this.#finishSnapshot(mark, stopping, stopped);
        else {
          this.context.log.info(`following the binlog from ${showMark(mark)}`);
          mark = await this.#follow(mark);
          if (!mark?.snapshot) throw new Error('the server has ended the binlog, as it does when it shuts down');
        }
      }
    } catch (error) {
      if (stopping.aborted) return;
      // If another server answers next and its log differs, whatever follows the stored mark is repeated.
      await finishesWithin(this.context.clock, LAST_CHECKPOINT_MS, Promise.race([this.#follower?.stored, stopped]));
      throw error;
    } finally {
      await this.stream.flush();
    }
  }

  async close(): Promise<void> {
    await this.#hangUp();
    await this.stream.close();
  }

  async #hangUp(): Promise<void> {
    this.server.hangUp();
    await this.#view?.close();
  }

  async #begin(): Promise<Mark> {
    const { server, stream, settings } = this;
    let mark: Mark;
    let catalog: Catalog;
    if (takesSnapshot(settings)) {
      this.#view = await View.open(server);
      mark = { ...markAt(server, this.#view.head), snapshot: { done: [], isRepeat: stream.hasPast } };
      catalog = this.#view.catalog;
    } else {
      mark = await firstMark(server, settings);
      catalog = catalogAtStart(await takeSurvey(server, resumingAt(mark)));
    }
    await stream.begin(mark, catalog);
    return mark;
  }

  async #resume(): Promise<Mark> {
    const { server, stream, context } = this;
    const saved = (await stream.resume()) ?? (await this.#begin());
    const mark = saved.server === server.identity ? saved : await this.#moveHere(saved);
    const catalog = context.streams.note as Catalog;
    this.#schemas = new Schemas(server, catalog);
    const filter = server.filter.note;
    if (isDeepStrictEqual(mark.filter, filter)) return mark;
    const snapshot = takesSnapshot(this.settings) ? await unreadSince(mark, catalog, server) : mark.snapshot;
    return { ...mark, filter, snapshot };
  }

  async #moveHere(mark: Mark): Promise<Mark> {
    const { server, stream, context } = this;
    if (mark.gtids === undefined) {
      throw gapError(showMark(mark), 'this is another server, and without GTIDs a position means nothing on it');
    }
    const moved = { ...afterGtids(server, mark.gtids), filter: mark.filter, snapshot: mark.snapshot };
    const catalog = context.streams.note as Catalog;
    const { unconfirmed } = stream;
    if (unconfirmed && (await readsAlike(server, moved, catalog, ...unconfirmed))) {
      context.log.warn('this is another server than before: going on by GTID');
      await stream.checkpoint(moved);
    } else {
      context.log.warn(
        `this is another server than before, and its log may differ after ${showMark(moved)}: the changes that follow are read from it, even those that were delivered`,
      );
      await stream.begin(moved, catalog);
    }
    return moved;
  }

  /** Resolves to the place from which the binlog goes on. */
  async #finishSnapshot(from: Mark, stopping: AbortSignal, stopped: Promise<unknown>): Promise<Mark | undefined> {
    const { server, stream, context } = this;
    const isFresh = this.#view !== undefined;
    this.#view ??= await View.open(server);
    const view = this.#view;
    const snapshot = new Snapshot(from.snapshot!, view);
    const mark = isFresh ? from : await this.#follow(from, { snapshot, until: view.head });
    if (!mark) throw new Error('an XA transaction is prepared, so the snapshot has to wait');
    await Promise.race([stream.checkpoint(mark, view.catalog), stopped]);
    if (stopping.aborted) return undefined;
    context.log.info(`taking a snapshot at ${view.place.position}`);
    await snapshot.finish(stream, (state) => ({ ...mark, snapshot: state }), { log: context.log, stopping });
    await view.close();
    this.#view = undefined;
    this.#schemas.catalog = view.catalog;
    return { ...mark, snapshot: undefined };
  }

  async #follow(from: Mark, catchingUp?: ConstructorParameters<typeof Follower>[6]): Promise<Mark | undefined> {
    const { server, stream, settings } = this;
    const dump = await server.dump(resumingAt(from), catchingUp ? undefined : { serverId: settings.serverId });
    const newcomers = takesSnapshot(settings) && !catchingUp ? new Newcomers(server) : undefined;
    const follower = new Follower(server, this.#schemas, stream, dump, from, newcomers, catchingUp);
    this.#follower = follower;
    try {
      await follower.run();
      return follower.mark;
    } catch (error) {
      if (error instanceof BinlogGapError || hasCode(error, CANNOT_READ_BINLOG)) {
        throw gapError(showMark(follower.mark ?? from), messageOf(error));
      }
      throw error;
    } finally {
      dump.close();
    }
  }
}
