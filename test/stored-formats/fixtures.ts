import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { test } from 'vitest';
import { projectPath } from '../support/child.ts';
import { filesBelow } from '../support/output.ts';
import { scratchDirectory } from '../support/scratch.ts';

const RELEASES = projectPath('test/stored-formats/releases');
/** Stands for the folder in the files that name it. */
const HERE = '<fixture>';

/** The files of a folder at this instant, as a kill would leave them. SQLite makes its shared memory anew. */
export function snapshot(directory) {
  const names = filesBelow(directory).filter((name) => !name.endsWith('-shm'));
  const read = (name) => readFileSync(join(directory, name), 'latin1').replaceAll(directory, HERE);
  return Object.fromEntries(names.map((name) => [name, read(name)]));
}

function restore(files) {
  const directory = scratchDirectory();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content.replaceAll(HERE, directory), 'latin1');
  }
  return directory;
}

/**
 * `leave(directory)` resolves to a `snapshot`, and `carryOn(directory)` is tested on that of each release. Never record
 * one again: when a format changes, add a release with `RECORD=<release> npm test -- stored-formats`.
 */
export function storedFormat(name, leave, carryOn) {
  const fileOf = (release) => join(RELEASES, release, `${name}.json.gz`);
  const { RECORD } = process.env;
  const releases = readdirSync(RELEASES).filter((release) => existsSync(fileOf(release)));
  test.for(releases)(`${name}: carries on from release %s`, (release) =>
    carryOn(restore(JSON.parse(gunzipSync(readFileSync(fileOf(release)))))),
  );
  if (!RECORD || releases.includes(RECORD)) return;
  test(`${name}: is recorded`, async () => {
    const files = await leave(scratchDirectory());
    await carryOn(restore(files));
    mkdirSync(join(RELEASES, RECORD), { recursive: true });
    writeFileSync(fileOf(RECORD), gzipSync(JSON.stringify(files), { level: 9 }));
  });
}
