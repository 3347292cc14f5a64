import { reviewJms } from '../config/shared/jms.ts';
import { defineSink } from '../engine/sink.ts';
import { properties } from './jms/settings.ts';

export default defineSink({
  type: 'jms',
  aliases: [],
  summary: 'Sends each event to a JMS queue or topic over OpenWire or AMQP 1.0, with its headers as properties.',
  properties,
  review: reviewJms,
  async create(settings, context) {
    const { JmsSink } = await import('./jms/sink.ts');
    return JmsSink.open(settings, context);
  },
});
