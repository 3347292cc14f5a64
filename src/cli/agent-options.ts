import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import type { ConfigFile } from '../config/entries.ts';
import { agentsOf, loadConfig } from '../config/load.ts';
import type { Plan } from '../config/plan.ts';
import { FatalError, messageOf } from '../core/errors.ts';
import { type Host, homeOf } from '../engine/component.ts';
import { builtIns } from './catalogue.ts';
import { collect } from './command-line.ts';
import { ConfigSource, placesOf, type SourceOptions } from './config-source.ts';
import type { ProcessHost } from './host.ts';

/** The options that say which agent a command is about. */
export interface AgentOptions extends SourceOptions {
  readonly stateDir?: string;
}

export function withAgentOptions(command: Command): Command {
  return withStateOption(
    command
      .option('-f, --conf-file <file>', 'the config; in a repeated option, later files override keys', collect)
      .option('-u, --conf-uri <uri>', 'the config, in place of -f, at an http:, https: or file: address', collect)
      .option('--conf-user <name>', 'the login for that address')
      .option('--conf-password <password>', 'its password')
      .option('-b, --backup-directory <folder>', 'where a copy is kept, for a start while the config cannot be read')
      .option('-n, --name <agent>', 'the agent, if the config has several'),
  );
}

export function withStateOption(command: Command): Command {
  return command.option(
    '--state-dir <folder>',
    'where agents and saved jobs keep their state (default: $MILLRACE_STATE_DIR or ~/.millrace)',
  );
}

/** For a command whose word can only be a config. Several, as from a wildcard, would hide each other's keys. */
export function withFiles(options: AgentOptions, files: readonly string[]): AgentOptions {
  if (files.length > 1) throw new FatalError('name one config at a time; for one that is in several files, repeat -f');
  return files.length > 0 ? { ...options, confFile: [...(options.confFile ?? []), ...files] } : options;
}

/** For the commands that touch no network. */
export function readConfigFiles(options: AgentOptions): ConfigFile[] {
  return placesOf(options, undefined).map(({ name, url }) => {
    if (url) throw new FatalError(`this command does not fetch ${name}: save it as a file, and name that with -f`);
    try {
      return { name, text: readFileSync(name, 'utf8') };
    } catch (error) {
      throw new FatalError(`cannot read the config ${name}: ${messageOf(error)}`);
    }
  });
}

/** Plans the agent that the options name, and prints the findings. */
export async function loadPlan(options: AgentOptions, host: ProcessHost): Promise<Plan> {
  return planToStart(await new ConfigSource(options, host).readOrRestore(), options.name, host);
}

export async function planToStart(
  files: readonly ConfigFile[],
  agent: string | undefined,
  host: ProcessHost,
): Promise<Plan> {
  const plan = await planOf(files, agent, host);
  if (!plan) throw new FatalError('nothing was started, because the config has errors');
  return plan;
}

/** Prints the findings. There is no plan if one is an error. */
export async function planOf(
  files: readonly ConfigFile[],
  agent: string | undefined,
  host: ProcessHost,
): Promise<Plan | undefined> {
  const { plan, findings } = await loadConfig(files, {
    ...host,
    catalogue: builtIns,
    agent,
  });
  process.stderr.write(findings.map(host.format.finding).join(''));
  return plan;
}

/** What all of a user's agents and saved jobs keep their state under. */
export function stateRootOf({ stateDir }: { readonly stateDir?: string | undefined }, host: Host): string {
  return resolve(stateDir || host.env.MILLRACE_STATE_DIR || join(homeOf(host), '.millrace'));
}

/** The agent's own folder. Nearly every config calls its agent `a1`, so the config's path is part of the name. */
export function stateDirectoryOf(options: AgentOptions, agent: string, host: Host): string {
  const root = stateRootOf(options, host);
  const { name, url } = placesOf(options, host.confDirectory)[0]!;
  const key = createHash('sha256').update(`${agent}\0${url ? name : resolve(name)}`);
  return resolve(root, `${agent.replace(/[^\w-]/g, '_').slice(0, 64)}-${key.digest('hex').slice(0, 12)}`);
}

/** The folder of an agent that has run, for a command that needs nothing else of its config. */
export async function findStateDirectory(options: AgentOptions, host: ProcessHost): Promise<string> {
  const directory = stateDirectoryOf(options, options.name ?? (await onlyAgent(options, host)), host);
  if (await host.disk.stat(directory).catch(() => undefined)) return directory;
  throw new FatalError(
    `no agent has run with its state in ${directory}: give the agent's own -f, -n and --state-dir, as its user`,
  );
}

/** The file may have gained errors since the agent read it, so only its name is asked for. */
async function onlyAgent(options: AgentOptions, host: ProcessHost): Promise<string> {
  const agents = agentsOf(await new ConfigSource(options, host).readOrRestore());
  if (agents.length === 1) return agents[0]!;
  throw new FatalError(`name the agent with -n${agents.length > 0 ? `: ${agents.join(' or ')}` : ''}`);
}
