import { createReadStream } from 'node:fs';
import { Command } from 'commander';
import type { Plan, PlannedSource } from '../../config/plan.ts';
import type { Batch } from '../../core/batch.ts';
import { FatalError, messageOf } from '../../core/errors.ts';
import { LineFramer } from '../../formats/lines/framer.ts';
import { LineBuffer } from '../../formats/lines/line-buffer.ts';
import { type AgentOptions, loadPlan, stateDirectoryOf, withAgentOptions } from '../agent-options.ts';
import { collect, headerOf, parseCommandLine } from '../command-line.ts';
import { createHost } from '../host.ts';
import { printError, printLines } from '../output.ts';
import { type Fate, Rehearsal } from '../rehearsal.ts';

interface Options extends AgentOptions {
  readonly source?: string;
  readonly header?: readonly string[];
  readonly json?: true;
}

/** The exit status that tells a dead letter from a command that could not run. */
const SET_ASIDE = 2;

export default async function test(args: string[]): Promise<number> {
  const command = withAgentOptions(new Command('millrace test'))
    .description("Shows what a source's interceptors and selector would do with sample lines. It stores nothing.")
    .argument('[file]', 'the lines (default: standard input)')
    .option('--source <name>', 'the source, if the agent has several')
    .option('--header <name=value>', 'a header that the source itself would set; may be repeated', collect)
    .option('--json', 'print one JSON object per line');
  const { options, operands, ...launch } = parseCommandLine<Options>(command, args);
  const headers = (options.header ?? []).map(headerOf);
  const host = await createHost(launch);
  const plan = await loadPlan(options, host);
  const source = sourceNamed(options.source, plan);
  const rehearsal = await Rehearsal.open(plan, source, host, stateDirectoryOf(options, plan.agent, host));
  let [number, status] = [0, 0];
  for await (const batch of linesOf(operands[0])) {
    const given = batch.with({ headers: new Map([...batch.headers, ...headers]) });
    const lines: string[] = [];
    for (let row = 0; row < given.count; row++) {
      const fate = rehearsal.fateOf(given.slice(row, row + 1));
      if (fate.dead || fate.channels.some(({ sinks }) => sinks.some(({ dead }) => dead))) status = SET_ASIDE;
      number++;
      lines.push(...(options.json ? [JSON.stringify({ line: number, ...fate })] : textOf(number, fate)));
    }
    if (!(await printLines(lines))) break;
  }
  return status;
}

function sourceNamed(name: string | undefined, { sources }: Plan): PlannedSource {
  const [source, other] = sources.filter((each) => each.name === (name ?? each.name));
  if (source && !other) return source;
  if (sources.length === 0) throw new FatalError('the agent has no source');
  throw new FatalError(`give --source with one of ${sources.map((each) => each.name).join(', ')}`);
}

async function* linesOf(file = '-'): AsyncGenerator<Batch> {
  if (file === '-' && process.stdin.isTTY) printError('Type sample lines, and end with Ctrl-D.');
  const lines = new LineBuffer(new LineFramer());
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      const framed = lines.push(chunk);
      if (framed) yield framed.batch;
    }
  } catch (error) {
    throw new FatalError(`cannot read the lines: ${messageOf(error)}`);
  }
  const last = lines.end();
  if (last) yield last.batch;
}

function textOf(number: number, { input, body, headers, filteredBy, dead, channels }: Fate): string[] {
  const rows = [
    ['body', body === input ? undefined : body],
    ['headers', headers && JSON.stringify(headers)],
    ['filtered', filteredBy && `by ${filteredBy}`],
    ['dead', dead],
    ...channels.flatMap(({ channel, optional, sinks }) => [
      ['channel', optional ? `${channel} (optional)` : channel],
      ...sinks.map(({ sink, type, path, dead }) => {
        const end = dead ? `dead letter: ${dead}` : path;
        return ['  sink', `${sink} (${type})${end ? `: ${end}` : ''}`];
      }),
    ]),
  ];
  const shown = rows.filter(([, value]) => value !== undefined);
  return [`${number}: ${input}`, ...shown.map(([label, value]) => `   ${label!.padEnd(9)}${value}`)];
}
