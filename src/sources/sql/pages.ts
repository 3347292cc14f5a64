/**
 * What the newest stretches held when they were read, so that a row which is written into one later can be found. A
 * reading is stored before its rows are emitted. The journal has `owner`, and each page under `page/<after>`.
 */
import { join } from 'node:path';
import { Journal } from '../../core/journal.ts';
import type { Json } from '../../core/json.ts';
import { expectVersion } from '../../core/records.ts';
import type { ComponentContext } from '../../engine/component.ts';
import type { Stretch } from './queries.ts';
import type { Reading } from './readings.ts';

const VERSION = 1;
const [OWNER, PAGE] = ['owner', 'page/'];
const MOST_PAGES = 10_000;

export interface Page extends Stretch {
  readonly rows: number;
  /** The database's, from before the last reading. A page whose digest is still the same has no new row. */
  digest: bigint;
  /** The columns that its prints are of, if they are a key. */
  readonly key: string | null;
  /** The first, and one for each time that it had late rows. */
  readonly readings: Reading[];
}

type Stored = Pick<Page, 'rows' | 'key' | 'readings'> & Record<'after' | 'upTo' | 'digest', string>;

export class Pages {
  /** In order. */
  readonly all: Page[] = [];
  #rows = 0;

  private constructor(private readonly journal: Journal) {}

  /** Forgets the pages of any other `owner`. */
  static async open(owner: string, context: ComponentContext): Promise<Pages> {
    const path = join(context.stateDirectory, 'pages');
    const journal = await Journal.open(context, path);
    const pages = new Pages(journal);
    try {
      const earlier = journal.get(OWNER) as { version: number; owner: string } | undefined;
      if (earlier) expectVersion(earlier.version, VERSION, path);
      for (const [, value] of journal.entries(PAGE)) {
        const { after, upTo, digest, ...rest } = value as Stored;
        pages.#push({ ...rest, after: BigInt(after), upTo: BigInt(upTo), digest: BigInt(digest) });
      }
      if (earlier?.owner !== owner) pages.#forget(pages.all.splice(0));
      await journal.commit(new Map([[OWNER, { version: VERSION, owner }]]));
    } catch (error) {
      await journal.close();
      throw error;
    }
    return pages;
  }

  add(page: Page): Promise<void> {
    this.#push(page);
    return this.store(page);
  }

  store({ after, upTo, digest, readings, ...rest }: Page): Promise<void> {
    const stored: Stored = {
      ...rest,
      readings: [...readings],
      after: `${after}`,
      upTo: `${upTo}`,
      digest: `${digest}`,
    };
    return this.journal.commit(new Map<string, Json>([[PAGE + after, stored]]));
  }

  /** Forgets the oldest, for as long as `rows` are left and they are not needed for a replay. */
  trim(rows: number, isNeeded: (page: Page) => boolean): void {
    for (const { all } = this; all.length > 0 && !isNeeded(all[0]!); ) {
      if (this.#rows - all[0]!.rows < rows && all.length <= MOST_PAGES) return;
      this.#forget(all.splice(0, 1));
    }
  }

  /** Those that the database may have new rows in, each with its digest by now. Digests add up, so halves are asked. */
  async *changed(
    digestOf: (stretch: Stretch) => Promise<bigint>,
    pages: readonly Page[] = [...this.all],
  ): AsyncIterable<[Page, bigint]> {
    if (pages.length === 0) return;
    const digest = await digestOf({ after: pages[0]!.after, upTo: pages.at(-1)!.upTo });
    if (digest === pages.reduce((sum, page) => sum + page.digest, 0n)) return;
    if (pages.length === 1) return yield [pages[0]!, digest];
    yield* this.changed(digestOf, pages.slice(0, pages.length >> 1));
    yield* this.changed(digestOf, pages.slice(pages.length >> 1));
  }

  close(): Promise<void> {
    return this.journal.close();
  }

  #push(page: Page): void {
    this.all.push(page);
    this.#rows += page.rows;
  }

  #forget(pages: readonly Page[]): void {
    for (const { rows } of pages) this.#rows -= rows;
    this.journal.stage(new Map(pages.map(({ after }) => [PAGE + after, undefined])));
  }
}
