import { readdir } from 'node:fs/promises';
import { extname } from 'node:path';
import { type Catalogue, LISTED_KINDS, type Shelf } from '../config/catalogue.ts';
import type { Declaration } from '../config/declaration.ts';

/** `.js` once built, `.ts` when the tests run the source. */
const EXTENSION = extname(new URL(import.meta.url).pathname);

/** The components: the default export of each file that lies directly in the folder of its kind. */
export const builtIns: Shelf = async (kind, type) => {
  const base = new URL(`../${kind}s/`, `${import.meta.url}`);
  const load = async (name: string): Promise<Declaration> => (await import(new URL(name, base).href)).default;
  const names = (await readdir(base)).filter((name) => name.endsWith(EXTENSION) && !name.endsWith('.d.ts')).sort();
  const file = `${type?.replaceAll('_', '-')}${EXTENSION}`;
  const likeliest = names.includes(file) ? await load(file) : undefined;
  return likeliest && likeliest.type.toLowerCase() === type ? [likeliest] : Promise.all(names.map(load));
};

export async function loadCatalogue(): Promise<Catalogue> {
  return (await Promise.all(LISTED_KINDS.map((kind) => builtIns(kind)))).flat();
}
