import { type OutgoingHttpHeaders, STATUS_CODES } from 'node:http';
import type { Batch } from '../../core/batch.ts';
import type { Reject } from '../../engine/component.ts';
import type { Counters } from '../../engine/counters.ts';
import { loadClientTls } from '../../engine/shared/tls.ts';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import { Poster } from '../../protocols/http/poster.ts';
import { basicAuthorization } from '../../protocols/http/urls.ts';
import { PAYLOADS, type Payload } from './payload.ts';
import type { HttpSinkSettings } from './settings.ts';
import { verdictOn } from './verdict.ts';

/** A write hands back what it has not sent by then, so that what it has sent gets committed. */
const WRITE_MS = 1000;
/** So many events in a row may be blamed for a doubtful status. More, and the endpoint is suspected instead. */
const MOST_BLAMED = 16;
/** An endpoint that has taken nothing yet is suspected for this long, before a bad first event stops holding all up. */
const UNPROVEN_MS = 5 * 60_000;
/** How far a write looks past doubtful events for one that the endpoint takes. */
const MOST_DOUBTFUL = 256;

/** What is known of an endpoint. It outlasts an outage, as a sink's counters do and the sink does not. */
const standings = new WeakMap<Counters, { readonly blamedInARow: number; readonly blamesFrom: number }>();
const PROVEN = { blamedInARow: 0, blamesFrom: 0 };

export async function openHttpSink(settings: HttpSinkSettings, context: SinkContext): Promise<Sink> {
  const { endpoint: url } = settings;
  const payload = PAYLOADS[settings['batch.format'] ?? (settings['batch.size'] > 1 ? 'lines' : 'body')];
  const client = new Poster({
    url,
    headers: requestHeaders(settings, payload),
    tls: await loadClientTls({ ...settings, ssl: url.protocol === 'https:' }, context),
    connectTimeoutMs: settings.connectTimeout,
    requestTimeoutMs: settings.requestTimeout,
    clock: context.clock,
  });
  return new HttpSink(client, payload, settings, context);
}

function requestHeaders(settings: HttpSinkSettings, payload: Payload): OutgoingHttpHeaders {
  const { endpoint: url, token } = settings;
  const authorization = token ? `Bearer ${token}` : basicAuthorization(url);
  return {
    'Content-Type': settings.contentTypeHeader ?? payload.contentType,
    Accept: settings.acceptHeader,
    ...(authorization && { Authorization: authorization }),
    ...settings['headers.*'],
  };
}

/** How far one write has come. */
class Progress {
  /** The rows before this are delivered or rejected. */
  settled = 0;
  /** The reasons against the rows that follow, which wait for a sign that the endpoint itself is right. */
  #doubts: string[] = [];

  constructor(
    readonly batch: Batch,
    private readonly reject: Reject,
  ) {}

  get doubts(): readonly string[] {
    return this.#doubts;
  }

  get next(): number {
    return this.settled + this.#doubts.length;
  }

  doubt(reason: string): void {
    this.#doubts.push(reason);
  }

  /** Rejects the doubted rows, and passes the `delivered` ones after them. */
  settle(delivered = 0): void {
    for (const reason of this.#doubts.splice(0)) this.reject(this.batch.slice(this.settled, ++this.settled), reason);
    this.settled += delivered;
  }

  refuse(reason: string): void {
    this.doubt(reason);
    if (this.#doubts.length === 1) this.settle();
  }
}

class HttpSink implements Sink {
  /** Halved by a refusal, to find the event at fault or the size that the server takes, and regained slowly. */
  #size: number;
  /** Met after some rows were settled, and thrown once those are handed over. */
  #outage: { error: unknown } | undefined;

  constructor(
    private readonly client: Poster,
    private readonly payload: Payload,
    private readonly settings: HttpSinkSettings,
    private readonly context: SinkContext,
  ) {
    this.#size = settings['batch.size'];
  }

  async write(batch: Batch, reject: Reject): Promise<number> {
    if (this.#outage) throw this.#outage.error;
    const { clock } = this.context;
    const until = clock.now() + WRITE_MS;
    const progress = new Progress(batch, reject);
    try {
      do await this.#sendNext(progress);
      while (
        progress.next < batch.count &&
        (progress.doubts.length > 0
          ? progress.doubts.length < MOST_DOUBTFUL
          : progress.settled === 0 || clock.now() < until)
      );
      this.#blameDoubted(progress);
    } catch (error) {
      if (progress.settled === 0) throw error;
      this.#outage = { error };
    }
    return progress.settled;
  }

  async close(): Promise<void> {
    this.client.close();
  }

  async #sendNext(progress: Progress): Promise<void> {
    const { batch, next } = progress;
    const objection = this.payload.objectionTo(batch.body(next));
    if (objection) return progress.refuse(objection);
    const events = batch.slice(next, this.#endOfRequest(batch, next));
    const { status } = await this.client.post(this.payload.encode(events));
    const verdict = verdictOn(status, this.settings);
    if (verdict === 'delivered') {
      standings.set(this.context.counters, PROVEN);
      this.#size = Math.min(this.#size + Math.ceil(this.#size / 8), this.settings['batch.size']);
      return progress.settle(events.count);
    }
    const answer = `${this.settings.endpoint.origin} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
    if (verdict === 'outage') throw new Error(answer);
    if (events.count > 1) this.#size = events.count >>> 1;
    else if (verdict === 'refused') progress.refuse(answer);
    else progress.doubt(answer);
  }

  #endOfRequest(batch: Batch, first: number): number {
    const limit = Math.min(first + this.#size, batch.count);
    let room = this.settings['batch.maxBytes'] - (batch.ends[first]! - batch.starts[first]!);
    for (let row = first + 1; row < limit; row++) {
      const body = batch.body(row);
      room -= body.length;
      if (room < 0 || this.payload.objectionTo(body)) return row;
    }
    return limit;
  }

  #blameDoubted(progress: Progress): void {
    const { counters, clock } = this.context;
    const { doubts } = progress;
    if (doubts.length === 0) return;
    const standing = standings.get(counters) ?? { blamedInARow: 0, blamesFrom: clock.now() + UNPROVEN_MS };
    standings.set(counters, standing);
    const blamedInARow = standing.blamedInARow + doubts.length;
    const isUnproven = clock.now() < standing.blamesFrom;
    if (isUnproven || blamedInARow > MOST_BLAMED) {
      const which = isUnproven ? 'every event so far' : `more than ${MOST_BLAMED} events in a row`;
      throw new Error(
        `${doubts[0]} to ${which}; check endpoint and contentTypeHeader, ` +
          'or set rollback.4XX = false to make dead letters of such events',
      );
    }
    standings.set(counters, { ...standing, blamedInARow });
    progress.settle();
  }
}
