import { Argument, Command } from 'commander';
import type { Planned } from '../../config/plan.ts';
import type { Batch } from '../../core/batch.ts';
import { FatalError, messageOf } from '../../core/errors.ts';
import { eventsOf } from '../../core/event.ts';
import { Tally } from '../../engine/accounts.ts';
import type { ChannelComponent } from '../../engine/channel.ts';
import type { Evidence } from '../../engine/evidence.ts';
import { Registry } from '../../engine/registry.ts';
import { type AgentOptions, loadPlan, stateDirectoryOf, withAgentOptions } from '../agent-options.ts';
import { countOf, parseCommandLine } from '../command-line.ts';
import { createHost } from '../host.ts';
import { bytesText, counted } from '../numbers.ts';
import { bodyFields, eventText, printError, printLines } from '../output.ts';

interface Options extends AgentOptions {
  readonly json?: true;
  readonly limit?: number;
}

/** The exit status that tells damage from a command that could not run. */
const DAMAGED = 2;

export default async function channel(args: string[]): Promise<number> {
  const command = withAgentOptions(new Command('millrace channel'))
    .description('Reads what channels have on disk, and changes nothing. The agent may be running. Exits 2 on damage.')
    .addArgument(new Argument('<action>').choices(['inspect', 'dump', 'verify']))
    .argument('[channel...]', 'by default, all')
    .option('--limit <events>', 'the most that `dump` prints', countOf)
    .option('--json', 'print one JSON object per line');
  const { options, operands, ...launch } = parseCommandLine<Options>(command, args);
  const [action, ...names] = operands;
  const host = await createHost(launch);
  const plan = await loadPlan(options, host);
  const unknown = names.find((name) => !plan.channels.some((each) => each.name === name));
  if (unknown !== undefined) {
    throw new FatalError(`there is no channel ${unknown}: use ${plan.channels.map(({ name }) => name).join(', ')}`);
  }
  const registry = new Registry(host, stateDirectoryOf(options, plan.agent, host));
  const dump = action === 'dump' ? new Dump(options) : undefined;
  let status = 0;
  for (const planned of plan.channels.filter(({ name }) => names.length === 0 || names.includes(name))) {
    const evidence = (planned.declaration as ChannelComponent).examine?.(
      planned.settings,
      registry.enlist('channel', planned),
    );
    if (!evidence) {
      printError(`channel ${planned.name}: a ${planned.declaration.type} channel keeps no events on this machine`);
      continue;
    }
    const report = await gather(planned, evidence, dump).catch((error: unknown) =>
      printError(`millrace: ${messageOf(error)}`),
    );
    status = Math.max(status, report ? DAMAGED * Number(report.damage.length > 0) : 1);
    if (!report) continue;
    if (dump) for (const message of report.damage) printError(`channel ${planned.name}: ${message}`);
    else await printLines(options.json ? [JSON.stringify(report)] : textOf(report, action === 'inspect'));
    if (dump?.isOver) break;
  }
  return status;
}

type Report = Awaited<ReturnType<typeof gather>>;

async function gather({ name, declaration }: Planned, evidence: AsyncIterable<Evidence>, dump: Dump | undefined) {
  const waiting = { events: 0, bodyBytes: 0, oldest: undefined as string | undefined };
  const sources = new Tally();
  const files: { path: string; bytes: number }[] = [];
  const messages = { damage: [] as string[], note: [] as string[] };
  for await (const piece of evidence) {
    if (piece.kind === 'file') files.push({ path: piece.path, bytes: piece.bytes });
    else if (piece.kind === 'waiting') {
      const { count, bodyBytes, source, emittedAtMs } = piece.batch;
      waiting.events += count;
      waiting.bodyBytes += bodyBytes;
      if (emittedAtMs !== undefined) waiting.oldest ??= new Date(emittedAtMs).toISOString();
      if (source !== undefined) sources.add(source, count);
      await dump?.print(name, piece.batch);
      if (dump?.isOver) break;
    } else messages[piece.kind].push(piece.message);
  }
  const { damage, note: notes } = messages;
  const bySource = Object.fromEntries(sources.entries);
  return { channel: name, type: declaration.type, ...waiting, sources: bySource, files, damage, notes };
}

function textOf(report: Report, isFull: boolean): string[] {
  const { events, files, damage, notes } = report;
  const verdict = damage.length > 0 ? 'DAMAGED' : 'intact';
  const size = bytesText(files.reduce((sum, { bytes }) => sum + bytes, 0));
  const details = [
    ...(events > 0 ? [`bodies: ${bytesText(report.bodyBytes)}`] : []),
    ...(report.oldest ? [`oldest: ${report.oldest}`] : []),
    ...Object.entries(report.sources).map(([source, count]) => `from source ${source}: ${counted(count, 'event')}`),
    ...files.map(({ path, bytes }) => `${path} (${bytesText(bytes)})`),
  ];
  return [
    `channel ${report.channel} (${report.type}): ${verdict}, ${counted(events, 'event')} waiting, ${size} in ${counted(files.length, 'file')}`,
    ...[...(isFull ? details : []), ...damage, ...notes].map((line) => `  ${line}`),
  ];
}

class Dump {
  #left: number;

  constructor(private readonly options: Options) {
    this.#left = options.limit ?? Number.POSITIVE_INFINITY;
  }

  /** The limit is reached, or the reader has gone. */
  get isOver(): boolean {
    return this.#left === 0;
  }

  async print(channel: string, batch: Batch): Promise<void> {
    const lines = eventsOf(batch.slice(0, Math.min(batch.count, this.#left))).map(({ headers, body }) =>
      this.options.json
        ? JSON.stringify({ channel, source: batch.source, headers, ...bodyFields(body) })
        : eventText({ headers, body }),
    );
    this.#left = (await printLines(lines)) ? this.#left - lines.length : 0;
  }
}
