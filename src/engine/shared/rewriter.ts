import { BodyText } from '../../formats/body-text.ts';
import type { JavaRegex } from '../../formats/java/regex.ts';
import { type Replacement, replacerOf } from '../../formats/java/replacement.ts';
import { type Charset, startsWithBom, UTF8 } from '../../formats/lines/charset.ts';
import { decodeLossless, encodeLossless } from '../../formats/lines/lossless.ts';
import { sieve } from '../../formats/sieve.ts';
import { Splicer } from '../../formats/splicer.ts';
import type { Interceptor } from '../interceptor.ts';

/** Replaces each match in the bodies, and no byte besides. `addsOnlyAscii` allows a faster way for bodies that are ASCII. */
export function rewriter(
  regex: JavaRegex,
  replacement: Replacement,
  charset: Charset,
  addsOnlyAscii: boolean,
): Interceptor {
  const keepsAscii = charset.newline.length === 1 && addsOnlyAscii;
  const replace = replacerOf(regex, replacement);
  const rewriteBytes = (body: Buffer): string | undefined => {
    const own = charset.byHead?.(body) ?? charset;
    const markBytes = charset.byHead && startsWithBom(body, own) ? own.bom.length : 0;
    const replaced = replace(decodeLossless(body.subarray(markBytes), own));
    if (replaced === undefined) return undefined;
    return body.toString('latin1', 0, markBytes) + encodeLossless(replaced, own).toString('latin1');
  };
  return (batch) => {
    const { starts, ends } = batch;
    const texts = new BodyText(batch);
    const splicer = new Splicer();
    const mayMatch = sieve(batch, charset === UTF8 ? regex.requiredText : '');
    const rewrite = (row: number): void => {
      const body = texts.readLatin1(row);
      if (keepsAscii && texts.isAscii) {
        for (let match = regex.firstMatch(body, true); match; match = regex.nextMatch(match, true)) {
          const start = starts[row]! + match.index;
          splicer.replace(start, start + match[0].length, replacement(match));
        }
      } else {
        const replaced = rewriteBytes(batch.body(row));
        if (replaced !== undefined) splicer.replace(starts[row]!, ends[row]!, replaced);
      }
    };
    for (let row = 0; row < batch.count; row++) {
      if (mayMatch(row)) rewrite(row);
      splicer.endBody();
    }
    return splicer.applyTo(batch);
  };
}
