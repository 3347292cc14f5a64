import type { Batch } from '../../core/batch.ts';
import type { Log } from '../../core/log.ts';
import { isStatement, type JsonChange, parseChange } from '../../formats/changes/json-change.ts';
import { ABSENT, JsonFields } from '../../formats/json-fields.ts';
import { isText } from '../../formats/json-scan.ts';
import type { Destinations } from './destinations.ts';
import { MEMBERS, Mirror, type Reading, type RowOperation } from './mirror.ts';
import type { Progress } from './progress.ts';
import type { SqlSettings } from './settings.ts';
import { stepOf } from './statements.ts';
import { BARRIER, type Steps } from './steps.ts';

const NOT_A_CHANGE = "the body is not a change in Millrace's json format";
const OPERATION = MEMBERS.indexOf('operation');
const ROW_OPERATIONS = (['update', 'insert', 'snapshot', 'delete'] as const).map((name) => ({
  name,
  json: Buffer.from(`"${name}"`),
}));

type Origin = Pick<JsonChange, 'database' | 'schema' | 'table' | 'key'>;

/** Makes steps of change events. */
export class ChangeReader {
  readonly #fields = new JsonFields(MEMBERS.map((name) => [name]));
  /** By the JSON of the members that say where a change is from. */
  readonly #mirrors = new Map<string, Mirror>();
  #last: { readonly members: readonly Buffer[]; readonly mirror: Mirror } | undefined;

  constructor(
    private readonly settings: SqlSettings,
    private readonly destinations: Destinations,
    private readonly log: Log,
  ) {}

  /** The tables may have changed. */
  forget(): void {
    this.#mirrors.clear();
    this.destinations.forget();
    this.#last = undefined;
  }

  /** Returns how many events it has read. It stops before one that the tables are not ready for, or else throws. */
  async read(batch: Batch, steps: Steps, progress: Progress, refused: Map<number, string>): Promise<number> {
    const { extent: bytes, starts, ends, count } = batch.asLines();
    const fields = this.#fields;
    const reading: Reading = { bytes, shift: steps.bytes.length, fields, steps };
    steps.bytes.fixed(bytes);
    const done = progress.committedOf(batch);
    let row = 0;
    try {
      for (; row < count; row++) {
        if (done?.[row]) continue;
        const start = starts[row]! - starts[0]!;
        const end = ends[row]! - starts[0]!;
        let fault: string | undefined = NOT_A_CHANGE;
        if (fields.scan(bytes, start, end) && fields.starts[OPERATION] !== ABSENT) {
          const operation = this.#rowOperation(bytes);
          const mirror = operation && (this.#knownMirror(bytes) ?? (await this.#newMirror(bytes)));
          if (mirror) fault = mirror.add(operation, row, reading);
          else if (!operation)
            fault = await this.#statement(parseChange(bytes.toString('utf8', start, end)), row, steps);
        }
        if (fault) refused.set(steps.events + row, fault);
      }
    } catch (error) {
      if (row === 0) throw error;
    }
    steps.endBatch(batch.slice(0, row));
    return row;
  }

  #rowOperation(bytes: Buffer): RowOperation | undefined {
    const { starts, ends } = this.#fields;
    for (const { name, json } of ROW_OPERATIONS)
      if (isText(bytes, starts[OPERATION]!, ends[OPERATION]!, json)) return name;
    return undefined;
  }

  #knownMirror(bytes: Buffer): Mirror | undefined {
    const { starts, ends } = this.#fields;
    let same = 0;
    for (const last = this.#last; last && same < OPERATION; same++) {
      const member = last.members[same]!;
      if (!(starts[same] === ABSENT ? member.length === 0 : isText(bytes, starts[same]!, ends[same]!, member))) break;
    }
    if (same === OPERATION) return this.#last!.mirror;
    const texts = this.#originTexts(bytes);
    const mirror = this.#mirrors.get(texts.join('\n'));
    this.#last = mirror && { mirror, members: texts.map((text) => Buffer.from(text)) };
    return mirror;
  }

  async #newMirror(bytes: Buffer): Promise<Mirror | undefined> {
    const id = this.#originTexts(bytes).join('\n');
    const origin = this.#originOf(bytes);
    if (!origin) return undefined;
    const destination = await this.destinations.claim(origin);
    const key = this.settings.key ?? origin.key ?? [];
    this.#mirrors.set(id, new Mirror(destination, key, this.settings.columns));
    return this.#mirrors.get(id);
  }

  async #statement(statement: JsonChange | undefined, row: number, steps: Steps): Promise<string | undefined> {
    if (!statement || !isStatement(statement)) return NOT_A_CHANGE;
    // The mirror's owner may have done likewise.
    if (statement.operation !== 'truncate') this.forget();
    const shape = await stepOf(statement, this.destinations, this.settings, this.log);
    if (shape) steps.add(shape, row, BARRIER);
    return undefined;
  }

  #originOf(bytes: Buffer): Origin | undefined {
    const [database, schema, table, key] = this.#originTexts(bytes).map((text) =>
      text ? JSON.parse(text) : undefined,
    );
    const isValid =
      Array.isArray(key ?? []) &&
      [database, schema ?? '', table, ...(key ?? [])].every((name) => typeof name === 'string');
    return isValid ? { database, schema, table, key } : undefined;
  }

  #originTexts(bytes: Buffer): string[] {
    return MEMBERS.slice(0, OPERATION).map((_, member) => this.#text(bytes, member));
  }

  #text(bytes: Buffer, member: number): string {
    const { starts, ends } = this.#fields;
    return starts[member] === ABSENT ? '' : bytes.toString('utf8', starts[member], ends[member]);
  }
}
