import { LINE_ENDS } from './sets.ts';
import type { Node } from './tree.ts';

const anchor = (source: string, ascii?: string): Node => ({ kind: 'anchor', source, ascii });

export const TEXT_START: Node = { kind: 'anchor', source: '^', unended: '^' };
export const TEXT_END: Node = { kind: 'anchor', source: '$', unended: '$' };

/** Java sees no line end between a CR and its LF. */
const LINE_END = '\\r\\n|[\\r\\x85\\u2028\\u2029]|(?<!\\r)\\n';

/** `^` under `(?m)`, which never matches at the very end. */
export function lineStart(onlyLf: boolean): Node {
  return anchor(onlyLf ? '(?<=^|\\n)(?!$)' : `(?<=^|[${LINE_ENDS}])(?!$|(?<=\\r)\\n)`);
}

/** `$` under `(?m)`. */
export function lineEnd(onlyLf: boolean): Node {
  return anchor(`(?=$|${onlyLf ? '\\n' : LINE_END})`);
}

/** `$` and `\Z`, which also match before a line end that closes the text. */
export function lastLineEnd(onlyLf: boolean): Node {
  return { kind: 'anchor', source: `(?=(?:${onlyLf ? '\\n' : LINE_END})?$)`, unended: '$' };
}

// Unlike its `\w`, Java 17's `\b` knows the letters and digits of all scripts, and the accents that follow them.
const BASE = '[\\p{L}\\p{Nd}]';
const WORD_BEFORE = `_|${BASE}\\p{Mn}*`;
const WORD_AFTER = `_|${BASE}|\\p{Mn}(?<=${BASE}\\p{Mn}+)`;
const BOUNDARY = `(?<=${WORD_BEFORE})(?!${WORD_AFTER})|(?<!${WORD_BEFORE})(?=${WORD_AFTER})`;

export const WORD_BOUNDARY = anchor(`(?=${BOUNDARY})`, '\\b');
export const NO_WORD_BOUNDARY = anchor(`(?!${BOUNDARY})`, '\\B');
