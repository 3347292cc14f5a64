import type { Review } from '../../config/declaration.ts';
import { parseJsonPath } from '../../config/shared/json.ts';
import { messageOf } from '../../core/errors.ts';
import { escapeRegExp } from '../../core/regexp.ts';
import { compileJavaRegex } from '../../formats/java/regex.ts';

const CONDITIONS = ['contains', 'equals', 'regex'];
const OPTIONS = [...CONDITIONS, 'field', 'value'];

export interface Rule {
  readonly value: string;
  readonly field: readonly string[] | undefined;
  /** An ASCII text, perhaps empty, without which a body does not fit. */
  readonly requiredText: string;
  fits(text: string, isAscii: boolean): boolean;
}

interface RuleSettings {
  readonly rules: readonly string[];
  readonly 'rules.*': Readonly<Record<string, string>>;
}

/** What is wrong with them goes to `review`. */
export function rulesOf({ rules, 'rules.*': options }: RuleSettings, review?: Review): Rule[] {
  const known = new Set(rules.flatMap((name) => OPTIONS.map((option) => `${name}.${option}`)));
  for (const key of Object.keys(options).filter((each) => !known.has(each))) {
    review?.error(`rules.${key}`, 'belongs to no rule', `A rule that is listed in rules has ${OPTIONS.join(', ')}.`);
  }
  return rules.map((name) => {
    const compiled = <T>(option: string, compile: (text: string) => T): T | undefined => {
      const text = options[`${name}.${option}`];
      try {
        return text === undefined ? undefined : compile(text);
      } catch (error) {
        review?.error(`rules.${name}.${option}`, messageOf(error), 'Correct the value.');
        return undefined;
      }
    };
    if (![...CONDITIONS, 'field'].some((option) => `${name}.${option}` in options)) {
      review?.error('rules', `${name} has no condition`, `Give it rules.${name}.contains, equals, regex or field.`);
    }
    const equals = options[`${name}.equals`];
    // `includes` stops at every copy of the first character, which in JSON is many times slower.
    const contains = compiled('contains', (text) => new RegExp(escapeRegExp(text)));
    const regex = compiled('regex', compileJavaRegex);
    return {
      value: options[`${name}.value`] ?? name,
      field: compiled('field', parseJsonPath),
      requiredText: /[ -~]+/.exec(options[`${name}.contains`] ?? equals ?? regex?.requiredText ?? '')?.[0] ?? '',
      fits: (text, isAscii) =>
        (equals === undefined || text === equals) &&
        (contains === undefined || contains.test(text)) &&
        (regex === undefined || regex.find(text, isAscii)),
    };
  });
}
