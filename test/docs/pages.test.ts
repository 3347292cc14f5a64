import { existsSync, readdirSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { loadCatalogue } from '../../dist/cli/catalogue.js';
import { checkConfig } from '../../dist/config/load.js';
import { projectPath } from '../support/child.ts';
import { blocksOf, PAGES, textOf } from '../support/pages.ts';

const catalogue = await loadCatalogue();
const findingsOf = async (name, text) => {
  const options = { catalogue, env: {}, systemProperties: new Map(), isEnvironmentPartial: true };
  return (await checkConfig([{ name: projectPath(name), text }], options)).findings;
};

const proseOf = (page) => textOf(page).replace(/^```.*?^```/gms, '');
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .replace(/\]\(.*?\)/g, '')
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file of the package, and to a heading that it has', () => {
  const packed = [...JSON.parse(textOf('package.json')).files, 'README.md', 'README.zh.md', 'LICENSE'];
  const broken = PAGES.flatMap((page) =>
    [
      ...proseOf(page)
        .replace(/`.*?`/g, '')
        .matchAll(/\]\((?!https?:)([^#)]*)#?(.*?)\)/g),
    ].flatMap(([link, file, anchor]) => {
      const path = file ? posix.join(posix.dirname(page), file) : page;
      const isThere = packed.includes(path.split('/')[0]) && existsSync(projectPath(path));
      return isThere && (!anchor || anchorsOf(path).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test('the Chinese README has the same commands, and as many limits', () => {
  const [english, chinese] = ['README.md', 'README.zh.md'].map((page) => ({
    commands: blocksOf(page, 'sh').map((block) => block.replace(/ +#.*/g, '')),
    limits: textOf(page).match(/^- /gm).length,
  }));
  expect(chinese).toEqual(english);
});

test('every example passes check', async () => {
  const names = readdirSync(projectPath('examples'), { recursive: true }).filter((name) => name.endsWith('.conf'));
  const said = [];
  for (const name of names.map((each) => `examples/${each}`)) {
    for (const { message } of await findingsOf(name, textOf(name))) said.push(`${name}: ${message}`);
  }
  expect(names.length).toBeGreaterThan(10);
  expect(said).toEqual([expect.stringMatching(/collector.conf: a crash loses .* except those that Millrace agents/)]);
});

/** What a fragment may leave to the rest of its config. */
const LEFT_OUT =
  /^is required$|^no (source puts|sink takes)|^a crash loses|^needs the header|^files will be tiny|^the plug-in cannot be/;

/** The configs that a fragment could be a part of: one for each type of a component that it gives none. */
function completions(fragment) {
  const matches = [...fragment.matchAll(/^(\w+)\.(source|channel|sink)s\.(\w+)\./gm)];
  const lacks = (key) => !fragment.includes(`${key} = `);
  const wiring = matches.flatMap(([path, agent, kind, name]) => [
    [`${agent}.${kind}s`, name],
    [`${agent}.channels`, 'c1'],
    [`${agent}.channels.c1.type`, 'file'],
    ...(kind === 'channel'
      ? [
          [`${agent}.sinks`, 'k1'],
          [`${agent}.sinks.k1.type`, 'null'],
          [`${agent}.sinks.k1.channel`, name],
        ]
      : []),
    ...(kind === 'channel' ? [] : [[path + (kind === 'sink' ? 'channel' : 'channels'), 'c1']]),
    ...(fragment.includes(`${path}interceptors.i1.`) ? [[`${path}interceptors`, 'i1']] : []),
  ]);
  const isWhole = /^\w+\.channels = /m.test(fragment);
  const lines = isWhole ? [] : wiring.filter(([key]) => lacks(key)).map((pair) => pair.join(' = '));
  const untyped = new Map(matches.filter(([path]) => lacks(`${path}type`)).map(([path, , kind]) => [path, kind]));
  return [...untyped].reduce(
    (configs, [path, kind]) =>
      catalogue
        .filter((each) => each.kind === kind)
        .flatMap(({ type }) => configs.map((text) => `${text}\n${path}type = ${type}`)),
    [fragment + [...new Set(lines)].join('\n')],
  );
}

test('every config in the docs passes check, as far as it goes', async () => {
  const fragments = PAGES.flatMap((page) => blocksOf(page, 'properties').map((text) => ({ page, text })));
  const faults = [];
  for (const { page, text } of fragments.filter((each) => /\.(sources|channels|sinks)\./.test(each.text))) {
    let fewest;
    for (const config of completions(text)) {
      const own = (await findingsOf(page, config)).filter(({ line }) => line < text.split('\n').length);
      const found = own.filter(({ message }) => !LEFT_OUT.test(message));
      if (!fewest || found.length < fewest.length) fewest = found;
      if (fewest.length === 0) break;
    }
    faults.push(...fewest.map(({ key, message }) => `${page}: ${key}: ${message}`));
  }
  expect(fragments.length).toBeGreaterThan(40);
  expect(faults).toEqual([]);
});
