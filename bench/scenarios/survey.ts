import { projectPath, runChild } from '../../test/support/child.ts';
import { freePort } from '../../test/support/scratch.ts';
import type { Side } from '../agent.ts';
import { repeat } from '../observe.ts';
import { type Measured, mediansOf } from '../report.ts';
import type { Case } from '../survey/case.ts';
import { CASES } from '../survey/cases.ts';
import { run } from '../survey/run.ts';
import { Supply } from '../survey/supply.ts';
import { recordsOf, verify } from '../survey/verify.ts';
import { foldersIn } from '../throughput.ts';
import type { Scenario, Workbench } from '../workbench.ts';

type Row = { readonly name: string } & Partial<Record<Side | 'floor', Measured>>;

const HEAD = [
  '| Case | Millrace | Flume | Ratio: clock, CPU | The codec, the socket or a copy alone | Peak MB: Millrace, Flume |',
  '|---|---|---|---|---|---|',
];

async function measure(bench: Workbench, supply: Supply, name: string, trial: Case): Promise<Row> {
  const piece = supply.piece(trial.lines);
  const eventsALine = [...recordsOf(trial, piece).values()].flat().length / piece.lines.length;
  const total = (trial.mostEvents ?? piece.total) * eventsALine;
  let hasFloor = false;
  const runSide = (side: Side, isFloor = false): Promise<Measured> =>
    bench.inFolder(async (folder) => {
      const folders = foldersIn(folder);
      const setting = {
        ...folders,
        side,
        piece,
        port: await freePort(),
        file: supply.link.bind(supply, piece, folders.input),
      };
      const stage = trial.stage(setting);
      hasFloor = stage.floor !== undefined;
      if (!stage.source && !stage.command) setting.file();
      const { committed, ...measured } = await run(stage, setting, isFloor ? undefined : total);
      if (!isFloor) await verify(trial, piece, folders, committed);
      return { ...measured, events: measured.events / eventsALine };
    });
  const row: Row = { name };
  for (const side of bench.options.sides) {
    const count = side === 'flume' ? bench.options.flumeRuns : bench.options.runs;
    const runs = await repeat(count, () => runSide(side)).catch((error: Error) =>
      Promise.reject(new Error(`${side}: ${error.message}`)),
    );
    row[side] = runs.sort((one, other) => one.events / one.cpuSeconds - other.events / other.cpuSeconds)[count >> 1];
  }
  return hasFloor && row.millrace ? { ...row, floor: await runSide('millrace', true) } : row;
}

function ratiosOf({ millrace, flume }: Row): number[] {
  if (!millrace || !flume) return [];
  return mediansOf([millrace])
    .slice(0, 2)
    .map((ours, column) => ours / mediansOf([flume])[column]!);
}

function markdown(row: Row): string {
  const short = (value: number, digits = 3) =>
    value.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: digits }).replace('K', 'k');
  const rates = (measured?: Measured) => (measured ? mediansOf([measured]).slice(0, 2) : []).map((rate) => short(rate));
  const ratios = ratiosOf(row).map((ratio) => `${short(ratio, ratio < 100 ? 2 : 3)}x`);
  const peaks = [row.millrace, row.flume].flatMap((side) => (side ? [Math.round(side.peakBytes! / 1e6)] : []));
  const cells = [[`\`${row.name}\``], rates(row.millrace), rates(row.flume), ratios, rates(row.floor), peaks];
  return `| ${cells.map((cell) => cell.join(', ')).join(' | ')} |`;
}

export default {
  summary: 'every feature for a few seconds, beside Flume at its best; in events a second and a CPU-second',
  async run(bench) {
    const { cases = Object.keys(CASES), sides } = bench.options;
    const unknown = cases.find((name) => !Object.hasOwn(CASES, name));
    if (unknown) throw new Error(`there is no case ${unknown}: use any of ${Object.keys(CASES).join(', ')}`);
    if (sides.includes('flume')) {
      const { status, stdout, output } = await runChild(projectPath('peers/jars'), ['flume-extras']);
      if (status !== 0) throw new Error(output);
      process.env.FLUME_CLASSPATH = `${stdout.trim()}:${projectPath('peers/flume-extras')}`;
    }
    const supply = new Supply(bench);
    const rows: Row[] = [];
    const failed: string[] = [];
    for (const name of cases) {
      try {
        rows.push(await measure(bench, supply, name, CASES[name]!));
        console.log(`  ${markdown(rows.at(-1)!)}`);
      } catch (error) {
        console.error(`  ${name} FAILED: ${(error as Error).message}`);
        failed.push(name);
        process.exitCode = 1;
      }
    }
    rows.sort((one, other) => (ratiosOf(one)[1] ?? 0) - (ratiosOf(other)[1] ?? 0));
    return ['', ...HEAD, ...rows.map(markdown), ...(failed.length > 0 ? ['', `Failed: ${failed.join(', ')}`] : [])];
  },
} satisfies Scenario;
