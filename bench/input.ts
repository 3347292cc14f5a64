import { closeSync, fdatasyncSync, futimesSync, openSync, readFileSync, writeFileSync } from 'node:fs';

/** A file of lines, each ending with LF. */
export interface Input {
  readonly path: string;
  readonly events: number;
  readonly bytes: number;
}

/** Gives the lines of a log, one for each call. */
export type Lines = () => string;

const LINES_A_SECOND = 250;
const FIRST_SECOND = Date.UTC(2024, 2, 1) / 1000;
const LINES_A_WRITE = 4096;

const METHODS = ['GET', 'GET', 'GET', 'POST', 'PUT'];
const PAGES = ['/products', '/cart/items', '/api/v2/orders', '/search', '/account/settings', '/images/banner'];
const STATUSES = [200, 200, 200, 200, 200, 302, 304, 404, 500];
const BROWSERS = [
  'Mozilla/5.0 (X11; Linux x86_64) Firefox/123.0',
  'Mozilla/5.0 (Windows NT 10.0) Chrome/122.0.0',
  'Mozilla/5.0 (iPhone; iOS 17_3) Safari/604.1',
];

export function seeded(seed: number) {
  let state = seed;
  const below = (limit: number): number => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const oneOf = <T>(values: readonly T[]): T => values[below(values.length)]!;
  return { below, oneOf };
}

/** Numbered access-log lines of about 150 bytes, in the order of their times. One in ten is a health check. */
export function accessLog(seed: number): Lines {
  const { below, oneOf } = seeded(seed);
  let time = '';
  let number = 0;
  return () => {
    if (number % LINES_A_SECOND === 0) time = timeAt(FIRST_SECOND + number / LINES_A_SECOND);
    const client = `127.${below(256)}.${below(256)}.${below(256)}`;
    const page = below(10) === 0 ? '/health' : `${oneOf(PAGES)}/${below(100_000)}`;
    const request = `"${oneOf(METHODS)} ${page} HTTP/1.1" ${oneOf(STATUSES)} ${below(50_000)}`;
    return `${client} - - [${time}] ${request} "-" "${oneOf(BROWSERS)}" ${number++}`;
  };
}

function timeAt(second: number): string {
  const [, day, month, year, clock] = new Date(second * 1000).toUTCString().split(' ');
  return `${day}/${month}/${year}:${clock} +0000`;
}

/** The lines of one's own log, over and over. Flume's sources differ over a CR and a byte-order mark, so both go. */
export function ownLog(path: string): Lines {
  const lines = readFileSync(path, 'utf8')
    .replace(/^\uFEFF|\r?\n$/g, '')
    .split(/\r?\n/);
  let number = 0;
  return () => lines[number++ % lines.length]!;
}

export function writeInput(path: string, lines: Lines, events: number): Input {
  const file = openSync(path, 'w');
  let bytes = 0;
  for (let left = events; left > 0; left -= LINES_A_WRITE) {
    const chunk = Buffer.from(`${Array.from({ length: Math.min(left, LINES_A_WRITE) }, lines).join('\n')}\n`);
    writeFileSync(file, chunk);
    bytes += chunk.length;
  }
  finishInput(file);
  return { path, events, bytes };
}

/** Synced, so that no run shares the disk with it; and old, so that no source waits for its writer. */
export function finishInput(file: number): void {
  const anHourAgo = Date.now() / 1000 - 3600;
  futimesSync(file, anHourAgo, anHourAgo);
  fdatasyncSync(file);
  closeSync(file);
}
