import type { CapturedTable, Statement } from '../../core/changes.ts';
import { parseRelation, parseType, type Relation } from '../../db/postgres/replication/messages.ts';
import type { RowLayout } from '../../db/postgres/replication/run.ts';
import { readDefinitions, typedColumns } from './catalog.ts';
import type { Roster } from './roster.ts';
import type { Named, Server } from './server.ts';
import { narrowed } from './view.ts';

export interface Binding extends RowLayout {
  readonly oid: number;
  readonly table: CapturedTable;
  readonly isCaptured: boolean;
}

/** What has been done to a table since its last change. */
export type Alteration = Pick<Statement, 'action' | 'renamedFrom' | 'rows'>;

/**
 * The tables as the log describes them. Names, types and the order of columns come from the log alone. The catalog adds
 * what no value depends on: the names of types, which columns may be NULL, and the key of a table that logs whole rows.
 */
export class Relations {
  readonly #described = new Map<number, { bytes: Buffer; binding?: Binding }>();
  readonly #bases = new Map<number, Named>();

  constructor(
    private readonly server: Server,
    private readonly roster: Roster,
  ) {}

  /** The server repeats itself whenever it has cleared a cache. */
  describe(message: Buffer): void {
    const oid = message.readUInt32BE(1);
    if (!this.#described.get(oid)?.bytes.equals(message)) this.#described.set(oid, { bytes: Buffer.from(message) });
  }

  describeType(message: Buffer): void {
    this.#bases.set(...parseType(message));
  }

  /** Nothing until `bind` has seen the table's latest description. */
  get(oid: number): Binding | undefined {
    return this.#described.get(oid)?.binding;
  }

  /** At a table's first change, since the server also describes partitions whose changes it gives another name. */
  async bind(oid: number): Promise<{ binding: Binding; alteration: Alteration | undefined; mixedUp: number[] }> {
    const { server, roster } = this;
    const described = this.#described.get(oid)!;
    const relation = parseRelation(described.bytes);
    const old = roster.get(oid);
    const isCaptured = server.captures(relation);
    const [[present], typed] = isCaptured
      ? await server.ask(async (connection) => [
          await readDefinitions(connection, [oid]),
          await typedColumns(connection, relation.attributes, this.#bases),
        ])
      : [[], []];
    const required = new Set(present?.attributes.filter(({ isNullable }) => !isNullable).map(({ name }) => name));
    const columns = typed.map((column) => ({ ...column, isNullable: !required.has(column.name) }));
    const key = keyOf(relation, [present?.key ?? [], old?.key ?? []]);
    const { table, kept } = narrowed(server, relation, columns, key);
    const binding = {
      oid,
      table,
      isCaptured,
      columns: table.columns,
      targets: Int16Array.from(relation.attributes, (_, index) => kept.indexOf(index)),
      isIdentity: Uint8Array.from(relation.attributes, ({ name }) => Number(relation.identity.includes(name))),
    };
    described.binding = binding;
    const action = roster.observe(relation, key, isCaptured);
    if (action !== 'rename') return { binding, alteration: action && { action }, mixedUp: [] };
    const renamedFrom = { database: server.database, schema: old!.schema, name: old!.name };
    // A rename shows only with the table's next change, so tables that have had the same name show theirs in any order.
    const isPlain = roster.namesakes(oid, renamedFrom, relation).length === 0;
    const mixedUp = isPlain ? [] : [oid, ...roster.namesakes(oid, relation)];
    return { binding, alteration: { action, renamedFrom, rows: isPlain ? 'moved' : undefined }, mixedUp };
  }
}

/** The log has the columns of a key, but not their order. */
function keyOf({ isFull, identity, attributes }: Relation, known: readonly (readonly string[])[]): readonly string[] {
  if (!isFull && identity.length > 0) {
    return known.find((key) => `${key.toSorted()}` === `${identity.toSorted()}`) ?? identity;
  }
  const names = attributes.map(({ name }) => name);
  return known.find((key) => key.length > 0 && key.every((part) => names.includes(part))) ?? [];
}
