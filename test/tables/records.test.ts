import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { batchOf } from '../../src/core/event.ts';
import { compileJavaRegex } from '../../src/formats/java/regex.ts';
import { ABSENT, JsonFields } from '../../src/formats/json-fields.ts';
import { vectorParser } from '../../src/formats/table/records.ts';
import { hiveTypeName, parseHiveType, parseSchema } from '../../src/formats/table/schema.ts';
import { readDate, writeDate } from '../../src/formats/table/times.ts';
import { tableVector } from '../../src/formats/table/vector.ts';
import { rowsOf } from '../../src/formats/table/vector-rows.ts';
import { parseBodies, recordsIn } from '../support/tables.ts';

/** Parses the bodies into text, and checks that parsing them into vectors agrees. */
function parse(schema, syntax, ...bodies) {
  const { rows, events, rejected } = parseBodies(parseSchema(schema), syntax, bodies);
  expect(events.count).toBe(rows.count);
  const reasons = [];
  const { table } = vectorParser(
    rows.columns,
    syntax,
    'parquet',
  )(batchOf(bodies.map((body) => ({ body }))), (unfit, reason) => reasons.push(...Array(unfit.count).fill(reason)));
  const ofText = tableVector(rows.columns);
  ofText.addRows(rows, 0, rows.count);
  expect([recordsIn(rowsOf(table)), reasons]).toEqual([
    recordsIn(rowsOf(ofText)),
    rejected.map(([, reason]) => reason),
  ]);
  return [...recordsIn(rows).map(Object.values), ...rejected.map(([, reason]) => reason)];
}

const JSON_RECORDS = { kind: 'json' };
const delimited = (options = {}) => ({ kind: 'delimited', delimiter: ',', ...options });

describe('schemas', () => {
  test.for([
    ['INTEGER', 'int'],
    ['Decimal', 'decimal(10,0)'],
    ['numeric( 38 , 38 )', 'decimal(38,38)'],
    ['double precision', 'double'],
    ['char(3)', 'varchar(3)'],
    ['TIMESTAMP WITH LOCAL TIME ZONE', 'timestamp with local time zone'],
    ['map<int, array<struct<a: date, `b ``c`:binary>>>', 'map<int,array<struct<a:date,`b ``c`:binary>>>'],
  ])('%s is %s', ([text, name]) => expect(hiveTypeName(parseHiveType(text))).toBe(name));

  test('columns may be pasted from a CREATE TABLE', () => {
    const names = parseSchema("`user id` BIGINT COMMENT 'it\\'s, a key',\r\n 名字 string,").map(({ name }) => name);
    expect(names).toEqual(['user id', '名字']);
  });

  test.for([
    ['id', 'expected a type after "id"'],
    ['id long', 'the type long is none of boolean,'],
    ['a int b int', 'expected a comma or the end after "a int", not "b"'],
    ['a int, A int', 'two columns named A'],
    ['a decimal(39,0)', 'the precision 39 is not from 1 to 38'],
    ['a decimal(3,4)', 'the scale 4 is not from 0 to 3'],
    ['a map<array<int>,int>', 'a map cannot have keys of the type array<int>'],
    [`a ${'array<'.repeat(100)}`, 'nested more than 32 deep'],
  ])('%s is refused', ([text, why]) => expect(() => parseSchema(text)).toThrow(why));
});

