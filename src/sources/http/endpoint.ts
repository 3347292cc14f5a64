import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { whenAll } from '../../core/async.ts';
import { Block } from '../../core/blocks.ts';
import { LF } from '../../core/bytes.ts';
import type { SourceContext } from '../../engine/source.ts';
import { HttpRefusal } from '../../protocols/http/refusal.ts';
import type { Endpoint } from '../../protocols/http/server.ts';
import { type HandlerSettings, openHandler } from './handlers.ts';

const LINE_END = Buffer.of(LF);

/** Checks a request, decodes its body and emits the events: all of them, or none. */
export async function receiveEvents(
  settings: HandlerSettings & { readonly token?: string | undefined },
  context: SourceContext,
): Promise<Endpoint> {
  const handlerFor = await openHandler(settings, context);
  const expected = settings.token === undefined ? undefined : digestOf(settings.token);
  return async ({ message, body }) => {
    try {
      checkMethod(message);
      if (expected) checkToken(message, expected);
      const decode = handlerFor(message);
      return await body(async (chunks) => {
        const block = Block.joining([...chunks.splice(0), LINE_END]);
        const batches = (await decode(block.bytes.subarray(0, -1), block)).filter(({ count }) => count > 0);
        const deliveries = await Promise.all(batches.map((batch) => context.emit(batch.with({ block }))));
        block.release();
        return { done: whenAll(deliveries.map(({ accepted }) => accepted)) };
      });
    } catch (error) {
      context.counters.add(error instanceof HttpRefusal ? 'EventReadFail' : 'ChannelWriteFail');
      throw error;
    }
  };
}

function checkMethod({ method }: IncomingMessage): void {
  if (method === 'POST' || method === 'GET') return;
  const status = method === 'TRACE' || method === 'OPTIONS' ? 403 : 405;
  throw new HttpRefusal(status, 'events are sent with POST', { Allow: 'GET, POST' });
}

/** Digests have one length, so the time of the comparison tells neither the token nor its length. */
function checkToken({ headers }: IncomingMessage, expected: Buffer): void {
  const given = /^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
  if (given !== undefined && timingSafeEqual(digestOf(given), expected)) return;
  throw new HttpRefusal(401, 'the token is missing or wrong', { 'WWW-Authenticate': 'Bearer' });
}

function digestOf(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
