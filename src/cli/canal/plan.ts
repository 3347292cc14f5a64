/** Canal's files as an ordinary agent: for each destination a `mysql-cdc` source, a memory channel and a sink. */
import { basename, dirname } from 'node:path';
import { type ConfigFile, lastOfEachKey, parseEntries } from '../../config/entries.ts';
import { type Finding, Findings } from '../../config/findings.ts';
import { loadConfig } from '../../config/load.ts';
import type { Plan } from '../../config/plan.ts';
import { mendOfSlip } from '../../config/slips.ts';
import { builtIns } from '../catalogue.ts';
import type { ProcessHost } from '../host.ts';
import { intoKafka, overTcp } from './delivery.ts';
import { AGENT, Draft } from './draft.ts';
import { INSTANCE_FILE } from './folder.ts';
import { reportLeftovers, reportUnhonoured } from './leftovers.ts';
import { Lookup, type Usage } from './lookup.ts';
import { filtersOf, sourceOf } from './source.ts';
import { findSaved, startOf } from './start.ts';

/** The source keeps its position until the sink is done, so the channel is only a buffer. */
const CHANNEL = { type: 'memory', capacity: '1000000', byteCapacity: `${48 << 20}` };
const MOST_DESTINATIONS = 10_000;

export interface CanalOptions {
  readonly folder: string;
  readonly isStandalone: boolean;
}

export interface CanalPlan {
  /** Only if no finding is an error. */
  readonly plan: Plan | undefined;
  readonly findings: readonly Finding[];
  /** For the log. */
  readonly remarks: readonly string[];
  readonly systemProperties: ReadonlyMap<string, string>;
}

type Surroundings = Pick<ProcessHost, 'env' | 'systemProperties' | 'secrets' | 'clock'>;

/** `files` are those of `readFolder`. */
export async function planCanal(
  files: readonly ConfigFile[],
  options: CanalOptions,
  host: Surroundings,
): Promise<CanalPlan> {
  const translation = new Translation(files, options, host);
  const { draft, findings, remarks, systemProperties } = translation;
  if (!findings.hasErrors) await translation.run();
  const loaded = findings.hasErrors
    ? undefined
    : await loadConfig([draft.file], { ...host, catalogue: builtIns, agent: AGENT });
  const all = [
    ...findings.list((text) => host.secrets.mask(text)),
    ...(loaded?.findings ?? []).map((finding) => draft.trace(finding)),
  ];
  // What the server's file gets wrong is found once for each instance, and one line may set several properties.
  const identityOf = (finding: Finding) =>
    finding.severity === 'error' && finding.key ? [finding.file, finding.line, finding.key] : finding;
  const distinct = new Map(all.map((finding) => [JSON.stringify(identityOf(finding)), finding]));
  return {
    plan: loaded?.plan,
    findings: [...distinct.values()],
    remarks: loaded?.plan ? remarks : [],
    systemProperties,
  };
}

class Translation {
  readonly draft = new Draft();
  readonly findings = new Findings();
  readonly remarks: string[] = [];
  readonly systemProperties = new Map<string, string>();
  readonly #usage: Usage = { asked: new Set(), found: new Set() };
  readonly #entries;
  readonly #server: Lookup;

  constructor(
    private readonly files: readonly ConfigFile[],
    private readonly options: CanalOptions,
    private readonly host: Surroundings,
  ) {
    this.#entries = this.#parse(files[0]!);
    this.#server = new Lookup(this.#entries, { file: files[0]!.name, line: 1 }, host, this.findings, this.#usage);
  }

