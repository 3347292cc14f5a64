import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { batchOf } from '../../../src/core/event.ts';
import { javaDateFormat } from '../../../src/formats/java/date-format.ts';
import { jodaParser } from '../../../src/formats/java/joda-parser.ts';
import { compileJavaRegex } from '../../../src/formats/java/regex.ts';
import { compileJavaReplacement } from '../../../src/formats/java/replacement.ts';
import { javaTimeZone, setDefaultTimeZone } from '../../../src/formats/java/time-zone.ts';
import { PathTemplate } from '../../../src/formats/path-template.ts';
import { interceptor } from '../../dialects/interceptor.ts';
import { startOracle } from './oracle.ts';
import { AWKWARD, MALFORMED, randomPatterns, randomTexts, TEXTS } from './patterns.ts';

const DEFAULT_ZONE = 'America/Chicago';
const PATTERN_COUNT = Number(process.env.PATTERNS ?? 6000);

setDefaultTimeZone(DEFAULT_ZONE);
const java = startOracle(DEFAULT_ZONE);
afterAll(() => java.stop());

function orNull(work) {
  try {
    return work() ?? null;
  } catch {
    return null;
  }
}

/** Expects `ours` to answer each question as Java does, and returns Java's answers. */
async function compare(op, questions, ours, view = (answer) => answer) {
  const answers = await java.ask(questions.map((question) => ({ op, ...question })));
  const differences = questions
    .map((question, index) => ({ question, java: view(answers[index], question), ours: ours(question) }))
    .filter(({ java, ours }) => JSON.stringify(java) !== JSON.stringify(ours));
  const oneForEachPattern = new Map(differences.map((each) => [each.question.pattern, JSON.stringify(each)]));
  expect([...oneForEachPattern.values()].sort((a, b) => a.length - b.length).slice(0, 20)).toEqual([]);
  return answers;
}

describe('regular expressions', () => {
  /** The groups that the translation refuses to give are left out on both sides. */
  function compareMatches(patterns, textsOf) {
    const regexes = new Map(patterns.map((pattern) => [pattern, compileJavaRegex(pattern)]));
    const slotsOf = (regex) =>
      Array.from({ length: regex.groupCount + 1 }, (_, group) => orNull(() => regex.slotOf(group)));
    const slots = new Map([...regexes].map(([pattern, regex]) => [pattern, slotsOf(regex)]));
    const questions = patterns.flatMap((pattern) =>
      textsOf(pattern).map((text, index) => ({ pattern, text, isAscii: index % 3 > 0 && /^\p{ASCII}*$/u.test(text) })),
    );
    const ours = ({ pattern, text, isAscii }) => {
      const regex = regexes.get(pattern);
      const matches = [];
      for (let match = regex.firstMatch(text, isAscii); match; match = regex.nextMatch(match, isAscii)) {
        matches.push([match.index, ...slots.get(pattern).map((slot) => match[slot])]);
      }
      return [regex.matchesWhole(text, isAscii), regex.find(text, isAscii), matches];
    };
    return compare('match', questions, ours, (answer, { pattern }) => {
      const given = ([start, ...groups]) => [
        start,
        ...groups.map((text, group) => (slots.get(pattern)[group] === null ? null : text)),
      ];
      return answer && [answer.whole, answer.matches.length > 0, answer.matches.map(given)];
    });
  }

  test('awkward patterns match as in Java', () => compareMatches(AWKWARD, () => TEXTS));

  test('a character beyond the basic plane is one character', () =>
    compareMatches(['^.$', '[^a]', '\\S\\W?', '😀+', '\\ud83d\\ude00', '[😀-😏]{2}', '\\x{1F600}', '\\p{So}'], () => [
      '😀',
      'a😀😀b',
    ]));

  test('malformed patterns are refused by both', async () => {
    const questions = MALFORMED.map((pattern) => ({ pattern, text: '' }));
    const answers = await compare('match', questions, ({ pattern }) => orNull(() => compileJavaRegex(pattern)));
    expect(new Set(answers)).toEqual(new Set([null]));
  });

  test('a random pattern is refused, or matches as in Java', async () => {
    const accepted = fc
      .sample(randomPatterns, PATTERN_COUNT)
      .filter((pattern) => orNull(() => compileJavaRegex(pattern)));
    expect(accepted.length).toBeGreaterThan(PATTERN_COUNT / 2);
    const texts = fc.sample(randomTexts, 5000);
    let next = 0;
    await compareMatches(accepted, () => Array.from({ length: 12 }, () => texts[next++ % texts.length]));
  });

  test('replacements and splits are as in Java', async () => {
    const token = fc.constantFrom(
      '$0',
      '$1',
      '$2',
      '$3',
      '$',
      '${x}',
      '${y}',
      '\\',
      '\\$',
      '$&',
      '0',
      '1',
      'n',
      'é',
      '{',
    );
    const replacements = fc.sample(fc.array(token, { maxLength: 3 }), 400).map((tokens) => tokens.join(''));
    const patterns = ['(?<x>a)(b)?', 'a*', '(?>(a))(.)', `(a)${'()'.repeat(9)}(b)`];
    const questions = patterns.flatMap((pattern) =>
      replacements.map((replacement) => ({ pattern, replacement, text: 'ab aac' })),
    );
    await compare('replace', questions, ({ pattern, replacement, text }) =>
      orNull(() => compileJavaReplacement(compileJavaRegex(pattern), replacement)(text)),
    );
    const splits = ['\\s*,\\s*', ',', '', '\\s*'].flatMap((pattern) =>
      ['', 'a', ',', ',a , b,,', ' a b'].map((text) => ({ pattern, text })),
    );
    await compare('split', splits, ({ pattern, text }) => compileJavaRegex(pattern).split(text));
  });
});

