/**
 * After a failover, the channels may hold changes from behind the last checkpoint. They know them by position alone, so
 * the stream can go on only if the new server's log gives them the same positions. A rehearsal reads it to find out.
 */
import type { Boundary } from '../../core/changes.ts';
import { hasCode } from '../../core/errors.ts';
import { CANNOT_READ_BINLOG } from '../../db/mysql/binlog/dump.ts';
import type { Catalog } from '../../db/mysql/ddl/catalog.ts';
import type { ChangeInput } from '../../engine/shared/capture/change-stream.ts';
import { type Count, Tally } from '../../engine/shared/capture/tally.ts';
import { Follower } from './follower.ts';
import { Schemas } from './schemas.ts';
import type { Server } from './server.ts';
import { type Mark, resumingAt } from './start.ts';

/** Whether the server's log, read on from `mark`, leads from the one count to the other. */
export async function readsAlike(server: Server, mark: Mark, catalog: Catalog, from: Count, to: Count) {
  if (to.at <= from.at) return true;
  // Which changes followed the mark depended on a view that is gone.
  if (mark.snapshot) return false;
  const dump = await server.dump(resumingAt(mark));
  const rehearsal = new Rehearsal(new Tally(from), to, dump.close);
  try {
    await new Follower(server, new Schemas(server, catalog), rehearsal, dump, mark, undefined).run();
  } catch (error) {
    if (rehearsal.isAlike === undefined && !hasCode(error, CANNOT_READ_BINLOG)) throw error;
  } finally {
    dump.close();
  }
  return rehearsal.isAlike === true;
}

/** Counts as a stream does, and decodes nothing. */
class Rehearsal implements ChangeInput<Mark> {
  isAlike: boolean | undefined;
  readonly room = Promise.resolve();
  readonly isCheckpointDue = false;

  constructor(
    private readonly tally: Tally,
    private readonly goal: Count,
    private readonly end: () => void,
  ) {}

  skip(units: number): void {
    const { tally, goal } = this;
    tally.pass(units);
    if (tally.at < goal.at || this.isAlike !== undefined) return;
    this.isAlike = tally.at === goal.at && tally.count.trace === goal.trace;
    this.end();
  }

  wants(): boolean {
    return false;
  }

  skipIfDelivered(): boolean {
    return false;
  }

  add(_: unknown, units: number): void {
    this.skip(units);
  }

  beginTransaction({ transaction }: Boundary): void {
    this.tally.name(transaction?.gtid);
    this.skip(1);
  }

  commitTransaction(): void {
    this.skip(1);
  }

  async checkpoint(): Promise<void> {}
}
