import { type Batch, type Header, valueAt } from '../core/batch.ts';
import { MINUTE_MS, SECOND_MS, type TimeZone } from './java/time-zone.ts';
import { type Part, parseEscapes, type Rounding, rounder } from './path-template/escapes.ts';
import { flawOf } from './path-template/safety.ts';

export interface PathOptions {
  readonly zone: TimeZone;
  readonly rounding?: Rounding | undefined;
  /** Take the time from the clock, not from the `timestamp` header. */
  readonly useLocalTime: boolean;
}

/** Where events go: to a path, or to the dead letters for a reason. */
interface Outcome {
  readonly isRejected: boolean;
  readonly text: string;
}

/** Outcomes by the time, and then by the value of each header in turn. */
interface Memo {
  outcome?: Outcome;
  next?: Map<string | number | undefined, Memo>;
}

const MOST_MEMOS = 32_768;
/** From the first year of the Gregorian calendar to nearly the last that a `Date` can hold. */
const EARLIEST = Date.UTC(1583, 0);
const LATEST = 8.6e15;
/** Over two years, so that doubling a span passes the end of one. */
const LONGEST_PERIOD_MS = 2 ** 36;
/** Since then, every zone's offset is whole minutes. */
const WHOLE_MINUTES_SINCE = Date.UTC(1973, 0);

const NO_TIMESTAMP: Outcome = { isRejected: true, text: 'the path needs a timestamp header, and the event has none' };
const BAD_TIMESTAMP: Outcome = { isRejected: true, text: 'the timestamp header is not a time in whole milliseconds' };

/** A path with Flume's escapes, such as `/logs/%{host}/%Y-%m-%d`. */
export class PathTemplate {
  /** Whether events must carry a `timestamp` header. */
  readonly needsTimestamp: boolean;
  /** The headers named in `%{...}`. */
  readonly headerNames: readonly string[];
  #parts: readonly Part[];
  readonly #round: ((instant: number) => number) | undefined;
  readonly #usesTime: boolean;
  readonly #showsSeconds: boolean;
  readonly #showsTimestamp: boolean;
  #memo: Memo = {};
  #memoCount = 0;
  #lastTimestamp: string | undefined;
  #lastPeriod: Memo = {};

  /** Throws on a bad template, and looks nothing up. */
  constructor(text: string, { zone, rounding, useLocalTime }: PathOptions) {
    const parts = parseEscapes(text, zone);
    this.#parts = parts;
    this.#round = rounding && rounder(rounding, zone);
    this.#showsTimestamp = parts.some((part) => part.kind === 'timestamp');
    this.#showsSeconds = parts.some((part) => part.kind === 'time' && part.showsSeconds);
    this.#usesTime = this.#showsTimestamp || parts.some((part) => part.kind === 'time');
    this.needsTimestamp = this.#usesTime && !useLocalTime;
    this.headerNames = [...new Set(parts.flatMap((part) => (part.kind === 'header' ? [part.name] : [])))];
  }

  /** Looks up `%[IP]` and `%[FQDN]`. It must be awaited once before `split`. */
  async resolveHost(): Promise<void> {
    const resolve = async (part: Part): Promise<Part> =>
      part.kind === 'host' ? { kind: 'text', text: await part.lookUp() } : part;
    this.#parts = await Promise.all(this.#parts.map(resolve));
  }

  /**
   * The events of each path, in order. Those that can have no path go to `reject`. A part is made only when it is asked
   * for: thousands that lived at once would outlast the young generation.
   */
  *split(batch: Batch, nowMs: number, reject: (events: Batch, reason: string) => void): Generator<[string, Batch]> {
    const clock = this.#usesTime ? String(Math.floor(nowMs)) : '0';
    const timestamps = this.needsTimestamp ? batch.headers.get('timestamp') : clock;
    const headers = this.headerNames.map((name) => batch.headers.get(name));
    const columns = [timestamps, ...headers].filter((header) => typeof header === 'object');
    const [accepted, rejected] = [new Map<string, number[]>(), new Map<string, number[]>()];
    let previous: Outcome | undefined;
    let runs: number[] = [];
    for (let from = 0, to = 0; from < batch.count; from = to) {
      to = endOfRun(columns, from, batch.count);
      const outcome = this.#outcomeOf(valueAt(timestamps, from), headers, from);
      if (outcome !== previous) {
        const groups = outcome.isRejected ? rejected : accepted;
        runs = groups.get(outcome.text) ?? [];
        if (runs.length === 0) groups.set(outcome.text, runs);
        previous = outcome;
      }
      if (runs.length > 0 && runs[runs.length - 1] === from) runs[runs.length - 1] = to;
      else runs.push(from, to);
    }
    for (const [reason, ranges] of rejected) reject(eventsIn(batch, ranges), reason);
    for (const [path, ranges] of accepted) yield [path, eventsIn(batch, ranges)];
  }

