import type { Place, Statement, Transaction } from '../../core/changes.ts';
import { FatalError } from '../../core/errors.ts';
import { type BinlogDump, type BinlogPosition, comparePositions } from '../../db/mysql/binlog/dump.ts';
import { type BinlogEvent, EVENT, isGtid, isQuery, parseQuery } from '../../db/mysql/binlog/events.ts';
import { GtidSet, uint64 } from '../../db/mysql/binlog/gtids.ts';
import { eventsInPayload } from '../../db/mysql/binlog/payload.ts';
import { ROWS_TYPES } from '../../db/mysql/binlog/rows.ts';
import { idOf } from '../../db/mysql/ddl/catalog.ts';
import { applyStatement, type Effect } from '../../db/mysql/ddl/statements.ts';
import type { ChangeInput } from '../../engine/shared/capture/change-stream.ts';
import type { Snapshot } from '../../engine/shared/capture/snapshot.ts';
import { type Newcomers, rowsAfter } from './newcomers.ts';
import { BinlogPlace } from './place.ts';
import { PreparedTransactions } from './prepared.ts';
import { RowReader } from './row-reader.ts';
import { capturedTable, isStatement, readStatement, type Schemas, WAY_OUT } from './schemas.ts';
import type { Server } from './server.ts';
import type { Mark } from './start.ts';

/** What a statement counts for, however many tables it names. */
const STATEMENT_UNITS = 2 ** 20;
/** Flags of MariaDB's GTID event, which stands for BEGIN. */
const [STANDALONE, XA_PREPARED] = [1, 64];
const EVENTS_PER_TURN = 64;

export class BinlogGapError extends FatalError {}

/** Reads transactions from a dump into the stream. */
export class Follower {
  /** Of the last transaction, or nothing once the server has said that there is no later one. */
  lastTimeMs: number | undefined;
  /** Resolves when the latest checkpoint is stored. */
  stored: Promise<void> | undefined;
  readonly #rows: RowReader;
  readonly #prepared = new PreparedTransactions();
  readonly #gtids: GtidSet;
  #hasAllGtids: boolean;
  #file: { readonly name: string; readonly timeMs: number | undefined };
  #transaction: (Transaction & { threadId: number | undefined }) | undefined;
  /** The transaction lasts until a commit, and not just for one statement. */
  #isExplicit = false;
  /** How many rows events of captured tables it has had, now and at each savepoint. */
  #captured = 0;
  readonly #savepoints = new Map<string, number>();
  /** The dump's own position is that of the mark only once it has said where it is. */
  #hasMoved = false;

  constructor(
    private readonly server: Server,
    private readonly schemas: Schemas,
    private readonly stream: ChangeInput<Mark>,
    private readonly dump: BinlogDump,
    private readonly from: Mark,
    /** If tables are to be read when they are renamed into the filter. */
    private readonly newcomers: Newcomers | undefined,
    /** One that was interrupted, and the place of the view from which it goes on. */
    private readonly catchingUp?: { readonly snapshot: Snapshot; readonly until: BinlogPosition },
  ) {
    this.#rows = new RowReader(server, schemas, stream, catchingUp?.snapshot);
    this.#gtids = new GtidSet(from.gtids ?? '');
    this.#hasAllGtids = from.gtids !== undefined;
    this.#file = { name: from.file, timeMs: from.fileTimeMs };
  }

