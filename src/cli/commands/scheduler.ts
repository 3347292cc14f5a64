import { join } from 'node:path';
import { Command } from 'commander';
import { Agent } from '../../engine/agent.ts';
import { Scheduler } from '../../jobs/saved/scheduler.ts';
import { JobStore } from '../../jobs/saved/store.ts';
import { stateRootOf, withStateOption } from '../agent-options.ts';
import { parseCommandLine } from '../command-line.ts';
import { type DashboardOptions, startDashboard, withDashboardOptions } from '../dashboard-options.ts';
import { createHost } from '../host.ts';
import { listenForSignals } from '../signals.ts';

const NO_FLOWS = { agent: 'scheduler', sources: [], channels: [], sinks: [], groups: [] };

export default async function scheduler(args: string[]): Promise<number> {
  const command = withStateOption(withDashboardOptions(new Command('millrace scheduler'))).description(
    'Runs the schedules of saved jobs until SIGTERM or SIGINT, as every agent does, but needs no config.',
  );
  const { options, ...launch } = parseCommandLine<DashboardOptions & { stateDir?: string }>(command, args);
  const host = await createHost(launch, process.stdout);
  const root = stateRootOf(options, host);
  const stateDirectory = join(root, NO_FLOWS.agent);
  const stopping = listenForSignals(host.log, () => {});
  const dashboard = await startDashboard(options, host, stateDirectory);
  const agent = await Agent.start(NO_FLOWS, host, stateDirectory);
  const jobs = new Scheduler(new JobStore(host, root), host);
  await dashboard?.watch(agent, jobs);
  await jobs.run(stopping);
  await dashboard?.withdraw();
  await agent.stop();
  return 0;
}
