import { crc32 } from 'node:zlib';
import { fits } from '../../engine/shared/capture/filter.ts';
import type { JsonChange } from '../../formats/changes/json-change.ts';
import { EVERYWHERE } from './changes.ts';
import { namesIn } from './routes.ts';

/** What a partition sees of a change. An update of the key may carry a row out of it, or into it. */
export type Share = 'nothing' | 'all' | 'delete' | 'insert';

type Verdict = 'nothing' | 'all' | 'gained';

/** The tables and the partition that a consumer has asked for. */
export class Selection {
  readonly #verdicts = new Map<string, Verdict>();

  constructor(
    private readonly patterns: readonly string[] | undefined,
    private readonly partition: number,
    readonly partitions: number,
  ) {}

  /** A checkpoint holds only for the selection that it was reached with. */
  get fingerprint(): string {
    return crc32(JSON.stringify([this.patterns?.toSorted(), this.partition, this.partitions])).toString(36);
  }

  hasAny(names: readonly string[]): boolean {
    return this.patterns?.some((pattern) => names.some((name) => fits(pattern, name))) ?? true;
  }

  /** Whether a rename brings in a table whose rows the consumer has not been getting. */
  gains(from: string, to: string): boolean {
    return this.hasAny([to]) && !this.hasAny([from]);
  }

  /** As `hasAny`, for the header of an event in the log. */
  verdictOn(tables: string): Verdict {
    if (!this.patterns) return 'all';
    if (!this.#verdicts.has(tables)) {
      const [to, from = to] = namesIn(tables) as [string, string?];
      this.#verdicts.set(tables, this.gains(from, to) ? 'gained' : this.hasAny([from]) ? 'all' : 'nothing');
    }
    return this.#verdicts.get(tables)!;
  }

  shareOf(hash: number, oldHash: number): Share {
    if (hash === EVERYWHERE) return 'all';
    const [has, had] = [hash % this.partitions === this.partition, oldHash % this.partitions === this.partition];
    if (has) return had ? 'all' : 'insert';
    return had ? 'delete' : 'nothing';
  }
}

/** One half of an update, with an LF. */
export function halfOf(line: Buffer, operation: 'delete' | 'insert'): Buffer {
  const change: JsonChange = JSON.parse(line.toString());
  const { before, after, key = [] } = change;
  const keyCells = Object.fromEntries(key.map((name) => [name, before?.[name] ?? after?.[name]]));
  const rows =
    operation === 'delete'
      ? { before: { ...keyCells, ...before }, after: undefined }
      : { before: undefined, after: { ...keyCells, ...after } };
  return Buffer.from(`${JSON.stringify({ ...change, operation, ...rows })}\n`);
}
