import { port, text, unused, words } from '../config/property.ts';
import { listenerProperties, reviewListener } from '../config/shared/listener.ts';
import { reviewSyslog, syslogProperties, syslogSizeProperties } from '../config/shared/syslog.ts';
import { defineSource } from '../engine/source.ts';

const BYTES_STAY = 'A body keeps its bytes, in any charset.';
const READS_ARE_LARGE = 'Whatever has arrived is read at once, and becomes one batch.';

export default defineSource({
  type: 'multiport_syslogtcp',
  aliases: ['org.apache.flume.source.MultiportSyslogTCPSource'],
  summary: 'Receives RFC 3164 and RFC 5424 syslog on several TCP ports, as lines or with octet counting.',
  properties: {
    ports: words().pipe(port().array()).describe('The ports to listen on, separated by spaces.'),
    portHeader: text().optional().describe('A header for the port that a message came in on.'),
    ...syslogProperties,
    ...syslogSizeProperties,
    ...listenerProperties,
    'charset.default': unused(BYTES_STAY),
    'charset.port.*': unused(BYTES_STAY),
    batchSize: unused(READS_ARE_LARGE),
    readBufferBytes: unused(READS_ARE_LARGE),
    readBufferSize: unused(READS_ARE_LARGE),
    numProcessors: unused('One thread serves all connections.'),
  },
  review(settings, review) {
    reviewListener(settings, review, { host: settings.host, ports: settings.ports }, 'ports');
    reviewSyslog(settings, review, ['Priority', 'Version', settings.portHeader]);
  },
  async create(settings, context) {
    const { syslogTcpSource } = await import('../engine/shared/syslog.ts');
    return syslogTcpSource('multiport', settings, context);
  },
});
