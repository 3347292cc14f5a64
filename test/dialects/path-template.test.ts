import fc from 'fast-check';
import { expect, test } from 'vitest';
import { batchOf, eventsOf } from '../../src/core/event.ts';
import { javaTimeZone } from '../../src/formats/java/time-zone.ts';
import { PathTemplate } from '../../src/formats/path-template.ts';

const TIME = Date.parse('2005-03-03T23:05:25.678Z');
const templateOf = (text, options) =>
  new PathTemplate(text, { zone: javaTimeZone('UTC'), useLocalTime: false, ...options });

/** The rows of each path, and of each reason for a rejection. */
function split(template, headers) {
  const rowsOf = (batch) => eventsOf(batch).map(({ body }) => Number(body));
  const rejected = {};
  const batch = batchOf(headers.map((own, row) => ({ headers: own, body: String(row) })));
  const groups = template.split(batch, TIME, (events, reason) => {
    rejected[reason] = rowsOf(events);
  });
  return { paths: Object.fromEntries([...groups].map(([path, events]) => [path, rowsOf(events)])), rejected };
}

test.each([
  ['/%Y/%m/%d/%H%M%S', {}, '/2005/03/03/230525'],
  ['%c %z %s %t', { zone: javaTimeZone('GMT+8') }, 'Fri Mar 4 07:05:25 2005 +0800 1109891125 1109891125678'],
  ['%H%M%S %t', { rounding: { unit: 'minute', value: 3 } }, '230300 1109891125678'],
  ['%d %H', { rounding: { unit: 'hour', value: 6 }, zone: javaTimeZone('Asia/Kolkata') }, '04 00'],
  ['100%% %q %-%{absent}', {}, '100%  %-'],
])('%s with %j', (text, options, path) => {
  expect(split(templateOf(text, options), [{ timestamp: String(TIME) }]).paths).toEqual({ [path]: [0] });
  expect(split(templateOf(text, { ...options, useLocalTime: true }), [{}]).paths).toEqual({ [path]: [0] });
});

test('a template says what it needs', () => {
  expect(templateOf('%{a}/%H/%{b}%{a}')).toMatchObject({ needsTimestamp: true, headerNames: ['a', 'b'] });
  expect(templateOf('%H', { useLocalTime: true }).needsTimestamp).toBe(false);
  expect(templateOf('%%/%{a}').needsTimestamp).toBe(false);
});

test('a bad template is refused', () => {
  expect(() => templateOf('%[host]')).toThrow(/%\[localhost\]/);
  expect(() => templateOf('%H', { rounding: { unit: 'hour', value: 25 } })).toThrow(/1 to 24/);
});

test('a batch whose headers are constant is passed on as it is', () => {
  const batch = batchOf([{ body: 'a' }, { body: 'b' }]).withHeader('timestamp', '0');
  expect(new Map(templateOf('%Y').split(batch, 0, () => {})).get('1970')).toBe(batch);
});

test('events without a usable timestamp are rejected, and only they', () => {
  const stamps = ['0', '1.5', '', ' 1', '1e3', '1700000000000000000', '-1'];
  expect(split(templateOf('%Y'), [...stamps.map((timestamp) => ({ timestamp })), {}])).toEqual({
    paths: { 1970: [0], 1969: [6] },
    rejected: {
      'the timestamp header is not a time in whole milliseconds': [1, 2, 3, 4, 5],
      'the path needs a timestamp header, and the event has none': [7],
    },
  });
});

test.each(
  [
    ['/logs/%{a}', '../etc', /"\.\."/],
    ['/logs/%{a}/x', 'b/..', /"\.\."/],
    ['/logs/%{a}%{a}', '.', /"\.\."/],
    ['/logs/.%{a}./x', '', /"\.\."/],
    ['../logs/%{a}', '..', /"\.\."/],
    ['/logs/%{a}', 'b\0', /control character/],
    ['/logs/%{a}', 'b\nc', /control character/],
    ['/logs/%{a}', '日'.repeat(67), /name longer than 200 bytes/],
    ['/logs/%{a}', 'b/'.repeat(500_000), /path longer than 3000 bytes/],
  ].map(([text, value, reason], index) => ({ text, value, reason, index })),
)('unsafe value $index in $text is rejected', ({ text, value, reason }) => {
  const { paths, rejected } = split(templateOf(text), [{ a: value }, { a: 'fine' }]);
  expect(Object.values(paths)).toEqual([[1]]);
  expect(Object.entries(rejected)).toEqual([[expect.stringMatching(reason), [0]]]);
});

test('harmless values go into the path as they are', () => {
  for (const a of ['/var/log/app.log', 'a..b', '...', '%Y $1', '日志', '']) {
    expect(split(templateOf('../logs/%{a}'), [{ a }]).paths).toEqual({ [`../logs/${a}`]: [0] });
  }
});

test('every event goes, in order, where it would go alone', () => {
  const template = templateOf('%{a}%{b}/%M');
  const value = fc.constantFrom('x', 'xx', '');
  const timestamp = fc.nat(9).map((step) => String(TIME + step * 20_000));
  const rows = fc.array(fc.record({ a: value, b: value, timestamp }, { requiredKeys: ['timestamp'] }), {
    maxLength: 40,
  });
  fc.assert(
    fc.property(rows, (headers) => {
      const expected = {};
      headers.forEach(({ a = '', b = '', timestamp }, row) => {
        const path = `${a}${b}/${new Date(Number(timestamp)).toISOString().slice(14, 16)}`;
        expected[path] = [...(expected[path] ?? []), row];
      });
      expect(split(template, headers).paths).toEqual(expected);
    }),
  );
});

test('more paths than are remembered still get their own events', () => {
  const { paths } = split(
    templateOf('%{a}'),
    Array.from({ length: 12_000 }, (_, row) => ({ a: `p${row % 6000}` })),
  );
  expect([Object.keys(paths).length, paths.p7]).toEqual([6000, [7, 6007]]);
});
