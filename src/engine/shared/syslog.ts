import type { DatagramSettings, ListenerSettings } from '../../config/shared/listener.ts';
import { customFormatOf, type SyslogSettings } from '../../config/shared/syslog.ts';
import type { Batch } from '../../core/batch.ts';
import { javaTimeZone } from '../../formats/java/time-zone.ts';
import { SyslogDecoder, type SyslogFormat } from '../../formats/syslog/decoder.ts';
import { Messages, SyslogFramer } from '../../formats/syslog/framer.ts';
import { STATUS_HEADER } from '../../formats/syslog/header-columns.ts';
import { syslogTimes } from '../../formats/syslog/times.ts';
import { HostNames, plainAddress } from '../../protocols/net/address.ts';
import { SparseLog } from '../../protocols/net/sparse-log.ts';
import type { Connection } from '../../protocols/net/tcp-server.ts';
import type { Datagram } from '../../protocols/net/udp-server.ts';
import type { Source, SourceContext } from '../source.ts';
import { tcpSource } from './tcp-source.ts';
import { udpSource } from './udp-source.ts';

interface TcpSettings extends SyslogSettings, ListenerSettings {
  readonly ports: readonly number[];
  readonly eventSize: number;
  readonly portHeader?: string | undefined;
}

export function syslogTcpSource(
  dialect: SyslogFormat['dialect'],
  settings: TcpSettings,
  context: SourceContext,
): Promise<Source> {
  const reception = new Reception(dialect, settings, context);
  return tcpSource({ host: settings.host, ports: settings.ports }, settings, context, {
    serve: (connection) => serve(connection, reception, settings, context),
  });
}

async function serve(connection: Connection, reception: Reception, settings: TcpSettings, context: SourceContext) {
  const framer = new SyslogFramer(settings.eventSize);
  const decoder = reception.newDecoder();
  const own = await reception.headersOf(connection.remoteAddress);
  if (settings.portHeader) own.set(settings.portHeader, String(connection.localPort));
  const emit = async (messages: Messages | undefined, isFragment = false): Promise<void> => {
    if (!messages?.count) return messages?.release();
    let batch = reception.decode(decoder, messages, connection.remoteAddress);
    for (const [name, value] of own) batch = batch.withHeader(name, value);
    await context.emit(isFragment ? batch.withHeader(STATUS_HEADER, 'Incomplete') : batch);
    batch.block?.release();
  };
  await connection.read({
    get heldBytes() {
      return framer.heldBytes;
    },
    receive: (chunk) => emit(framer.push(chunk)),
    end(ending) {
      const isFragment = framer.isShort || ending !== 'finished';
      return emit(framer.end(), isFragment);
    },
  });
}

export function syslogUdpSource(
  settings: SyslogSettings & DatagramSettings & { readonly port: number },
  context: SourceContext,
): Promise<Source> {
  const reception = new Reception('single port', settings, context);
  const decoder = reception.newDecoder();
  return udpSource({ host: settings.host, port: settings.port }, settings, context, async (datagrams) => {
    const { messages, senders } = messagesOf(datagrams);
    let batch = reception.decode(decoder, messages, 'a sender');
    const distinct = [...new Set(senders)];
    const found = await Promise.all(distinct.map((sender) => reception.headersOf(sender)));
    const headersBySender = new Map(distinct.map((sender, index) => [sender, found[index]!]));
    for (const name of found[0]?.keys() ?? []) {
      batch = batch.withHeader(
        name,
        senders.map((sender) => headersBySender.get(sender)!.get(name)),
      );
    }
    return batch;
  });
}

/** A datagram is one message, whatever line feeds it holds. */
function messagesOf(datagrams: readonly Datagram[]): { messages: Messages; senders: string[] } {
  const messages = new Messages(Buffer.concat(datagrams.map(({ bytes }) => bytes)));
  const senders: string[] = [];
  let start = 0;
  for (const { bytes, sender } of datagrams) {
    messages.add(start, start + bytes.length);
    start += bytes.length;
    if (senders.length < messages.count) senders.push(sender.address);
  }
  return { messages, senders };
}

/** What the senders of one source share: the format, the name look-ups and the count of bad messages. */
class Reception {
  readonly #format: SyslogFormat;
  readonly #names: HostNames;
  readonly #warnings: SparseLog;

  constructor(
    dialect: SyslogFormat['dialect'],
    private readonly settings: SyslogSettings,
    private readonly context: SourceContext,
  ) {
    const { clock, log, systemProperties } = context;
    const zone = settings.timeZone ?? javaTimeZone(systemProperties.get('user.timezone'));
    const now = (): number => clock.now();
    const custom = customFormatOf(settings, zone, now);
    this.#format = { dialect, kept: settings.keepFields, times: syslogTimes(zone, now), custom };
    this.#names = new HostNames(clock);
    this.#warnings = new SparseLog(log, clock);
  }

  newDecoder(): SyslogDecoder {
    return new SyslogDecoder(this.#format);
  }

  decode(decoder: SyslogDecoder, messages: Messages, sender: string): Batch {
    const { counters } = this.context;
    const batch = decoder.decode(messages);
    if (decoder.invalid > 0) {
      counters.add('EventReadFail', decoder.invalid);
      this.#warnings.warn(`${sender} sent what is not syslog; it is delivered whole, marked Invalid`);
    }
    if (messages.cut.size > 0) {
      counters.add('ContinuedEventCount', messages.cut.size);
      this.#warnings.warn(`${sender} sent a message over eventSize; it is delivered in pieces, marked Incomplete`);
    }
    return batch;
  }

  async headersOf(sender: string): Promise<Map<string, string>> {
    const { clientIPHeader, clientHostnameHeader } = this.settings;
    const address = plainAddress(sender);
    const headers = new Map<string, string>();
    if (clientIPHeader) headers.set(clientIPHeader, address);
    if (clientHostnameHeader) headers.set(clientHostnameHeader, await this.#names.of(address));
    return headers;
  }
}
