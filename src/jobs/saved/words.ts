/** A saved command line, as words. */
import { MASK } from '../../config/secrets.ts';
import { FatalError } from '../../core/errors.ts';
import { Arguments, type Flags } from '../sqoop/arguments.ts';

/** Sqoop's setting. */
const RECORD_PASSWORD = 'sqoop.metastore.client.record.password';
const PASSWORD_FLAGS = ['password', 'password-file', 'P'];

interface Parts {
  /** The flags, by their long names. */
  readonly given: Map<string, string>;
  readonly properties: Map<string, string>;
  readonly rest: readonly string[];
}

function partsOf(flags: Flags, words: readonly string[]): Parts {
  const args = new Arguments(flags, words);
  const given = Object.keys(flags).flatMap((name) => (args.has(name) ? [[name, args.text(name)!] as const] : []));
  return { given: new Map(given), properties: args.properties, rest: args.rest };
}

function wordsOf(flags: Flags, { given, properties, rest }: Parts): string[] {
  return [
    ...[...properties].map(([name, value]) => `-D${name}=${value}`),
    ...[...given].map(([name, value]) => (flags[name]!.value ? `--${name}=${value}` : `--${name}`)),
    ...(rest.length > 0 ? ['--', ...rest] : []),
  ];
}

/** A password is kept only if the user says so. Otherwise each run asks for it. */
export function wordsToSave(
  flags: Flags,
  words: readonly string[],
  settings: ReadonlyMap<string, string>,
  isScheduled: boolean,
): string[] {
  const parts = partsOf(flags, [...[...settings].map((setting) => `-D${setting.join('=')}`), ...words]);
  if (parts.properties.get(RECORD_PASSWORD)?.toLowerCase() !== 'true' && parts.given.delete('password'))
    parts.given.set('P', '');
  if (isScheduled && parts.given.has('P')) {
    throw new FatalError(
      `nobody can be asked for the password of a scheduled job: use --password-file, or --password with -D ${RECORD_PASSWORD}=true`,
    );
  }
  return wordsOf(flags, parts);
}

/** What is given with `--exec` wins, for that run. */
export function overridden(flags: Flags, saved: readonly string[], words: readonly string[]) {
  const [old, given] = [partsOf(flags, saved), partsOf(flags, words)];
  if (PASSWORD_FLAGS.some((name) => given.given.has(name))) for (const name of PASSWORD_FLAGS) old.given.delete(name);
  const joined = {
    given: new Map([...old.given, ...given.given]),
    properties: new Map([...old.properties, ...given.properties]),
    rest: given.rest.length > 0 ? given.rest : old.rest,
  };
  return { words: wordsOf(flags, joined), settings: joined.properties, lastValue: given.given.get('last-value') };
}

/** A line for each flag, without passwords. */
export function shownWords(flags: Flags, words: readonly string[]): string[] {
  const { given, properties, rest } = partsOf(flags, words);
  const shown = (name: string, value: string): string => {
    if (/(password|secret\.?(access\.?)?key|token)$/i.test(name) && name !== RECORD_PASSWORD) return MASK;
    if (name !== 'connect') return value === '' && !flags[name]?.value ? 'true' : value;
    return value.replace(/(password=)[^&]*/gi, `$1${MASK}`).replace(/(\/\/[^:@/]*:)[^/]*@/, `$1${MASK}@`);
  };
  const pairs = [...given, ...properties, ...(rest.length > 0 ? [['--', rest.join(' ')] as const] : [])];
  return pairs.map(([name, value]) => `${name} = ${shown(name, value)}`);
}
