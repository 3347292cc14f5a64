import { sleep } from '../../core/clock.ts';
import { connect } from '../../db/connection.ts';
import { waitWhile } from '../../db/late-commits.ts';
import type { Source, SourceContext } from '../../engine/source.ts';
import { Pages } from './pages.ts';
import { Queries } from './queries.ts';
import { Reader } from './reader.ts';
import { addressOf, type SqlSettings } from './settings.ts';
import { streamFor } from './start.ts';

const HIGHEST_POSITION = 2n ** 63n - 1n;
/** After a look for late rows, the database rests this many times as long as it took. */
const [REST_FACTOR, LONGEST_REST_MS] = [20, 30_000];

export async function openSqlSource(settings: SqlSettings, context: SourceContext): Promise<Source> {
  const connection = await connect(addressOf(settings), { utc: true });
  try {
    const queries = await Queries.open(connection, settings);
    const stream = await streamFor(queries, settings, context);
    const pages = await Pages.open(`${stream.details.identity} ${stream.details.first}`, context);
    const poller = new Poller(queries, new Reader(queries, stream, pages, settings, context), settings, context);
    return { run: (stopping) => poller.run(stopping), close: () => connection.close().then(() => pages.close()) };
  } catch (error) {
    await connection.close();
    throw error;
  }
}

/** Decides when to read, and how far. */
class Poller {
  #nextLookMs = 0;
  #hasWarnedOfFall = false;

  constructor(
    private readonly queries: Queries,
    private readonly reader: Reader,
    private readonly settings: SqlSettings,
    private readonly context: SourceContext,
  ) {}

  async run(stopping: AbortSignal): Promise<void> {
    const { reader } = this;
    const { clock } = this.context;
    await reader.replay(stopping);
    while (!stopping.aborted) {
      const nextAtMs = clock.now() + this.settings['run.query.delay'];
      if (clock.now() >= this.#nextLookMs) await this.#lookForLateRows(stopping);
      if (stopping.aborted) return;
      const highest = await this.queries.highest(reader.last);
      if (highest !== undefined && highest > reader.last) await this.#catchUp(highest, stopping);
      else if (highest !== undefined && highest < reader.last && reader.last >= reader.first) this.#warnOfFall(highest);
      await sleep(clock, nextAtMs - clock.now(), stopping);
    }
  }

  async #catchUp(highest: bigint, stopping: AbortSignal): Promise<void> {
    const { queries, reader, settings } = this;
    if (highest - reader.first >= HIGHEST_POSITION)
      throw new Error(`${queries.column.name} is too high: set start.from`);
    await sleep(this.context.clock, settings['settle.delay'], stopping);
    const isOpen = await queries.watchWriters();
    while (reader.last < highest && !stopping.aborted) {
      const rest = { after: reader.last, upTo: highest };
      const upTo =
        (settings['max.rows'] > 0 ? await queries.valueOfRow(rest, settings['max.rows']) : undefined) ?? highest;
      const stretch = { after: reader.last, upTo };
      await waitWhile(() => isOpen(stretch), this.context, stopping);
      // Most of a backlog is forgotten before the next look, which reads once more what has no digest.
      if (!stopping.aborted) await reader.read(upTo, upTo === highest ? await queries.digest(stretch) : 0n, stopping);
    }
  }

  async #lookForLateRows(stopping: AbortSignal): Promise<void> {
    const { clock, log } = this.context;
    const startMs = clock.now();
    const count = await this.reader.readLateRows(stopping);
    if (count > 0) log.info(`read ${count} of the rows late: ${this.queries.column.name} had passed them`);
    this.#nextLookMs = clock.now() + Math.min((clock.now() - startMs) * REST_FACTOR, LONGEST_REST_MS);
  }

  #warnOfFall(highest: bigint): void {
    const { column, scale } = this.queries;
    if (!this.#hasWarnedOfFall) {
      this.context.log.warn(
        `${column.name} has fallen to ${scale.text(highest)}: values up to ${scale.text(this.reader.last)} that have been read are not read again`,
      );
    }
    this.#hasWarnedOfFall = true;
  }
}
