import { expect, test } from 'vitest';
import { flowConfig } from '../net/flow.ts';
import { load } from '../support/in-process.ts';

const NETCAT = { type: 'netcat', bind: '127.0.0.1', port: 0 };
const FILES = { type: 'file_roll', 'sink.directory': '/data' };
const linesOf = (path, properties) => Object.entries(properties).map(([key, value]) => `a1.${path}.${key} = ${value}`);

test.each([
  [NETCAT, 'memory', FILES, true],
  [{ type: 'exec', command: 'vmstat 1' }, 'memory', FILES, true],
  [{ type: 'exec', command: 'tail -F /logs/app.log' }, 'memory', FILES, false],
  [{ type: 'spooldir', spoolDir: '/spool' }, 'memory', FILES, false],
  [{ type: 'taildir', filegroups: 'f', 'filegroups.f': '/logs/app.log' }, 'memory', FILES, false],
  [NETCAT, 'file', FILES, false],
  [NETCAT, 'memory', { type: 'logger' }, false],
])('%j through %s to %j risks loss: %s', async (source, channel, sink, isAtRisk) => {
  const lines = [
    'a1.sources = r1\na1.channels = c1\na1.sinks = k1',
    `a1.channels.c1.type = ${channel}`,
    ...linesOf('sources.r1', { ...source, channels: 'c1' }),
    ...linesOf('sinks.k1', { ...sink, channel: 'c1' }),
  ];
  const { plan, findings } = await load(lines.join('\n'));
  expect(plan).toBeDefined();
  const risks = findings.filter(({ message }) => message.startsWith('a crash loses'));
  expect(risks).toMatchObject(isAtRisk ? [{ severity: 'warning', line: 4 }] : []);
});

test('the warning for an avro source leaves out what Millrace agents send', async () => {
  const { findings } = await load(flowConfig({ ...NETCAT, type: 'avro' }, FILES));
  expect(findings).toMatchObject([
    { message: expect.stringContaining('except those that Millrace agents send to source r1') },
  ]);
});
