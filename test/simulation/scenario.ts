import './stand-ins.ts';
import { check } from './checker.ts';
import { COMPONENTS } from './components.ts';
import { Inputs } from './inputs.ts';
import { configsOf, drawLayout, partsOf } from './layout.ts';
import { Machine } from './machine.ts';
import { Network } from './network.ts';
import { OUTPUTS } from './outputs.ts';
import { planOf } from './plans.ts';
import { withStandIns } from './stand-ins.ts';
import { World } from './world.ts';

/** Planning costs as much as a short schedule, so this many seeds in a row share a layout. */
export const SEEDS_PER_LAYOUT = 16;

export const SHORT = {
  isWhole: false,
  lives: [1, 1, 1, 2, 2, 3],
  calmMs: [1, 1, 50, 120],
  troubleMs: 60,
  reloads: [0, 0, 0, 1],
};
export const LONG = { isWhole: true, lives: [8], calmMs: [150, 400, 1500], troubleMs: 400, reloads: [0, 1, 2, 3] };

/** Longer than any pause of an agent that has something left to do and an empty channel. */
const QUIET_MS = 1100;
const LONGEST_DRAIN_MS = 120_000;
const AIMS = ['write', 'write', 'sync', 'sync', 'syncDirectory', 'rename', 'remove', 'truncate', 'open', 'any', 'any'];
const IN_FLIGHT = 'crashes with events in flight';

let prepared;

/** A layout, and for each of its machines three plans and one that cannot start. */
async function prepare(number, isWhole) {
  if (prepared?.number === number && prepared.isWhole === isWhole) return prepared;
  const world = new World(number + 0x40000000);
  const layout = drawLayout(world, isWhole);
  const editions = [true, true, true, false].map((canStart) => configsOf(layout, world, canStart));
  const plansOf = (_, machine) => Promise.all(editions.map((texts) => planOf(texts[machine], COMPONENTS)));
  prepared = { number, isWhole, layout, plans: await Promise.all(editions[0].map(plansOf)) };
  return prepared;
}

/**
 * One seed of the real agent: inputs grow and rotate while it is reloaded, killed, starved of space and cut off from
 * power. At least one crash lands while events are in flight. Then it recovers, and all that it published is checked.
 */
export class Scenario {
  logged = [];
  /** What happened, by name. */
  counts = {};

  constructor(seed, size) {
    this.seed = seed;
    this.size = size;
    this.world = new World(seed);
  }

  count(name, times = 1) {
    this.counts[name] = (this.counts[name] ?? 0) + times;
  }

  /** Rejects if a promise was broken. */
  async run() {
    const { seed, size } = this;
    const { layout, plans } = await prepare(size.isWhole ? seed : Math.floor(seed / SEEDS_PER_LAYOUT), size.isWhole);
    this.layout = layout;
    this.machines = plans.map((each) => new Machine(this, each));
    this.network = new Network(...this.machines);
    this.inputs = new Inputs(this.machines[0].volume, layout.sources);
    await withStandIns(this, () => this.#play());
    await check(this);
    for (const part of partsOf(layout)) this.count(`schedules with ${part}`);
  }

  machineOf(lane) {
    return this.machines[lane.collectorChannel ? 1 : 0];
  }

  async #play() {
    const { world, machines } = this;
    const lives = world.pick(this.size.lives);
    const aimedAtWork = world.below(lives);
    for (let life = 0; life < lives || !this.counts[IN_FLIGHT]; life++) {
      if (life > lives + 50) throw new Error('no event ever reaches a channel');
      for (const machine of machines) if (!machine.life?.isAlive) this.#launch(machine);
      await this.#endLife(world.pick(machines), life >= aimedAtWork && !this.counts[IN_FLIGHT]);
      await world.run(world.below(this.size.troubleMs / 4));
    }
    await this.#recover();
    for (const machine of machines) {
      this.count('files that a recovery cut', machine.volume.cuts.filter((path) => path.startsWith('/out/')).length);
    }
  }

