/** Where an instance begins at its first start, chosen as Canal would. Afterwards the agent's own state decides. */
import { lookup as resolveHost } from 'node:dns/promises';
import { addressOf } from '../../config/shared/addresses.ts';
import type { Clock } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import { type Cursor, type Saved, savedInFile, savedInZooKeeper } from './cursor.ts';
import type { Values } from './draft.ts';
import { pathIn } from './folder.ts';
import type { Lookup } from './lookup.ts';
import { MYSQL_PORT } from './source.ts';

const DEFAULT_FALLBACK_SECONDS = 60;

/** The instance's Spring file says where Canal keeps positions. */
export async function findSaved(
  destination: string,
  lookup: Lookup,
  folder: string,
  clock: Clock,
): Promise<Saved | undefined> {
  const { findings } = lookup;
  const spring =
    lookup.get(`canal.instance.${destination}.spring.xml`) ?? lookup.get('canal.instance.global.spring.xml');
  const kind = spring ? /(\w+)-instance\.xml$/.exec(spring.value)?.[1] : 'file';
  const where = lookup.get(kind === 'file' ? 'canal.file.data.dir' : 'canal.zkServers');
  try {
    if (kind === 'file') return await savedInFile(pathIn(folder, where?.value ?? '../conf'), destination);
    if (kind === 'default' && where) return await savedInZooKeeper(where.value, destination, clock);
  } catch (error) {
    const mend = `Mend that, or if Millrace has run ${destination} before, remove ${kind === 'file' ? 'the file' : 'canal.zkServers'}.`;
    findings.error(where ?? lookup.origin, `cannot read Canal's position: ${messageOf(error)}`, mend);
    return undefined;
  }
  if (kind === 'default') {
    findings.warn(
      spring!,
      "Canal's position is in ZooKeeper, and is not read",
      'For the first start, set canal.zkServers and pass --standalone.',
    );
  } else if (kind !== 'memory') {
    findings.error(
      spring!,
      'only the file, memory and default instances can be run',
      'Give each database a destination of its own, with file-instance.xml.',
    );
  }
  return undefined;
}

export async function startOf(lookup: Lookup, cursor: Cursor | undefined): Promise<Values> {
  const usesGtids = lookup.isOn('canal.instance.gtidon');
  const [file, position, timestamp, gtid] = ['journal.name', 'position', 'timestamp', 'gtid'].map((name) => {
    const entry = lookup.get(`canal.instance.master.${name}`);
    return entry?.value === '0' ? undefined : entry;
  });
  const fallbackSeconds = Number(
    lookup.get('canal.instance.fallbackIntervalInSeconds')?.value ?? DEFAULT_FALLBACK_SECONDS,
  );
  if (cursor) {
    const saved = cursor.postion;
    if (usesGtids && saved.gtid) return { 'start.gtid': saved.gtid };
    if (await isOfMaster(cursor, lookup))
      return { 'start.file': saved.journalName, 'start.position': `${saved.position}` };
    return { 'start.timestamp': `${saved.timestamp - fallbackSeconds * 1000}` };
  }
  if (usesGtids && gtid) return { 'start.gtid': gtid };
  if (gtid)
    lookup.findings.warn(gtid, 'has no effect without gtidon', 'Set canal.instance.gtidon = true, or remove it.');
  if (file && (position || !timestamp)) return { 'start.file': file, 'start.position': position };
  if (position)
    lookup.findings.warn(position, 'has no effect without its file', 'Set canal.instance.master.journal.name.');
  return { 'start.timestamp': timestamp };
}

/** An offset means nothing on another server. Canal may have saved a name for an address, or the reverse. */
async function isOfMaster({ identity }: Cursor, lookup: Lookup): Promise<boolean> {
  const saved = identity?.sourceAddress;
  if (!saved) return true;
  const master = addressOf(lookup.get('canal.instance.master.address')?.value ?? '', MYSQL_PORT);
  if (master?.port !== saved.port) return false;
  if (master.host === saved.address) return true;
  try {
    const [ours, theirs] = await Promise.all(
      [master.host, saved.address].map((name) => resolveHost(name, { all: true })),
    );
    return ours!.some(({ address }) => theirs!.some((other) => other.address === address));
  } catch {
    return false;
  }
}
