/**
 * `stored-formats/` holds disks as releases left them, and every later release has to carry on from each. Never record
 * one again: when a format changes, add another with `RECORD=<release> npm test -- stored-formats`.
 */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { batchOf, eventsOf } from '../../dist/core/event.js';
import { Agent } from '../../dist/engine/agent.js';
import { DeadLetterFiles } from '../../dist/engine/dead-letter-files.js';
import { defineSink } from '../../dist/engine/sink.js';
import { defineSource } from '../../dist/engine/source.js';
import { projectPath } from '../support/child.ts';
import { configText } from '../support/probes.ts';
import { planOf } from './plans.ts';
import { SimulatedProcess } from './process.ts';
import { Volume } from './volume.ts';
import { World } from './world.ts';

const FOLDER = projectPath('test/simulation/stored-formats');
const DAY_MS = 24 * 3_600_000;

const declared = (type) => ({ type, aliases: [], summary: '', properties: {} });
const down = defineSink({ ...declared('down'), create: () => Promise.reject(new Error('it is down')) });
const sender = (...events) =>
  defineSource({
    ...declared('sender'),
    create: (_, { emit }) => ({ run: async () => events.length > 0 && (await emit(batchOf(events))) }),
  });

const writing = (channel) => ({
  type: 'hdfs',
  channel,
  'hdfs.path': `file:///out/${channel}/%{folder}`,
  'hdfs.fileType': 'DataStream',
  'hdfs.rollInterval': 0,
});

/** `memory` and `file` deliver at once. `saved` and `queued` keep their events for as long as their sinks are down. */
async function start({ world, volume }, laterSink, ...events) {
  const config = configText({
    sources: {
      tail: { type: 'TAILDIR', channels: 'memory file', filegroups: 'f', 'filegroups.f': '/logs/app.log' },
      spool: { type: 'spooldir', channels: 'memory file', spoolDir: '/spool' },
      sender: { type: 'sender', channels: 'saved queued' },
    },
    channels: {
      memory: { type: 'memory' },
      file: { type: 'file', dataDirs: '/data/file' },
      saved: { type: 'memory' },
      queued: { type: 'file', dataDirs: '/data/queued' },
    },
    sinks: { memory: writing('memory'), file: writing('file'), saved: laterSink('saved'), queued: laterSink('queued') },
  });
  const life = new SimulatedProcess(world, volume);
  const plan = await planOf(config, [down, sender(...events)]);
  return { life, agent: await world.finish(Agent.start(plan, life.host, '/state')) };
}

function emptyDisk() {
  const world = new World(1);
  return { world, volume: new Volume(world) };
}

/** A clean stop that saves a backlog, then a kill with files open. */
async function record() {
  const { world, volume } = emptyDisk();
  const isDown = (channel) => ({ type: 'down', channel });
  for (const folder of ['/logs', '/spool']) volume.makeDirectory(folder);
  const events = [
    { body: 'sent 1', headers: { folder: '日志' } },
    { body: 'sent 2', headers: { folder: 'b' } },
  ];
  const first = await start({ world, volume }, isDown, ...events);
  await world.run(1000);
  await world.finish(first.agent.stop());

  const { life } = await start({ world, volume }, isDown);
  volume.append('/logs/app.log', 'tailed 1\ntail');
  volume.append('/spool/a', 'spooled 1\n');
  volume.append('/spool/b', Buffer.from('bad \xff\n', 'latin1'));
  await world.run(5000);
  life.kill();
  return [...volume.files].map(([path, { number, modifiedMs, content }]) => ({
    path,
    inode: `${number}`,
    modifiedMs,
    content: content.toString('base64'),
  }));
}

function restore(files) {
  const { world, volume } = emptyDisk();
  for (const { path, content } of files) {
    volume.makeDirectory(dirname(path));
    volume.append(path, Buffer.from(content, 'base64'));
  }
  for (const { path, inode, modifiedMs } of files) {
    Object.assign(volume.files.get(path), { number: BigInt(inode), modifiedMs });
  }
  world.now += DAY_MS;
  return { world, volume };
}

if (process.env.RECORD) {
  writeFileSync(`${FOLDER}/${process.env.RECORD}.json.gz`, gzipSync(JSON.stringify(await record())), { flag: 'wx' });
}

const stored = (name) => async () => JSON.parse(gunzipSync(readFileSync(`${FOLDER}/${name}`)));

test.each([['this release', record], ...readdirSync(FOLDER).map((name) => [name, stored(name)])])(
  'an agent carries on from the disk of %s',
  async (_, files) => {
    const { world, volume } = restore(await files());
    expect(volume.pathsBelow('/out')).toEqual(Array(2).fill(expect.stringMatching(/\.tmp$/)));
    for (const path of volume.pathsBelow('/out')) volume.append(path, 'not committed\n');
    volume.append('/logs/app.log', 'ed 2\n');
    volume.append('/spool/a.COMPLETED', 'spooled 2\n');

    const { life, agent } = await start({ world, volume }, writing);
    await world.run(5000);
    await world.finish(agent.stop());

    const linesIn = (folder) =>
      volume.pathsBelow(`/out/${folder}`).flatMap((path) => `${volume.files.get(path).content}`.trim().split('\n'));
    for (const channel of ['memory', 'file']) {
      expect(linesIn(channel)).toEqual(['tailed 1', 'spooled 1', 'tailed 2', 'spooled 2']);
    }
    for (const channel of ['saved', 'queued']) {
      expect([linesIn(`${channel}/日志`), linesIn(`${channel}/b`)]).toEqual([['sent 1'], ['sent 2']]);
    }
    expect(volume.pathsBelow('/out').filter((path) => path.endsWith('.tmp'))).toEqual([]);

    const letters = new DeadLetterFiles(life.host.disk, '/state');
    const [letter, ...others] = await world.finish(letters.list());
    const [{ batch, label }] = await world.finish(letters.read(letter));
    expect([eventsOf(batch)[0].body.toString('latin1'), label.source, others]).toEqual(['bad \xff', 'spool', []]);
  },
);
