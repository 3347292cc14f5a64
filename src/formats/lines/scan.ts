import { type Block, columnIn } from '../../core/blocks.ts';
import { CR, LF } from '../../core/bytes.ts';
import type { Charset } from './charset.ts';

/** Lines as they lie in the input. */
export interface Lines {
  readonly starts: Uint32Array;
  readonly ends: Uint32Array;
  /** Where the input goes on after the last row. */
  readonly next: number;
  /** The rows that a limit cut short, ascending. */
  readonly cut: readonly number[];
  /** Some line ends with a CR, which its `ends` leaves out. */
  readonly hasCr: boolean;
}

export interface LineRules {
  readonly charset: Charset;
  readonly maxBytes: number;
  readonly maxCharacters?: number | undefined;
  readonly keepsCr: boolean;
}

/** Scanning is synchronous, so all scans share these, and each copies out only what it found. */
let starts: Uint32Array = new Uint32Array(1 << 15);
let ends: Uint32Array = new Uint32Array(1 << 15);

export function doubled(column: Uint32Array): Uint32Array {
  const larger = new Uint32Array(column.length * 2);
  larger.set(column);
  return larger;
}

function note(row: number, start: number, end: number): void {
  if (row === starts.length) [starts, ends] = [doubled(starts), doubled(ends)];
  starts[row] = start;
  ends[row] = end;
}

/** Notes lines for as long as they are short and end in a bare LF, as nearly all do, in a loop that V8 compiles early and well. */
function notePlainLines(bytes: Buffer, from: number, longest: number): number {
  const [knownStarts, knownEnds] = [starts, ends];
  let row = 0;
  for (let start = from; row < knownStarts.length; row++) {
    const end = bytes.indexOf(LF, start);
    if (end < 0 || end - start > longest || (end > start && bytes[end - 1] === CR)) break;
    knownStarts[row] = start;
    knownEnds[row] = end;
    start = end + 1;
  }
  return row;
}

/** Finds the lines from `from` on. What it decides about a line depends on that line's bytes alone. */
export function scanLines(bytes: Buffer, from: number, isEnd: boolean, rules: LineRules, block?: Block): Lines {
  const { charset, maxBytes, keepsCr } = rules;
  const surelyFits = Math.min(maxBytes, rules.maxCharacters ?? maxBytes);
  const unit = charset.newline.length;
  const cut: number[] = [];
  let count = unit === 1 ? notePlainLines(bytes, from, surelyFits) : 0;
  let start = count === 0 ? from : ends[count - 1]! + 1;
  let hasCr = false;
  for (;;) {
    const newline = charset.indexOfNewline(bytes, start);
    let end = newline;
    if (newline < 0) {
      // Until the line is finished, its last bytes may yet turn out to be a CR and part of a line feed.
      end = isEnd ? bytes.length : bytes.length - (2 * unit - 1);
    } else if (!keepsCr && newline > start && charset.isCrAt(bytes, newline - unit)) {
      end -= unit;
      hasCr = true;
    }
    while (end - start > surelyFits) {
      const boundary = endOfPiece(bytes, start, end, rules);
      if (boundary === end) break;
      cut.push(count);
      note(count++, start, boundary);
      start = boundary;
    }
    if (newline < 0) break;
    note(count++, start, end);
    start = newline + unit;
  }
  if (isEnd && start < bytes.length) {
    note(count++, start, bytes.length);
    start = bytes.length;
  }
  const copyOf = (column: Uint32Array): Uint32Array => {
    const copy = columnIn(block, count);
    copy.set(column.subarray(0, count));
    return copy;
  };
  return { starts: copyOf(starts), ends: copyOf(ends), next: start, cut, hasCr };
}

function endOfPiece(bytes: Buffer, start: number, end: number, rules: LineRules): number {
  const { charset, maxBytes, maxCharacters } = rules;
  const byBytes = end - start > maxBytes ? charset.boundaryBefore(bytes, start, start + maxBytes) : end;
  return maxCharacters ? charset.endOfCharacters(bytes, start, byBytes, maxCharacters) : byBytes;
}

/** Moves the first `count` lines together over their CRs. Returns their new starts, and corrects `lines.ends`. */
export function closeUp(bytes: Buffer, lines: Lines, count: number, newline: Buffer): Uint32Array {
  const moved = new Uint32Array(count);
  let filled = lines.starts[0]!;
  for (let row = 0; row < count; row++) {
    const start = lines.starts[row]!;
    const end = lines.ends[row]!;
    if (filled !== start) bytes.copyWithin(filled, start, end);
    moved[row] = filled;
    filled += end - start;
    lines.ends[row] = filled;
    const isTerminated = end < (row + 1 < lines.starts.length ? lines.starts[row + 1]! : lines.next);
    if (isTerminated) for (let index = 0; index < newline.length; index++) bytes[filled++] = newline[index]!;
  }
  return moved;
}
