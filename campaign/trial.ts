import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { World } from '../test/simulation/world.ts';
import { startGate } from '../test/support/gate-server.ts';
import { Agent } from './agent.ts';
import { Checker, type Verdict } from './checker.ts';
import type { Destination } from './destinations.ts';
import { Disk } from './disk.ts';
import { shuffledDeck } from './faults.ts';
import type { Feed } from './feeds.ts';
import type { Flow } from './flows.ts';
import { judge } from './judgement.ts';
import { inTime, PATIENCE_MS, tooLate } from './patience.ts';
import type { Gate, Peer } from './peers.ts';

export interface Setting {
  readonly seed: number;
  readonly kills: number;
  /** Events a second, from each feed. */
  readonly rate: number;
  readonly root: string;
  readonly directory: string;
  readonly peer: Peer;
  newPort(): number;
}

/** One flow under faults, from its first event to the verdicts. */
export class Trial {
  readonly folder: string;
  readonly disk: Disk;
  readonly peer: Peer;
  readonly newPort: () => number;
  readonly chance: World;
  readonly checker = new Checker();
  readonly feeds: Feed[] = [];
  readonly destinations: Destination[] = [];
  readonly gates: Gate[];
  readonly kills: { victim: string; moment: string }[] = [];
  readonly faults: string[] = [];
  readonly verdicts = new Map<Destination, Verdict>();
  failure: string | undefined;
  agents: Agent[] = [];
  #feeding: Promise<void>[] = [];
  #isFeeding = true;
  #onBurst = () => {};
  #chances = 0;

  constructor(
    readonly name: string,
    readonly setting: Setting,
  ) {
    this.folder = join(setting.directory, name);
    mkdirSync(this.folder);
    this.disk = new Disk(join(this.folder, 'disk'));
    this.peer = setting.peer;
    this.newPort = setting.newPort;
    this.gates = [...setting.peer.gates];
    this.chance = this.newChance();
  }

  /** Feeds and faults each draw from their own, so that the timing of one does not change the other. */
  newChance(): World {
    return new World(crc32(`${this.setting.seed} ${this.name} ${this.#chances++}`));
  }

  async newGate(port: number): Promise<Gate> {
    const gate = await startGate(port);
    this.gates.push(gate);
    return gate;
  }

  async run(flow: Flow): Promise<void> {
    const abandon = () => this.#cleanUp();
    process.on('exit', abandon);
    try {
      await this.#begin(flow);
      await this.#inflictFaults();
      await this.#finish();
    } catch (error) {
      this.failure ??= (error as Error).message;
    }
    this.#isFeeding = false;
    await Promise.all([...this.#feeding, ...this.agents.map((agent) => agent.signal('SIGKILL'))]);
    process.off('exit', abandon);
    this.#cleanUp();
  }

  /** Resolves as a feed begins a burst. */
  async nextBurst(): Promise<void> {
    const burst = new Promise<void>((resolve) => {
      this.#onBurst = resolve;
    });
    await inTime('a feed', burst);
  }

  /** Fails if that takes too long while all servers are up, or if an agent ends by itself. */
  async until(what: string, holds: () => boolean | Promise<boolean>, pauseMs = 50): Promise<void> {
    for (let since = Date.now(); !(await holds()); await delay(pauseMs)) {
      if (this.failure) throw new Error(this.failure);
      for (const agent of this.agents) agent.expectAlive();
      if (this.peer.isDown) since = Date.now();
      if (Date.now() - since > PATIENCE_MS) throw tooLate(what);
    }
  }

  /** The kill of an idle agent proves little, and would hide a hang: each of its sinks must deliver first. */
  async atWork(agent: Agent): Promise<void> {
    const before = await agent.delivered();
    const hasMoved = async () => (await agent.delivered()).every((count, sink) => count > before[sink]);
    await this.until(`${agent.name} to deliver`, hasMoved);
  }

  async kill(agent: Agent, moment: string): Promise<void> {
    agent.expectAlive();
    await agent.signal('SIGKILL');
    this.noteKill(agent.role, agent.name, moment);
    agent.start();
  }

  noteKill(victim: string, name: string, moment: string): void {
    this.kills.push({ victim, moment });
    this.#note(`killed ${name} ${moment}`);
  }

  noteFault(kind: string, where: string): void {
    this.faults.push(kind);
    this.#note(`${kind}: ${where}`);
  }

  #note(text: string): void {
    appendFileSync(join(this.folder, 'faults.log'), `${new Date().toISOString()} ${text}\n`);
  }

  async #begin(flow: Flow): Promise<void> {
    const places = { root: this.setting.root, folder: this.folder, disk: this.disk.path, env: this.peer.env };
    this.agents = Object.entries(await flow.agents(this, this.peer)).map(
      ([name, components]) => new Agent(name, name.startsWith('collector') ? 'collector' : 'agent', components, places),
    );
    for (const agent of this.agents) agent.start();
    this.#feeding = this.feeds.map((feed) =>
      this.#feed(feed, this.newChance()).catch((error) => {
        this.failure ??= `a feed failed: ${error.message}`;
      }),
    );
  }

  async #feed(feed: Feed, chance: World): Promise<void> {
    while (this.#isFeeding) {
      this.#onBurst();
      await feed.burst(1 + chance.below((2 * this.setting.rate * feed.pauseMs) / 1000));
      await delay(chance.below(2 * feed.pauseMs));
    }
  }

  async #inflictFaults(): Promise<void> {
    for (let deck = []; this.kills.length < this.setting.kills; ) {
      if (deck.length === 0) deck = shuffledDeck(this);
      const agent = this.chance.pick(this.agents);
      await this.atWork(agent);
      await deck.pop()(this, agent);
    }
  }

  async #finish(): Promise<void> {
    for (const agent of this.agents) await this.atWork(agent);
    this.#isFeeding = false;
    await Promise.all(this.#feeding);
    await judge(this);
  }

  #cleanUp(): void {
    for (const agent of this.agents) agent.signal('SIGKILL');
    for (const gate of this.gates) if (!this.peer.gates.includes(gate)) gate.stop();
    this.disk.unmount({ keepsFiles: this.failure !== undefined });
    if (this.failure === undefined) rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
