import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { check, FLOW, flowWith, load, summaries } from './samples.ts';

describe('a sound config', () => {
  test('becomes a plan with defaults, groups of keys and the order of the lists', async () => {
    const { plan, findings } = await load(
      flowWith(
        'a1.sources.r1.type = ORG.apache.flume.source.Listener',
        'a1.sources.r1.threads = 4',
        'a1.sources.r1.interceptors = second first',
        'a1.sources.r1.interceptors.first.type = timestamp',
        'a1.sources.r1.interceptors.second.type = STATIC',
        'a1.sinks.k1.limits.a.b = 7',
        'a1.sinks.k1.limits.all = none',
        'a1.sinks.k1.store.rollSize =',
        'a1.sinkgroups = g1',
        'a1.sinkgroups.g1.sinks = k1',
      ),
    );
    expect(findings).toEqual([]);
    expect(plan).toMatchObject({
      agent: 'a1',
      sources: [
        {
          channels: ['c1'],
          interceptors: [{ name: 'second', settings: { key: 'key' } }, { name: 'first' }],
          selector: { declaration: { type: 'replicating' } },
        },
      ],
      channels: [{ name: 'c1', settings: { capacity: 100 } }],
      sinks: [{ channel: 'c1', settings: { 'store.rollSize': 1024, 'limits.all': 'none' } }],
      groups: [{ name: 'g1', sinks: ['k1'], declaration: { type: 'default' } }],
    });
    expect(plan.sinks[0].settings['limits.*']).toEqual({ 'a.b': 7 });
  });

  test.each([
    ['a byte-order mark', `\ufeff${FLOW}`],
    ['CRLF', FLOW.replaceAll('\n', '\r\n')],
    ['CR', FLOW.replaceAll('\n', '\r')],
    ['indents and trailing spaces', FLOW.replaceAll('\n', ' \t\n\n  ')],
    ['colons', FLOW.replaceAll(' = ', ':')],
    ['blanks for separators', FLOW.replaceAll(' = ', '\t')],
    ['continued lines', FLOW.replaceAll(' = ', ' = \\\r\n    ')],
    ['comments in another charset', `# \ufffd\ufffd C:\\users\n! note\n${FLOW}`],
  ])('is the same with %s', async (_, text) => {
    expect(await load(text)).toEqual(await load(FLOW));
  });

  test('keeps UTF-8 and reads escapes', async () => {
    const { plan } = await load(flowWith('a1.sources.r1.note = 日志 \\u00e9 \\\\d+'));
    expect(plan.sources[0].settings.note).toBe('日志 é \\d+');
  });

  test('takes a key from the last file that sets it', async () => {
    const { plan, findings } = await load([FLOW, 'a1.sinks.k1.store.path = /other']);
    expect([plan.sinks[0].settings['store.path'], findings]).toEqual(['/other', []]);
  });
});