  #launch(machine) {
    const { world, size } = this;
    machine.busy = machine.start().then(
      () => machine.keepReloading(world.pick(size.reloads), size.calmMs.at(-2)),
      // An agent cannot start on a disk that fails, and says so.
      (error) => {
        this.logged.push(`${world.now} refused: ${error.message}`);
        if (!/ENOSPC|EIO/.test(error.message)) this.refusal = error;
        machine.life.kill();
      },
    );
  }

  async #endLife(machine, needsWork) {
    const { world, size } = this;
    const { life, volume } = machine;
    await world.run(world.below(world.pick(size.calmMs)));
    machine.audit();
    const trouble = await this.#makeTrouble(machine);
    machine.audit();
    const end = world.pick(needsWork ? ['kill', 'power', 'power'] : ['kill', 'kill', 'power', 'power', 'stop']);
    const isStopping = machine.agent && (end === 'stop' || world.chance(0.1));
    const stopped = isStopping ? machine.agent.stop().catch(() => {}) : undefined;
    if (stopped && end === 'stop') await world.finish(stopped.then(() => this.count('clean stops')));
    else if (life.isAlive) await this.#crash(machine, needsWork, stopped);
    life.kill();
    this.logged.push(`${world.now} --- ${end} of machine ${this.machines.indexOf(machine)} after ${trouble}`);
    if (end === 'power') {
      this.count('power cuts');
      if (volume.hasUnsynced) this.count('power cuts with unsynced data');
      volume.cutPower();
    }
    if (world.chance(0.7)) volume.room = Number.POSITIVE_INFINITY;
    if (!world.chance(0.3)) return;
    for (const { name, output } of this.layout.lanes) if (!OUTPUTS[output].isPlain) machine.takeAway(`/out/${name}`);
  }

  async #makeTrouble({ life, volume }) {
    const { world } = this;
    const trouble = world.pick(['full disks', 'spells of I/O errors', 'cut connections', undefined, undefined]);
    if (!trouble || (trouble === 'cut connections' && !this.network.cut())) return 'no trouble';
    this.count(trouble);
    if (trouble === 'full disks') volume.room = world.below(world.pick([200, 2000]));
    if (trouble === 'spells of I/O errors') life.errorRate = world.pick([0.05, 0.2]);
    await world.run(world.below(this.size.troubleMs));
    if (world.chance(0.7)) volume.room = Number.POSITIVE_INFINITY;
    return trouble;
  }

  /** Kills at a drawn call on the disk, before it takes effect or before it is answered; at any, if that does not come. */
  async #crash(machine, needsWork, stopped) {
    const { world } = this;
    const { life } = machine;
    const [aim, impatientAt] = [world.pick(AIMS), world.now + this.size.troubleMs];
    let [stepsLeft, hasStopped] = [world.below(aim === 'any' ? 70 : 8), false];
    stopped?.then(() => {
      hasStopped = true;
    });
    life.onStep = (operation) => {
      if (aim !== 'any' && aim !== operation && world.now < impatientAt) return;
      if ((needsWork && !machine.hasWorkInFlight) || stepsLeft-- > 0) return;
      this.count('crashes at a call on the disk');
      if (machine.hasWorkInFlight) this.count(IN_FLIGHT);
      if (!machine.agent) this.count('crashes during a start');
      if (stopped) this.count('crashes during a stop');
      life.kill();
    };
    await world.run(5 * this.size.troubleMs, () => !life.isAlive || hasStopped);
  }

  async #recover() {
    const { world, machines, size } = this;
    for (const { volume } of machines) volume.room = Number.POSITIVE_INFINITY;
    // One that has outlived the other may have been refused by a full disk since.
    await world.finish(Promise.all(machines.map(({ life, busy }) => life?.isAlive && busy)));
    await world.finish(Promise.all(machines.map((machine) => machine.life?.isAlive || machine.start())));
    if (this.refusal) throw this.refusal;
    for (const machine of size.isWhole ? machines : []) {
      for (const plan of machine.plans.toReversed()) {
        await world.run(world.below(200));
        await world.finish(machine.reload(plan));
      }
    }
    this.inputs.isBusy = false;
    const isQuiet = ({ hasWorkInFlight, volume }) => !hasWorkInFlight && world.now - volume.changedAt >= QUIET_MS;
    const limit = world.now + LONGEST_DRAIN_MS;
    do await world.run(QUIET_MS / 4);
    while (!machines.every(isQuiet) && world.now < limit);
    this.accounts = machines.flatMap((machine) => Object.values(machine.audit()));
    this.deadLetters = [];
    for (const machine of machines) {
      await world.finish(machine.agent.stop());
      // What a clean stop leaves is durable.
      machine.life.kill();
      machine.volume.cutPower();
      machine.collect('/out');
      this.deadLetters.push(...(await world.finish(machine.readDeadLetters())));
    }
  }
}
