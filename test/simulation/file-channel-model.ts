import assert from 'node:assert/strict';
import { batchOf, eventsOf } from '../../dist/core/event.js';
import { Counters } from '../../dist/engine/counters.js';
import { openFileChannel } from '../../dist/engine/shared/file-channel/file-channel.js';
import { SimulatedProcess } from './process.ts';
import { Volume } from './volume.ts';
import { World } from './world.ts';

export const LIMITS = { capacity: 1e6, 'keep-alive': 0 };
const SETTLEMENT = { sink: 'k1', receipt: new Map(), letter: undefined };
const numbersIn = ({ batch }) => eventsOf(batch).map(({ body }) => Number(body));
export const upTo = (end, first = 0) => Array.from({ length: end - first }, (_, index) => first + index);

export class Rig {
  logged = [];
  #next = 0;

  constructor(seed = 1, options = {}) {
    this.world = new World(seed);
    this.volume = new Volume(this.world);
    this.options = {
      directories: ['/data'],
      segmentBytes: 600,
      reserveBytes: 0,
      ...options,
    };
  }

  async restart() {
    this.life?.kill();
    this.life = new SimulatedProcess(this.world, this.volume, this.logged);
    this.counters = new Counters();
    this.stopping = new AbortController();
    const own = {
      name: 'c1',
      stateDirectory: '/state',
      counters: this.counters,
      stopping: this.stopping.signal,
    };
    this.channel = await this.world.finish(
      openFileChannel(this.options, LIMITS, { ...this.life.host, ...own, announce() {} }),
    );
  }

  /** Puts the next numbers, and does not wait for the commit. */
  async put(count) {
    const numbers = upTo(this.#next + count, this.#next);
    this.#next += count;
    const { committed } = await this.channel.put(batchOf(numbers.map((number) => ({ body: `${number}` }))));
    return { numbers, committed };
  }

  async fill(batches) {
    for (let batch = 0; batch < batches; batch++) await this.world.finish((await this.put(5)).committed);
  }

  /** Everything that the channel hands out. */
  async takeAll() {
    const leases = [];
    await this.world.run(2000, () => {
      for (let lease = this.channel.take(); lease; lease = this.channel.take()) leases.push(lease);
    });
    return leases;
  }

  async drain() {
    const leases = await this.takeAll();
    const numbers = leases.flatMap(numbersIn);
    await this.world.finish(this.channel.settle(leases, SETTLEMENT));
    await this.world.run(1000);
    return numbers;
  }

  get segments() {
    return this.volume.pathsBelow('/data').filter((path) => path.endsWith('.log'));
  }
}

export async function simulateFileChannel(seed) {
  const rig = new Rig(seed);
  const { world, volume } = rig;
  /** The reference: each number that is in the queue, and whether a crash must keep it. */
  let queue = new Map();
  for (let round = 0; round < 8; round++) {
    await rig.restart();
    const { channel, life } = rig;
    const recovered = await rig.takeAll();
    const found = recovered.flatMap(numbersIn);
    assert.deepEqual(
      found,
      [...queue].filter(([number, isSure]) => isSure || found.includes(number)).map(([number]) => number),
    );
    assert.equal(channel.size, found.length);
    channel.rollBack(recovered);
    queue = new Map(found.map((number) => [number, true]));

    life.errorRate = world.pick([0, 0, 0.05]);
    const leases = [];
    const leased = new Set();
    const anyLease = () => leases.splice(world.below(leases.length), 1);
    const actions = {
      async put() {
        const { numbers, committed } = await rig.put(1 + world.below(5));
        for (const number of numbers) queue.set(number, false);
        committed.then(() => numbers.map((number) => queue.set(number, true)));
      },
      take() {
        let lease = channel.take();
        if (!lease) return;
        if (lease.batch.count > 1 && world.chance(0.3)) lease = channel.shorten(lease, 1);
        const numbers = numbersIn(lease);
        assert.deepEqual(numbers, [...queue.keys()].filter((number) => !leased.has(number)).slice(0, numbers.length));
        for (const number of numbers) leased.add(number);
        leases.push(lease);
      },
      settle() {
        const chosen = anyLease();
        const numbers = chosen.flatMap(numbersIn);
        for (const number of numbers) queue.set(number, false);
        channel.settle(chosen, SETTLEMENT).then(() => numbers.map((number) => queue.delete(number)));
      },
      rollBack() {
        const chosen = anyLease();
        for (const number of chosen.flatMap(numbersIn)) leased.delete(number);
        channel.rollBack(chosen);
      },
      changeRoom() {
        volume.room = world.chance(0.2) ? world.below(300) : Number.POSITIVE_INFINITY;
      },
    };
    for (let step = world.below(80); step > 0; step--) {
      await actions[world.pick(['put', 'put', 'take', 'take', 'take', 'settle', 'settle', 'rollBack', 'changeRoom'])]();
      await world.run(world.below(world.pick([3, 3, 60])));
    }
    life.kill();
    volume.room = Number.POSITIVE_INFINITY;
    if (world.chance(0.6)) volume.cutPower();
  }
  assert.deepEqual(
    rig.logged.filter((line) => /lost|damaged/.test(line)),
    [],
  );
}
