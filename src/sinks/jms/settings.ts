import { choice, flag, integer, type Settings } from '../../config/property.ts';
import { jmsProperties } from '../../config/shared/jms.ts';

export const properties = {
  ...jmsProperties,
  messageType: choice(['text', 'bytes'])
    .default('text')
    .describe('The kind of JMS message. A body that is not UTF-8 needs `bytes`.'),
  javaConsumers: flag()
    .default(true)
    .describe('Send no AMQP to an ActiveMQ that would not translate it for OpenWire or STOMP clients.'),
  persistent: flag().default(true).describe("If false, the broker's restart loses the messages that it holds."),
  batchSize: integer(1).default(1000).describe('The most messages that the broker has not confirmed.'),
  maxMessageBytes: integer(1)
    .default(100_000_000)
    .describe("A larger message is a dead letter. Keep it below the broker's `maxFrameSize`."),
};

export type JmsSinkSettings = Settings<typeof properties>;
