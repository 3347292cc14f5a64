/** The small languages in which Canal's files name tables, topics and partitions. */
import { compileJavaRegex } from '../../java/regex.ts';

export const EVERY_TABLE = '.*\\..*';
const ONE_NAME = /^[\p{L}\d_-]+\\?\.[\p{L}\d_-]+$/u;

type Matcher = (name: string) => boolean;

/** Splits at commas, but not at one in brackets, as in `\d{1,3}`. */
function splitPatterns(list: string, separators = ','): string[] {
  const patterns = [''];
  let depth = 0;
  for (const [token] of list.matchAll(/\\.|./gs)) {
    if ('([{'.includes(token)) depth++;
    else if (')]}'.includes(token)) depth = Math.max(0, depth - 1);
    if (separators.includes(token) && depth === 0) patterns.push('');
    else patterns[patterns.length - 1] += token;
  }
  return patterns.map((pattern) => pattern.trim()).filter(Boolean);
}

/** One Java regex for a filter: a list of patterns, each for a whole name in any case. */
export function filterPattern(list: string): string {
  return `(?is)${splitPatterns(list).join('|')}`;
}

export function compileFilter(list: string): Matcher {
  const regex = compileJavaRegex(filterPattern(list));
  return (name) => regex.matchesWhole(name.toLowerCase());
}

/**
 * The patterns of a filter that may match tables which `captured` does not. A pattern is sure not to only if it is one
 * of those, or one name that they match, or begins like one that ends in `.*`.
 */
export function excessOver(captured: string): (list: string) => string[] {
  const inLowerCase = (pattern: string): string =>
    pattern.replace(/\\.|[A-Z]/gs, (found) => (found.length === 1 ? found.toLowerCase() : found));
  const known = splitPatterns(captured, ',|').map(inLowerCase);
  if (known.includes(EVERY_TABLE)) return () => [];
  const beginnings = known.filter((pattern) => /(?<!\\)\.\*$/.test(pattern)).map((pattern) => pattern.slice(0, -2));
  const isCaptured = compileFilter(captured);
  const isWithin = (pattern: string): boolean =>
    known.includes(pattern) ||
    (ONE_NAME.test(pattern) && isCaptured(pattern.replace('\\', ''))) ||
    beginnings.some((beginning) => pattern.startsWith(beginning) && !/^[*+?{]/.test(pattern.slice(beginning.length)));
  return (list) => splitPatterns(list, ',|').filter((pattern) => !isWithin(inLowerCase(pattern)));
}

const isPattern = (text: string): boolean => /[*?+|(){}[\]\\$^]/.test(text);
const rulesIn = (list: string): string[] => splitPatterns(list.replaceAll(';', ','));

/** In a name with nothing else special, a dot is just a dot. */
function matcherOf(text: string): Matcher {
  return isPattern(text) ? compileFilter(text) : (name) => name.toLowerCase() === text.toLowerCase();
}

function splitAt(rule: string, colon: number): [string, string] {
  return [rule.slice(0, colon).trim(), rule.slice(colon + 1).trim()];
}

export type TopicRules = (database: string, table: string) => string | undefined;

/** `topic:pattern`, or a bare pattern whose topic is the name that it matched. Rules for tables go before those for databases. */
export function parseTopicRules(list: string): TopicRules {
  const rules = rulesIn(list).map((rule) => {
    const [topic, pattern] = rule.includes(':') ? splitAt(rule, rule.indexOf(':')) : [undefined, rule];
    return { topic, matches: matcherOf(pattern), isForTables: pattern.includes(isPattern(pattern) ? '\\.' : '.') };
  });
  const find = (name: string): string | undefined => {
    const rule = rules.find(({ isForTables, matches }) => isForTables === name.includes('.') && matches(name));
    return rule && (rule.topic ?? name.toLowerCase());
  };
  return (database, table) => find(`${database}.${table}`) ?? find(database);
}

export type HashRule = 'table' | 'key' | readonly string[];
export type HashRules = (qualifiedName: string) => HashRule | undefined;

/** `pattern:a^b` hashes those columns, `pattern:$pk$` the primary key, and a bare pattern the table's name. */
export function parseHashRules(list: string): HashRules {
  const rules = rulesIn(list).map((rule): [Matcher, HashRule] => {
    if (!rule.includes(':')) return [matcherOf(rule), 'table'];
    const [pattern, columns] = splitAt(rule, rule.lastIndexOf(':'));
    return [matcherOf(pattern), columns.toLowerCase() === '$pk$' ? 'key' : columns.split('^').filter(Boolean)];
  });
  return (name) => rules.find(([matches]) => matches(name))?.[1];
}

export type PartitionCounts = (topic: string) => number | undefined;

export function parsePartitionCounts(list: string): PartitionCounts {
  const rules = rulesIn(list).map((rule): [Matcher, number] => {
    if (!/.:\s*0*[1-9]\d{0,8}$/.test(rule)) throw new Error('expected topics with their partitions, such as orders:4');
    const [pattern, count] = splitAt(rule, rule.lastIndexOf(':'));
    return [matcherOf(pattern), Number(count)];
  });
  return (topic) => rules.find(([matches]) => matches(topic))?.[1];
}
