import assert from 'node:assert/strict';
import { crc32 } from 'node:zlib';
import { replaceFile } from '../../dist/core/files.js';
import { Agent } from '../../dist/engine/agent.js';
import { bytes, delimited, fixed32, fixed64, message } from '../../dist/protocols/protobuf.js';
import { configText } from '../support/probes.ts';
import { planOf } from './plans.ts';
import { SimulatedProcess } from './process.ts';
import { Volume } from './volume.ts';
import { World } from './world.ts';

const header = message({ type: [1, fixed32], transaction: [2, fixed64], writeOrder: [3, fixed64] });
const put = message({ event: [1, message({ body: [2, bytes] })], checksum: [2, fixed64] });
const twoInts = message({ first: [1, fixed32], second: [2, fixed32] });
const metadata = message({ version: [1, fixed32], encryption: [5, bytes] });
const NOTHING = Buffer.alloc(0);

/** Writes logs as Flume does, to put faults into them. That the format is right is for the test against Flume to show. */
export class Logs {
  files = new Map();
  #writeOrder = 1_700_000_000_000;

  append(id, type, transaction, operation) {
    const head = header.encode({ type, transaction, writeOrder: this.#writeOrder++ });
    const payload = Buffer.concat([head, operation, NOTHING].flatMap(delimited));
    const frame = Buffer.of(0x7f, 0, 0, 0, 0);
    frame.writeInt32BE(payload.length, 1);
    const before = this.files.get(id) ?? NOTHING;
    this.files.set(id, Buffer.concat([before, frame, payload]));
    return before.length;
  }

  put(id, transaction, line) {
    const body = Buffer.from(line);
    return {
      line,
      first: id,
      second: this.append(id, 1, transaction, put.encode({ event: { body }, checksum: crc32(body) })),
    };
  }

  commit(id, transaction, type = 1) {
    this.append(id, 4, transaction, twoInts.encode({ first: type }));
  }
}

export class Site {
  logged = [];

  constructor(seed = 1) {
    this.world = new World(seed);
    this.volume = new Volume(this.world);
  }

  async store({ files }, described = { version: 3 }) {
    const { disk } = new SimulatedProcess(this.world, this.volume, []).host;
    for (const [id, content] of files) {
      const path = `/data/${id % 2}/log-${id}`;
      await this.world.finish(disk.makeDirectory(`/data/${id % 2}`));
      await this.world.finish(replaceFile(disk, path, [content, Buffer.alloc(100, 0x80)]));
      if (described) await this.world.finish(replaceFile(disk, `${path}.meta`, delimited(metadata.encode(described))));
    }
  }

  async launch() {
    const sink = { 'hdfs.path': 'file:///out', 'hdfs.fileType': 'DataStream', 'hdfs.rollCount': 5 };
    const plan = await planOf(
      configText({
        channels: { c1: { type: 'file', dataDirs: '/data/0,/data/1', minimumRequiredSpace: 0 } },
        sinks: { k1: { type: 'hdfs', channel: 'c1', ...sink } },
      }),
    );
    const life = new SimulatedProcess(this.world, this.volume, this.logged);
    return { life, started: Agent.start(plan, life.host, '/state') };
  }

  async deliver() {
    const { world, volume } = this;
    const agent = await world.finish((await this.launch()).started);
    await world.run(60_000);
    assert.equal(agent.components[0].counters.get('ChannelSize'), 0);
    await world.finish(agent.stop());
    return volume
      .pathsBelow('/out')
      .sort()
      .flatMap((path) => `${volume.files.get(path).content}`.split('\n').slice(0, -1));
  }
}

export async function simulateTakeOver(seed) {
  const [site, logs] = [new Site(seed), new Logs()];
  const { world, volume } = site;
  let queue = [];
  for (let transaction = 1; transaction <= 90; transaction++) {
    const id = 1 + (transaction % 2) + 2 * Math.floor(transaction / 30);
    const [count, end] = [1 + world.below(9), world.pick(['commit', 'commit', 'commit', 'roll back', 'never'])];
    const takes = world.chance(0.3) ? queue.slice(world.below(3)).slice(0, count) : undefined;
    const puts = Array.from({ length: takes ? 0 : count }, (_, row) =>
      logs.put(id, transaction, `${transaction}.${row}`),
    );
    for (const taken of takes ?? []) logs.append(id, 2, transaction, twoInts.encode(taken));
    if (end === 'roll back') logs.append(id, 3, transaction, NOTHING);
    if (end !== 'commit') continue;
    logs.commit(id, transaction, takes ? 2 : 1);
    queue = [...queue.filter((each) => !takes?.includes(each)), ...puts];
  }
  await site.store(logs);
  for (let round = 0; round < 8; round++) {
    const { life, started } = await site.launch();
    started.catch(() => {});
    await world.run(world.below(300));
    life.errorRate = world.pick([0, 0.05]);
    await world.run(world.below(300));
    life.kill();
    if (world.chance(0.5)) volume.cutPower();
  }
  assert.deepEqual(
    await site.deliver(),
    queue.map(({ line }) => line),
  );
}
