import type { Review } from '../../config/declaration.ts';
import { choice, flag, integer, type Settings, text, unused } from '../../config/property.ts';
import { jmsProperties, reviewJms } from '../../config/shared/jms.ts';
import { charset } from '../../config/shared/lines.ts';

const CONVERTER = 'org.apache.flume.source.jms.DefaultJMSMessageConverter';
const PUSHED = 'The broker pushes messages, so nothing is polled.';

export const properties = {
  ...jmsProperties,
  messageSelector: text().optional().describe('Only the messages that this JMS selector matches.'),
  createDurableSubscription: flag()
    .default(false)
    .describe("Have the broker keep a topic's messages while we are away."),
  durableSubscriptionName: text().optional().describe('The name of that subscription. It needs `clientId` too.'),
  batchSize: integer(1)
    .default(100)
    .describe('Twice as many messages may be unacknowledged, and at least 2000, or 1000 over AMQP.'),
  maxMessageBytes: integer(1 << 16)
    .default(128 << 20)
    .describe('Over OpenWire, a larger message is left with the broker, and an error is logged.'),
  'converter.type': choice(['DEFAULT'], { [CONVERTER]: 'DEFAULT', [`${CONVERTER}$Builder`]: 'DEFAULT' })
    .default('DEFAULT')
    .describe('Properties become headers, and text or bytes the body. Interceptors can take it from there.'),
  'converter.converter.charset': charset().prefault('UTF-8').describe('The charset of the body of a text message.'),
  'converter.*': unused("The default converter reads only converter.converter.charset, in spite of Flume's guide."),
  errorThreshold: unused('The connection is made anew after every failure.'),
  pollTimeout: unused(PUSHED),
  backoffSleepIncrement: unused(PUSHED),
  maxBackoffSleep: unused(PUSHED),
};

export type JmsSourceSettings = Settings<typeof properties>;

export function reviewSettings(settings: JmsSourceSettings, review: Review): void {
  reviewJms(settings, review);
  review.supplies();
  const needs = (what: string, mend: string): void =>
    review.error('createDurableSubscription', `a durable subscription needs ${what}`, mend);
  if (settings.createDurableSubscription) {
    if (settings.destinationType !== 'topic') needs('a topic', 'Set destinationType = topic, or remove this.');
    if (settings.clientId === undefined) needs('a client id', 'Set clientId.');
    if (settings.durableSubscriptionName === undefined) needs('a name', 'Set durableSubscriptionName.');
  } else if (settings.durableSubscriptionName !== undefined) {
    const message = 'the subscription is not durable, so what is published while the agent is away is missed';
    review.warn('durableSubscriptionName', message, 'Set createDurableSubscription = true.');
  }
}
