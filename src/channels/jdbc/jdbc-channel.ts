import { mayGoUnheard } from '../../core/async.ts';
import type { Cancel, Clock } from '../../core/clock.ts';
import { FatalError, messageOf } from '../../core/errors.ts';
import { Backoff } from '../../core/retry.ts';
import { DatabaseError } from '../../db/errors.ts';
import type { Channel, ChannelContext } from '../../engine/channel.ts';
import { Ledger } from '../../engine/ledger.ts';
import { QueueChannel, type QueueStore } from '../../engine/shared/queue-channel/queue-channel.ts';
import { SavedBacklog } from '../../engine/shared/saved-backlog.ts';
import { SILENCE_SECONDS } from './lock.ts';
import { placeOf } from './place.ts';
import { Session } from './session.ts';
import { type JdbcSettings, underNewNames } from './settings.ts';
import { SqlJournal } from './sql-journal.ts';
import { SqlQueue } from './sql-queue.ts';

const HEARTBEAT_MS = (SILENCE_SECONDS * 1000) / 6;
/** Longer than it takes to learn that another agent has the lock. */
const SLOW_OPENING_MS = 5000;

/** It waits for a database that is down: without the ledger, no source knows where to go on. */
export async function openJdbcChannel(given: JdbcSettings, context: ChannelContext): Promise<Channel> {
  const settings = underNewNames(given);
  const session = new Session(await placeOf(settings, context), context);
  const { clock, log, stopping, waitsForPeer } = context;
  const backoff = new Backoff(clock, log);
  for (;;) {
    try {
      return await openOn(session, settings, context).finally(clock.after(SLOW_OPENING_MS, waitsForPeer));
    } catch (error) {
      await session.close();
      const needsOperator = error instanceof FatalError || (error instanceof DatabaseError && error.fault !== 'outage');
      if (!needsOperator) {
        waitsForPeer();
        await backoff.failed(error, stopping);
      }
      if (needsOperator || stopping.aborted) throw new FatalError(`channel ${context.name}: ${messageOf(error)}`);
    }
  }
}

async function openOn(session: Session, settings: JdbcSettings, context: ChannelContext): Promise<Channel> {
  const journal = await SqlJournal.open(context, session, settings['create.schema'] ?? true);
  const capacity = settings['maximum.capacity'] ?? 0;
  const limits = { ...settings, capacity: capacity > 0 ? capacity : Number.MAX_SAFE_INTEGER };
  const abandon = (): void => void journal.close();
  const stopHeartbeat = keepInTouch(journal, context.clock);
  context.stopping.addEventListener('abort', abandon);
  try {
    const ledger = await Ledger.on(journal, context.clock);
    const saved = new SavedBacklog(context, ledger);
    let queue: SqlQueue;
    const store: QueueStore = {
      ledger,
      async openQueue(cursor) {
        queue = await SqlQueue.open(session, journal, cursor);
        return queue;
      },
      async release() {
        stopHeartbeat();
        await session.close();
        await saved.save(queue.irreplaceable);
      },
    };
    const channel = await QueueChannel.open(store, limits, context);
    // Only now has the ledger heard of the last puts.
    const batches = await saved.load().catch((error: unknown) => channel.close().then(() => Promise.reject(error)));
    for (const batch of batches) {
      channel.holdings.found.add(batch.source, batch.count);
      channel.squeezeIn(batch);
    }
    return channel;
  } catch (error) {
    stopHeartbeat();
    await journal.close();
    throw error;
  } finally {
    context.stopping.removeEventListener('abort', abandon);
  }
}

/** An idle channel too keeps its lock, takes it again after an outage, and deletes what is delivered. */
function keepInTouch(journal: SqlJournal, clock: Clock): Cancel {
  let cancel: Cancel;
  const beat = (): void => {
    cancel = clock.after(HEARTBEAT_MS, () => {
      mayGoUnheard(journal.commit());
      beat();
    });
  };
  beat();
  return () => cancel();
}
