import { dirname } from 'node:path';
import { sleep } from '../../dist/core/clock.js';
import { eventsOf } from '../../dist/core/event.js';
import { Agent } from '../../dist/engine/agent.js';
import { DeadLetterFiles } from '../../dist/engine/dead-letter-files.js';
import { audit } from '../support/accounts.ts';
import { SimulatedProcess } from './process.ts';
import { Volume } from './volume.ts';

/** One host: its disk, and the agent that runs there in one life after another. */
export class Machine {
  /** Published files by path. A reader takes some away at once, as an ingestion job would. */
  published = new Map();
  life;
  /** Unset until it has started. */
  agent;
  /** A closed channel still shows its size meanwhile, but is in no account. */
  #isReloading = false;

  constructor(scenario, plans) {
    this.scenario = scenario;
    this.plans = plans;
    this.volume = new Volume(scenario.world);
  }

  /** Its channels hold events that no sink has committed. */
  get hasWorkInFlight() {
    return Boolean(
      this.agent?.components.some(({ kind, counters }) => kind === 'channel' && counters.get('ChannelSize')),
    );
  }

  async start() {
    const { world, logged, inputs } = this.scenario;
    this.life = new SimulatedProcess(world, this.volume, logged);
    [this.agent, this.#isReloading] = [undefined, false];
    this.agent = await Agent.start(this.plans[0], { ...this.life.host, inputs }, '/state');
  }

  /** Until the agent is killed or stopped, which may be in the middle of a reload. */
  async keepReloading(count, pauseMs) {
    const { world } = this.scenario;
    const { clock } = this.life.host;
    for (let left = count; left > 0; left--) {
      await sleep(clock, world.below(pauseMs));
      await this.reload(world.pick(this.plans));
    }
  }

  async reload(plan) {
    this.#isReloading = true;
    await this.agent.reload(plan).then(
      () => this.scenario.count('reloads'),
      () => this.scenario.count('reloads that were refused'),
    );
    this.#isReloading = false;
  }

  audit() {
    return this.agent && !this.#isReloading ? audit(this.agent) : {};
  }

  takeAway(folder) {
    for (const path of this.collect(folder)) {
      this.volume.remove(path);
      this.volume.beginDirectorySync(dirname(path))();
    }
  }

  collect(folder) {
    const paths = this.volume.pathsBelow(folder).filter((path) => !path.endsWith('.tmp'));
    for (const path of paths) {
      if (this.published.has(path)) throw new Error(`${path} was published twice`);
      this.published.set(path, this.volume.files.get(path).content);
    }
    return paths;
  }

  async readDeadLetters() {
    const files = new DeadLetterFiles(new SimulatedProcess(this.scenario.world, this.volume).host.disk, '/state');
    const letters = [];
    for (const letter of await files.list()) {
      for (const { batch, label } of letter.stage === 'letter' ? await files.read(letter) : []) {
        letters.push(...eventsOf(batch).map(({ body }) => ({ channel: label.channel, line: `${body}` })));
      }
    }
    return letters;
  }
}