const ZONES = ['UTC', 'America/New_York', 'Europe/London', 'Asia/Kathmandu', 'Australia/Lord_Howe', 'America/St_Johns'];
const CLOCK_CHANGES = [
  '2015-03-08T07:00Z',
  '2015-11-01T06:00Z',
  '2015-03-29T01:00Z',
  '2015-10-25T01:00Z',
  '2015-04-04T15:00Z',
  '2015-10-03T15:30Z',
  '2016-01-01T00:00Z',
];
const instants = fc.oneof(
  fc.noBias(fc.integer({ min: 1, max: Date.UTC(2037, 0) })),
  fc
    .tuple(fc.constantFrom(...CLOCK_CHANGES), fc.integer({ min: -8_000_000, max: 8_000_000 }))
    .map(([change, shift]) => Date.parse(change) + shift),
);

describe('times', () => {
  const format = ({ pattern, zone, instant }) => orNull(() => javaDateFormat(pattern, javaTimeZone(zone))(instant));

  test("each of Java's zone ids has Java's offsets", async () => {
    const [ids] = await java.ask([{ op: 'zones' }]);
    expect(ids.length).toBeGreaterThan(500);
    const zones = [...ids, 'GMT+8', 'GMT+08', 'GMT-0330', 'GMT+5:45', 'GMT+530', 'GMT+08:00', 'GMT-23:59'];
    const questions = zones.flatMap((zone) =>
      [0, 6].map((month) => ({ pattern: 'Z', zone, instant: Date.UTC(2015, month) })),
    );
    await compare('format', questions, format);
  });

  test('dates are formatted as by SimpleDateFormat', async () => {
    const pattern = fc.constantFrom(
      "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
      "y yy YYYY M MMM MMMM d D u E EEEE 'o''clock' ''",
      'k K h a S X XX Z',
    );
    await compare(
      'format',
      fc.sample(fc.record({ pattern, zone: fc.constantFrom(...ZONES), instant: instants }), 1500),
      format,
    );
  });

  test('times are parsed, or refused, as by Joda', async () => {
    const patterns = [
      'dd/MMM/yyyy:HH:mm:ss Z',
      "yyyy-MM-dd'T'HH:mm:ss.SSSZZ",
      'yyyy-MM-dd HH:mm:ss,SSS',
      'yyyy-MM-dd HH:mm',
      'yyMMdd HHmmss',
      'yyyyMMddHHmmssSSS',
      'M/d/yy h:mm:ss a',
      'MMMM d, YYYY K:m a',
      'yyyy.DDD kk',
      'yyyy-MM',
      'HH:mm:ss.SSSSSS',
      'yyyy年MM月dd日 H时',
    ];
    const sample = fc.record({
      pattern: fc.constantFrom(...patterns),
      zone: fc.constantFrom(...ZONES),
      writtenIn: fc.constantFrom(...ZONES),
      instant: instants,
      slip: fc.option(fc.tuple(fc.noBias(fc.nat(28)), fc.constantFrom('', '0', '3', '9', '12', ' ', 'x', 't')), {
        freq: 2,
      }),
    });
    const written = fc.sample(sample, 8000).map(({ pattern, zone, writtenIn, instant, slip }) => {
      const text = format({ pattern: pattern.replace('ZZ', 'XXX'), zone: writtenIn, instant });
      return {
        pattern,
        zone,
        whole: text,
        text: slip ? text.slice(0, slip[0]) + slip[1] + text.slice(slip[0] + 1) : text,
      };
    });
    const named = [
      [
        'EEE MMM dd HH:mm:ss yyyy',
        'Sun Dec 04 04:47:44 2005',
        'SUNDAY december 4 4:47:44 2005',
        'Sun dEc 04 04:47:44 2005',
      ],
      ['yyyy-MM-dd HH z', '2015-07-01 10 EST', '2015-01-01 10 PDT', '2015-01-01 10 UTC', '2015-01-01 10 CET'],
      ['yyyy-MM-dd HH ZZZ', '2015-07-01 10 Asia/Tokyo', '2015-07-01 10 Etc/GMT+5', '2015-07-01 10 Mars/Olympus'],
    ].flatMap(([pattern, ...texts]) => texts.map((text) => ({ pattern, text, zone: 'UTC' })));
    // Outside these years the two zone databases part.
    const modern = (instant) => (instant > -1e9 && instant < Date.UTC(2100, 0) ? instant : null);
    const parse = ({ pattern, zone, text, whole = text }) => {
      const parser = jodaParser(pattern, javaTimeZone(zone), Date.now);
      // A parser remembers the last minute, so it sees the text before the slip first.
      parser(whole);
      return modern(parser(text));
    };
    const answers = await compare('parse', [...written, ...named], parse, modern);
    expect(answers.filter(Boolean).length).toBeGreaterThan(4000);
  });
});

