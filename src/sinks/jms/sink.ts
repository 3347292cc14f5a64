import { isUtf8 } from 'node:buffer';
import type { Batch } from '../../core/batch.ts';
import { headersAt } from '../../core/event.ts';
import type { Reject } from '../../engine/component.ts';
import { rejectRows } from '../../engine/shared/faults.ts';
import { openJmsLink } from '../../engine/shared/jms.ts';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import { byHeaders } from '../../formats/headers.ts';
import type { Producer } from '../../protocols/jms/links.ts';
import type { JmsSinkSettings } from './settings.ts';

/** Brokers take such properties for orders: to expire a message, to repeat it, or not to store it. */
const RESERVED = /^(?:$|JMS(?!XGroupID$)|_?AMQ_|_HQ_|scheduledJobId$)/;
const NOT_TEXT = 'the body is not UTF-8; messageType = bytes takes any body';
const PROTOCOLS = {
  amqp: () => import('../../protocols/amqp/producer.ts'),
  openwire: () => import('../../protocols/openwire/producer.ts'),
};

export class JmsSink implements Sink {
  private constructor(
    private readonly producer: Producer,
    private readonly settings: JmsSinkSettings,
  ) {}

  static async open(settings: JmsSinkSettings, context: SinkContext): Promise<JmsSink> {
    const producer = await openJmsLink(settings, context, async (link) =>
      (await PROTOCOLS[link.broker.protocol]()).openProducer({
        ...link,
        kind: settings.messageType,
        isPersistent: settings.persistent,
        window: settings.batchSize,
        maxMessageBytes: settings.maxMessageBytes,
        hasJavaConsumers: settings.javaConsumers,
      }),
    );
    return new JmsSink(producer, settings);
  }

  /** Takes `batchSize` rows at most, so that a broken connection repeats no more than those. */
  async write(whole: Batch, reject: Reject): Promise<number> {
    const batch = whole.slice(0, Math.min(whole.count, this.settings.batchSize));
    const senders = byHeaders(batch, batch.headers.keys(), (row) =>
      this.producer.senderWith(headersAt(batch, row).filter(([name]) => !RESERVED.test(name))),
    );
    const areAllFit = this.settings.messageType === 'bytes' || (batch.isLines && isUtf8(batch.extent));
    const objections = new Map<number, string>();
    for (let row = 0; row < batch.count; row++) {
      const isFit = areAllFit || isUtf8(batch.body(row));
      const objection = isFit ? senders[row]!(row, batch.bytes, batch.starts[row]!, batch.ends[row]!) : NOT_TEXT;
      if (objection) objections.set(row, objection);
    }
    rejectRows(batch, new Map([...objections, ...(await this.producer.confirm())]), reject);
    return batch.count;
  }

  async close(): Promise<void> {
    this.producer.destroy();
  }
}
