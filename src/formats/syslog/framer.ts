import type { Block } from '../../core/blocks.ts';
import { CR, LF } from '../../core/bytes.ts';
import { discard } from '../../core/discard.ts';
import { MessagePieces } from '../../core/message-pieces.ts';
import { keepShapeOf } from '../../core/shapes.ts';
import { doubled } from '../lines/scan.ts';

/** RFC 6587's count, told from a line that happens to begin with a number by the priority after it. */
const COUNT_PREFIX = /^([1-9]\d{0,8}) <\d{1,3}>/;
const LONGEST_COUNT_PREFIX = '123456789 <123>'.length;
/** For a first guess at the number of messages. */
const USUAL_LEAST_BYTES = 100;
const MOST_EXPECTED = 1024;

/** Messages as they lie in the input, without their framing. */
export class Messages {
  count = 0;
  /** Both may be longer than `count`, and are replaced when they grow. */
  starts: Uint32Array;
  ends: Uint32Array;
  /** The rows that the size limit cut short: the next row goes on with each. */
  readonly cut = new Set<number>();

  constructor(
    readonly bytes: Buffer,
    private readonly block?: Block,
  ) {
    this.starts = new Uint32Array(Math.min(Math.ceil(bytes.length / USUAL_LEAST_BYTES), MOST_EXPECTED) + 1);
    this.ends = new Uint32Array(this.starts.length);
  }

  /** The bytes must not be read afterwards. */
  release(): void {
    if (this.block) this.block.release();
    else discard(this.bytes);
  }

  /** Adds a message without its line end, unless nothing else is left of it. */
  add(start: number, end: number): void {
    const bare = withoutLineEnd(this.bytes, start, end);
    if (bare > start) this.#note(start, bare);
  }

  addPiece(start: number, end: number): void {
    this.cut.add(this.count);
    this.#note(start, end);
  }

  #note(start: number, end: number): void {
    if (this.count === this.starts.length) [this.starts, this.ends] = [doubled(this.starts), doubled(this.ends)];
    this.starts[this.count] = start;
    this.ends[this.count++] = end;
  }
}

keepShapeOf(new Messages(Buffer.alloc(0)));

function withoutLineEnd(bytes: Buffer, start: number, end: number): number {
  const beforeLf = end > start && bytes[end - 1] === LF ? end - 1 : end;
  return beforeLf > start && bytes[beforeLf - 1] === CR ? beforeLf - 1 : beforeLf;
}

/** Cuts one TCP stream into messages, each of which either ends with a line feed or begins with its length. */
export class SyslogFramer {
  readonly #held = new MessagePieces();
  /** What is left of a counted message from the first held byte on; `undefined` in any other. */
  #countLeft: number | undefined;
  #isInsideMessage = false;

  constructor(private readonly maxBytes: number) {}

  get heldBytes(): number {
    return this.#held.length;
  }

  /** Whether a message was begun that the end of the input would leave short of its count. */
  get isShort(): boolean {
    return this.#countLeft !== undefined;
  }

  /** Takes the chunk over. */
  push(chunk: Buffer): Messages | undefined {
    const isNews = this.#countLeft === undefined && (this.heldBytes < LONGEST_COUNT_PREFIX || chunk.includes(LF));
    this.#held.add(chunk);
    // A long message is copied once, not once for every chunk of it.
    return isNews || this.heldBytes >= Math.min(this.#countLeft ?? Infinity, this.maxBytes)
      ? this.#frame(false)
      : undefined;
  }

  /** Gives up the unfinished message. */
  end(): Messages {
    return this.#frame(true);
  }

  #frame(isEnd: boolean): Messages {
    const { message: bytes, block } = this.#held.take();
    const messages = new Messages(bytes, block);
    let start = 0;
    while (start < bytes.length) {
      if (!this.#isInsideMessage) start = this.#skipCount(bytes, start);
      const whole = this.#endOfMessage(bytes, start);
      const end = whole ?? bytes.length;
      // The last two bytes of an unfinished message may yet turn out to be its line end.
      const certain = whole !== undefined || isEnd ? withoutLineEnd(bytes, start, end) : end - 2;
      for (; certain - start > this.maxBytes; start += this.maxBytes) {
        messages.addPiece(start, start + this.maxBytes);
        this.#isInsideMessage = true;
        if (this.#countLeft !== undefined) this.#countLeft -= this.maxBytes;
      }
      if (whole === undefined && !isEnd) break;
      messages.add(start, end);
      start = end;
      this.#countLeft = undefined;
      this.#isInsideMessage = false;
    }
    // A copy, since a view would keep the whole chunk for as long as the connection is idle.
    if (start < bytes.length) this.#held.add(Buffer.from(bytes.subarray(start)));
    return messages;
  }

  #skipCount(bytes: Buffer, start: number): number {
    if (bytes[start]! > 0x39) return start;
    const count = COUNT_PREFIX.exec(bytes.toString('latin1', start, start + LONGEST_COUNT_PREFIX))?.[1];
    if (count === undefined) return start;
    this.#countLeft = Number(count);
    this.#isInsideMessage = true;
    return start + count.length + 1;
  }

  #endOfMessage(bytes: Buffer, start: number): number | undefined {
    if (this.#countLeft !== undefined)
      return start + this.#countLeft <= bytes.length ? start + this.#countLeft : undefined;
    return bytes.indexOf(LF, start) + 1 || undefined;
  }
}
