import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { startForTest } from '../support/agents.ts';
import { projectPath, runChild } from '../support/child.ts';
import { filesBelow } from '../support/output.ts';
import { blocksOf, PAGES } from '../support/pages.ts';
import { configText } from '../support/probes.ts';
import { scratchDirectory } from '../support/scratch.ts';

const QUIETLY = ['--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error'];

/** As from a user's shell, where neither the checkout's programs nor its place are known. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|config_(local_)?prefix)|^NODE_/.test(name)),
  ),
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
};

async function run(cwd, command, ...args) {
  const { status, stdout, output } = await runChild(command, args, { cwd, env });
  expect(status, output).toBe(0);
  return stdout;
}

/** The working tree as a repository of its own, with nothing built. */
async function freshRepository(directory) {
  const repository = join(directory, 'repository');
  const listed = await run(projectPath(''), 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const name of listed.split('\0').filter((each) => each && existsSync(projectPath(each)))) {
    cpSync(projectPath(name), join(repository, name));
  }
  await run(repository, 'git', 'init', '-q');
  await run(repository, 'git', 'add', '.');
  await run(repository, 'git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', 'commit', '-qm', 'All');
  return repository;
}

const interceptor = (edit) => `import { defineInterceptor, eachEvent } from 'millrace/plugin';
export default defineInterceptor({ create: () => eachEvent((event: any) => event.setBody(${edit})) });`;

/** One in a file, and one in a package beside Millrace's own. */
function writePlugins(directory, modules) {
  writeFileSync(join(directory, 'upper.ts'), interceptor('event.text.toUpperCase()'));
  const folder = join(modules, 'millrace-loud');
  mkdirSync(folder);
  writeFileSync(join(folder, 'index.ts'), interceptor("event.text + '!'"));
  const manifest = { name: 'millrace-loud', main: 'index.ts', keywords: ['millrace-plugin'] };
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  return { interceptors: 'a b', 'interceptors.a.type': './upper.ts', 'interceptors.b.type': 'millrace-loud' };
}

/**
 * A tailed log through plug-ins and a file channel into compressed files, which needs the compiler, the lock's addon
 * and the worker's script.
 */
async function expectMainJob(directory, program, modules) {
  const source = { type: 'TAILDIR', channels: 'c1', filegroups: 'f', 'filegroups.f': `${directory}/app.log` };
  const text = Array.from({ length: 5000 }, (_, number) => `line ${number}\n`).join('');
  writeFileSync(join(directory, 'app.log'), text);
  const output = {
    'hdfs.path': `file://${directory}/out/%Y`,
    'hdfs.useLocalTimeStamp': true,
    'hdfs.rollSize': 0,
    'hdfs.rollCount': 1000,
  };
  const config = configText({
    sources: { r1: { ...source, ...writePlugins(directory, modules) } },
    channels: { c1: { type: 'file', minimumRequiredSpace: 0 } },
    sinks: {
      k1: { type: 'hdfs', channel: 'c1', ...output, 'hdfs.fileType': 'CompressedStream', 'hdfs.codeC': 'gzip' },
    },
  });
  writeFileSync(join(directory, 'a1.conf'), config);
  const args = ['agent', '-f', 'a1.conf', `-Duser.home=${directory}`, '--ui', '127.0.0.1:0'];
  const agent = startForTest(program, args, { cwd: directory, env });
  await agent.printed(/started a1/);
  const [address] = await agent.printed(/http:\/\/127\.0\.0\.1:\d+/);
  expect(await (await fetch(address)).text()).toContain('<script');
  const published = () => filesBelow(join(directory, 'out')).filter((name) => name.endsWith('.gz'));
  await expect.poll(published).toHaveLength(5);
  expect(await agent.stop()).toBe(0);
  expect(
    published()
      .map((name) => gunzipSync(readFileSync(join(directory, 'out', name))))
      .join(''),
  ).toBe(text.toUpperCase().replaceAll('\n', '!\n'));
}

/** The docs' TypeScript, against the installed package's declarations, which are checked too. */
async function expectSnippetsToCompile(application) {
  const snippets = PAGES.filter((page) => page.startsWith('docs/')).flatMap((page) => blocksOf(page, 'ts'));
  const names = snippets.map((code, index) => {
    // The relay's snippet leaves its store to the reader.
    writeFileSync(join(application, `${index}.mts`), `${code}\ndeclare const prices: any;\n`);
    return `${index}.mts`;
  });
  const compiler = projectPath('node_modules/typescript-native/bin/tsc');
  await run(application, 'node', compiler, '--noEmit', '--strict', '--module', 'nodenext', ...names);
}

const compiledIn = (folder) => filesBelow(folder).filter((name) => name.endsWith('build/config.gypi'));

test('the packed package installs globally, with no install script, and runs the main job', async () => {
  const directory = scratchDirectory();
  const repository = await freshRepository(directory);
  symlinkSync(projectPath('node_modules'), join(repository, 'node_modules'));
  const tarball = (await run(repository, 'npm', 'pack', '--silent')).trim().split('\n').at(-1);
  const prefix = join(directory, 'prefix');
  await run(
    directory,
    'npm',
    'install',
    '-g',
    '--prefix',
    prefix,
    '--ignore-scripts',
    ...QUIETLY,
    join(repository, tarball),
  );
  expect(existsSync(join(prefix, 'lib/node_modules/millrace/deploy/millrace.service'))).toBe(true);
  await expectMainJob(directory, join(prefix, 'bin/flume-ng'), join(prefix, 'lib/node_modules'));
});

test('the package installs from a git address, compiling no addon, and runs the main job', async () => {
  const directory = scratchDirectory();
  const application = join(directory, 'application');
  mkdirSync(application);
  writeFileSync(join(application, 'package.json'), '{ "private": true }');
  await run(application, 'npm', 'install', ...QUIETLY, `git+file://${await freshRepository(directory)}`);
  expect(compiledIn(join(application, 'node_modules'))).toEqual([]);
  await run(
    application,
    'node',
    '--input-type=module',
    '-e',
    "await import('millrace'); await import('millrace/client'); await import('millrace/plugin');",
  );
  await expectSnippetsToCompile(application);
  await expectMainJob(directory, join(application, 'node_modules/.bin/millrace'), join(application, 'node_modules'));
});
