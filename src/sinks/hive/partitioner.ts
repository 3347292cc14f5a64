import { isDeepStrictEqual } from 'node:util';
import type { Batch } from '../../core/batch.ts';
import type { Reject } from '../../engine/component.ts';
import type { PathTemplate } from '../../formats/path-template.ts';
import type { RecordParser } from '../../formats/table/records.ts';
import type { Table } from '../../protocols/metastore/calls.ts';
import { layoutOf } from '../../storage/hive/layout.ts';
import {
  checkValueCount,
  faultOfValues,
  partitionName,
  partitionTemplate,
  valuesIn,
} from '../../storage/hive/partition-name.ts';
import type { Warehouse } from '../../storage/hive/warehouse.ts';
import { parserFor } from './records.ts';
import { type HiveSettings, pathOptionsOf } from './settings.ts';

const MOST_KNOWN = 4096;

interface Known {
  readonly name: string;
  /** For a text partition from before the table's format or delimiters were altered. */
  readonly screen: RecordParser | undefined;
}

/** Sorts events into partitions. One that cannot be had is found out here, while its events are still in the channel. */
export class Partitioner {
  readonly #known = new Map<string, Known>();

  private constructor(
    private readonly template: PathTemplate | undefined,
    private readonly table: Table,
    private readonly warehouse: Warehouse,
    private readonly settings: HiveSettings,
  ) {}

  static async open(table: Table, warehouse: Warehouse, settings: HiveSettings): Promise<Partitioner> {
    const values = settings['hive.partition'];
    checkValueCount(table, values?.length ?? 0);
    const template = values && partitionTemplate(values, pathOptionsOf(settings));
    await template?.resolveHost();
    return new Partitioner(template, table, warehouse, settings);
  }

  /** The events of each partition, with its name. */
  async split(batch: Batch, reject: Reject): Promise<[name: string, events: Batch][]> {
    if (!this.template) return [['', batch]];
    const parts: [string, Batch][] = [];
    for (const [expansion, events] of this.template.split(batch, this.warehouse.options.clock.now(), reject)) {
      const known = this.#known.get(expansion) ?? (await this.#meet(expansion));
      if (typeof known === 'string') reject(events, known);
      else parts.push([known.name, known.screen?.(events, reject).events ?? events]);
    }
    return parts;
  }

  /** Resolves to the reason if there can be no such partition. */
  async #meet(expansion: string): Promise<Known | string> {
    const { table } = this;
    const values = valuesIn(expansion);
    const fault = faultOfValues(table, values);
    if (fault) return fault;
    const name = partitionName(table, values);
    const layout = layoutOf(table, (await this.warehouse.partition(table, values))!.storage);
    const differs = layout.encoding.format === 'text' && !isDeepStrictEqual(layout.encoding, layoutOf(table).encoding);
    const known = { name, screen: differs ? parserFor(table, layout, this.settings) : undefined };
    if (this.#known.size >= MOST_KNOWN) this.#known.clear();
    this.#known.set(expansion, known);
    return known;
  }
}
