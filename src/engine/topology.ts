import type { Plan, Planned, PlannedGroup, PlannedSink, PlannedSource } from '../config/plan.ts';
import { finishesWithin } from '../core/clock.ts';
import { messageOf } from '../core/errors.ts';
import { type Changes, changesBetween, isReadAgain, type Parts, twinOf } from './changes.ts';
import type { ChannelLimits } from './channel.ts';
import { ChannelOpening } from './channel-opening.ts';
import { create, type Host } from './component.ts';
import { DeadLetters } from './dead-letters.ts';
import { Junction } from './junction.ts';
import { reportLeftovers } from './leftovers.ts';
import type { ProcessorComponent } from './processor.ts';
import { Registry } from './registry.ts';
import { followRename } from './renamed-sources.ts';
import { Replayer } from './replayer.ts';
import { SinkGroup } from './sink-group.ts';
import { SinkRunner } from './sink-runner.ts';
import { SourceRunner } from './source-runner.ts';
import { windDown } from './wind-down.ts';

/** A sink that takes longer to say whether it can ever work is waiting for a peer, and is not waited for. */
const VERDICT_MS = 1000;

/**
 * A source or sink that cannot work as it is configured fails a `start` and a `reload`. A `reload` also waits for a new
 * channel's peer, or it would stop a source that works for the sake of a channel that does not.
 */
type Demand = 'start' | 'reload' | 'keep trying';

/** The components that are running, wired together. It owns the order in which they start and close. */
export class Topology {
  readonly registry: Registry;
  readonly #channels = new Map<string, { planned: Planned; junction: Junction; stopping: AbortController }>();
  /** Channels that wait for a peer. Their sources and sinks have not started. */
  readonly #awaited = new Map<string, ChannelOpening>();
  readonly #groups = new Map<string, { planned: PlannedGroup; group: SinkGroup }>();
  readonly #sources = new Map<string, SourceRunner>();
  readonly #sinks = new Map<string, SinkRunner>();
  /** A sink that was abandoned may still be using the files that its successor would recover. */
  readonly #lastRuns = new Map<string, Promise<void>>();
  #deadLetters: DeadLetters | undefined;
  #replayer: Replayer | undefined;

  constructor(
    private readonly host: Host,
    private readonly stateDirectory: string,
    /** An awaited channel has opened, and the next `become` starts its flows. */
    private readonly onLateChannel: () => void,
  ) {
    this.registry = new Registry(host, stateDirectory);
  }