  /** Nothing while a transaction is open or prepared. A request has only 32 bits for an offset. */
  get mark(): Mark | undefined {
    const { file, offset } = this.dump;
    if (this.#transaction || this.#prepared.isAny || offset >= 2 ** 32) return undefined;
    const snapshot = this.catchingUp?.snapshot.state ?? this.newcomers?.stateIn(this.schemas.catalog);
    if (!this.#hasMoved) return { ...this.from, snapshot };
    const gtids = this.#hasAllGtids ? `${this.#gtids}` : undefined;
    return {
      ...this.from,
      file,
      offset,
      gtids,
      fileTimeMs: file === this.#file.name ? this.#file.timeMs : undefined,
      snapshot,
    };
  }

  /** Returns at the end of the log, at the place to catch up with, or with a mark that has tables to read. */
  async run(): Promise<void> {
    const { dump, stream, catchingUp } = this;
    do {
      let isCheckpointDue = stream.isCheckpointDue;
      while (dump.next()) {
        if (catchingUp && isGtid(dump.event.type) && comparePositions(dump, catchingUp.until) > 0) {
          // The mark is before this event.
          dump.offset = dump.eventOffset;
          return;
        }
        const pending = this.#take(dump.event);
        if (pending) await pending;
        if (this.#transaction) continue;
        if (this.newcomers?.isAny && this.mark) return;
        if (isCheckpointDue) this.#checkpoint();
        isCheckpointDue = false;
      }
      await stream.room;
    } while (await dump.fill().catch(this.#interrupted));
    this.#checkpoint();
  }

  readonly #interrupted = (error: unknown): never => {
    this.#checkpoint();
    throw error;
  };

  #checkpoint(): void {
    const { mark } = this;
    if (mark) this.stored = this.stream.checkpoint(mark, this.schemas.catalog);
  }

  #take(event: BinlogEvent): Promise<void> | undefined {
    const { type } = event;
    if (ROWS_TYPES[type]) return this.#readRows(event);
    if (isStatement(event)) return this.#query(event);
    if (type === EVENT.payload) return this.#takeAll(eventsInPayload(event));
    if (type === EVENT.tableMap) this.#map(event);
    else if (type === EVENT.xid) this.#commit(event, uint64(event.bytes, event.start));
    else if (isGtid(type)) this.#begin(event, true);
    else if (type === EVENT.xaPrepare) return this.#prepare(event);
    else if (type === EVENT.formatDescription) this.#openFile(event);
    else if (type === EVENT.previousGtids) {
      this.#gtids.addPrevious(event);
      this.#hasAllGtids = true;
    } else if (type === EVENT.heartbeat) this.lastTimeMs = undefined;
    else if (type === EVENT.incident) throw new BinlogGapError('the server has logged that changes are missing here');
    return undefined;
  }

  async #takeAll(events: AsyncIterable<BinlogEvent> | Iterable<BinlogEvent>): Promise<void> {
    let taken = 0;
    for await (const event of events) {
      await this.#take(event);
      if (++taken % EVENTS_PER_TURN === 0) await this.stream.room;
    }
  }

  #openFile({ timeMs }: BinlogEvent): void {
    const { file } = this.dump;
    if (file === this.#file.name && (this.#file.timeMs ?? timeMs) !== timeMs && !this.from.isByGtid) {
      throw new BinlogGapError(`${file} is not the file that it was, so the binlog has been reset`);
    }
    // A server that crashed may have left a transaction unfinished.
    if (this.#transaction && this.#captured > 0)
      throw new BinlogGapError('a binlog ends in the middle of a transaction');
    this.#transaction = undefined;
    this.#file = { name: file, timeMs };
    this.#hasMoved = true;
    this.#rows.forget(true);
  }

  #placeOf({ timeMs, serverId, size }: BinlogEvent): Place {
    return new BinlogPlace(this.dump.file, this.dump.eventOffset, timeMs, serverId, size);
  }

