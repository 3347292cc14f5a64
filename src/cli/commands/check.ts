import { Command } from 'commander';
import { isError } from '../../config/findings.ts';
import { type Checked, checkConfig } from '../../config/load.ts';
import { type AgentOptions, readConfigFiles, withAgentOptions, withFiles } from '../agent-options.ts';
import { builtIns } from '../catalogue.ts';
import { parseCommandLine } from '../command-line.ts';
import { findFlumeEnv } from '../flume-env.ts';
import { adoptSystemProperties } from '../host.ts';
import { counted } from '../numbers.ts';
import { findingLines, print, printable } from '../output.ts';

export default async function check(args: string[]): Promise<number> {
  const command = withAgentOptions(new Command('millrace check'))
    .description(
      'Checks every agent of a config, or the one named. Loads its plug-ins; touches no network, data or command.',
    )
    .argument('[file]', 'the same as -f')
    .allowExcessArguments()
    .option('--json', 'print the findings as JSON');
  const { options, operands, ...launch } = parseCommandLine<AgentOptions & { json?: true }>(command, args);
  const checked = await checkConfig(readConfigFiles(withFiles(options, operands)), {
    catalogue: builtIns,
    agent: options.name,
    env: process.env,
    confDirectory: launch.confDirectory,
    systemProperties: adoptSystemProperties(launch),
    isEnvironmentPartial: findFlumeEnv(launch.confDirectory) !== undefined,
  });
  const ok = !checked.findings.some(isError);
  await print(options.json ? `${JSON.stringify({ ok, ...checked }, null, 2)}\n` : asText(checked));
  return ok ? 0 : 1;
}

function asText({ agents, findings, notes }: Checked): string {
  const errors = findings.filter(isError).length;
  const subject = agents.length > 0 ? `${agents.length > 1 ? 'Agents' : 'Agent'} ${agents.join(', ')}: ` : '';
  const summary = `${subject}${counted(errors, 'error')}, ${counted(findings.length - errors, 'warning')}.`;
  const noted = notes.map(
    ({ file, line, key, why }) => `${printable(`${file}:${line}: note: ${key}: has no effect here. ${why}`)}\n`,
  );
  return `${noted.join('')}${findings.map(findingLines).join('')}${printable(summary)}\n`;
}