  /** The first instant after this one at which the times in the path differ. `undefined` if they never do. */
  endOfPeriod(instant: number): number | undefined {
    if (this.#showsTimestamp) return instant + 1;
    const timesAt = (time: number): string => {
      const rounded = this.#round?.(time) ?? time;
      return this.#parts.map((part) => (part.kind === 'time' ? part.format(rounded) : '')).join('/');
    };
    const times = timesAt(instant);
    for (let spanMs = SECOND_MS; spanMs < LONGEST_PERIOD_MS; spanMs *= 2) {
      if (timesAt(instant + spanMs) === times) continue;
      let [inside, after] = [instant, instant + spanMs];
      while (after - inside > 1) {
        const middle = inside + Math.floor((after - inside) / 2);
        if (timesAt(middle) === times) inside = middle;
        else after = middle;
      }
      return after;
    }
    return undefined;
  }

  #outcomeOf(timestamp: string | undefined, headers: readonly (Header | undefined)[], row: number): Outcome {
    if (timestamp === undefined) return NO_TIMESTAMP;
    if (this.#memoCount > MOST_MEMOS) [this.#memo, this.#memoCount, this.#lastTimestamp] = [{}, 0, undefined];
    if (timestamp !== this.#lastTimestamp) {
      const instant = parseInteger(timestamp);
      if (!(instant >= EARLIEST && instant <= LATEST)) return BAD_TIMESTAMP;
      this.#lastTimestamp = timestamp;
      this.#lastPeriod = this.#below(this.#memo, this.#showsTimestamp ? timestamp : this.#periodOf(instant));
    }
    let memo = this.#lastPeriod;
    for (const header of headers) memo = this.#below(memo, valueAt(header, row));
    memo.outcome ??= this.#expand(timestamp, parseInteger(timestamp), headers, row);
    return memo.outcome;
  }

  /** A number that only instants with the same path share. */
  #periodOf(instant: number): number {
    if (instant < WHOLE_MINUTES_SINCE) return instant - WHOLE_MINUTES_SINCE;
    return Math.floor(instant / (this.#showsSeconds ? SECOND_MS : MINUTE_MS));
  }

  #below(memo: Memo, key: string | number | undefined): Memo {
    memo.next ??= new Map();
    let below = memo.next.get(key);
    if (!below) {
      below = {};
      // A value may be a slice that keeps a far larger text alive, so the key is a copy, and a long one counts more.
      memo.next.set(typeof key === 'string' ? structuredClone(key) : key, below);
      this.#memoCount += 1 + (typeof key === 'string' ? key.length >> 8 : 0);
    }
    return below;
  }

  #expand(timestamp: string, instant: number, headers: readonly (Header | undefined)[], row: number): Outcome {
    const rounded = this.#round?.(instant) ?? instant;
    const pieces = this.#parts.map((part) => {
      switch (part.kind) {
        case 'text':
          return part.text;
        case 'header':
          return valueAt(headers[this.headerNames.indexOf(part.name)], row) ?? '';
        case 'timestamp':
          return timestamp;
        case 'time':
          return part.format(rounded);
        default:
          throw new Error('a path template was used before its host was resolved');
      }
    });
    const path = pieces.join('');
    if (headers.length === 0 && !this.#showsTimestamp) return { isRejected: false, text: path };
    const isEvents = ({ kind }: Part): boolean => kind === 'header' || kind === 'timestamp';
    const flaw = flawOf(path, pieces.map((piece, index) => (isEvents(this.#parts[index]!) ? 'x' : piece)).join(''));
    if (!flaw) return { isRejected: false, text: path };
    return { isRejected: true, text: `the header ${this.headerNames.join(' or ') || 'timestamp'} would ${flaw}` };
  }
}

/** The first row after `from` that differs from it in some column. */
function endOfRun(columns: readonly (readonly (string | undefined)[])[], from: number, count: number): number {
  if (columns.length === 0) return count;
  for (let row = from + 1; row < count; row++) {
    for (let index = 0; index < columns.length; index++) if (columns[index]![row] !== columns[index]![from]) return row;
  }
  return count;
}

/** `runs` holds the first row and the end of each run in turn. */
function eventsIn(batch: Batch, runs: readonly number[]): Batch {
  if (runs.length === 2) return batch.slice(runs[0]!, runs[1]);
  const rows: number[] = [];
  for (let index = 0; index < runs.length; index += 2) {
    for (let row = runs[index]!; row < runs[index + 1]!; row++) rows.push(row);
  }
  return batch.select(rows);
}

/** Digits after an optional sign, or else `NaN`. */
function parseInteger(text: string): number {
  const first = text[0] === '-' || text[0] === '+' ? 1 : 0;
  let value = text.length > first ? 0 : Number.NaN;
  for (let index = first; index < text.length; index++) {
    const digit = text.charCodeAt(index) - 0x30;
    if (digit < 0 || digit > 9) return Number.NaN;
    value = value * 10 + digit;
  }
  return text[0] === '-' ? -value : value;
}
