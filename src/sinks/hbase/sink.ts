import type { Batch } from '../../core/batch.ts';
import type { Reject } from '../../engine/component.ts';
import type { Commit, Sink, SinkContext } from '../../engine/sink.ts';
import { UTF8 } from '../../formats/lines/charset.ts';
import { HBaseTable } from '../../protocols/hbase/table.ts';
import { loadHBaseOptions } from '../../storage/hadoop/hbase-site.ts';
import { EventCounter } from './counter.ts';
import { jsonSerializer } from './json-serializer.ts';
import { Outbox } from './outbox.ts';
import { regexSerializer } from './regex-serializer.ts';
import { type RowKeys, randomKeys } from './row-keys.ts';
import { type Serializer, simpleSerializer, withHeaders } from './serializer.ts';
import type { HBaseSettings } from './settings.ts';
import { TimedKeys } from './timed-keys.ts';

export class HBaseSink implements Sink {
  readonly goesByOrigin = true;
  readonly #outbox: Outbox;

  private constructor(
    private readonly table: HBaseTable,
    private readonly serializer: Serializer,
    private readonly keys: RowKeys | undefined,
    private readonly counter: EventCounter | undefined,
  ) {
    this.#outbox = new Outbox(table, keys !== undefined);
  }

  static async open(settings: HBaseSettings, context: SinkContext): Promise<HBaseSink> {
    const { columnFamily: family, 'serializer.incrementRow': row, 'serializer.incrementColumn': column } = settings;
    const options = await loadHBaseOptions({ ...context, ...settings, timeoutMs: settings.timeout });
    const table = new HBaseTable(settings.table, options, {
      rowsPerRequest: settings.batchSize,
      skipsWal: !settings.enableWal,
    });
    try {
      await table.check(family);
      const counts = settings.serializer === 'simple';
      const counter = counts ? await EventCounter.open(table, { family, row, column }, context.receipts) : undefined;
      return new HBaseSink(table, serializerOf(settings), keysOf(settings, context), counter);
    } catch (error) {
      table.close();
      throw error;
    }
  }

  write(batch: Batch, reject: Reject): Promise<void> {
    const keys = this.keys?.of(batch);
    return this.#outbox.add(batch, this.serializer(batch, keys), keys?.stored, reject);
  }

  async flush(isLast: boolean, reject: Reject): Promise<Commit> {
    const ofKeys = this.keys?.receipt?.() ?? [];
    const rows = await this.#outbox.drain(reject);
    const count = rows > 0 || isLast ? this.counter?.commit(rows, isLast) : undefined;
    return { receipt: new Map([...ofKeys, ...(count?.receipt ?? [])]), committed: async () => count?.committed() };
  }

  async close(): Promise<void> {
    this.table.close();
  }
}

function serializerOf(settings: HBaseSettings): Serializer {
  const { serializer: kind, columnFamily: family } = settings;
  if (kind === 'simple') return simpleSerializer(family, settings['serializer.payloadColumn']);
  const ofBodies = kind === 'regex' ? regexSerializer(settings) : jsonSerializer(settings);
  if (!settings['serializer.depositHeaders']) return ofBodies;
  return withHeaders(ofBodies, family, kind === 'regex' ? settings['serializer.charset'] : UTF8);
}

/** None if the events bring their own. */
function keysOf(settings: HBaseSettings, context: SinkContext): RowKeys | undefined {
  const { serializer: kind, 'serializer.rowPrefix': prefix, 'serializer.suffix': suffix } = settings;
  if (kind === 'regex' && settings['serializer.rowKeyIndex'] >= 0) return undefined;
  if (kind === 'json' && settings['serializer.rowKeyField']) return undefined;
  if (kind !== 'simple') return new TimedKeys('', context);
  if (suffix === 'timestamp' || suffix === 'nano') return new TimedKeys(prefix, context);
  return randomKeys(prefix, suffix === 'random' ? 'random' : 'uuid', context.channelId);
}
