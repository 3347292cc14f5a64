import { setMaxListeners } from 'node:events';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { freePort } from '../../test/support/scratch.ts';
import { type Agent, withAgents } from '../agent.ts';
import { countDown } from '../observe.ts';
import { type Layout, soakConfig } from '../soak/config.ts';
import { type Feeder, rotatingLog, spooler, visitor } from '../soak/feeders.ts';
import { megabytesIn, reportByFifths, type Sample, vitalsOf } from '../soak/vitals.ts';
import { foldersIn } from '../throughput.ts';
import type { Scenario } from '../workbench.ts';

const LOGS = ['web1', 'web2', 'web3', 'web4'];
const SENDERS = ['host1', 'host2', 'host3', 'host4'];
const LOOK_MS = 100;
const SAMPLE_MS = 1_000;
const RELOAD_MS = 15_000;

export default {
  summary: 'one agent at full load for --minutes: rotating logs, spooled files, senders, a hop, gzip and reloads',
  isOnRequest: true,
  run: (bench) =>
    bench.inFolder(async (folder) => {
      const ports = { syslogPort: await freePort(), avroPort: await freePort() };
      const layout: Layout = { ...foldersIn(folder), ...ports, spool: join(folder, 'spool'), logs: LOGS };
      const feeders = [
        ...LOGS.map((name) => rotatingLog(layout.input, name)),
        ...SENDERS.map((name) => visitor(layout.syslogPort, name)),
        spooler(layout.spool),
      ];
      for (const path of [layout.spool, ...feeders.map(({ lane }) => join(layout.output, lane.name))]) mkdirSync(path);
      return withAgents('millrace', layout.work, [soakConfig(layout, 0)], async ([agent]) => {
        await agent!.started();
        return soak(agent!, layout, feeders, bench.options.minutes * 60_000);
      });
    }),
} satisfies Scenario;

async function soak(agent: Agent, layout: Layout, feeders: readonly Feeder[], durationMs: number): Promise<string[]> {
  const home = join(layout.work, 'agent-0');
  const sum = (of: (feeder: Feeder) => number) => feeders.reduce((total, feeder) => total + of(feeder), 0);
  const samples: Sample[] = [];
  let reloads = 0;

  const consume = async (): Promise<number> => {
    for (const { lane } of feeders) await lane.consume(join(layout.output, lane.name));
    return sum(({ lane }) => lane.bytesUnderWay);
  };
  const sample = async (): Promise<void> => {
    samples.push({
      events: await agent.committedEvents(),
      ...vitalsOf(agent),
      'MB verified': sum(({ lane }) => lane.checkedBytes) / 1e6,
      'state MB': megabytesIn(join(home, 'state')),
      'file channels MB': megabytesIn(join(layout.work, 'sent'), join(layout.work, 'spooled')),
    });
  };
  const reload = (): void => {
    writeFileSync(join(home, 'draft'), soakConfig(layout, ++reloads));
    renameSync(join(home, 'draft'), join(home, 'agent.conf'));
  };

  const over = new AbortController();
  setMaxListeners(0, over.signal);
  const timer = setTimeout(() => over.abort(), durationMs);
  const pause = (ms: number) => delay(ms, undefined, { signal: over.signal }).catch(() => {});
  const every = async (ms: number, work: () => unknown): Promise<void> => {
    for (await pause(ms); !over.signal.aborted; await pause(ms)) await work();
  };
  const keepFull = async ({ lane, windowBytes, feed }: Feeder): Promise<void> => {
    while (!over.signal.aborted && lane.bytesUnderWay < windowBytes) await feed();
  };
  await Promise.all([
    ...feeders.map((feeder) => every(LOOK_MS / 2, () => keepFull(feeder))),
    every(LOOK_MS, consume),
    every(Math.min(SAMPLE_MS, durationMs / 20), sample),
    every(Math.min(RELOAD_MS, durationMs / 3), reload),
  ]).finally(() => {
    clearTimeout(timer);
    over.abort();
  });
  await countDown(consume);
  await agent.stop();
  await consume();

  const count = (pattern: RegExp) => agent.log.match(pattern)?.length ?? 0;
  const complaints = agent.log.match(/^\S+ (WARN|ERROR) .*/gm) ?? [];
  return [
    ...reportByFifths(samples),
    `${sum(({ lane }) => lane.fedEvents).toLocaleString('en')} events arrived once and in order, ` +
      `through ${count(/reloaded a1/g)} reloads; the agent logged ${complaints.length} warnings or errors`,
    ...complaints.slice(0, 5),
  ];
}
