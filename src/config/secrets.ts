import { escapeRegExp } from '../core/regexp.ts';

export const MASK = '****';
/** A shorter value is masked only where it stands alone, since `1` or `log` is also part of much else. */
const DISTINCTIVE_LENGTH = 6;
/** The password of Canal's sample config. Stars in place of every mention of Canal would only give it away. */
const PUBLISHED = 'canal';
const SECRET_PROPERTY = /(password|secret\.?(access\.?)?key|session\.?token)$/i;

/** The values of a config that nobody is shown: those of `secret()` properties and those from config filters. */
export class Secrets {
  readonly #values = new Set<string>();
  #patterns: (string | RegExp)[] | undefined;

  add(value: string): void {
    if (value === '' || value === PUBLISHED) return;
    // A message may quote the value in JSON's way.
    this.#values.add(value).add(JSON.stringify(value).slice(1, -1));
    this.#patterns = undefined;
  }

  /** Adds those of the `-D` options whose names say that they are secret. */
  addSystemProperties(properties: ReadonlyMap<string, string>): void {
    for (const [name, value] of properties) if (SECRET_PROPERTY.test(name)) this.add(value);
  }

  mask(text: string): string {
    // The longest first, since one secret may contain another.
    this.#patterns ??= [...this.#values].sort((a, b) => b.length - a.length).map(patternOf);
    return this.#patterns.reduce<string>((masked, pattern) => masked.replaceAll(pattern, MASK), text);
  }
}

function patternOf(value: string): string | RegExp {
  if (value.length >= DISTINCTIVE_LENGTH) return value;
  return new RegExp(`(?<![A-Za-z0-9])${escapeRegExp(value)}(?![A-Za-z0-9])`, 'g');
}