describe('values', () => {
  const cell = (type, text) => parse(`v ${type}`, delimited({ delimiter: '|' }), text)[0];

  test.for([
    ['int', ' -7 ', '-7'],
    ['int', '50.00', '50'],
    ['int', '', null],
    ['string', '', ''],
    ['string', '\\N', null],
    ['varchar(2)', '日志', '日志'],
    ['decimal(4,2)', '12.3400', '12.3400'],
    ['decimal(9,8)', '1e-7', '0.00000010'],
    ['timestamp', '2024-02-29T23:30:00,50-01:00', '2024-03-01 00:30:00.5'],
    ['timestamp', '2024-02-29T23:30:00Z', '2024-02-29 23:30:00'],
    ['timestamp', '2024-02-29', '2024-02-29 00:00:00'],
    ['binary', 'AP8K', 'AP8K'],
    ['array<int>', '[1, null, "2"]', ['1', null, '2']],
  ])('%s takes %j', ([type, text, value]) => expect(cell(type, text)).toEqual([value]));

  test.for([
    ['boolean', 'yes', '2', 'tru'],
    ['tinyint', '128', '-129', '-', '1.5', '0x1', '1 2'],
    ['int', '2147483648', '4294967296'],
    ['bigint', '9223372036854775808', '-9223372036854775809', '18446744073709551617'],
    ['float', '1e39'],
    ['double', '1e999', '0x10', '1.2.3', '.'],
    ['decimal(4,2)', '100', '1.234', 'NaN', '1e2', '.'],
    ['decimal(18,0)', '1000000000000000000'],
    ['varchar(2)', '日志a'],
    ['date', '2023-02-29', '1900-02-29', '0000-01-01', '2024-13-01', '2024-1-1', '20x4-01-01'],
    ['timestamp', '2024-01-01 24:00:00', '2024-01-01 00:00:00.1234567890', '1700000000000', '0001-01-01 00:00:00+01'],
    ['array<int>', '[1,]', '[1] 2', '["x"]', '{}', '[1'],
    ['map<int,int>', '{"a":1}', '{1:1}', '{"1"}'],
    ['struct<a:int>', '{"a":[]}', '[]'],
  ])('%s refuses what it cannot hold exactly', ([type, ...texts]) => {
    for (const text of texts) expect(cell(type, text), text).toBe(`the column v does not fit its type, ${type}`);
  });

  test('dates agree with those of JavaScript', () => {
    const [bytes, words] = [Buffer.alloc(10), new Int32Array(1)];
    const agrees = (days) =>
      writeDate(bytes, 0, days) === 10 &&
      `${bytes}` === new Date(days * 86_400_000).toISOString().slice(0, 10) &&
      readDate(bytes, 0, 10, words, 0) &&
      words[0] === days;
    fc.assert(fc.property(fc.integer({ min: -719_162, max: 2_932_896 }), agrees), { numRuns: 5000, seed: 1 });
  });
});

describe('records', () => {
  test('delimited ones may be CSV as a spreadsheet saves it', () => {
    const bodies = [
      '\ufeff1,"a,""b"""\r',
      '2,"\\N"',
      '\\N,\\N',
      '3',
      '4,a,b',
      '5,"open',
      Buffer.from('6,\xff', 'latin1'),
    ];
    expect(parse('n int, s string', delimited({ enclosure: '"' }), ...bodies)).toEqual([
      ['1', 'a,"b"'],
      ['2', '\\N'],
      [null, null],
      'the record has 1 fields, not 2',
      'the record has 3 fields, not 2',
      'an enclosed field does not end at a delimiter',
      'the column s is not UTF-8',
    ]);
  });

  test('fields can be named, skipped, escaped and missing', () => {
    const syntax = delimited({ delimiter: '||', escape: '\\', fields: ['S', '', 'n'], isRagged: true });
    expect(parse('n int, s string, other date', syntax, 'a\\||b||x||1||more', '\\N||x', 'N')).toEqual([
      ['1', 'a||b', null],
      [null, null, null],
      [null, 'N', null],
    ]);
  });

  test("nested fields may have Hive's separators", () => {
    const schema = 'm map<string,array<int>>, s struct<a:string,b:int>';
    expect(parse(schema, delimited({ separators: ';:/' }), 'x:1/2;y:\\N,"', ',a;1;2')).toEqual([
      [
        { x: ['1', '2'], y: null },
        { a: '"', b: null },
      ],
      'the column s does not fit its type, struct<a:string,b:int>',
    ]);
  });

  test('JSON ones go by name, in any case and order', () => {
    const bodies = [
      '{"N": 9007199254740993, "s": "\\u00e9\\n\\ud83d\\ude42", "b": "\\/w=="}',
      ' {"other": [{"n": 1}], "s": {"a": 1}, "n": "2"} ',
      '{"s": null}',
      '{"b": "?"}',
      '{"n": 1',
      '[]',
      '',
    ];
    expect(parse('n bigint, s string, b binary', JSON_RECORDS, ...bodies)).toEqual([
      ['9007199254740993', 'é\n🙂', '/w=='],
      ['2', '{"a": 1}', null],
      [null, null, null],
      'the column b is not base64',
      ...Array(3).fill('the body is not a JSON object'),
    ]);
  });

  test('cells that are rewritten may outgrow their batch', () => {
    const bodies = Array(200).fill('{"t":"2024-03-01","s":"\\t"}');
    expect(parse('t timestamp, s string', JSON_RECORDS, ...bodies)).toEqual(
      Array(200).fill(['2024-03-01 00:00:00', '\t']),
    );
  });

  test('fields of any length are split as String.split does', () => {
    const fields = fc.array(fc.string({ unit: fc.constantFrom(...'a-é+\0'), maxLength: 9 }), {
      minLength: 3,
      maxLength: 3,
    });
    const property = fc.property(fc.array(fields, { minLength: 1 }), (records) => {
      expect(parse('a string, b string, c string', delimited(), ...records.map(String))).toEqual(records);
    });
    fc.assert(property, { numRuns: 50, seed: 1 });
  });

  test('a regular expression has to match the whole body', () => {
    const syntax = { kind: 'regex', pattern: compileJavaRegex('(\\d+)(?: (\\S+))?') };
    expect(parse('n int, s string', syntax, '1 é', '2 b', '3', '4 a b')).toEqual([
      ['1', 'é'],
      ['2', 'b'],
      ['3', null],
      'the body does not match the regular expression',
    ]);
  });

  test('groups that are found in the bytes are those of the text', () => {
    const atoms = String.raw`a , é . \S [^,] [^a]* .* .+? \S+ \w* .{2} [^,]{0,2} [^,]*+ \b $ (?=.) (?!,) (?<=.) \p{L} \R`;
    const forms = ['(%)', '(%)', '%%', '%%%', '(?:%|%)', '(?:%)?', '(?:%){2}', '(?>%)', '(?=%)'];
    const { part } = fc.letrec((tie) => ({
      part: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(...atoms.split(' ')),
        fc
          .tuple(fc.constantFrom(...forms), tie('part'), tie('part'), tie('part'))
          .map(([form, ...parts]) => form.replaceAll('%', () => parts.pop())),
      ),
    }));
    const texts = (last) =>
      fc.array(fc.string({ unit: fc.constantFrom(...'aa,,é日🙂', last), maxLength: 5 }), { minLength: 20 });
    let matched = 0;
    const property = fc.property(
      part,
      part,
      fc.constantFrom(' ', ' ', '\u2028').chain(texts),
      (first, second, bodies) => {
        let pattern;
        let slots;
        try {
          pattern = compileJavaRegex(`${first}(${second})(.*)`);
          slots = Array.from({ length: pattern.groupCount }, (_, group) => pattern.slotOf(group + 1));
        } catch {
          return fc.pre(false);
        }
        const columns = slots.map((slot) => ({ name: `c${slot}`, type: { kind: 'string' } }));
        const matches = bodies.map((body) => pattern.wholeMatch(body)).filter(Boolean);
        matched += matches.length;
        const { rows } = parseBodies(columns, { kind: 'regex', pattern }, bodies);
        expect(recordsIn(rows).map(Object.values)).toEqual(
          matches.map((match) => slots.map((slot) => match[slot] ?? null)),
        );
      },
    );
    fc.assert(property, { numRuns: 150, seed: 1 });
    expect(matched).toBeGreaterThan(500);
  });
});

