import { type Catalogue, catalogueFor, type Shelf } from './catalogue.ts';
import { type ConfigFile, type Entry, lastOfEachKey, parseEntries, trimmed } from './entries.ts';
import { type FilterContext, Filters } from './filters.ts';
import { type Finding, Findings, type Note } from './findings.ts';
import type { Plan } from './plan.ts';
import { AGENT_LISTS, Planner } from './planner.ts';
import { type PluginContext, Plugins } from './plugins/plugins.ts';
import { Secrets } from './secrets.ts';
import { Section } from './section.ts';
import type { Notes } from './settings.ts';
import { Substitution } from './substitution.ts';
import { nearest } from './suggest.ts';

export interface LoadOptions extends PluginContext {
  readonly catalogue: Catalogue | Shelf;
  readonly agent: string | undefined;
  /** Learns the values that must not be shown. */
  readonly secrets?: Secrets;
}

export interface Loaded {
  /** Only if no finding is an error. */
  readonly plan: Plan | undefined;
  readonly findings: readonly Finding[];
}

export interface Checked {
  /** The agents that were checked. */
  readonly agents: readonly string[];
  readonly findings: readonly Finding[];
  readonly notes: readonly Note[];
}

/** Plans the named agent, or the only one. This runs the commands of its `external` config filters. */
export async function loadConfig(files: readonly ConfigFile[], options: LoadOptions): Promise<Loaded> {
  const config = new Config(files, { ...options, runsCommands: true, isEnvironmentPartial: false });
  const agent = config.chooseOne();
  const plan = agent === undefined ? undefined : await config.plan(agent);
  return { plan, findings: config.findings() };
}

/** Judges the named agent, or all. It runs no command, and passes over the values that depend on one. */
export async function checkConfig(
  files: readonly ConfigFile[],
  options: LoadOptions & Pick<FilterContext, 'isEnvironmentPartial'>,
): Promise<Checked> {
  const config = new Config(files, { ...options, runsCommands: false });
  const agents = config.choose();
  for (const agent of agents) await config.plan(agent);
  return { agents, findings: config.findings(), notes: config.notes() };
}

/** The names of a config's agents, whatever else is wrong with it. */
export function agentsOf(files: readonly ConfigFile[]): string[] {
  return [...agentsIn(parseEntries(files, new Findings())).keys()];
}

/** Each agent with the first of its lists. */
function agentsIn(entries: readonly Entry[]): Map<string, Entry> {
  const agents = new Map<string, Entry>();
  for (const entry of entries) {
    const agent = /^([^.]+)\.(sources|channels|sinks)$/.exec(entry.key)?.[1];
    if (agent !== undefined && !agents.has(agent)) agents.set(agent, entry);
  }
  return agents;
}

class Config {
  readonly #notes: Notes;
  readonly #entries: readonly Entry[];
  readonly #agents: ReadonlyMap<string, Entry>;
  readonly #substitution: Substitution;
  readonly #plugins: Plugins;

