import { readdirSync, readFileSync } from 'node:fs';
import { projectPath } from './child.ts';

/** Every page that the package has, by its path in the project. */
export const PAGES = ['', 'docs/'].flatMap((folder) =>
  readdirSync(projectPath(folder)).flatMap((name) => (name.endsWith('.md') ? folder + name : [])),
);

export const textOf = (path) => readFileSync(projectPath(path), 'utf8').replaceAll('\r\n', '\n');

export const blocksOf = (page, language) =>
  [...textOf(page).matchAll(/^```(\w*)\n(.*?)^```/gms)].flatMap(([, tag, code]) => (tag === language ? code : []));
