import { Argument, Command } from 'commander';
import { FatalError, messageOf } from '../../core/errors.ts';
import { eventsOf } from '../../core/event.ts';
import { addTo } from '../../core/maps.ts';
import { DeadLetterFiles, type Letter, type LetterPart, ownerOf } from '../../engine/dead-letter-files.ts';
import { eventsIn } from '../../engine/junction.ts';
import { type AgentOptions, findStateDirectory, withAgentOptions } from '../agent-options.ts';
import { collect, headerOf, parseCommandLine } from '../command-line.ts';
import { createHost } from '../host.ts';
import { bodyFields, eventText, printError, printLines } from '../output.ts';

interface Options extends AgentOptions {
  readonly all?: true;
  readonly json?: true;
  readonly header?: readonly string[];
}

/** Returns the lines to print. */
type Action = (
  letter: Letter,
  parts: LetterPart[],
  options: Options,
  files: DeadLetterFiles,
) => Promise<string[]> | string[];

const ACTIONS: Readonly<Record<string, Action>> = { list, show, replay };

export default async function deadLetters(args: string[]): Promise<number> {
  const command = withAgentOptions(new Command('millrace dead-letters'))
    .description('Lists, shows or replays the events that an agent has set aside. The agent may be running.')
    .addArgument(new Argument('<action>').choices(Object.keys(ACTIONS)))
    .argument('[id...]', 'the letters, as `list` names them; by default `list` and `show` take all')
    .option('--all', 'replay every letter')
    .option('--header <name=value>', 'set a header on the replayed events; may be repeated', collect)
    .option('--json', 'print one JSON object per line');
  const { options, ...launch } = parseCommandLine<Options>(command, args);
  const [action = '', ...ids] = command.args;
  if (action === 'replay' && ids.length === 0 && !options.all) throw new FatalError('name the letters, or give --all');
  const host = await createHost(launch);
  const files = new DeadLetterFiles(host.disk, await findStateDirectory(options, host));
  const letters = (await files.list()).filter(({ stage }) => stage === 'letter' || stage === 'replay');
  const unknown = ids.find((id) => !letters.some((letter) => letter.id === id));
  if (unknown) throw new FatalError(`there is no dead letter ${unknown}`);
  if (letters.length === 0) printError('There are no dead letters.');

  let status = 0;
  for (const letter of letters.filter(({ id }) => ids.length === 0 || ids.includes(id))) {
    const parts = await files.read(letter).catch((error: unknown) => printError(messageOf(error)));
    if (!parts) status = 1;
    else if (!(await printLines(await ACTIONS[action]!(letter, parts, options, files))) && action !== 'replay') break;
  }
  return status;
}

const placeOf = ({ label }: LetterPart): string => ownerOf(label).join(' ');

function list({ id, stage }: Letter, parts: LetterPart[], { json }: Options): string[] {
  const reasons = new Map<string, LetterPart[]>();
  for (const part of parts) {
    addTo(reasons, part.label.reason, part);
  }
  return [...reasons].map(([reason, alike]) => {
    const row = { id, events: eventsIn(alike), from: placeOf(alike[0]!), reason, replaying: stage === 'replay' };
    const note = row.replaying ? ' (waiting to be replayed)' : '';
    return json ? JSON.stringify(row) : `${id} ${String(row.events).padStart(7)}  ${row.from}: ${reason}${note}`;
  });
}

function show({ id }: Letter, parts: LetterPart[], { json }: Options): string[] {
  return parts.flatMap((part) => {
    const { reason, atMs } = part.label;
    const about = { id, time: new Date(atMs).toISOString(), from: placeOf(part), reason };
    const events = eventsOf(part.batch);
    if (json) return events.map(({ headers, body }) => JSON.stringify({ ...about, headers, ...bodyFields(body) }));
    const title = `${id}, set aside by ${about.from} at ${about.time}: ${reason}`;
    return [title, ...events.map((event) => `  ${eventText(event)}`)];
  });
}

async function replay(
  letter: Letter,
  parts: LetterPart[],
  options: Options,
  files: DeadLetterFiles,
): Promise<string[]> {
  if (letter.stage === 'replay') return [];
  let changed = parts;
  for (const [name, value] of (options.header ?? []).map(headerOf)) {
    changed = changed.map(({ batch, label }) => ({ batch: batch.withHeader(name, value), label }));
  }
  if (changed !== parts) await files.write(letter, changed);
  await files.move(letter, 'replay');
  return [`${letter.id}: ${eventsIn(parts)} event(s) are replayed now if the agent runs, or else at its next start`];
}
