import { Command, Option } from 'commander';
import { type AgentOptions, loadPlan, withAgentOptions, withFiles } from '../agent-options.ts';
import { parseCommandLine } from '../command-line.ts';
import { asDot, asMermaid, drawingOf } from '../drawing.ts';
import { createHost } from '../host.ts';
import { printLines } from '../output.ts';

const FORMATS = { mermaid: asMermaid, dot: asDot };

export default async function graph(args: string[]): Promise<number> {
  const command = withAgentOptions(new Command('millrace graph'))
    .description('Prints the sources, channels and sinks of a config as a diagram.')
    .argument('[file]', 'the same as -f')
    .allowExcessArguments()
    .addOption(new Option('--format <format>', 'the language').choices(Object.keys(FORMATS)).default('mermaid'));
  const { options, operands, ...launch } = parseCommandLine<AgentOptions & { format: keyof typeof FORMATS }>(
    command,
    args,
  );
  const plan = await loadPlan(withFiles(options, operands), await createHost(launch));
  await printLines(FORMATS[options.format](drawingOf(plan)));
  return 0;
}
