/** What the server must allow, and whether it still has the changes. Each refusal says what mends it. */
import { FatalError } from '../../core/errors.ts';
import { parseLsn, showLsn } from '../../db/postgres/replication/lsn.ts';
import { gapError } from '../../engine/shared/capture/reports.ts';
import { quote, type Server } from './server.ts';

const OLDEST_VERSION = 130_000;

interface Facts {
  readonly version: number;
  readonly level: string;
  readonly slots: number;
  readonly usedSlots: number;
  readonly senders: number;
  readonly isStandby: boolean;
  readonly mayReplicate: boolean;
}

/** `newSlots` is how many the source is about to create. */
export async function checkServer(server: Server, newSlots = 0): Promise<void> {
  const [facts] = await server.select<Facts>(`
    SELECT current_setting('server_version_num')::int AS version, current_setting('wal_level') AS level,
      current_setting('max_replication_slots')::int AS slots, (SELECT count(*) FROM pg_replication_slots) AS "usedSlots",
      current_setting('max_wal_senders')::int AS senders, pg_is_in_recovery() AS "isStandby",
      EXISTS (SELECT FROM pg_roles WHERE CASE rolname WHEN current_user THEN rolsuper OR rolreplication
        WHEN 'rds_replication' THEN pg_has_role(oid, 'MEMBER') END) AS "mayReplicate"`);
  const { version, level, slots, usedSlots, senders, isStandby, mayReplicate } = facts!;
  if (version < OLDEST_VERSION) throw new FatalError('change capture needs PostgreSQL 13 or later');
  if (isStandby) throw new FatalError('this server is a standby: name the primary in `url`');
  const setting = (fault: string, assignment: string): string =>
    `${fault}. Run: ALTER SYSTEM SET ${assignment}; and restart the server.`;
  const faults = [
    level !== 'logical' && setting(`wal_level is ${level}, so the log does not have the rows`, 'wal_level = logical'),
    senders === 0 && setting('max_wal_senders is 0', 'max_wal_senders = 10'),
    usedSlots + newSlots > slots &&
      setting(`all ${slots} replication slots are taken`, `max_replication_slots = ${slots + 10}`),
    !mayReplicate && `${server.user} may not read the log. Run: ALTER ROLE ${quote(server.user)} REPLICATION;`,
  ].filter(Boolean);
  if (faults.length > 0) throw new FatalError(faults.join(' '));
}

export interface Slot {
  readonly database: string | null;
  readonly confirmed: string | null;
  readonly isLost: boolean | null;
  readonly retainedBytes: number | null;
}

export async function findSlot(server: Server, name: string): Promise<Slot | undefined> {
  const sql = `SELECT database, confirmed_flush_lsn AS confirmed, wal_status = 'lost' AS "isLost",
      pg_current_wal_lsn() - restart_lsn AS "retainedBytes"
    FROM pg_replication_slots WHERE slot_name = $1`;
  return (await server.select<Slot>(sql, [name]))[0];
}

/** Asked for changes that a slot no longer has, a server sends later ones without a word. */
export async function checkSlot(server: Server, name: string, lsn: number): Promise<void> {
  const slot = await findSlot(server, name);
  if (!slot) throw gapAfter(lsn, `the slot ${name} is gone, as it is after a failover, a restore or an upgrade`);
  if (slot.database !== server.database) throw gapAfter(lsn, `the slot ${name} is not one of this database`);
  if (slot.isLost) throw gapAfter(lsn, `the server has removed the WAL of the slot ${name} (max_slot_wal_keep_size)`);
  if (!slot.confirmed || parseLsn(slot.confirmed) > lsn) {
    throw gapAfter(lsn, `the slot ${name} is at ${slot.confirmed}, so it was made anew or something else has read it`);
  }
}

export const gapAfter = (lsn: number, why: string): Error => gapError(showLsn(lsn), why);
