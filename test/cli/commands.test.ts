import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { builtIns, loadCatalogue } from '../../src/cli/catalogue.ts';
import { LOG_FORMATS } from '../../src/cli/log-formats.ts';
import { TOOLS } from '../../src/jobs/tools.ts';
import { millrace } from '../support/agents.ts';
import { projectPath, runChild } from '../support/child.ts';
import { scratchDirectory } from '../support/scratch.ts';

const FLOW = `a1.channels = c1
a1.sinks = k1
a1.channels.c1.type = memory
a1.sinks.k1.type = logger
a1.sinks.k1.channel = c1
a1.sources = r1
a1.sources.r1.type = seq
a1.sources.r1.channels = c1
`;

function folderWith(files) {
  const cwd = scratchDirectory();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return cwd;
}

test('flume-ng is the same program, and runs by itself', async () => {
  const { version } = JSON.parse(readFileSync(projectPath('package.json'), 'utf8'));
  const { status, stdout } = await runChild(projectPath('bin/flume-ng'), ['version']);
  expect([status, stdout.split('\n')[0]]).toEqual([0, `Millrace ${version}`]);
});

test("each of Sqoop's tools has its alias, as in Sqoop", async () => {
  const { bin } = JSON.parse(readFileSync(projectPath('package.json'), 'utf8'));
  for (const tool of TOOLS.keys()) {
    expect(readFileSync(projectPath(bin[`sqoop-${tool}`]), 'utf8')).toContain(`main(['${tool}', `);
  }
  expect((await runChild(projectPath('bin/sqoop-eval'), ['--help'])).stdout).toMatch(/^Usage: sqoop eval/);
});

test('a checkout that is not built says so', async () => {
  const checkout = folderWith({ 'package.json': '{ "type": "module" }' });
  cpSync(projectPath('bin'), join(checkout, 'bin'), { recursive: true });
  const { status, output } = await runChild(join(checkout, 'bin/millrace'), ['version']);
  expect([status, output]).toEqual([1, expect.stringMatching(/^millrace: .*run "npm ci" in .*\n$/)]);
});

test.each([
  ['help', 0, /Commands:\n {2}agent/],
  ['help agent', 0, /--conf-file/],
  ['help help', 0, /Commands:/],
  ['agnet', 1, /there is no command "agnet"; did you mean agent\?\n$/],
  ['help agnet', 1, /there is no command "agnet"/],
  ['-f a.conf', 1, /the command comes first/],
  ['fs -ls .', 0, /^$/],
  ['agent -n a1', 1, /--conf-file/],
  ['agent -f missing.conf', 1, /cannot read the config missing.conf/],
  ['agent -f a.conf --verify-host', 1, /unknown option '--verify-host'/],
  ['agent -n a1 -z 127.0.0.1:1', 1, /--zkConnString is not supported/],
  ['agent -f a.conf -Duser.timezone=Mars', 1, /unknown time zone "Mars"/],
  ['agent -f a.conf -Dflume.root.logger=LOUD', 1, /flume.root.logger starts with one of/],
])('millrace %s', async (line, status, output) => {
  const result = await millrace(line.split(' '), { cwd: scratchDirectory() });
  expect(result).toMatchObject({ status, output: expect.stringMatching(output) });
});

describe('agent --dryrun', () => {
  async function stateOf(line, cwd, env = {}) {
    const result = await millrace(['agent', '-d', ...line.split(' ')], {
      cwd,
      env: { PATH: process.env.PATH, HOME: cwd, ...env },
    });
    expect(result.status, result.output).toBe(0);
    return result.stdout.match(/with its state in (.*)/)?.[1];
  }

  test('takes the flags in every spelling that Flume does', async () => {
    const cwd = folderWith({ 'a.conf': FLOW });
    const states = await Promise.all(
      [
        '-f a.conf',
        '-c conf/ -n a1 -f ./a.conf -Dflume.root.logger=INFO,console',
        `--conf none --conf-file ${cwd}/a.conf --name=a1 --no-reload-conf stray`,
        '-Xmx20m -name a1 -XX:+UseG1GC -conf-file a.conf -javaagent:x.jar=1 -C lib --plugins-path p -Dflag',
        '--na a1 -f=a.conf',
      ].map((line) => stateOf(line, cwd)),
    );
    expect([...new Set(states)]).toEqual([expect.stringContaining(join(cwd, '.millrace/a1-'))]);
  });

  test('keys the state by the config, under the flag or else the variable', async () => {
    const cwd = folderWith({ 'a.conf': FLOW, 'b.conf': FLOW });
    const env = { MILLRACE_STATE_DIR: 'variable' };
    const [a, b, flagged] = await Promise.all(
      ['-f a.conf', '-f b.conf', '-f a.conf --state-dir flag'].map((line) => stateOf(line, cwd, env)),
    );
    expect(a).not.toBe(b);
    expect(flagged).toBe(a.replace(join(cwd, 'variable'), join(cwd, 'flag')));
  });

  test.each(['\n', '\r\n'])('sources flume-env.sh with %j, and the command line overrides it', async (end) => {
    const cwd = folderWith({
      'a.conf': FLOW.replace('memory', '${env:START}${sys:end}'),
      'flume-env.sh': [
        'echo hello',
        'export START=$(echo mem)',
        'JAVA_OPTS="-Xmx1g -Dend=ory -Dflume.root.logger=WARN"',
      ].join(end),
    });
    expect(await stateOf('-c . -f a.conf', cwd)).toBeUndefined();
    expect(await stateOf('-c . -f a.conf -Dflume.root.logger=info', cwd)).toContain('a1-');
  });
});

