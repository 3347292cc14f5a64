import type { DatagramSettings } from '../../config/shared/listener.ts';
import type { Batch } from '../../core/batch.ts';
import { sleep } from '../../core/clock.ts';
import { type Datagram, UdpServer } from '../../protocols/net/udp-server.ts';
import type { Source, SourceContext } from '../source.ts';

/** At a stop, the socket's buffer is read for this much longer. */
const LAST_READ_MS = 100;

/** A source that makes a batch of whatever datagrams have arrived. */
export async function udpSource(
  { host, port }: { readonly host: string | undefined; readonly port: number },
  settings: DatagramSettings,
  context: SourceContext,
  decode: (datagrams: readonly Datagram[]) => Batch | Promise<Batch>,
): Promise<Source> {
  const { clock, log, counters } = context;
  const server = await UdpServer.listen(host, port, {
    maxBufferedBytes: settings['max-buffered-bytes'],
    receiveBufferBytes: settings['receive-buffer-bytes'],
    clock,
    log,
  });
  counters.total('EventDropCount', () => server.drops);
  return {
    async run(stopping) {
      const stop = (): void => void sleep(clock, LAST_READ_MS).then(() => server.close());
      if (stopping.aborted) stop();
      else stopping.addEventListener('abort', stop, { once: true });
      for (let datagrams = await server.take(); datagrams.length > 0; datagrams = await server.take()) {
        const batch = await decode(datagrams);
        if (batch.count > 0) await context.emit(batch);
        batch.block?.release();
      }
    },
    close: async () => server.close(),
  };
}
