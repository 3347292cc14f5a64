/** What is done to a flow. Each fault finds its agent at work, and leaves every process running. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Agent } from './agent.ts';
import { inTime } from './patience.ts';
import { exclusively } from './peers.ts';
import type { Trial } from './trial.ts';

/** A JVM on a busy machine is slow, which is no fault of the agents. */
const SERVER_START_MS = 600_000;

type Fault = (trial: Trial, agent: Agent) => Promise<void>;

/** As often a few milliseconds as a few hundred: commits are quick, and rolls are not. */
const moment = ({ chance }: Trial): Promise<void> => delay(chance.below(2 ** (2 + chance.below(8))));

const loaded: Fault = (trial, agent) => trial.until(`${agent.name} to load`, () => agent.phase !== 'loading', 5);

const killUnderLoad: Fault = async (trial, agent) => {
  await trial.nextBurst();
  await moment(trial);
  await trial.kill(agent, 'under load');
};

const killInStartUp: Fault = async (trial, agent) => {
  await killUnderLoad(trial, agent);
  await delay(trial.chance.below(500));
  await trial.kill(agent, 'in start-up');
};

/** Of what the kill before has left, and then of what that recovery has left. */
const killInRecovery: Fault = async (trial, agent) => {
  await killUnderLoad(trial, agent);
  for (let left = 1 + trial.chance.below(2); left > 0; left--) {
    await loaded(trial, agent);
    await delay(trial.chance.below(200));
    await trial.kill(agent, 'in recovery');
  }
};

const killInStop: Fault = async (trial, agent) => {
  await trial.nextBurst();
  const stopping = agent.stop();
  await Promise.race([stopping, delay(trial.chance.below(30))]);
  agent.signal('SIGKILL');
  if ((await stopping) === 'SIGKILL') trial.noteKill(agent.role, agent.name, 'in a stop');
  else trial.noteFault('clean stops', agent.name);
  agent.start();
};

function askForReload(trial: Trial, agent: Agent): void {
  agent.reload((choices) => trial.chance.pick(choices));
  trial.noteFault('reloads', agent.name);
}

const reload: Fault = async (trial, agent) => {
  const logged = agent.log.length;
  askForReload(trial, agent);
  await trial.until(`${agent.name} to reload`, () => agent.log.includes('reloaded a1', logged));
};

const killInReload: Fault = async (trial, agent) => {
  askForReload(trial, agent);
  await delay(trial.chance.below(100));
  await trial.kill(agent, 'in a reload');
};

/** Lets an outage last a while. Half of the time the agent dies in it, and has to recover in it. */
async function endure(trial: Trial, agent: Agent, end: () => unknown): Promise<void> {
  try {
    await delay(200 + trial.chance.below(1000));
    if (trial.chance.chance(0.5)) return;
    await trial.kill(agent, 'in an outage');
    await loaded(trial, agent);
    await delay(trial.chance.below(500));
  } finally {
    await end();
  }
}

const cutConnections: Fault = async (trial, agent) => {
  const gate = trial.chance.pick(trial.gates);
  await trial.nextBurst();
  gate.shut();
  trial.noteFault('cuts of connections', `port ${gate.target}`);
  await endure(trial, agent, gate.open);
};

/** The request takes effect, and its sender cannot know. */
const loseReply: Fault = async (trial) => {
  const gate = trial.chance.pick(trial.gates);
  const isLost = await Promise.race([gate.loseReplyTo(/./s).then(() => true), delay(1000, false)]);
  if (isLost) trial.noteFault('lost replies', `port ${gate.target}`);
};

/** An agent that starts meanwhile may give up, if it says why. One that runs has to wait for room. */
const fillDisk: Fault = async (trial, agent) => {
  agent.mayRefuse = /no space left|ENOSPC|is full/i;
  trial.disk.fill(trial.chance.below(20_000));
  trial.noteFault('full disks', trial.disk.path);
  await endure(trial, agent, () => trial.disk.free());
  await trial.until(`${agent.name} to start`, () => agent.phase === 'running' || agent.hasRefused);
  if (agent.hasRefused) {
    trial.noteFault('starts refused on a full disk', agent.name);
    agent.start();
  }
  agent.mayRefuse = undefined;
};

const killServer: Fault = (trial, agent) =>
  exclusively(trial.peer, async () => {
    const { peer } = trial;
    const server = trial.chance.pick(peer.servers);
    await trial.atWork(agent);
    await trial.nextBurst();
    peer.isDown = true;
    await server.kill();
    trial.noteKill(server.kind, `${server.kind} ${peer.servers.indexOf(server) + 1}`, 'under load');
    await endure(trial, agent, async () => {
      await inTime(`${server.kind} to start`, server.start(), SERVER_START_MS).finally(() => {
        peer.isDown = false;
      });
    });
  });

/** Faults are dealt from a shuffled deck, so that a short run has every kind too. */
export function shuffledDeck({ chance, gates, disk, peer }: Trial): Fault[] {
  const cards: [Fault, number][] = [
    [killUnderLoad, 3],
    [killInStartUp, 1],
    [killInRecovery, 2],
    [killInStop, 1],
    [killInReload, 1],
    [reload, 2],
    [cutConnections, gates.length > 0 ? 1 : 0],
    [loseReply, gates.length > 0 ? 2 : 0],
    [fillDisk, disk.canFill ? 2 : 0],
    [killServer, peer.servers.length > 0 ? 1 : 0],
  ];
  const deck = cards.flatMap(([fault, count]) => Array<Fault>(count).fill(fault));
  return Array.from({ length: deck.length }, () => deck.splice(chance.below(deck.length), 1)[0]);
}
