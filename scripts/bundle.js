// The build's second step: the dashboard's page, so that the package needs none of its libraries, and config/zod.ts.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

function bundle(libraries, options) {
  const licences = libraries.map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8')}`);
  const footer = { js: `/*! This file includes:\n\n${licences.join('\n')}*/` };
  return build({ bundle: true, format: 'esm', target: 'es2022', footer, logLevel: 'warning', ...options });
}

// The compiler leaves the output of a source that is gone, and a component is loaded for being there.
for (const path of readdirSync('dist', { recursive: true })) {
  const source = /^(?!web\b)(.*)\.(?:js|d\.ts)$/.exec(path)?.[1];
  if (source && !existsSync(`src/${source}.ts`)) rmSync(`dist/${path}`);
}

await Promise.all([
  bundle(['preact', 'uplot'], {
    entryPoints: ['main.tsx', 'main.css', 'index.html', 'icon.svg'].map((name) => `web/${name}`),
    outdir: 'dist/web',
    loader: { '.html': 'copy', '.svg': 'copy' },
    minify: true,
  }),
  bundle(['zod'], { entryPoints: ['src/config/zod.ts'], outdir: 'dist/config' }),
]);