  constructor(
    private readonly files: readonly ConfigFile[],
    private readonly options: LoadOptions & FilterContext,
  ) {
    this.#notes = { findings: new Findings(), secrets: options.secrets ?? new Secrets() };
    this.#entries = parseEntries(files, this.#notes.findings);
    this.#agents = agentsIn(this.#entries);
    this.#plugins = new Plugins(files, options, this.#notes.findings);
    const values = new Map(this.#entries.map(({ key, value }) => [key, trimmed(value)]));
    this.#substitution = new Substitution(values, options, options.isEnvironmentPartial);
  }

  choose(): string[] {
    const { findings } = this.#notes;
    const { agent } = this.options;
    const agents = [...this.#agents.keys()];
    if (findings.hasErrors) return [];
    if (agents.length === 0) {
      const mend = 'List the components of one, as in a1.sources = r1, a1.channels = c1 and a1.sinks = k1.';
      findings.error({ file: this.files[0]!.name, line: 1 }, 'the config defines no agent', mend);
    } else if (agent !== undefined && !agents.includes(agent)) {
      this.#reportChoice(`the config has no agent named ${agent}`);
      return [];
    }
    return agents.filter((name) => name === (agent ?? name));
  }

  chooseOne(): string | undefined {
    const agents = this.choose();
    if (agents.length <= 1) return agents[0];
    this.#reportChoice('the config has several agents');
    return undefined;
  }

  async plan(agent: string): Promise<Plan | undefined> {
    const { findings } = this.#notes;
    const own = this.#entries.filter(({ key }) => key.startsWith(`${agent}.`));
    const entries = lastOfEachKey(own, findings).flatMap((entry) => this.#resolve(entry) ?? []);
    const origin = this.#agents.get(agent)!;
    const isOfFilters = ({ key }: Entry) => key.split('.')[1] === 'configfilters';
    const filters = new Filters(new Section(agent, entries.filter(isOfFilters), origin), this.options, this.#notes);
    const filtered: Entry[] = [];
    for (const entry of entries) {
      if (!isOfFilters(entry) && !this.#isVariable(entry)) filtered.push(await filters.apply(entry));
    }
    const { catalogue } = this.options;
    const plugged = await this.#plugins.apply(filtered, await catalogueFor(filtered, catalogue));
    const section = new Section(agent, plugged, origin);
    const plan = new Planner(section, await catalogueFor(plugged, catalogue), this.#notes).plan();
    return findings.hasErrors ? undefined : plan;
  }

  findings(): Finding[] {
    const { findings, secrets } = this.#notes;
    if (this.#agents.size > 0) this.#reportStrays();
    return findings.list((text) => secrets.mask(text));
  }

  notes(): Note[] {
    return this.#notes.findings.notes.toSorted((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
  }

  /** As in Flume, a value that is empty once it is trimmed counts as not set. */
  #resolve(written: Entry): Entry | undefined {
    const entry = this.#substitution.apply(written, this.#notes.findings);
    const value = trimmed(entry.value);
    if (value) return { ...entry, value };
    if (entry.written.includes('\\') && entry.value) {
      const message = 'counts as not set: white space and control characters are trimmed from a value';
      this.#notes.findings.warn(entry, message, 'Remove it, or use a value with a visible character.');
    }
    return undefined;
  }

  /** A key such as `a1.root`, which is there for other values to refer to. */
  #isVariable({ key }: Entry): boolean {
    return this.#substitution.referenced.has(key) && !AGENT_LISTS.includes(key.split('.')[1] ?? '');
  }

  #reportChoice(message: string): void {
    const { file, line } = this.#agents.values().next().value!;
    const flags = [...this.#agents.keys()].map((name) => `-n ${name}`);
    this.#notes.findings.error({ file, line }, message, `Pass ${flags.join(' or ')}.`);
  }

  /** One warning for each first word that is neither an agent nor a variable that some value uses. */
  #reportStrays(): void {
    const { findings } = this.#notes;
    const allValues = this.#entries.map(({ value }) => value).join('\n');
    const variables = new Set([...allValues.matchAll(/\$\{([^${}:]+)/g)].map((match) => match[1]));
    const seen = new Set(this.#agents.keys());
    for (const entry of this.#entries) {
      const [first = '', second] = entry.key.split('.');
      if (seen.has(first) || variables.has(entry.key) || this.#substitution.referenced.has(entry.key)) continue;
      seen.add(first);
      const { file, line } = entry;
      if (second === undefined || !nearest(second, AGENT_LISTS)) {
        // Such a line may be the rest of a value, and so of a secret: it is not quoted.
        const mend = 'Begin a comment with #. To continue a value, end the line before with a backslash.';
        findings.warn({ file, line }, 'the line is ignored: it sets no property of an agent', mend);
      } else {
        const meant = [...this.#agents.keys()].join(' or ');
        findings.warn(entry, `is ignored, like every key of "${first}", which is no agent`, `Did you mean ${meant}?`);
      }
    }
  }
}
