/**
 * Row keys of the form `<milliseconds>-<10 letters and digits>-<counter>`. A replay comes at another time, so before a
 * stretch of a stream is sent, its time and letters are stored as a claim, until the commit that settles the stretch:
 *
 *     keys/1 <first position> <stream>: { to, stamp }
 *
 * A sink honours the claims of all the channel's sinks, since any of them may take the stretch over.
 */
import { randomBytes } from 'node:crypto';
import { mayGoUnheard } from '../../core/async.ts';
import type { Batch, Origin, Span } from '../../core/batch.ts';
import type { Json } from '../../core/json.ts';
import { RangeSet } from '../../core/ranges.ts';
import type { Changes } from '../../core/store.ts';
import type { SinkContext } from '../../engine/sink.ts';
import { originOf } from '../../formats/event-ids.ts';
import type { BatchKeys, RowKeys } from './row-keys.ts';

const CLAIM_KEY = /^[^.]+\.keys\/1 (\d+) (.*)$/s;
const LETTERS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
/** With zeros in front, so that the rows of one millisecond are in order. */
const COUNTER_DIGITS = 10;
const ZERO = 0x30;
const UNKNOWN_STREAM_MS = 30 * 24 * 3600_000;

interface Claim extends Span {
  /** A key up to its counter. */
  readonly stamp: string;
}

/** The claims on events that only live in memory, by the origin that was made up for them. */
const unstoredClaims = new WeakMap<Origin, Claim>();

const keyOf = ({ from, stream }: Claim): string => `keys/1 ${from} ${stream}`;

export class TimedKeys implements RowKeys {
  readonly #finished: Claim[] = [];

  constructor(
    private readonly prefix: string,
    private readonly context: Pick<
      SinkContext,
      'receipts' | 'channelReceipts' | 'clock' | 'settledBefore' | 'hasEnded'
    >,
  ) {}

  of(batch: Batch): BatchKeys {
    const origin = originOf(batch);
    if (!batch.origin) {
      if (!unstoredClaims.has(origin)) unstoredClaims.set(origin, this.#claim(origin));
      return { begin: this.#writer(origin, [unstoredClaims.get(origin)!]) };
    }
    const inherited = [...this.#stored().values()].filter(({ stream }) => stream === origin.stream);
    const made = unclaimed(origin, inherited).map((span) => this.#claim(span));
    this.#finished.push(...made);
    const changes = new Map(made.map((claim) => [keyOf(claim), { to: `${claim.to}`, stamp: claim.stamp }]));
    // Even with nothing to add, this waits for claims that are still on their way to disk.
    const stored = mayGoUnheard(this.context.receipts.commit(changes));
    return { begin: this.#writer(origin, [...inherited, ...made].sort(byStart)), stored };
  }

  receipt(): Changes {
    const { channelReceipts, clock, hasEnded, settledBefore } = this.context;
    // A stream that the channel does not know has ended, or its source has not come to it yet.
    const isOld = (stamp: string): boolean => clock.now() - Number.parseInt(stamp, 10) > UNKNOWN_STREAM_MS;
    const isOver = ({ stream, to, stamp }: Claim): boolean =>
      settledBefore(stream) >= to || (hasEnded(stream) && isOld(stamp));
    const over = [...this.#stored()].filter(([, claim]) => isOver(claim));
    if (over.length > 0) void mayGoUnheard(channelReceipts.commit(new Map(over.map(([key]) => [key, undefined]))));
    return new Map<string, Json | undefined>(this.#finished.splice(0).map((claim) => [keyOf(claim), undefined]));
  }

  /** By their keys among the channel's receipts. */
  #stored(): Map<string, Claim> {
    const claims = new Map<string, Claim>();
    for (const [key, value] of this.context.channelReceipts.entries()) {
      const [, from, stream] = CLAIM_KEY.exec(key) ?? [];
      if (from === undefined || stream === undefined) continue;
      const { to, stamp } = value as { to: string; stamp: string };
      claims.set(key, { stream, from: BigInt(from), to: BigInt(to), stamp });
    }
    return claims;
  }

  #claim({ stream, from, to }: Span): Claim {
    const letters = Array.from(randomBytes(10), (byte) => LETTERS[byte % LETTERS.length]).join('');
    return { stream, from, to, stamp: `${this.context.clock.now()}-${letters}-` };
  }

  /** The counter is the event's distance from the start of its claim. Rows must be begun in ascending order. */
  #writer({ base, marks }: Origin, claims: readonly Claim[]): BatchKeys['begin'] {
    let [next, firstMark, endMark, end] = [0, 0, -1, 0];
    let key = Buffer.alloc(0);
    let [twin, twinRow] = [0, 0];
    return (row, puts) => {
      const mark = marks[row]!;
      while (mark >= endMark) {
        const { from, to, stamp } = claims[next++]!;
        [firstMark, endMark] = [Number(from - base), Number(to - base)];
        end = Buffer.byteLength(this.prefix + stamp) + COUNTER_DIGITS;
        key = Buffer.concat([Buffer.from(this.prefix + stamp)], end + COUNTER_DIGITS);
      }
      // Events may share a position, as the pieces of a long line do. A second counter tells them apart.
      for (; twinRow < row; twinRow++) twin = marks[twinRow + 1] === marks[twinRow] ? twin + 1 : 0;
      setCounter(key, end, mark - firstMark);
      if (twin > 0) setCounter(key, end + COUNTER_DIGITS, twin);
      puts.begin(key, 0, twin > 0 ? end + COUNTER_DIGITS : end);
    };
  }
}

const byStart = (a: Span, b: Span): number => Number(a.from - b.from);

/** The stretches from a batch's first event to its last that have no claim. */
function unclaimed({ stream, base, marks }: Origin, claims: readonly Claim[]): Span[] {
  if (marks.length === 0) return [];
  const claimed = new RangeSet();
  for (const claim of claims) claimed.add(claim);
  const gaps = claimed.gapsIn({ from: base + BigInt(marks[0]!), to: base + BigInt(marks.at(-1)!) + 1n });
  return gaps.map((gap) => ({ stream, ...gap }));
}

function setCounter(key: Buffer, end: number, value: number): void {
  let rest = value;
  for (let at = end - 1; at >= end - COUNTER_DIGITS; at--, rest = Math.floor(rest / 10)) key[at] = ZERO + (rest % 10);
}
