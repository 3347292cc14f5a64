import { setTimeout as delay } from 'node:timers/promises';

/** What takes longer is a hang. HDFS may leave a recovery with a dead DataNode for 30 heartbeats, and more than once. */
export const PATIENCE_MS = 120_000;

export const tooLate = (what: string, limitMs = PATIENCE_MS): Error =>
  new Error(`waited ${limitMs / 1000} s for ${what}`);

export function inTime<T>(what: string, work: Promise<T>, limitMs = PATIENCE_MS): Promise<T> {
  return Promise.race([
    work,
    delay(limitMs, undefined, { ref: false }).then(() => Promise.reject(tooLate(what, limitMs))),
  ]);
}
