import type { ComponentKind, Declaration } from './declaration.ts';
import type { Entry } from './entries.ts';
import type { Findings } from './findings.ts';
import { type Explanation, explainClass, explainLeftOut, isJavaClass } from './missing-types.ts';
import { PACKAGE_KEYWORD } from './plugins/locate.ts';
import { mendOfSlip } from './slips.ts';
import { nearest } from './suggest.ts';

/** All the components that a config can name. */
export type Catalogue = readonly Declaration[];

/** Loads the declarations of a kind: all of them, or only the one whose own type, in lower case, is `type`. */
export type Shelf = (kind: ComponentKind, type?: string) => Promise<Catalogue>;

type Named = Pick<Declaration, 'type' | 'aliases'>;

export const LISTED_KINDS = ['source', 'channel', 'sink', 'interceptor', 'selector', 'processor'] as const;

/** The start of the keys of a component of each kind that has no default type. */
const COMPONENT_PATHS = [
  ['source', /^[^.]+\.sources\.[^.]+\./],
  ['interceptor', /^[^.]+\.sources\.[^.]+\.interceptors\.[^.]+\./],
  ['channel', /^[^.]+\.channels\.[^.]+\./],
  ['sink', /^[^.]+\.sinks\.[^.]+\./],
] as const;

/** As much of the catalogue as it takes to plan these entries. To load all of it would take a third of each start. */
export async function catalogueFor(entries: readonly Entry[], source: Catalogue | Shelf): Promise<Catalogue> {
  if (typeof source !== 'function') return source;
  const values = new Map(entries.map(({ key, value }) => [key, value]));
  const named = COMPONENT_PATHS.flatMap(([kind, start]) => {
    const paths = entries.flatMap(({ key }) => start.exec(key) ?? []);
    return [...new Set(paths.map((path) => values.get(`${path}type`)?.toLowerCase()))].map((type) =>
      source(kind, type),
    );
  });
  return [...new Set((await Promise.all([...named, source('selector'), source('processor')])).flat())];
}

/** The one among `candidates` that a `type` entry names. If there is none, that is reported. */
export function findType<T extends Named>(
  kind: string,
  candidates: readonly T[],
  entry: Omit<Entry, 'written'>,
  findings: Findings,
): T | undefined {
  const wanted = entry.value.toLowerCase();
  const found = candidates.find((candidate) => namesOf(candidate).some((name) => name.toLowerCase() === wanted));
  if (!found) findings.error(entry, ...explainMissing(kind, entry.value, candidates));
  return found;
}

function namesOf({ type, aliases }: Named): string[] {
  return [type, ...aliases];
}

function explainMissing(kind: string, type: string, candidates: readonly Named[]): Explanation {
  const leftOut = explainLeftOut(kind, type);
  if (leftOut) return leftOut;
  const types = candidates.map((candidate) => candidate.type).sort();
  const choose = `Use one of ${types.join(', ')}`;
  const unknown = `there is no ${kind} of type "${type}"`;
  const slip = mendOfSlip(type);
  if (slip) return [unknown, slip];
  const meant = nearest(type, candidates.flatMap(namesOf));
  if (meant) return [unknown, `Write ${meant}.`];
  if (isJavaClass(type)) return explainClass(type, types);
  if (/^@|-/.test(type))
    return [unknown, `${choose}, or install a package of that name with the keyword ${PACKAGE_KEYWORD}.`];
  return [unknown, `${choose}.`];
}

/** The declaration of the plug-in that an entry names. If that is not loaded, or of another kind, it is reported. */
export function pluginOf(kind: ComponentKind, entry: Entry, findings: Findings): Declaration | undefined {
  const plugin = entry.plugin!;
  if ('failure' in plugin) findings.error(entry, plugin.failure, plugin.mend);
  else if (plugin.declaration.kind === kind) return plugin.declaration;
  else findings.error(entry, `the plug-in is of the kind ${plugin.declaration.kind}`, `Name one of the kind ${kind}.`);
  return undefined;
}