  async run(): Promise<void> {
    const mode = this.#mode();
    if (this.findings.hasErrors) return;
    const entries = [...this.#entries];
    for (const [destination, file] of this.#instances()) {
      const own = this.#parse(file);
      const origin = { file: file.name, line: 1 };
      const named = { ...origin, key: 'canal.instance.destination', value: destination, written: '' };
      await this.#add(
        destination,
        mode,
        new Lookup([named, ...this.#entries, ...own], origin, this.host, this.findings, this.#usage),
      );
      entries.push(...own);
    }
    const idle = reportLeftovers(entries, this.#usage, this.findings);
    if (idle.length > 0)
      this.remarks.push(
        `these properties have no effect here: ${idle.map((key) => key.replace(/^canal\./, '')).join(', ')}`,
      );
  }

  #parse(file: ConfigFile) {
    return lastOfEachKey(parseEntries([file], this.findings), this.findings);
  }

  #mode(): string {
    const { findings } = this;
    const [mode, manager, zooKeeper] = ['serverMode', 'admin.manager', 'zkServers'].map((name) =>
      this.#server.get(`canal.${name}`),
    );
    if (mode && !/^(tcp|kafka)$/i.test(mode.value)) {
      findings.error(mode, `changes cannot be sent to ${mode.value}`, mendOfSlip(mode.value) ?? 'Use tcp or kafka.');
    }
    if (manager)
      findings.error(
        manager,
        'the config cannot be fetched from Canal Admin',
        'Save its files in this folder, and remove this line.',
      );
    if (zooKeeper && !this.options.isStandalone) {
      const mend = 'Stop every Canal server, point the clients at this one, and pass --standalone.';
      findings.error(
        zooKeeper,
        'there is no failover through ZooKeeper, and clients will not find this server there',
        mend,
      );
    }
    return mode?.value.toLowerCase() ?? 'tcp';
  }

  /** Those that are listed, and as long as `canal.auto.scan` is on, every other folder with an instance. */
  #instances(): Map<string, ConfigFile> {
    const { findings } = this;
    const server = this.#server;
    const present = new Map(this.files.slice(1).map((file) => [basename(dirname(file.name)), file]));
    const [list, range] = [server.get('canal.destinations'), server.get('canal.destinations.expr')];
    const listed = range
      ? namesInRange(range.value)
      : (list?.value
          .split(',')
          .map((name) => name.trim())
          .filter(Boolean) ?? []);
    const missing = listed.find((name) => !present.has(name));
    if (missing !== undefined) {
      findings.error(
        (range ?? list)!,
        `there is no ${missing}/${INSTANCE_FILE}`,
        mendOfSlip(missing) ?? 'Add it, or remove the destination.',
      );
    }
    const scans = server.isOn('canal.auto.scan');
    const chosen = new Map([...present].filter(([name]) => scans || listed.includes(name)));
    if (chosen.size === 0 && missing === undefined)
      findings.error(server.origin, 'there is no destination', 'Set canal.destinations.');
    return chosen;
  }

  async #add(destination: string, mode: string, instance: Lookup): Promise<void> {
    const { draft, host } = this;
    const { folder } = this.options;
    reportUnhonoured(instance);
    const saved = await findSaved(destination, instance, folder, host.clock);
    const start = await startOf(instance, saved?.cursor);
    if (saved?.cursor)
      this.remarks.push(`a first start of ${destination} takes over from ${saved.source}: ${JSON.stringify(start)}`);
    const delivery =
      mode === 'tcp'
        ? overTcp(destination, this.#server, instance, saved?.filter)
        : intoKafka(this.#server, instance, folder);
    for (const [name, value] of delivery.systemProperties ?? []) this.systemProperties.set(name, value);
    const own = (kind: string) => Object.fromEntries(instance.below(`millrace.${kind}.`));
    const stem = destination.replace(/[^\w-]/g, (unit) => `_${unit.charCodeAt(0).toString(16)}`);
    const channel = `${stem}-buffer`;
    const source = {
      ...sourceOf(instance, folder, host.secrets),
      ...filtersOf(instance, saved?.filter),
      ...start,
      ...delivery.source,
    };
    draft.add('sources', `${stem}-binlog`, { ...source, ...own('source'), channels: channel }, instance.origin);
    draft.add('channels', channel, { ...CHANNEL, ...own('channel') }, instance.origin);
    draft.add('sinks', `${stem}-${mode}`, { ...delivery.sink, ...own('sink'), channel }, instance.origin);
  }
}

/** `shard{1-3}` stands for `shard1`, `shard2` and `shard3`. */
function namesInRange(range: string): string[] {
  const [, stem, first, last] = /^(.*)\{(\d+)-(\d+)\}$/.exec(range) ?? [];
  if (stem === undefined) return [range];
  const length = Math.min(Number(last) - Number(first) + 1, MOST_DESTINATIONS);
  return Array.from({ length }, (_, index) => `${stem}${Number(first) + index}`);
}