  #begin(event: BinlogEvent, hasGtid: boolean): Transaction & { threadId: number | undefined } {
    const gtid = hasGtid ? this.#gtids.add(event) : undefined;
    if (gtid === undefined) this.#hasAllGtids = false;
    const place = this.#placeOf(event);
    const gtidsSoFar = this.#hasAllGtids ? this.#gtids : undefined;
    const id = gtid ?? place.position;
    const transaction = { id, gtid, gtidsSoFar, threadId: undefined, xid: undefined, isStatement: false };
    const flags = event.type === EVENT.mariadbGtid ? event.bytes[event.start + 12]! : STANDALONE;
    this.#transaction = transaction;
    this.#isExplicit = !(flags & STANDALONE);
    this.#captured = 0;
    this.lastTimeMs = event.timeMs;
    if (flags & XA_PREPARED) this.#prepared.begin();
    this.stream.beginTransaction({ kind: 'begin', place, transaction });
    return transaction;
  }

  #commit(event: BinlogEvent, xid?: number | bigint): void {
    const transaction = this.#transaction;
    if (!transaction) return;
    transaction.xid = xid;
    this.stream.commitTransaction({ kind: 'commit', place: this.#placeOf(event), transaction });
    this.#transaction = undefined;
    if (this.#savepoints.size > 0) this.#savepoints.clear();
    this.#rows.forget(false);
  }

  #map(event: BinlogEvent): void {
    if (!this.#transaction) this.#begin(event, false);
    this.#isExplicit = true;
    this.#rows.map(event);
    if (this.#prepared.isCollecting && this.#rows.isCaptured(event)) this.#prepared.keep(event);
  }

  #readRows(event: BinlogEvent): Promise<void> | undefined {
    if (this.#rows.isCaptured(event)) {
      this.#captured++;
      if (this.#prepared.isCollecting) return void this.#prepared.keep(event);
    }
    return this.#rows.read(event, this.#placeOf(event), this.#transaction!, this.dump);
  }

  async #prepare(event: BinlogEvent): Promise<void> {
    const isOnePhase = event.bytes[event.start] === 1;
    const name = this.#prepared.prepare();
    if (isOnePhase) await this.#takeAll(this.#prepared.take(name));
    this.#commit(event);
  }

  #query(event: BinlogEvent): Promise<void> | undefined {
    if (isQuery(event, 'COMMIT')) return void this.#commit(event);
    const transaction = this.#transaction ?? this.#begin(event, false);
    transaction.threadId = event.bytes.readUInt32LE(event.start);
    if (!isQuery(event, 'BEGIN')) return this.#statement(event, transaction);
    this.#isExplicit = true;
    return undefined;
  }

  async #statement(event: BinlogEvent, transaction: Transaction): Promise<void> {
    const { server, schemas } = this;
    const place = this.#placeOf(event);
    const { sql, session } = await readStatement(server, parseQuery(event));
    const control = /^(XA (?:START|END|COMMIT|ROLLBACK)|SAVEPOINT|ROLLBACK TO|ROLLBACK)\b ?(.*)$/s.exec(sql);
    if (control) await this.#control(control[1]!, control[2]!, place);
    else {
      const { catalog, effects, written } = applyStatement(sql, session, schemas.catalog, server);
      const target = written.find(
        (table) => server.captures(table) && catalog.tables[idOf(server, table.database, table.name)],
      );
      if (target) {
        throw new FatalError(
          `${target.database}.${target.name} was changed at ${place.position} by a session whose binlog_format is not ROW, so the log does not have the rows. ${WAY_OUT}`,
        );
      }
      schemas.catalog = catalog;
      transaction.isStatement = !this.#isExplicit;
      if (effects.length > 0) this.#rows.forget(true);
      this.#addEffects(effects, { kind: 'statement', sql, defaultDatabase: session.database, place, transaction });
    }
    if (!this.#isExplicit) this.#commit(event);
  }

  #addEffects(effects: readonly Effect[], common: Omit<Statement, 'action' | 'table'>): void {
    const { server, stream } = this;
    for (const effect of effects) {
      const definition = effect.definition && capturedTable(server, effect.definition).table;
      const change = { ...common, ...effect, definition, rows: rowsAfter(effect, effects, server) };
      const isCaptured = server.captures(effect.table);
      // Under a name that is not captured, a table's changes are missed.
      this.catchingUp?.snapshot.follow(isCaptured ? change : { ...change, action: 'drop' });
      if (isCaptured || (effect.renamedFrom && server.captures(effect.renamedFrom))) stream.add(change, 1);
      else stream.skip(1);
    }
    this.newcomers?.follow(effects);
    stream.skip(STATEMENT_UNITS - effects.length);
  }

  async #control(verb: string, name: string, { position }: Place): Promise<void> {
    const prepared = this.#prepared;
    if (verb === 'SAVEPOINT') this.#savepoints.set(name.toLowerCase(), this.#captured);
    else if (verb === 'XA END') prepared.name(name);
    else if (verb === 'XA START') {
      this.#isExplicit = true;
      prepared.begin();
    } else if (verb.startsWith('XA')) {
      const events = prepared.take(name);
      if (verb === 'XA COMMIT') await this.#takeAll(events);
      this.#isExplicit = false;
    } else if (this.#captured > (this.#savepoints.get(name.toLowerCase()) ?? 0)) {
      throw new FatalError(
        `a transaction was rolled back at ${position} after its rows were logged, because it also changed a table without transactions. Some of its events may have been delivered: change \`generation\` to begin anew.`,
      );
    } else if (verb === 'ROLLBACK') this.#isExplicit = false;
  }
}
