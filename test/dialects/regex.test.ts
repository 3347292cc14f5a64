import { describe, expect, test } from 'vitest';
import { batchOf } from '../../src/core/event.ts';
import { BodyText } from '../../src/formats/body-text.ts';
import { compileJavaRegex } from '../../src/formats/java/regex.ts';
import { compileJavaReplacement } from '../../src/formats/java/replacement.ts';

describe('a Java regex', () => {
  test.each([
    ['a$', 'a\r\n', true],
    ['\\s', '\u00a0', false],
    ['^.$', '😀', true],
    ['^.$', '\u0085', false],
    ['\\Q1+1\\E', '1+1', true],
    ['(?i)é', 'É', false],
    ['a(?i)b', 'aB', true],
    ['a*+a', 'aaa', false],
    ['[a-z&&[^b]]', 'b', false],
    ['\\p{Alpha}', 'é', false],
    ['\\bERROR', '日ERROR', false],
  ])('%s is found in %j: %s', (pattern, text, isFound) => {
    expect(compileJavaRegex(pattern).find(text)).toBe(isFound);
  });

  test.each([
    ['^(\\w+ ?)+$', `${'word'.repeat(50)}!`],
    ['(a+)+b', 'a'.repeat(200)],
    ['.*=(\\d+,?)+;', `x=${'1'.repeat(200)}`],
    ['^(\\S+\\s?)+\\.$', '日志😀'.repeat(60)],
    ['\\b(x|xx)+y', 'x'.repeat(200)],
  ])('%s does not backtrack for ever on a text that almost matches', (pattern, text) => {
    const regex = compileJavaRegex(pattern);
    expect([regex.find(text), regex.firstMatch(text), regex.matchesWhole(text)]).toEqual([false, null, false]);
  });

  test('finds the match that lies behind too much backtracking', () => {
    const replace = compileJavaReplacement(compileJavaRegex('((?:a+)+)b'), '<$1>');
    expect(replace(`${'a'.repeat(200)}é aab`)).toBe(`${'a'.repeat(200)}é <aa>`);
  });

  test('matches a whole text only to its very end', () => {
    const regex = compileJavaRegex('a|.*\\.log$');
    expect(['x.log', 'x.log\n', 'x.log.1', 'ab'].map((text) => regex.matchesWhole(text))).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });

  test.each([
    ['*.log', /nothing to repeat.* before "\*\.log"/],
    ['{"a"', /missing backslash/],
    ['(a', /unclosed group/],
    ['\\G', /\\G cannot be matched exactly as Java does/],
    ['(?iu)é', /\(\?iu\)/],
    ['(a)?\\1', /may not have matched/],
    ['(|a)*', /can be empty/],
    ['(?<=a+)b', /unlimited length/],
  ])('%s is refused with the cause', (pattern, cause) => {
    expect(() => compileJavaRegex(pattern)).toThrow(cause);
  });

  test('with a group that JavaScript captures differently is refused only where the group is read', () => {
    const regex = compileJavaRegex('(?:(a)|b)+');
    expect(compileJavaReplacement(regex, '<$0>')('ab')).toBe('<ab>');
    expect(() => compileJavaReplacement(regex, '$1')).toThrow(/group 1 .* inside a repeated group/);
  });

  test('never matches between the halves of a character', () => {
    expect(compileJavaReplacement(compileJavaRegex('(?!a)'), '-')('😀é😀')).toBe('-😀-é-😀-');
  });

  // Tried from every position, each of these would take hours.
  test.each(['.*ERROR.*', '.+ERROR.+', '(.*?)ERROR', '(\\w+)=(\\d+)'])('%s passes over a huge line', (pattern) => {
    const [regex, line] = [compileJavaRegex(pattern), 'a'.repeat(4 << 20)];
    expect([regex.find(line, true), regex.firstMatch(line, true)]).toEqual([false, null]);
  });
});

test('bodies read as text, in any order and of any length', () => {
  const texts = Array.from(
    { length: 600 },
    (_, row) => 'x'.repeat(row === 300 ? 50_000 : row) + (row % 97 ? '' : 'é日'),
  );
  const bodies = new BodyText(batchOf(texts.map((body) => ({ body }))));
  for (const row of [...texts.keys(), 5, 599, 0]) {
    expect([bodies.read(row), bodies.isAscii]).toEqual([texts[row], row % 97 > 0]);
  }
});
