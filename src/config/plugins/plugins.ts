import { dirname, resolve } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import type { Catalogue } from '../catalogue.ts';
import type { ConfigFile, Entry, Plugin } from '../entries.ts';
import type { Findings } from '../findings.ts';
import type { Surroundings } from '../lookups.ts';
import { CLASS_MAP_FILE, CLASS_MAP_PROPERTY, readClassMap, type StandIn } from './class-map.ts';
import { type Located, locate } from './locate.ts';

/** The keys whose values are class names in Flume. The group is what the keys of that class's settings begin with. */
const NAMES_CLASS = /^(.+\.)type$|\.(?:serializer|deserializer|handler)$/;

export interface PluginContext extends Surroundings {
  /** The `-c` folder. */
  readonly confDirectory?: string | undefined;
}

/** Puts the class map's stand-ins in the place of class names, and loads the plug-ins that entries name. */
export class Plugins {
  /** Whoever serves a part of the config can set any of it, by a variable if not by a key. */
  readonly #isRemote: boolean;
  readonly #loaded = new Map<string, Promise<Plugin>>();
  #standIns: Promise<ReadonlyMap<string, StandIn>> | undefined;

  constructor(
    private readonly files: readonly ConfigFile[],
    private readonly context: PluginContext,
    private readonly findings: Findings,
  ) {
    this.#isRemote = files.some(({ isRemote }) => isRemote);
  }

  /** The type of one of the `builtIns` is never taken for the name of a package. */
  async apply(entries: readonly Entry[], builtIns: Catalogue): Promise<Entry[]> {
    this.#standIns ??= this.#readClassMap();
    const standIns = await this.#standIns;
    const keys = new Set(entries.map(({ key }) => key));
    const types = new Set(builtIns.map(({ type }) => type.toLowerCase()));
    const resolved = (entry: Entry, folder: string, isTrusted: boolean) =>
      types.has(entry.value.toLowerCase()) ? entry : this.#withPlugin(entry, folder, isTrusted);
    const applied: Entry[] = [];
    for (const entry of entries) {
      const match = entry.isUnknown ? null : NAMES_CLASS.exec(entry.key);
      const standIn = match && standIns.get(entry.value);
      if (!standIn) {
        applied.push(match ? await resolved(entry, this.#folderOf(entry.file), !this.#isRemote) : entry);
        continue;
      }
      const prefix = match[1] ?? `${entry.key}.`;
      const settings = standIn.settings.map((setting) => ({ ...setting, key: prefix + setting.key }));
      applied.push(await resolved({ ...standIn.target, key: entry.key }, standIn.folder, true));
      applied.push(...settings.filter(({ key }) => !keys.has(key)));
    }
    return applied;
  }

  #readClassMap(): Promise<Map<string, StandIn>> {
    const { systemProperties, confDirectory } = this.context;
    const local = this.files.filter(({ isRemote }) => !isRemote).map(({ name, folder }) => folder ?? dirname(name));
    const folders = confDirectory ? [...local, confDirectory] : local;
    return readClassMap(systemProperties.get(CLASS_MAP_PROPERTY), folders, this.findings);
  }

  #folderOf(name: string): string {
    return resolve(this.files.find((file) => file.name === name)?.folder ?? dirname(name));
  }

  async #withPlugin(entry: Entry, folder: string, isTrusted: boolean): Promise<Entry> {
    const located = await locate(entry.value, folder);
    if (!located) return entry;
    if (isTrusted) return { ...entry, plugin: await this.#load(located) };
    const mend = `Give it a name in ${CLASS_MAP_FILE} in the -c folder, and use that name.`;
    return { ...entry, plugin: { failure: 'a config that is fetched over HTTP may not name code', mend } };
  }

  #load(located: Located): Promise<Plugin> {
    const key = `${located.folder}\0${located.specifier}`;
    const loading =
      this.#loaded.get(key) ??
      import('./import.ts')
        .then(({ importPlugin }) => importPlugin(located))
        .catch((error: unknown) => ({
          failure: `the plug-in cannot be loaded: ${messageOf(error).replace(/\s*\n\s*/g, ' ')}`,
          mend: 'Correct it. A path starts from the folder of the file that names it.',
        }));
    this.#loaded.set(key, loading);
    return loading;
  }
}
