import { mayGoUnheard } from '../../core/async.ts';
import type { Batch } from '../../core/batch.ts';
import type { Block } from '../../core/blocks.ts';
import type { Framed, Marked } from '../../formats/lines/framer.ts';
import type { Buffered } from '../../formats/lines/line-buffer.ts';
import type { Delivery, SourceContext } from '../source.ts';

export interface Placement {
  /** For input that can be read again: its stream, and the position of the first byte that was framed. */
  readonly at?: { readonly stream: string; readonly from: bigint } | undefined;
  /** The block that the framed bytes lie in. The caller releases it once the emit has resolved. */
  readonly block?: Block | undefined;
  /** Headers for all of the events, the rejected ones too. */
  readonly headers?: ReadonlyMap<string, string> | undefined;
}

/** Emits what a framer made, with its origin and its dead letters, and counts the records that a limit cut. */
export function emitFramed(
  context: SourceContext,
  framed: Framed,
  { at, block, headers }: Placement = {},
): Promise<Delivery> {
  const placed = ({ batch, marks }: Marked): Batch =>
    batch.with({
      block,
      headers: headers?.size ? new Map([...batch.headers, ...headers]) : batch.headers,
      origin: at && { ...at, to: at.from + BigInt(framed.consumed), base: at.from, marks },
    });
  if (framed.continued > 0) {
    if (context.counters.get('ContinuedEventCount') === 0) {
      context.log.warn('a line or record is over its limit, and is delivered in pieces marked continued=true');
    }
    context.counters.add('ContinuedEventCount', framed.continued);
  }
  const rejected = framed.rejected.map((part) => ({ events: placed(part), reason: part.reason }));
  return context.emit(placed(framed), rejected);
}

/** Emits what a `LineBuffer` made, and releases its block. */
export function emitBuffered(context: SourceContext, buffered: Buffered): Promise<Delivery> {
  const { block } = buffered;
  return mayGoUnheard(emitFramed(context, buffered, { block }).finally(() => block?.release()));
}