  /**
   * If it rejects, the topology is somewhere on the way, and can go on from there to any plan.
   * What a component cannot open without is waited for until `giveUp` aborts.
   */
  async become(plan: Plan, demand: Demand, giveUp?: AbortSignal): Promise<Changes> {
    const changes = changesBetween(this.#parts(), plan, (name) => this.#junction(name).channel);
    for (const failure of await this.#remove(changes.leaving, plan)) this.host.log.error(failure);
    await this.#abandonAwaited(plan.channels);
    for (const planned of changes.resized) {
      this.#channels.get(planned.name)!.planned = planned;
      this.#junction(planned.name).channel.resize!(planned.settings as ChannelLimits);
    }
    for (const source of changes.arriving.sources) await followRename(source, plan, this.host, this.stateDirectory);
    // A channel may have events to set aside as soon as it is open.
    this.#deadLetters ??= await DeadLetters.open(this.host, this.stateDirectory);
    for (const planned of changes.arriving.channels) {
      const mayBeLate = plan.channels.length > 1 && (demand !== 'reload' || this.#awaited.has(planned.name));
      await this.#openChannel(planned, mayBeLate, giveUp);
    }
    const arriving = this.#withoutAwaited(changes.arriving);
    await this.#add(arriving, demand, giveUp);
    this.registry.keepOnly(plan);
    await reportLeftovers(plan, this.#junctions(), { ...this.host, stateDirectory: this.stateDirectory });
    return { ...changes, arriving };
  }

  /** Stops everything, for a next start with `plan`. Returns what went wrong. */
  async close(plan: Plan): Promise<string[]> {
    const failures = await this.#remove(this.#parts(), plan);
    await this.#abandonAwaited([]);
    await this.#deadLetters?.ledger.close().catch((error: unknown) => failures.push(messageOf(error)));
    return failures;
  }

  /** No source runs before every port is bound and every sink has been tried. */
  async #add({ groups, sources, sinks }: Parts, demand: Demand, giveUp?: AbortSignal): Promise<void> {
    const { host } = this;
    const ledgers = [...this.#junctions().values()].map(({ ledger }) => ledger);
    const deadLetters = this.#deadLetters!;
    await deadLetters.recover(ledgers, this.#awaited.size === 0);
    for (const planned of sources) {
      const source = await this.#openSource(planned, deadLetters, giveUp);
      const verdict = source.prepare();
      await (demand === 'keep trying' ? verdict.catch(() => {}) : verdict);
    }
    for (const planned of groups) {
      const group = new SinkGroup(await create<ProcessorComponent>(planned, { sinks: planned.sinks }));
      this.#groups.set(planned.name, { planned, group });
    }
    const runners = sinks.map((planned) => this.#placeSink(planned, deadLetters));
    for (const sink of runners) {
      sink.start(this.#lastRuns.get(sink.planned.name));
      this.#lastRuns.set(sink.planned.name, sink.finished);
    }
    if (demand !== 'keep trying') {
      await finishesWithin(host.clock, VERDICT_MS, Promise.all(runners.map(({ verdict }) => verdict.promise)));
    }
    for (const source of this.#sources.values()) source.start();
    const flows = new Map([...this.#sources].map(([name, { flow }]) => [name, flow]));
    this.#replayer = new Replayer(host, deadLetters, flows, this.#junctions());
    this.#replayer.start();
  }

  async #remove(leaving: Parts, next: Plan): Promise<string[]> {
    const before = this.#parts();
    const sources = takeOut(this.#sources, leaving.sources);
    const channels = takeOut(this.#channels, leaving.channels);
    const sinks = takeOut(this.#sinks, leaving.sinks);
    takeOut(this.#groups, leaving.groups);
    const replayer = this.#replayer;
    this.#replayer = undefined;

    for (const { stopping } of channels) stopping.abort();
    const junctions = channels.map(({ junction }) => junction);
    await windDown(this.host.clock, { sources, replayer, junctions, sinks });

    const failures: string[] = [];
    const failed = (error: unknown): void => void failures.push(messageOf(error));
    await replayer?.close();
    for (const source of sources) await source.close().catch(failed);
    const readerOf = (stream: string) => sources.find((source) => source.reads(stream))?.planned;
    for (const junction of junctions) {
      await junction
        .close((stream) => isReadAgain(stream, readerOf(stream), junction.name, before, next))
        .catch(failed);
    }
    for (const { planned } of [...sources, ...channels, ...sinks]) this.registry.noteStop(planned);
    return failures;
  }

  async #openChannel(planned: Planned, mayBeLate: boolean, giveUp?: AbortSignal): Promise<void> {
    const { name } = planned;
    const opening =
      this.#awaited.get(name) ??
      new ChannelOpening(planned, this.registry.enlist('channel', planned), (...args) =>
        this.#deadLetters!.keepForChannel(...args),
      );
    const { context, activity, stopping } = opening;
    this.#awaited.delete(name);
    const channel = await opening.wait(giveUp, mayBeLate ? this.onLateChannel : undefined);
    if (!channel) return void this.#awaited.set(name, opening);
    const junction = new Junction(channel, context, activity, this.registry.accounts);
    this.#channels.set(name, { planned, junction, stopping });
  }

  async #abandonAwaited(wanted: readonly Planned[]): Promise<void> {
    for (const [name, opening] of this.#awaited) {
      if (twinOf(opening.planned, wanted)?.revision === opening.planned.revision) continue;
      this.#awaited.delete(name);
      await opening.abandon().catch((error: unknown) => this.host.log.error(messageOf(error)));
    }
  }

  /** Those that are left out show as failing. */
  #withoutAwaited({ channels, groups, sources, sinks }: Parts): Parts {
    const canStart = (kind: 'source' | 'sink', planned: Planned, needed: readonly string[]): boolean => {
      const awaited = needed.find((name) => this.#awaited.has(name));
      if (awaited === undefined) return true;
      const { log, probe } = this.registry.enlist(kind, planned);
      log.warn(`starts when channel ${awaited} is open`);
      probe.isFailing = true;
      return false;
    };
    return {
      channels: channels.filter(({ name }) => !this.#awaited.has(name)),
      groups,
      sources: sources.filter((planned) => canStart('source', planned, planned.channels)),
      sinks: sinks.filter((planned) => canStart('sink', planned, [planned.channel])),
    };
  }

  async #openSource(planned: PlannedSource, deadLetters: DeadLetters, giveUp?: AbortSignal): Promise<SourceRunner> {
    const junctions = planned.channels.map((name) => this.#junction(name));
    const source = await SourceRunner.open(
      planned,
      { junctions, deadLetters, accounts: this.registry.accounts },
      this.registry.enlist('source', planned),
      giveUp,
    );
    this.#sources.set(planned.name, source);
    return source;
  }

  #placeSink(planned: PlannedSink, deadLetters: DeadLetters): SinkRunner {
    const shared = [...this.#groups.values()].find((each) => each.planned.sinks.includes(planned.name));
    const sink = new SinkRunner(planned, {
      junction: this.#junction(planned.channel),
      group: shared?.group ?? SinkGroup.alone(planned.name),
      deadLetters,
      context: this.registry.enlist('sink', planned),
    });
    this.#sinks.set(planned.name, sink);
    return sink;
  }

  #junction(name: string): Junction {
    return this.#channels.get(name)!.junction;
  }

  #junctions(): Map<string, Junction> {
    return new Map([...this.#channels].map(([name, { junction }]) => [name, junction]));
  }

  #parts(): Parts {
    const plannedIn = <P>(running: Map<string, { planned: P }>): P[] =>
      [...running.values()].map(({ planned }) => planned);
    return {
      channels: plannedIn(this.#channels),
      groups: plannedIn(this.#groups),
      sources: plannedIn(this.#sources),
      sinks: plannedIn(this.#sinks),
    };
  }
}

function takeOut<Running>(running: Map<string, Running>, leaving: readonly Planned[]): Running[] {
  const taken = leaving.map(({ name }) => running.get(name)!);
  for (const { name } of leaving) running.delete(name);
  return taken;
}
