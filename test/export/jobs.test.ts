import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from 'vitest';
import { systemClock } from '../../src/core/clock.ts';
import { localDisk } from '../../src/core/local-disk.ts';
import { nextRun } from '../../src/jobs/saved/timetable.ts';
import { millrace } from '../support/agents.ts';
import { projectPath, runChild } from '../support/child.ts';
import { startWithDashboard } from '../support/dashboard.ts';
import { filesBelow, linesBelow } from '../support/output.ts';
import { freePort, scratchDirectory } from '../support/scratch.ts';
import { folderOf, newSqlite, query, tool } from './tools.ts';

async function shop() {
  const [database, directory] = [newSqlite(), scratchDirectory()];
  await query(database, 'CREATE TABLE sale (id integer PRIMARY KEY)', 'INSERT INTO sale VALUES (1), (2)');
  const out = join(directory, 'out');
  const state = join(directory, 'state');
  return {
    database,
    directory,
    out,
    state,
    job: (words, context) => tool(['job', '--state-dir', state, ...words], context),
    importing: [
      'import',
      ...database.flags,
      '--table',
      'sale',
      '-m',
      1,
      '--target-dir',
      out,
      '--incremental',
      'append',
      '--check-column',
      'id',
    ],
  };
}

describe('job', () => {
  it('is created, run, shown, listed and deleted', async () => {
    const { database, out, job, importing } = await shop();
    await job(['--create', 'sales', '--', ...importing, '--last-value', 1]);
    await expect(job(['--create', 'sales', '--', ...importing])).rejects.toThrow('exists already');
    expect((await job(['--show', 'sales'])).printed).toContain('incremental.last.value = 1');
    await job(['--exec', 'sales']);
    await query(database, 'INSERT INTO sale VALUES (3)');
    await job(['--exec', 'sales']);
    await job(['--exec', 'sales']);
    expect(linesBelow(out)).toEqual(['2', '3']);
    await job(['--exec', 'sales', '--', '--last-value', 0, '--where', 'id = 1']);
    expect(linesBelow(out)).toEqual(['2', '3', '1']);
    await job(['--reschedule', 'sales', '--schedule', '0 2 * * *']);
    expect((await job(['--show', 'sales'])).printed.join('\n')).toMatch(
      /table = sale\n.*schedule = 0 2 .*succeeded {2}1 rows/s,
    );
    expect((await job(['--list'])).printed).toEqual(['Available jobs:', '  sales']);
    await job(['--delete', 'sales']);
    await expect(job(['--exec', 'sales'])).rejects.toThrow('there is no job sales');
  });

  it('moves the last value with the output, at whichever step the disk fails for good', async () => {
    for (let steps = 0, hasFailed = true; hasFailed; steps++) {
      const { database, out, job, importing } = await shop();
      await job(['--create', 'sales', '--', ...importing]);
      await job(['--exec', 'sales']);
      await query(database, 'INSERT INTO sale VALUES (3), (4)');
      let left = steps;
      const failing =
        (name) =>
        (...args) =>
          left-- > 0 ? localDisk[name](...args) : Promise.reject(new Error('crash'));
      const disk = {
        ...localDisk,
        rename: failing('rename'),
        remove: failing('remove'),
        syncDirectory: failing('syncDirectory'),
      };
      await job(['--exec', 'sales'], { disk }).catch(() => {});
      hasFailed = left < 0;
      await job(['--exec', 'sales']);
      expect(
        filesBelow(out)
          .map((name) => readFileSync(join(out, name), 'utf8'))
          .join(''),
        `after ${steps} steps`,
      ).toBe('1\n2\n3\n4\n');
      if (!hasFailed) expect(steps).toBeGreaterThan(5);
    }
  });

  it.each([
    ['before it records its import', /\.millrace-kept-[^/]*$/],
    ['between the files of an append', /out\/part-m-00001$/],
  ])('has each row once and leaves nothing hidden, after kill -9 %s', async (_, renamedTo) => {
    const { database, out, state, job, importing } = await shop();
    await job(['--create', 'sales', '--', ...importing]);
    await job(['--exec', 'sales']);
    await query(database, 'INSERT INTO sale VALUES (3), (4)');
    const killer = `import { localDisk } from '${pathToFileURL(projectPath('dist/core/local-disk.js'))}';
      const { rename } = localDisk;
      localDisk.rename = (from, to) => rename(from, to).then(() => ${renamedTo}.test(to) && process.kill(process.pid, 9));`;
    const env = { ...process.env, NODE_OPTIONS: `--import=${join(folderOf({ 'kill.mjs': killer }), 'kill.mjs')}` };
    await runChild(projectPath('bin/sqoop'), ['job', '--state-dir', state, '--exec', 'sales', '--', '-m2'], { env });
    expect(readdirSync(out)).toContainEqual(expect.stringMatching(/^\.millrace-kept-/));
    await job(['--exec', 'sales']);
    expect(linesBelow(out)).toEqual(['1', '2', '3', '4']);
    expect(readdirSync(out).filter((name) => !name.startsWith('part-m-'))).toEqual([]);
  });

  it('finishes an earlier run with its own -D settings, and only then drops what that had staged', async () => {
    const { state, job, importing } = await shop();
    await job(['--create', 'sales', '--', ...importing, '-Ddfs.blocksize=plenty']);
    const [file, staged] = [join(state, 'jobs/sales.json'), join(state, 'jobs/sales.staging')];
    const saved = readFileSync(file, 'utf8');
    const root = `webhdfs://127.0.0.1:${await freePort()}`;
    const publication = { version: 1, root, staging: '/.hidden', files: [], target: '/out', placement: 'append' };
    writeFileSync(file, JSON.stringify({ ...JSON.parse(saved), publication }));
    mkdirSync(staged);
    await expect(job(['--exec', 'sales'])).rejects.toThrow(/cannot finish .*dfs.blocksize/);
    expect(existsSync(staged)).toBe(true);
    writeFileSync(file, saved);
    await job(['--exec', 'sales']);
    expect(existsSync(staged)).toBe(false);
  });

  it('does not import again in the retry of a run that had recorded its files', async () => {
    const { out, job, importing } = await shop();
    const inYear = (year) => ({ ...systemClock, now: () => Date.UTC(year, 6) });
    const appending = [...importing.slice(0, importing.indexOf('--incremental')), '--append'];
    const schedule = ['--schedule', '@yearly', '--retries', 1];
    await job(['--create', 'sales', ...schedule, '--', ...appending], { clock: inYear(2020) });
    const rename = (from, to) => (to === out ? Promise.reject(new Error('refused')) : localDisk.rename(from, to));
    const due = ['--exec', 'sales', '--when-due'];
    await expect(job(due, { clock: inYear(2021), disk: { ...localDisk, rename } })).rejects.toThrow('refused');
    await job(due, { clock: { ...systemClock, now: () => Date.UTC(2021, 7) } });
    expect(linesBelow(out)).toEqual(['1', '2']);
    expect((await job(['--show', 'sales'])).printed.join('\n')).toMatch(/succeeded\n.*failed {2}.*refused/);
  });

  it('keeps the meaning of a relative path when the folder that it was created in is gone', async () => {
    const { out, state, importing } = await shop();
    const [home, elsewhere] = [scratchDirectory(), scratchDirectory()];
    const job = (cwd, ...words) => millrace(['job', '--state-dir', state, ...words.map(String)], { cwd });
    await job(home, '--create', 'sales', '--', ...importing.with(importing.indexOf(out), 'relative'));
    rmSync(home, { recursive: true });
    await job(elsewhere, '--exec', 'sales');
    expect(linesBelow(join(home, 'relative'))).toEqual(['1', '2']);
  });

  it('stores no password unless it is told to, and shows none', async () => {
    const { state, job } = await shop();
    const listing = [
      '--',
      'list-tables',
      '--connect',
      'jdbc:mysql://127.0.0.1/x?password=in-url',
      '--password',
      'hunter2',
    ];
    await job(['--create', 'asks', ...listing]);
    expect(readFileSync(join(state, 'jobs/asks.json'), 'utf8')).not.toContain('hunter2');
    await expect(job(['--exec', 'asks'])).rejects.toThrow('asked for a password');
    await expect(job(['--create', 'nightly', '--schedule', '@daily', ...listing])).rejects.toThrow(
      'use --password-file',
    );
    await job(['-Dsqoop.metastore.client.record.password=true', '--create', 'knows', ...listing]);
    expect(readFileSync(join(state, 'jobs/knows.json'), 'utf8')).toContain('hunter2');
    expect(statSync(join(state, 'jobs')).mode & 0o077).toBe(0);
    expect((await job(['--show', 'knows'])).printed.join()).not.toMatch(/hunter2|in-url/);
  });

  it.each([
    [['--create', '../up'], "a job's name"],
    [['--create', 'b', '--schedule', '61 * * * *'], 'cannot use the schedule'],
    [['--create', 'b', '--schedule', '0 0 * * *', '--time-zone', 'Mars/Base'], 'cannot use the schedule'],
    [['--create', 'b', '--after', 'nobody'], 'there is no job nobody'],
    [['--reschedule', 'a', '--after', 'a'], 'would wait for each other'],
  ])('refuses %j', async (words, message) => {
    const { job, importing } = await shop();
    await job(['--create', 'a', '--', ...importing]);
    await expect(job([...words, '--', ...importing])).rejects.toThrow(message);
  });
});

