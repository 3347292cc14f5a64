import type { IncomingMessage } from 'node:http';
import { allFinished } from '../../core/async.ts';
import { tcpServerFor } from '../../engine/shared/tcp-server.ts';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import { admit, SAFETY_HEADERS } from '../../protocols/http/guard.ts';
import { HttpRefusal } from '../../protocols/http/refusal.ts';
import { HttpServer, Reply } from '../../protocols/http/server.ts';
import type { TcpServer } from '../../protocols/net/tcp-server.ts';
import { CHANGES_PATH, PAGE_HEADERS, type PageFacts } from '../../protocols/relay.ts';
import { Feed } from './feed.ts';
import { checkpointOf, readRequest } from './request.ts';
import { listenerOf, type RelaySettings } from './settings.ts';
import { RelayStore } from './store.ts';

const LIMITS = { maxRequestBytes: 0, maxHeaderBytes: 16 << 10, idleTimeoutMs: 60_000, maxPipelined: 2 };

/** A write is durable when it resolves, so there is nothing to flush. */
export async function openRelaySink(settings: RelaySettings, context: SinkContext): Promise<Sink> {
  const { counters } = context;
  const store = await RelayStore.open(settings, context);
  const feed = new Feed(store, context.clock);
  counters.gauge('EarliestPosition', () => store.log.start);
  counters.gauge('LatestPosition', () => store.log.end);

  async function answer(message: IncomingMessage): Promise<Reply> {
    admit(message, settings.token);
    const [, path, query] = /^([^?]*)(.*)$/s.exec(message.url!)!;
    if (path !== CHANGES_PATH) throw new HttpRefusal(404, `a relay has only ${CHANGES_PATH}`);
    if (message.method !== 'GET') throw new HttpRefusal(405, 'a relay takes only GET', { Allow: 'GET' });
    const request = readRequest(new URLSearchParams(query), store.state.id);
    const page = await feed.page(request);
    const { next, phase, reset } = page;
    counters.add(phase === 'stream' ? 'StreamPageCount' : 'BootstrapPageCount');
    if (reset) counters.add('ResetCount');
    const behind = store.log.end - ('position' in next ? next.position : Math.floor(next.number / 2));
    const facts: PageFacts = { ...page, behind, checkpoint: checkpointOf(next, store.state.id, request.selection) };
    const headers = new Map(SAFETY_HEADERS).set('Content-Type', 'application/x-ndjson');
    for (const [fact, name] of Object.entries(PAGE_HEADERS)) headers.set(name, `${facts[fact as keyof PageFacts]}`);
    return new Reply(headers, page.body);
  }

  const http = new HttpServer(LIMITS, async ({ message }) => ({ done: answer(message) }));
  let server: TcpServer | undefined;
  const close = async (): Promise<void> => {
    await allFinished([server?.close(), store.close()]);
    http.close();
  };
  try {
    server = await tcpServerFor(http.protocol, listenerOf(settings), context);
    http.start();
    await server.listen(settings.bind, settings.port);
  } catch (error) {
    await close();
    throw error;
  }
  return { goesByOrigin: true, write: (batch, reject) => store.write(batch, reject), close };
}