describe('check', () => {
  test('names file, line and mend, and fails on an error only', async () => {
    const cwd = folderWith({
      'warn.conf': `${FLOW}a1.channels.c1.capasity = 5`,
      'bad.conf': `${FLOW}a1.channels.c1.capacity = x`,
    });
    expect(await millrace(['check', '-f', 'warn.conf'], { cwd })).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(
        /^warn.conf:9: warning: .*\n {4}Did you mean a1.channels.c1.capacity\?\nAgent a1: no errors, 1 warning/,
      ),
    });
    const { status, stdout } = await millrace(['check', '-f', 'bad.conf', '--json'], { cwd });
    const finding = { severity: 'error', file: 'bad.conf', line: 9, key: 'a1.channels.c1.capacity' };
    expect([status, JSON.parse(stdout)]).toMatchObject([1, { ok: false, agents: ['a1'], findings: [finding] }]);
  });

  test('does not source flume-env.sh', async () => {
    const cwd = folderWith({ 'a.conf': `${FLOW}a1.channels.c1.capacity = \${env:ROOM}`, 'flume-env.sh': ': > ran' });
    expect((await millrace(['check', '-c', '.', '-f', 'a.conf'], { cwd })).status).toBe(0);
    expect(existsSync(join(cwd, 'ran'))).toBe(false);
  });

  test('reads times in the zone of -Duser.timezone', async () => {
    const cwd = folderWith({ 'a.conf': `${FLOW}a1.channels.c1.capacity = at \${date:Z}` });
    expect((await millrace(['check', '-f', 'a.conf', '-Duser.timezone=GMT+8'], { cwd })).stdout).toContain('at +0800');
  });

  test('passes the template', async () => {
    const { stdout } = await millrace(['check', '-f', projectPath('conf/flume-conf.properties.template')]);
    expect(stdout).toBe('Agent agent: no errors, no warnings.\n');
  });
});

test('the catalogue has no name twice within a kind', async () => {
  const names = (await loadCatalogue()).flatMap(({ kind, type, aliases }) =>
    [type, ...aliases].map((name) => `${kind} ${name.toLowerCase()}`),
  );
  expect(names).toContain('sink logger');
  expect(names.filter((name, index) => names.indexOf(name) < index)).toEqual([]);
});

test('each component can be loaded alone, by its type', async () => {
  for (const each of await loadCatalogue()) expect(await builtIns(each.kind, each.type.toLowerCase())).toEqual([each]);
});

test.each([
  ['type = org.apache.flume.sink.NullSink', /^Agent a1: no errors/],
  ['type = file-roll', /Write file_roll\./],
  ['type = memory', /Use one of avro, .*thrift\./],
  ['kind = null', /One of avro, .*thrift\./],
])('a sink with %s is judged against all sinks', async (line, output) => {
  const cwd = folderWith({ 'a.conf': FLOW.replace('type = logger', line) });
  expect((await millrace(['check', 'a.conf'], { cwd })).stdout).toMatch(output);
});

test('a log entry is one line, and cannot steer the terminal', () => {
  const line = LOG_FORMATS.text.entry({
    level: 'warn',
    subject: 'source r1',
    message: '日志\r\nforged \u001b[2J\u009b',
  });
  expect(line).toMatch(/^\S+Z WARN {2}\[source r1\] 日志\\r\\nforged \\u001b\[2J\\u009b\n$/);
});

test.each([
  ['test -f a.conf lines', 'ulimit -f 1', 'out'],
  ['fs cat "file://$PWD/lines"', 'ulimit -f 1', 'out'],
  ['graph a.conf', ':', '/dev/full'],
  ['check a.conf', ':', '/dev/full'],
])('"%s" fails if its output cannot be stored', async (command, limit, output) => {
  const cwd = folderWith({ 'a.conf': FLOW, lines: 'a line\n'.repeat(1000) });
  const script = `${limit}; "$0" ${command} > ${output}`;
  const ran = await runChild('bash', ['-c', script, projectPath('bin/millrace')], { cwd });
  expect([ran.status, ran.output]).toEqual([1, expect.stringContaining('cannot write the output')]);
});

test('configs that a wildcard names are not checked as one', async () => {
  const cwd = folderWith({ 'a.conf': FLOW.replace('= seq', '= sek'), 'b.conf': FLOW });
  const { status, output } = await runChild(projectPath('bin/millrace'), ['check', 'a.conf', 'b.conf'], { cwd });
  expect([status, output]).toEqual([1, expect.stringContaining('one config at a time')]);
});
