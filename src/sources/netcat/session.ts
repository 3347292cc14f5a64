import { mayGoUnheard } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import type { Cancel } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import { emitBuffered } from '../../engine/shared/emit-framed.ts';
import type { Delivery, SourceContext } from '../../engine/source.ts';
import type { Charset } from '../../formats/lines/charset.ts';
import { CONTINUED_HEADER, type Framed, type LineFramer } from '../../formats/lines/framer.ts';
import { type Buffered, LineBuffer } from '../../formats/lines/line-buffer.ts';
import type { Ending, Receiver } from '../../protocols/net/intake.ts';
import type { Connection } from '../../protocols/net/tcp-server.ts';

export interface NetcatRules {
  readonly framer: LineFramer;
  readonly charset: Charset;
  readonly acknowledges: boolean;
  readonly maxLineLength: number | undefined;
  /** How long an open multi-line record waits for another line. */
  readonly quietMs: number;
}

/** One client. Lines are read ahead of their answers, and the answers go out in the order of the lines. */
export class NetcatSession implements Receiver {
  readonly #lines: LineBuffer;
  #answered: Promise<void> = Promise.resolve();
  #cancelFlush: Cancel | undefined;
  /** The last event was a piece of something too long, so the next belongs to it. */
  #isInsideRefused = false;

  constructor(
    private readonly connection: Connection,
    private readonly rules: NetcatRules,
    private readonly context: SourceContext,
  ) {
    this.#lines = new LineBuffer(rules.framer);
  }

  get heldBytes(): number {
    return this.#lines.heldBytes;
  }

  async serve(): Promise<void> {
    await this.connection.read(this);
    await this.#answered;
  }

  async receive(chunk: Buffer): Promise<void> {
    this.#cancelFlush?.();
    await this.#submit(this.#lines.push(chunk));
    if (!this.rules.framer.joinsLines || this.heldBytes === 0) return;
    this.#cancelFlush = this.context.clock.after(this.rules.quietMs, () => {
      // Input that only waits for its turn may go on with the record.
      if (this.connection.stream.readableLength === 0) mayGoUnheard(this.#submit(this.#lines.flush()));
    });
  }

  async end(ending: Ending): Promise<void> {
    this.#cancelFlush?.();
    if (ending === 'finished') return this.#submit(this.#lines.end());
    await this.#submit(this.#lines.flush());
    const fragment = this.#lines.end();
    if (fragment) await this.#submit(withRefused(fragment, () => true, 'The connection ended inside the line'));
  }

  async #submit(input: Buffered | undefined): Promise<void> {
    if (!input) return;
    const framed = this.#withinLimit(input);
    const answers = answersTo(framed, this.rules.acknowledges ? 'OK\n' : '');
    const count = framed.rejected.reduce((sum, { batch }) => sum + batch.count, framed.batch.count);
    if (count > framed.batch.count) this.context.counters.add('EventReadFail', count - framed.batch.count);
    const emitted = emitBuffered(this.context, framed);
    this.#answered = this.#answered.then(() => this.#answer(emitted, answers, count));
    await emitted;
  }

  async #answer(emitted: Promise<Delivery>, answers: string, count: number): Promise<void> {
    let text = answers;
    try {
      await (await emitted).accepted;
    } catch (error) {
      this.context.counters.add('ChannelWriteFail');
      text = `FAILED: ${messageOf(error)}\n`.repeat(count);
    }
    if (text) this.connection.stream.write(this.rules.charset.encode(text));
  }

  #withinLimit(framed: Buffered): Buffered {
    const { maxLineLength: limit } = this.rules;
    if (limit === undefined) return framed;
    const { batch } = framed;
    const isRefused = (row: number): boolean => {
      const refused = this.#isInsideRefused || hasLineOver(batch, row, limit);
      this.#isInsideRefused = refused && batch.header(CONTINUED_HEADER, row) !== undefined;
      return refused;
    };
    return withRefused(framed, isRefused, `Event exceeds the maximum length (${limit} chars, including newline)`);
  }
}

function hasLineOver(batch: Batch, row: number, limit: number): boolean {
  if (batch.ends[row]! - batch.starts[row]! < limit) return false;
  const lines = batch.body(row).toString().split('\n');
  return lines.some((line) => line.length >= limit);
}

function withRefused(framed: Buffered, isRefused: (row: number) => boolean, reason: string): Buffered {
  const kept: number[] = [];
  const refused: number[] = [];
  for (let row = 0; row < framed.batch.count; row++) (isRefused(row) ? refused : kept).push(row);
  if (refused.length === 0) return framed;
  const part = (rows: number[]) => ({
    batch: framed.batch.select(rows),
    marks: Uint32Array.from(rows, (row) => framed.marks[row]!),
  });
  return { ...framed, ...part(kept), rejected: [...framed.rejected, { ...part(refused), reason }] };
}

/** One answer for each line or record, even if it became several pieces. */
function answersTo(framed: Framed, ok: string): string {
  if (framed.rejected.length === 0) return ok.repeat(framed.batch.count - framed.continued);
  const parts = [
    { ...framed, answer: ok },
    ...framed.rejected.map((part) => ({ ...part, answer: `FAILED: ${part.reason}\n` })),
  ];
  return parts
    .flatMap(({ batch, marks, answer }) =>
      Array.from(marks, (mark, row) => ({ mark, answer: batch.header(CONTINUED_HEADER, row) ? '' : answer })),
    )
    .sort((one, other) => one.mark - other.mark)
    .map(({ answer }) => answer)
    .join('');
}