describe('an error stops the whole agent', () => {
  test.each([
    [['a1.sinks.k1.store.path ='], /^7 error: is required \| Add a1.sinks.k1.store.path/],
    [['a1.sinks.k1.store.path =', 'a1.sinks.k1.path = /x'], /^10 error: .*Rename it to a1.sinks.k1.store.path/],
    [['a1.sources.r1.channels =', 'a1.sources.r1.channel = c1'], /^10 error: .*Rename it to a1.sources.r1.channels/],
    [['a1.channels.c1.capacity = 1k'], /^10 error: "1k" is not valid: expected a whole number of 1 or more/],
    [['a1.channels.c1.capacity = 10 # events'], /^10 error: .*Move the comment/],
    [['a1.channels.c1.capacity = "10"'], /^10 error: .*Remove the quotes/],
    [['a1.sinks.k1.limits.x = many'], /^10 error: "many" is not valid/],
    [['a1.sinks.k1.store.format = DataSteam'], /^10 error: .*Write DataStream/],
    [['a1.sinks.k1.store.format = com.example.Csv$Builder'], /^10 error: .* is a Java class.*Use one of DataStream/],
    [['a1.channels.c1.type = memroy'], /^6 error: there is no channel of type "memroy" \| Write memory/],
    [['a1.channels.c1.type = memory\u00a0'], /^6 error: .*special space/],
    [['a1.sinks.k1.type = org.apache.flume.sink.kafka.KafkaSink'], /^7 error: .*is a Java class/],
    [['a1.sinks.k1.type = com.example.MySink'], /^7 error: com.example.MySink is a Java class/],
    [['a1.sinks.k1.type ='], /^8 error: is required \| Add a1.sinks.k1.type/],
    [['a1.sinks = "k1"', 'a1.sinks.k1.channel = c1'], /^3 error: .*without quotes/],
    [['a1.sinks = k1 k2'], /^3 error: k2 is listed, but has no properties/],
    [['a1.sinks.k1.channel = c2'], /^9 error: c2 is not listed in a1.channels \| Use one of c1/],
    [['a1.sources.r1.channels = c1,c2'], /^5 error: .*Separate the names by spaces/],
    [['a1.sources.r1.interceptors = i1'], /^10 error: i1 is listed, but has no properties/],
    [['a1.sources.r1.selector.optional = c2'], /^10 error: c2 is not one of the source's channels/],
    [['a1.sources.r1.note = caf\ufffd'], /^10 error: .*Save the file as UTF-8/],
    [['a1.sources.r1.note = C:\\users'], /^10 error: \\u is not followed by four/],
    [['a1.sinkgroups = g h', 'a1.sinkgroups.g.sinks = k1', 'a1.sinkgroups.h.sinks = k1'], /^12 error: k1 is already/],
    [
      [
        'a1.sources = r1 r2',
        'a1.sources.r1.port = 9',
        'a1.sources.r2.type = listener',
        'a1.sources.r2.port = 9',
        'a1.sources.r2.channels = c1',
      ],
      /^12 error: port 9 is already used by a1.sources.r1/,
    ],
  ])('%j', async (lines, expected) => {
    const loaded = await load(flowWith(...lines));
    expect(summaries(loaded)).toEqual([expect.stringMatching(expected)]);
    expect(loaded.plan).toBeUndefined();
  });

  test.each([
    ['', /defines no agent/],
    [Buffer.from(FLOW, 'utf16le').toString(), /UTF-16/],
  ])('a file that is no config: %#', async (text, expected) => {
    expect(summaries(await load(text))).toEqual([expect.stringMatching(expected)]);
  });
});

describe('what Flume runs is only warned of', () => {
  test.each([
    [['a1.sinks.k1.store.rollsize = 1'], /^10 warning: .*Did you mean a1.sinks.k1.store.rollSize/],
    [['a1.sinks.k1.rollSize = 1'], /^10 warning: .*Did you mean a1.sinks.k1.store.rollSize/],
    [['a1.sinks.k1.limit.x = 1'], /^10 warning: .*Did you mean a1.sinks.k1.limits.x/],
    [['a1.sinks.k1.capacity = 1'], /^10 warning: is ignored: the store sink has no such property/],
    [['a1.sink.k1.store.sync = true'], /^10 warning: .*Did you mean a1.sinks.k1.store.sync/],
    [['al.sinks.k1.store.sync = true'], /^10 warning: .*"al", which is no agent \| Did you mean a1/],
    [['a1.sinks.k2.store.sync = true'], /^10 warning: .*k2 is not listed in a1.sinks \| Did you mean a1.sinks.k1/],
    [['a1.sources.k1.store.sync = true'], /^10 warning: .*Did you mean a1.sinks.k1\?/],
    [['a1.sinks.k2.type = hive'], /^10 warning: .*Add k2 to a1.sinks/],
    [['a1.sources.r1.interceptors.i1.type = timestamp'], /^10 warning: .*Add i1 to a1.sources.r1.interceptors/],
    [['a1.sinkgroups = g1'], /^10 warning: g1 has no properties, and is left out/],
    [['a1.sinks = g1 k1', 'a1.sinkgroups = g1', 'a1.sinkgroups.g1.sinks = k1'], /^3 warning: g1 has no properties/],
    [['a1.sinks = k1 # the files'], /^3 warning: the list is read as far as the #/],
    [['a1.sources.r1.channels = c1 c2'], /^5 warning: c2 is not listed in a1.channels, and is left out/],
    [['a1.channels = c1 c2', 'a1.channels.c2.type = memory'], /^2 warning: nothing uses c2/],
    [['a1.sinks.k1.store.sync = yes'], /^10 warning: "yes" counts as false/],
    [['a1.sources.r1.note = \\d+'], /^10 warning: \\d is read as a plain d/],
    [['a1.sources.r1.note = \\t'], /^10 warning: counts as not set/],
    [['a1.sources.r1.note = a # why'], /^10 warning: the # and what follows/],
    [['a1.sources.r1.note = a', 'a1.sources.r1.note = b'], /^10 warning: has no effect: line 11/],
    [['a1.sinks.k1.store.path = "/data"'], /^8 warning: .*Remove the quotes/],
    [['a1.sinks.k1.store.path = \u00a0/data'], /^8 warning: .*Remove the special space/],
    [['Describe the sink'], /^10 warning: the line is ignored/],
    [['a1.sinks.k1.store.path = /%Y'], /^8 warning: needs the header "timestamp", .* source r1.*Add an interceptor/],
  ])('%j', async (lines, expected) => {
    const loaded = await load(flowWith(...lines));
    expect(summaries(loaded)).toEqual([expect.stringMatching(expected)]);
    expect(loaded.plan.channels.map(({ name }) => name)).toEqual(['c1']);
  });

  test('a channel with no sink', async () => {
    const loaded = await load(FLOW.replace(/^a1.sinks.*\n/gm, ''));
    expect(summaries(loaded)).toEqual([expect.stringMatching(/warning: no sink takes from c1/)]);
    expect(loaded.plan.sources).toHaveLength(1);
  });

  test.each([
    [['a1.sources.r1.type = relay']],
    [['a1.sources.r1.interceptors = i1', 'a1.sources.r1.interceptors.i1.type = timestamp']],
  ])('but not a header that %j supplies', async (lines) => {
    expect((await load(flowWith('a1.sinks.k1.store.path = /%Y', ...lines))).findings).toEqual([]);
  });
});

describe('several agents', () => {
  const both = FLOW + FLOW.replaceAll('a1.', 'a2.').replace('memory', 'jdbc');

  test('only the named one is judged', async () => {
    expect(await load(both, { agent: 'a1' })).toMatchObject({ plan: { agent: 'a1' }, findings: [] });
  });

  test.each([undefined, 'A1'])('the name %s chooses none', async (agent) => {
    expect(summaries(await load(both, { agent }))).toEqual([expect.stringMatching(/error: .*Pass -n a1 or -n a2/)]);
  });

  test('a check covers them all', async () => {
    expect(await check(both)).toMatchObject({ agents: ['a1', 'a2'], findings: [{ line: 15, severity: 'error' }] });
  });
});

test('whatever the lines, there is an error or a plan in which every name refers to something', async () => {
  const name = fc.constantFrom(
    ...'r1 c1 c2 k1 g type channel channels sinks selector constructor __proto__'.split(' '),
    '',
  );
  const list = fc.constantFrom('sources', 'channels', 'sinks', 'sinkgroups', 'configfilters');
  const value = fc.constantFrom('c1', 'c2 c1', 'k1', 'g', 'memory', '#', '${a1.sinks}', '${', 'constructor', '');
  const line = fc
    .tuple(list, fc.array(name, { maxLength: 3 }), value)
    .map(([first, rest, text]) => `${['a1', first, ...rest].join('.')} = ${text}`);
  await fc.assert(
    fc.asyncProperty(fc.array(line, { maxLength: 4 }), async (lines) => {
      const { plan, findings } = await load(FLOW + lines.join('\n'));
      expect(findings.some(({ severity }) => severity === 'error')).toBe(plan === undefined);
      for (const { line, mend } of findings) expect(line > 0 && mend !== '').toBe(true);
      if (!plan) return;
      const used = [...plan.sources.flatMap(({ channels }) => channels), ...plan.sinks.map(({ channel }) => channel)];
      expect(new Set(plan.channels.map((channel) => channel.name))).toEqual(new Set(used));
    }),
    { numRuns: 1000 },
  );
});
