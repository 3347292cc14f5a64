import type { JavaRegex } from './regex.ts';

/** Gives what replaces a match. */
export type Replacement = (match: RegExpExecArray) => string;
/** Replaces every match in a text. Returns `undefined` if there is none. */
export type Replacer = (text: string) => string | undefined;

/** Java's `replaceAll`. */
export function compileJavaReplacement(regex: JavaRegex, replacement: string): Replacer {
  return replacerOf(regex, replacementOf(regex, replacement));
}

/** A replacement that Java would refuse at the first match is refused here and now. */
export function replacementOf(regex: JavaRegex, replacement: string): Replacement {
  const pieces = parse(regex, replacement);
  return (match) => {
    let text = '';
    for (const piece of pieces) text += typeof piece === 'string' ? piece : (match[piece] ?? '');
    return text;
  };
}

export function replacerOf(regex: JavaRegex, replacement: Replacement): Replacer {
  return (text) => {
    let match = regex.firstMatch(text);
    if (!match) return undefined;
    let replaced = '';
    let copied = 0;
    for (; match; match = regex.nextMatch(match)) {
      replaced += text.slice(copied, match.index) + replacement(match);
      copied = match.index + match[0].length;
    }
    return replaced + text.slice(copied);
  };
}

/** Literal texts, and the slots of groups. */
function parse(regex: JavaRegex, replacement: string): (string | number)[] {
  const tokens = replacement.matchAll(/\\(.)|\$(\d+)|\$\{(\w+)\}|[^\\$]+|./gs);
  const pieces = [...tokens].flatMap(([token, escaped, digits, name]) => {
    if (digits) {
      // Further digits belong to the number for as long as it names a group.
      let length = 1;
      while (length < digits.length && Number(digits.slice(0, length + 1)) <= regex.groupCount) length++;
      return [regex.slotOf(Number(digits.slice(0, length))), digits.slice(length)];
    }
    if (name) {
      const group = regex.groupNames.get(name);
      if (group === undefined) throw new Error(`the regular expression has no group named "${name}"`);
      return [regex.slotOf(group)];
    }
    if (token === '$') throw new Error('a "$" must be followed by a group number or {name}, or follow a backslash');
    if (token === '\\') throw new Error('the replacement ends in a lone backslash');
    return [escaped ?? token];
  });
  return pieces.filter((piece) => piece !== '');
}
