import { Command } from 'commander';
import { FatalError, hasCode, messageOf } from '../../core/errors.ts';
import type { EdgeStatus, Status, TappedEvent } from '../../monitor/api/shapes.ts';
import { countOf, parseCommandLine } from '../command-line.ts';
import { counted } from '../numbers.ts';
import { eventText, printError, printLines } from '../output.ts';
import { type ReachOptions, reachAgent, withReachOptions } from '../running-agent.ts';

interface Options extends ReachOptions {
  readonly rate?: number;
  readonly limit?: number;
  readonly json?: true;
}

export default async function tap(args: string[]): Promise<number> {
  const command = withReachOptions(new Command('millrace tap'))
    .description('Shows a sample of the events that pass between two components of an agent that runs with --ui.')
    .argument('[component...]', 'a source or a sink, and its channel if that is not clear; as r1, or as source.r1')
    .option('--rate <events>', 'the most to show each second (default: 10)', countOf)
    .option('--limit <events>', 'end after this many', countOf)
    .option('--json', 'print one JSON object per line');
  const { options, operands, ...launch } = parseCommandLine<Options>(command, args);
  const { client, status } = await reachAgent(options, launch);
  const { from, to } = edgeNamed(operands, status);
  printError(`Tapping ${from} -> ${to}.`);
  let left = options.limit ?? Number.POSITIVE_INFINITY;
  try {
    for await (const event of client.tap({ from, to, rate: options.rate })) {
      if (event.skipped > 0 && !options.json) printError(`(${counted(event.skipped, 'event')} not shown)`);
      if (!(await printLines([options.json ? JSON.stringify(event) : textOf(event)])) || --left === 0) return 0;
    }
  } catch (error) {
    if (!hasCode(error, 'ECONNRESET')) throw new FatalError(messageOf(error));
  }
  throw new FatalError('the agent has closed the connection');
}

/** Where the names leave the choice, the way into the channels is meant: by then an event has all of its headers. */
function edgeNamed(names: readonly string[], { edges }: Status): EdgeStatus {
  const isAt = (id: string, name: string): boolean => id === name || id.slice(id.indexOf('.') + 1) === name;
  const named = edges.filter(({ from, to }) => names.every((name) => isAt(from, name) || isAt(to, name)));
  const inward = named.filter(({ from }) => from.startsWith('source.'));
  const [edge, other] = inward.length > 0 ? inward : named;
  if (edge && !other) return edge;
  const choices = (edge ? named : edges).map(({ from, to }) => `"${from} ${to}"`).join(', ');
  throw new FatalError(`${edge ? 'name one edge' : `no edge touches ${names.join(' and ')}`}: use one of ${choices}`);
}

function textOf({ headers, body, bytes }: TappedEvent): string {
  return eventText({ headers, body }) + (Buffer.byteLength(body) < bytes ? ` [${bytes} bytes in all]` : '');
}
