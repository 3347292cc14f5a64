import type { CaptureSettings } from '../../../config/shared/capture.ts';
import { type CapturedTable, qualifiedName, type TableName } from '../../../core/changes.ts';
import type { Log } from '../../../core/log.ts';
import { compileJavaRegex } from '../../../formats/java/regex.ts';

type TableChoice = 'tables' | 'excludeTables' | 'tables.regex' | 'excludeTables.regex';
type FilterSettings = Partial<Pick<CaptureSettings, TableChoice | 'columns' | 'excludeColumns'>>;

/** The choice of tables, as it is stored. */
export type FilterNote = {
  readonly tables: string[] | null;
  readonly excludeTables: string[] | null;
  readonly regex: string | null;
  readonly excludeRegex: string | null;
};

/** Whether `text` fits a pattern in which `*` stands for any text. */
export function fits(pattern: string, text: string): boolean {
  const [head, ...rest] = pattern.split('*') as [string, ...string[]];
  const tail = rest.pop();
  if (tail === undefined) return text === head;
  if (!text.startsWith(head)) return false;
  let at = head.length;
  for (const piece of rest) {
    at = text.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return text.slice(at).endsWith(tail);
}

const fitsAny = (patterns: readonly string[] | undefined, text: string): boolean =>
  patterns?.some((pattern) => fits(pattern, text)) ?? false;

/** Which tables and columns a source captures. It is asked once for each table, not for each row. */
export class CaptureFilter {
  readonly #reported = new Set<string>();

  constructor(
    private readonly settings: FilterSettings,
    private readonly log?: Log,
  ) {}

  static of({ tables, excludeTables, regex, excludeRegex }: FilterNote): CaptureFilter {
    return new CaptureFilter({
      tables: tables ?? undefined,
      excludeTables: excludeTables ?? undefined,
      'tables.regex': regex === null ? undefined : compileJavaRegex(regex),
      'excludeTables.regex': excludeRegex === null ? undefined : compileJavaRegex(excludeRegex),
    });
  }

  get note(): FilterNote {
    const {
      tables = null,
      excludeTables = null,
      'tables.regex': wanted,
      'excludeTables.regex': unwanted,
    } = this.settings;
    return { tables, excludeTables, regex: wanted?.pattern ?? null, excludeRegex: unwanted?.pattern ?? null };
  }

  has(table: TableName): boolean {
    const { tables, excludeTables, 'tables.regex': wanted, 'excludeTables.regex': unwanted } = this.settings;
    const name = qualifiedName(table).toLowerCase();
    const isWanted = (!tables && !wanted) || fitsAny(tables, name) || wanted?.matchesWhole(name) === true;
    return isWanted && !fitsAny(excludeTables, name) && !unwanted?.matchesWhole(name);
  }

  /** The table with the columns that are captured, and their places in the whole. Without all its key, it has none. */
  narrow(whole: CapturedTable): { table: CapturedTable; kept: number[] } {
    const name = qualifiedName(whole).toLowerCase();
    const names = whole.columns.map((column) => column.name.toLowerCase());
    const wanted = this.#columnPatterns('columns', name, names);
    const unwanted = this.#columnPatterns('excludeColumns', name, names);
    const kept = names.flatMap((column, index) =>
      (wanted.length === 0 || fitsAny(wanted, column)) && !fitsAny(unwanted, column) ? index : [],
    );
    const key = whole.key.map((index) => kept.indexOf(index));
    const columns = kept.map((index) => whole.columns[index]!);
    return { table: { ...whole, columns, key: key.includes(-1) ? [] : key }, kept };
  }

  /** One that names this very table and none of its columns may be misspelt, and let a secret through. */
  #columnPatterns(property: 'columns' | 'excludeColumns', table: string, columns: readonly string[]): string[] {
    return (this.settings[property] ?? []).flatMap((pattern) => {
      const dot = pattern.lastIndexOf('.');
      const [tablePart, columnPart] = [pattern.slice(0, dot), pattern.slice(dot + 1)];
      if (tablePart === table && !this.#reported.has(pattern) && !columns.some((name) => fits(columnPart, name))) {
        this.#reported.add(pattern);
        this.log?.warn(`${property}: ${table} has no column ${columnPart}; it has ${columns.join(', ')}`);
      }
      return fits(tablePart, table) ? columnPart : [];
    });
  }
}