describe('a schedule', () => {
  const at = (time) => Date.parse(`2030-01-${time}Z`);
  const jobWith = (schedule, ...runs) => ({
    tool: 'import',
    scheduledAtMs: at('01T00:00'),
    schedule: { retries: 1, retryDelayMs: 60_000, ...schedule },
    runs,
  });
  const ran = (time, more) => ({
    trigger: 'schedule',
    attempt: 1,
    startedAtMs: at(time),
    endedAtMs: at(time) + 1000,
    ...more,
  });
  const nightly = { cron: '0 2 * * *', timeZone: 'Asia/Shanghai' };

  it('is due in its zone, and once for all the times that were missed', () => {
    expect(nextRun(jobWith(nightly)).atMs).toBe(at('01T18:00'));
    expect(nextRun(jobWith(nightly, ran('05T18:00'))).atMs).toBe(at('06T18:00'));
  });

  it('retries as often as it may, but neither a run by hand nor an export that may have committed', () => {
    const failed = (more) => nextRun(jobWith(nightly, ran('01T18:00', { error: 'no', ...more })));
    expect(failed()).toEqual({ trigger: 'retry', attempt: 2, atMs: at('01T18:01:01') });
    expect([failed({ attempt: 2 }).trigger, failed({ trigger: 'hand' }).trigger]).toEqual(['schedule', 'schedule']);
    expect(failed({ isInDoubt: true }).trigger).toBe('schedule');
    const killed = jobWith(nightly, ran('01T18:00', { endedAtMs: undefined }));
    expect([nextRun(killed).trigger, nextRun({ ...killed, tool: 'export' }).trigger]).toEqual(['retry', 'schedule']);
  });

  it('follows each success of another job, and waits for its own time too', () => {
    const leader = jobWith({}, ran('01T10:00'));
    expect(nextRun(jobWith({ after: 'a' }), leader).atMs).toBe(at('01T10:00:01'));
    expect(nextRun(jobWith({ after: 'a', ...nightly }), leader).atMs).toBe(at('01T18:00'));
    expect(nextRun(jobWith({ after: 'a' }, ran('01T10:01')), leader)).toBeUndefined();
    expect(nextRun(jobWith({ after: 'a' }), jobWith({}, ran('01T10:00', { error: 'no' })))).toBeUndefined();
  });

  it('is run by the agent, whose dashboard has the history', async () => {
    const { database, directory, out, job, importing } = await shop();
    await job(['--create', 'sales', '--', ...importing, '--fields-terminated-by', ';;']);
    await job([
      '--create',
      'report',
      '--after',
      'sales',
      '--retries',
      1,
      '--retry-delay',
      1,
      '--',
      'eval',
      ...database.flags,
      '-e',
      'DELETE FROM absent',
    ]);
    const longAgo = { ...systemClock, now: () => Date.UTC(2020, 0) };
    await job(['--reschedule', 'sales', '--schedule', '@yearly'], { clock: longAgo });
    const { agent, get } = await startWithDashboard({ directory });
    const history = async () =>
      (await get('jobs')).map(({ runs }) => runs.map(({ trigger, outcome }) => `${trigger} ${outcome}`));
    await expect.poll(history, { interval: 100 }).toEqual([['retry failed', 'after failed'], ['schedule succeeded']]);
    expect(await get('jobs')).toMatchObject([{ after: 'sales' }, { lastValue: '2', runs: [{ rows: 2 }] }]);
    expect(linesBelow(out)).toEqual(['1', '2']);
    expect(await agent.stop()).toBe(0);
    expect(agent.output).toMatch(/WARN +\[job sales\] --fields-terminated-by takes one character/);
    expect(agent.output).toMatch(/job report.*failed: .*no such table: absent/);
  });
});
