import './stand-ins.ts';
import { loadCatalogue } from '../../dist/cli/catalogue.js';
import { loadConfig } from '../../dist/config/load.js';
import { projectPath } from '../support/child.ts';
import { filesBelow } from '../support/output.ts';

const catalogue = await loadCatalogue();

// A first import takes real time, during which the simulated time would run away.
for (const folder of ['sources', 'channels', 'sinks', 'interceptors', 'formats', 'engine']) {
  const modules = filesBelow(projectPath(`dist/${folder}`)).filter((name) => /(?<!worker)\.js$/.test(name));
  for (const name of modules) await import(projectPath(`dist/${folder}/${name}`));
}

export async function planOf(text, components = []) {
  const surroundings = { catalogue: [...components, ...catalogue], env: {}, systemProperties: new Map() };
  const { plan, findings } = await loadConfig([{ name: 'simulation', text }], surroundings);
  if (!plan) throw new Error(JSON.stringify(findings));
  return plan;
}
