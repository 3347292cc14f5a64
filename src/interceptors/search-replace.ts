import { isAscii } from 'node:buffer';
import { text } from '../config/property.ts';
import { javaRegex } from '../config/shared/java-regex.ts';
import { charset } from '../config/shared/lines.ts';
import { messageOf } from '../core/errors.ts';
import { defineInterceptor } from '../engine/interceptor.ts';
import { replacementOf } from '../formats/java/replacement.ts';

export default defineInterceptor({
  type: 'search_replace',
  aliases: ['org.apache.flume.interceptor.SearchAndReplaceInterceptor$Builder'],
  summary: 'Replaces every match of a regular expression in the body.',
  properties: {
    searchPattern: javaRegex().describe('A Java regex.'),
    replaceString: text()
      .default('')
      .describe(
        'What replaces a match. `$1` and `${name}` stand for groups; a backslash makes the next character literal.',
      ),
    charset: charset().prefault('UTF-8').describe('The charset of the bodies.'),
  },
  review({ searchPattern, replaceString, charset }, review) {
    try {
      replacementOf(searchPattern, replaceString);
    } catch (error) {
      const mend = 'Use $1 or ${name} for a group, and \\\\$ for a dollar sign.';
      review.error('replaceString', messageOf(error), mend);
    }
    if (!charset.decode(charset.encode(replaceString)).endsWith(replaceString)) {
      review.warn(
        'replaceString',
        `what ${charset.name} cannot hold is written as "?"`,
        'Set the charset of the bodies.',
      );
    }
  },
  async create({ searchPattern, replaceString, charset }) {
    const { rewriter } = await import('../engine/shared/rewriter.ts');
    const replacement = replacementOf(searchPattern, replaceString);
    return rewriter(searchPattern, replacement, charset, isAscii(Buffer.from(replaceString)));
  },
});
