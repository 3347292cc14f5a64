import type { Batch } from '../../core/batch.ts';
import { sleep } from '../../core/clock.ts';
import { StoppedError } from '../../core/errors.ts';
import type { Reject } from '../../engine/component.ts';
import { rejectRows } from '../../engine/shared/faults.ts';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import { Actions } from './actions.ts';
import { isBusy, outcomesIn } from './answers.ts';
import { Cluster } from './cluster.ts';
import { IndexNames } from './index-names.ts';
import type { ElasticsearchSettings } from './settings.ts';

const TOO_LARGE = 413;
const FIRST_PAUSE_MS = 50;
/** After so many rounds in a row in which a busy cluster took nothing, it counts as an outage. */
const MOST_IDLE_ROUNDS = 7;

export async function openElasticsearchSink(settings: ElasticsearchSettings, context: SinkContext): Promise<Sink> {
  const names = new IndexNames(settings);
  await names.resolveHost();
  return new ElasticsearchSink(await Cluster.open(settings, context), names, settings, context);
}

/** The documents that a busy cluster has put off, and its words. */
interface PutOff {
  readonly rows: number[];
  why: string;
}

class TypeMissingError extends Error {}

class ElasticsearchSink implements Sink {
  readonly goesByOrigin = true;
  readonly #actions = new Actions();
  readonly #closing = new AbortController();
  /** Falls when a request turns out to be too large. */
  #mostBytes: number;
  /** Clusters before version 7 demand a type, and those after it refuse one. */
  #type: string | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly names: IndexNames,
    private readonly settings: ElasticsearchSettings,
    private readonly context: SinkContext,
  ) {
    this.#mostBytes = settings.batchBytes;
  }

  async write(batch: Batch, reject: Reject): Promise<void> {
    const { channelId, clock } = this.context;
    // The time of arrival keeps an event in one index when it is sent again after midnight.
    const indexes = this.names.of(batch, Math.floor(batch.emittedAtMs ?? clock.now()));
    const objections = new Map<number, string>();
    const options = { serializer: this.settings.serializer, indexes, type: this.#type, channelId };
    try {
      await this.#deliver(this.#actions.fill(batch, options, objections), objections);
    } catch (error) {
      if (!(error instanceof TypeMissingError) || this.#type !== undefined) throw error;
      this.#type = this.settings.indexType;
      return this.write(batch, reject);
    }
    rejectRows(batch, objections, reject);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.cluster.close();
  }

  async #deliver(all: readonly number[], objections: Map<number, string>): Promise<void> {
    for (let rows = all, idleRounds = 0; ; ) {
      const putOff: PutOff = { rows: [], why: '' };
      for (let first = 0; first < rows.length; ) {
        const some = rows.slice(first, this.#endOfRequest(rows, first));
        if (await this.#send(some, putOff, objections)) first += some.length;
      }
      if (putOff.rows.length === 0) return;
      idleRounds = putOff.rows.length < rows.length ? 0 : idleRounds + 1;
      if (idleRounds > MOST_IDLE_ROUNDS) throw new Error(`the cluster takes no documents: ${putOff.why}`);
      await sleep(this.context.clock, FIRST_PAUSE_MS << idleRounds, this.#closing.signal);
      if (this.#closing.signal.aborted) throw new StoppedError();
      rows = putOff.rows;
    }
  }

  #endOfRequest(rows: readonly number[], first: number): number {
    const limit = Math.min(first + this.settings.batchSize, rows.length);
    let room = this.#mostBytes;
    for (let next = first; next < limit; next++) {
      room -= this.#actions.sizeOf(rows[next]!);
      if (room < 0) return Math.max(next, first + 1);
    }
    return limit;
  }

  /** Returns `false` if the rows have to go in smaller requests. */
  async #send(rows: readonly number[], putOff: PutOff, objections: Map<number, string>): Promise<boolean> {
    const request = this.#actions.request(rows);
    const { status, body, describe } = await this.cluster.bulk(request);
    if (status === TOO_LARGE && rows.length > 1) {
      this.#mostBytes = request.length >>> 1;
      return false;
    }
    if (status === TOO_LARGE) objections.set(rows[0]!, 'the document is larger than a request that the cluster takes');
    else if (isBusy(status)) {
      for (const row of rows) putOff.rows.push(row);
      putOff.why = describe();
    } else if (status !== 200) throw new (body.includes('type is missing') ? TypeMissingError : Error)(describe());
    else {
      for (const [index, outcome] of outcomesIn(body, rows.length)?.entries() ?? []) {
        if (outcome === 'stored') continue;
        if ('outage' in outcome) throw new Error(`the cluster takes no documents: ${outcome.outage}`);
        if ('objection' in outcome) objections.set(rows[index]!, outcome.objection);
        else {
          putOff.rows.push(rows[index]!);
          putOff.why = outcome.busy;
        }
      }
    }
    return true;
  }
}