test('a name that was seen elsewhere in an object does not excuse a malformed one', () => {
  const fields = new JsonFields([['a']]);
  const scan = (text) => fields.scan(Buffer.from(text), 0, text.length);
  const good = [
    '{"a":1,"b":2}',
    '{"b":1,"a":2,"a": 3 }',
    '{ }',
    `{${Array.from({ length: 9000 }, (_, n) => `"k${n}":1`)}}`,
  ];
  const bad = ['{"b":1{"a":2}', '{,"a":1}', '{"a":1,"b":}', '{"a":1,"b":', '{"a":1,}', '{"a":1,"b":2', '{"a"'];
  for (const text of [...good, ...bad, ...good]) expect(scan(text), text).toBe(good.includes(text));
});

test('the JSON scanner takes what JSON.parse takes, and finds the same fields', () => {
  const fields = new JsonFields([['a'], ['b', 'a'], ['c', '1']]);
  const inner = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.record({ a: fc.jsonValue({ maxDepth: 1 }) }));
  const document = fc.dictionary(fc.constantFrom('a', 'b', 'c', 'ab', '"'), inner);
  const slip = fc.constantFrom('', '', ...'",:{}[]0-.e\\ ');
  const property = fc.property(document, fc.nat(), fc.nat(1), slip, (value, at, dropped, added) => {
    const clean = JSON.stringify(value);
    const text = clean.slice(0, at % clean.length) + added + clean.slice((at % clean.length) + dropped);
    const bytes = Buffer.from(`${text}"}]1`);
    const isValid = fields.scan(bytes, 0, bytes.length - 4);
    if (!isValid) return void expect(() => JSON.parse(text)).toThrow();
    const found = (index) =>
      fields.starts[index] === ABSENT
        ? undefined
        : JSON.parse(bytes.toString('utf8', fields.starts[index], fields.ends[index]));
    const { a, b, c } = JSON.parse(text);
    expect([0, 1, 2].map(found)).toEqual([a, b?.a, typeof c === 'object' ? c?.[1] : undefined]);
  });
  fc.assert(property, { numRuns: 400, seed: 1 });
});