test("paths are expanded as by Flume's BucketPath", async () => {
  const letters = [...'aAbBcdDeHIjklmMnpsStyYz%q1_'].map((letter) => `%${letter}`);
  const templates = [
    letters.join('|'),
    '/%Y/%m/%d/%H%M%z',
    '/%s',
    '/%{a}/%{b.c-d}%{absent}/%H',
    '%/% %{}%{a b}%[]%é%%Y%',
  ];
  const sample = fc.record({
    pattern: fc.constantFrom(...templates),
    zone: fc.constantFrom(...ZONES, 'PST', 'GMT+8'),
    unit: fc.constantFrom('second', 'minute', 'hour'),
    round: fc.constantFrom(0, 1, 2, 7, 10, 24),
    headers: fc.record({
      timestamp: instants.map(String),
      a: fc.constantFrom('', 'x/y', '$1\\%Y', '日志'),
      'b.c-d': fc.constant('v'),
    }),
  });
  // Templates are used again, so that what they remember is tested too.
  const made = new Map();
  await compare('path', fc.sample(sample, 8000), ({ pattern, zone, unit, round, headers }) => {
    const key = [pattern, zone, unit, round].join();
    const options = {
      zone: javaTimeZone(zone),
      rounding: round ? { unit, value: round } : undefined,
      useLocalTime: false,
    };
    if (!made.has(key)) made.set(key, new PathTemplate(pattern, options));
    const [part] = made.get(key).split(batchOf([{ headers, body: '' }]), 0, () => {});
    return part?.[0];
  });
});

describe("interceptors do as Flume's", () => {
  const events = TEXTS.map((text, index) => ({
    body: Buffer.from(text),
    headers: [{}, { key: 'own', a: '1', ab: '2' }, { timestamp: '5', first: 'own', second: 'own', 'b c': '3' }][
      index % 3
    ],
  }));
  const two = { serializers: 's1 s2', 'serializers.s1.name': 'first', 'serializers.s2.name': 'second' };
  const time = (pattern) => ({
    serializers: 's',
    'serializers.s.name': 'timestamp',
    'serializers.s.type': 'org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer',
    'serializers.s.pattern': pattern,
  });

  test.each([
    ['static', {}],
    ['static', { key: 'a', value: 'é', preserveExisting: 'false' }],
    ['remove_header', { withName: 'key', fromList: 'first , b c' }],
    ['remove_header', { matching: 'a|s.*', fromList: 'key;first', fromListSeparator: ';' }],
    ['regex_filter', {}],
    ['regex_filter', { regex: '(?i).*b\\b.*' }],
    ['regex_filter', { regex: '^.$|日', excludeEvents: 'true' }],
    ['regex_extractor', { regex: '(\\p{L}+)(\\s)?(.)?', ...two }],
    ['regex_extractor', { regex: '(b+)', ...two }],
    ['regex_extractor', { regex: '\\[([^]]+)]', ...time('dd/MMM/yyyy:HH:mm:ss Z') }],
    ['regex_extractor', { regex: '^(\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d)', ...time('yyyy-MM-dd HH:mm') }],
    ['search_replace', { searchPattern: '\\s+' }],
    ['search_replace', { searchPattern: '(\\w)(\\W)|$', replaceString: '$2é\\$$1' }],
    ['search_replace', { searchPattern: '[^a]', replaceString: '<$0>', charset: 'ISO-8859-1' }],
  ])('%s %j', async (type, properties) => {
    const questions = events.map(({ body, headers }) => ({
      op: 'intercept',
      type,
      properties,
      headers,
      body: body.toString('hex'),
    }));
    const passed = (await interceptor(type, properties))(events).events;
    expect(passed.map(({ headers, body }) => ({ headers, body: body.toString('hex') }))).toEqual(
      (await java.ask(questions)).flat(),
    );
  });
});
