import { FatalError } from '../../core/errors.ts';
import { type BinlogPosition, type DumpOptions, FIRST_OFFSET } from '../../db/mysql/binlog/dump.ts';
import { EVENT, isGtid } from '../../db/mysql/binlog/events.ts';
import type { FilterNote } from '../../engine/shared/capture/filter.ts';
import type { SnapshotState } from '../../engine/shared/capture/snapshot.ts';
import { type Head, type Server, textRows } from './server.ts';
import type { MysqlCaptureSettings } from './settings.ts';

/** A place between two transactions. `gtids` are all that came before it, if that is known. */
export type Mark = Head & {
  readonly server: string;
  /** The one under which the changes before it were captured. */
  readonly filter: FilterNote;
  /** Tells the file from a later one of the same name. */
  readonly fileTimeMs?: number | undefined;
  /** Reading began at a set of GTIDs, which may have gaps that no offset can stand for. */
  readonly isByGtid?: boolean | undefined;
  readonly snapshot?: SnapshotState | undefined;
};

export function markAt(server: Server, head: Head): Mark {
  return { ...head, server: server.identity, filter: server.filter.note };
}

export function resumingAt(mark: Mark): DumpOptions['from'] {
  return mark.isByGtid ? { after: mark.gtids! } : mark;
}

export function showMark(mark: Mark): string {
  return mark.isByGtid ? `the GTIDs "${mark.gtids}"` : `${mark.file}:${mark.offset}`;
}

export function afterGtids(server: Server, gtids: string): Mark {
  if (gtids !== '' && gtids.includes(':') === server.isMariadb) {
    throw new FatalError(`"${gtids}" are not GTIDs of ${server.isMariadb ? 'MariaDB' : 'MySQL'}`);
  }
  if (!server.hasGtids) {
    throw new FatalError('reading from a set of GTIDs needs gtid_mode = ON on the server');
  }
  return { ...markAt(server, { file: '', offset: 0, gtids }), isByGtid: true };
}

/** Where a first start without a snapshot begins. */
export async function firstMark(server: Server, settings: MysqlCaptureSettings): Promise<Mark> {
  const { 'start.file': file, 'start.position': offset = FIRST_OFFSET, 'start.gtid': gtids } = settings;
  if (gtids !== undefined) return afterGtids(server, gtids);
  const timeMs = settings['start.timestamp'];
  const head = await server.ask(async (connection) => {
    const present = await server.head(connection);
    if (file === undefined && timeMs === undefined) return present;
    const files = (await textRows(connection, 'SHOW BINARY LOGS')).map(([name]) => name!);
    if (file !== undefined && !files.includes(file)) {
      throw new FatalError(`the server has no binlog ${file}: its files go from ${files[0]} to ${files.at(-1)}`);
    }
    const position = file === undefined ? await positionAt(server, files, timeMs!) : { file, offset };
    return position ? server.headAt(position, connection) : present;
  });
  return markAt(server, head);
}

/** The log has whole seconds. Resolves to nothing if no transaction is as late. */
async function positionAt(
  server: Server,
  files: readonly string[],
  timeMs: number,
): Promise<BinlogPosition | undefined> {
  const wantedMs = timeMs - (timeMs % 1000);
  let [first, begunMs] = [files.length, Number.POSITIVE_INFINITY];
  while (first > 0 && begunMs >= wantedMs) {
    await server.scan({ file: files[--first]!, offset: FIRST_OFFSET }, ({ event }) => {
      begunMs = event.timeMs;
      return event.type === EVENT.formatDescription;
    });
  }
  if (begunMs > wantedMs && !/\.0*1$/.test(files[0]!)) {
    throw new FatalError(`start.timestamp is before ${new Date(begunMs).toISOString()}, when the oldest binlog began`);
  }
  let found: BinlogPosition | undefined;
  await server.scan({ file: files[first]!, offset: FIRST_OFFSET }, ({ event, file, eventOffset }) => {
    if (isGtid(event.type) && event.timeMs >= wantedMs) found = { file, offset: eventOffset };
    return found !== undefined;
  });
  return found;
}
