import type { TableName } from '../../db/connection.ts';
import type { JsonName } from '../../formats/changes/json-change.ts';
import type { Destination } from './destination.ts';
import { type SqlSettings, splitTableName, TABLE_ESCAPE } from './settings.ts';

const shown = ({ database, schema, table }: JsonName): string => [database, schema, table].filter(Boolean).join('.');

/** Which of the mirror's tables each source table goes to. */
export class Destinations {
  readonly #described = new Map<string, Destination>();
  /** The source table that each destination has been given to. */
  readonly #owners = new Map<string, string>();

  constructor(
    private readonly settings: SqlSettings,
    private readonly describe: (table: TableName) => Promise<Destination | undefined>,
  ) {}

  /** The tables may have changed. */
  forget(): void {
    this.#described.clear();
  }

  async find(source: JsonName): Promise<Destination | undefined> {
    const table = this.#nameOf(source);
    const id = JSON.stringify(table);
    const destination = this.#described.get(id) ?? (await this.describe(table));
    if (destination) this.#described.set(id, destination);
    return destination;
  }

  /** Throws unless the table is there, and is this source's to write to. */
  async claim(source: JsonName): Promise<Destination> {
    const destination = await this.find(source);
    if (!destination) {
      const { schema, name } = this.#nameOf(source);
      throw new Error(
        `there is no table ${schema ? `${schema}.` : ''}${name}: create it, or leave it out at the source`,
      );
    }
    const owner = this.#owners.get(destination.quoted) ?? shown(source);
    this.#owners.set(destination.quoted, owner);
    if (owner === shown(source) || this.settings.merge) return destination;
    throw new Error(
      `${owner} and ${shown(source)} would share one table: give each its own by "table", or set merge = true`,
    );
  }

  /** The source table is gone, and another may take its destination. */
  release({ quoted }: Destination): void {
    this.#owners.delete(quoted);
  }

  #nameOf(source: JsonName): TableName {
    const { schema, name } = splitTableName(this.settings.table ?? '%{table}');
    const filled = (template: string): string =>
      template.replace(TABLE_ESCAPE, (_, part: keyof JsonName) => source[part] ?? '');
    return { schema: (schema && filled(schema)) || undefined, name: filled(name) };
  }
}
