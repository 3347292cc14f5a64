import { isUtf8 } from 'node:buffer';
import type { Column } from '../../core/table.ts';
import { BodyText } from '../body-text.ts';
import { BytePattern } from '../java/regex/byte-pattern.ts';
import type { JavaRegex } from '../java/regex.ts';
import type { Cells } from './cells.ts';
import type { Bodies, Cutter } from './records.ts';

const NO_MATCH = 'the body does not match the regular expression';

/** As in Hive's RegexSerDe, a group that takes no part in the match is NULL. */
export function regexCutter(columns: readonly Column[], pattern: JavaRegex): Cutter {
  if (pattern.groupCount !== columns.length) {
    throw new Error(`the regular expression has ${pattern.groupCount} groups for ${columns.length} columns`);
  }
  const slots = columns.map((_, column) => pattern.slotOf(column + 1));
  const overBytes = BytePattern.of(pattern.pattern);
  let current: Bodies | undefined;
  let texts: BodyText;
  let suitsAll = false;

  function cutText(bodies: Bodies, row: number, cells: Cells, firstCell: number): string | undefined {
    const text = texts.read(row);
    if (text.includes('\ufffd') && !isUtf8(bodies.bytes.subarray(bodies.starts[row], bodies.ends[row])))
      return 'the body is not UTF-8';
    const match = pattern.wholeMatch(text, texts.isAscii);
    if (!match) return NO_MATCH;
    for (let column = 0; column < slots.length; column++) {
      const group = match[slots[column]!];
      if (group !== undefined) cells.setText(firstCell + column, group);
    }
    return undefined;
  }

  return (bodies, row, cells, firstCell) => {
    if (bodies !== current) {
      current = bodies;
      texts = new BodyText(bodies);
      suitsAll = bodies.isUtf8 && Boolean(overBytes?.suits(bodies.bytes));
    }
    const latin1 = suitsAll ? texts.latin1Of(row) : texts.readLatin1(row);
    if (!overBytes || !(suitsAll || texts.isAscii)) return cutText(bodies, row, cells, firstCell);
    if (!overBytes.matches(latin1)) return NO_MATCH;
    const { edges } = overBytes;
    const base = bodies.starts[row]!;
    for (let column = 0, edge = 2; column < slots.length; column++, edge += 2) {
      if (edges[edge]! >= 0) cells.set(firstCell + column, base + edges[edge]!, base + edges[edge + 1]!);
    }
    return undefined;
  };
}
