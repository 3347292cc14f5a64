import type { Command } from 'commander';
import { FatalError, messageOf } from '../core/errors.ts';
import { type ApiAddress, findAddress } from '../monitor/api/address-file.ts';
import { ApiClient } from '../monitor/api/client.ts';
import type { Status } from '../monitor/api/shapes.ts';
import { NoAnswerError } from '../protocols/http/client.ts';
import { type AgentOptions, findStateDirectory, withAgentOptions } from './agent-options.ts';
import type { Launch } from './command-line.ts';
import { dashboardUrl, readToken } from './dashboard-options.ts';
import { createHost } from './host.ts';

/** The options that lead to a running agent: those that it was started with, or its dashboard's address. */
export interface ReachOptions extends AgentOptions {
  readonly ui?: string;
  readonly uiTokenFile?: string;
}

export function withReachOptions(command: Command): Command {
  return withAgentOptions(command)
    .option('--ui <address>', "in place of -f: the agent's dashboard, as a port, host:port or URL")
    .option('--ui-token-file <file>', 'the token for --ui (default: $MILLRACE_UI_TOKEN)');
}

export interface Reached {
  readonly client: ApiClient;
  readonly status: Status;
  /** Looks the agent up anew: after a restart it may have another port. */
  again(): Promise<Reached>;
}

export async function reachAgent(options: ReachOptions, launch: Launch): Promise<Reached> {
  const host = await createHost(launch);
  if (options.ui !== undefined) {
    const address = { url: dashboardUrl(options.ui), token: readToken(options.uiTokenFile, host) };
    return connect(async () => address);
  }
  if (!options.confFile && !options.confUri) throw new FatalError("give the agent's own -f, or its address with --ui");
  const stateDirectory = await findStateDirectory(options, host);
  return connect(() => addressIn(stateDirectory));
}

async function connect(find: () => Promise<ApiAddress>): Promise<Reached> {
  const client = new ApiClient(await find());
  try {
    return { client, status: await client.status(), again: () => connect(find) };
  } catch (error) {
    client.close();
    const cause = error instanceof NoAnswerError ? '; is the agent running, with --ui?' : '';
    throw new FatalError(messageOf(error) + cause);
  }
}

async function addressIn(stateDirectory: string): Promise<ApiAddress> {
  const address = await findAddress(stateDirectory).catch((error: unknown) => {
    throw new FatalError(`cannot read the agent's address (${messageOf(error)}): run this as its user, or give --ui`);
  });
  if (address) return address;
  throw new FatalError('the agent is not running, or serves no API: start it with --ui <port>');
}
