/** The position that Canal saved for a destination's client, in `meta.dat` or in ZooKeeper. */
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { zooKeeperAddressOf } from '../../config/shared/addresses.ts';
import type { Clock } from '../../core/clock.ts';
import { unlessMissing } from '../../core/errors.ts';
import { listNode, readNode } from '../../protocols/zookeeper.ts';

const ZOOKEEPER_MS = 10_000;

/** The misspelling of `postion` is Canal's. */
const Cursor = z.object({
  identity: z.object({ sourceAddress: z.object({ address: z.string(), port: z.number() }).nullish() }).nullish(),
  postion: z.object({
    journalName: z.string(),
    position: z.number(),
    timestamp: z.number(),
    gtid: z.string().nullish(),
  }),
});
const Meta = z.object({
  clientDatas: z.array(
    z.object({ clientIdentity: z.object({ filter: z.string().nullish() }), cursor: Cursor.nullish() }),
  ),
});

export type Cursor = z.output<typeof Cursor>;

export interface Saved {
  /** Where it was found. */
  readonly source: string;
  readonly cursor: Cursor | undefined;
  /** What the client last subscribed to. Canal goes on capturing that, whatever the instance's filter says. */
  readonly filter: string | undefined;
}

/** Of several clients, the one that is furthest behind counts. */
function earliest(
  source: string,
  clients: { cursor?: Cursor | null | undefined; filter?: string | null | undefined }[],
): Saved {
  const cursors = clients.flatMap(({ cursor }) => cursor ?? []);
  cursors.sort(
    ({ postion: a }, { postion: b }) =>
      a.journalName.localeCompare(b.journalName, 'en', { numeric: true }) || a.position - b.position,
  );
  return { source, cursor: cursors[0], filter: clients.flatMap(({ filter }) => filter || []).join() || undefined };
}

function parse<T>(schema: z.ZodType<T>, content: Buffer, source: string): T {
  try {
    return schema.parse(JSON.parse(new TextDecoder().decode(content)));
  } catch {
    throw new Error(`${source} is not a position as Canal writes it`);
  }
}

export async function savedInFile(dataDirectory: string, destination: string): Promise<Saved> {
  await stat(dataDirectory);
  const path = join(dataDirectory, destination, 'meta.dat');
  const content = await unlessMissing(readFile(path));
  const clients = content ? parse(Meta, content, path).clientDatas : [];
  return earliest(
    path,
    clients.map(({ clientIdentity, cursor }) => ({ cursor, filter: clientIdentity.filter })),
  );
}

export async function savedInZooKeeper(servers: string, destination: string, clock: Clock): Promise<Saved> {
  const address = zooKeeperAddressOf(servers);
  if (!address) throw new Error('expected host:port');
  const { quorum, root } = address;
  const options = { clock, timeoutMs: ZOOKEEPER_MS, signal: new AbortController().signal };
  const node = `${root}/otter/canal/destinations/${destination}`;
  const ids = (await listNode(quorum, node, options)).filter((name) => /^\d+$/.test(name));
  const clients = ids.map(async (id) => {
    const [cursor, filter] = await Promise.all(
      ['cursor', 'filter'].map((name) => readNode(quorum, `${node}/${id}/${name}`, options)),
    );
    return {
      cursor: cursor?.length ? parse(Cursor, cursor, `${node}/${id}/cursor`) : undefined,
      filter: filter?.toString(),
    };
  });
  return earliest(`ZooKeeper's ${node}`, await Promise.all(clients));
}
