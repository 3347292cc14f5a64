import { defineSource } from '../engine/source.ts';
import { properties, reviewSettings } from './jms/settings.ts';

export default defineSource({
  type: 'jms',
  aliases: ['org.apache.flume.source.jms.JMSSource'],
  summary:
    'Consumes a JMS queue or topic over OpenWire or AMQP 1.0, and acknowledges what the channels have committed.',
  properties,
  review: reviewSettings,
  async create(settings, context) {
    const { JmsSource } = await import('./jms/source.ts');
    return JmsSource.open(settings, context);
  },
});
