import { parseProviderUrl } from '../../protocols/jms/provider-url.ts';
import type { Review } from '../declaration.ts';
import { choice, integer, parsed, type Settings, secret, text, unused } from '../property.ts';
import { reviewClientTls, urlTlsProperties } from './tls.ts';

/** The properties that the `jms` source and sink share. */
export const jmsProperties = {
  providerURL: parsed(parseProviderUrl)
    .meta({ secret: true })
    .describe(
      '`tcp://` or `ssl://` for OpenWire, `amqp://` or `amqps://` for AMQP 1.0, or several in `failover:(...)`.',
    ),
  destinationName: text().describe('The queue or topic.'),
  destinationType: choice(['queue', 'topic']).describe('Which of the two it is.'),
  destinationLocator: choice(['CDI', 'JNDI'])
    .default('CDI')
    .describe('With `JNDI`, the name is `dynamicQueues/NAME`, `dynamicTopics/NAME`, or one in `jndi.properties`.'),
  connectionFactory: text()
    .default('ConnectionFactory')
    .describe('Chooses the `connection.NAME.*` entries of `jndi.properties`, if there are any.'),
  initialContextFactory: unused("No Java client is loaded. JNDI names are resolved as ActiveMQ's factory does."),
  userName: text().optional().describe('Who to log in as.'),
  passwordFile: text().optional().describe('A file with the password. It is read for each connection.'),
  password: secret().optional().describe('The password, if there is no such file.'),
  clientId: text().optional().describe('The JMS client id, which only one connection may have at a time.'),
  connectTimeout: integer(1).default(15_000).describe('Milliseconds to wait for a connection, and for a login.'),
  ...urlTlsProperties,
};

export type JmsSettings = Settings<typeof jmsProperties>;

export function reviewJms(settings: JmsSettings, review: Review): void {
  const { brokers } = settings.providerURL;
  reviewClientTls({ ...settings, ssl: brokers.some(({ isTls }) => isTls) }, review);
  const clientId = settings.clientId ?? settings.providerURL.clientId;
  if (clientId !== undefined)
    review.claim('clientId', `JMS client id ${clientId} at ${brokers[0]!.host}:${brokers[0]!.port}`);
}
