import { setTimeout as delay } from 'node:timers/promises';

/** What takes longer is a hang. HDFS may leave a recovery with a dead DataNode for 30 heartbeats, and more than once. */
export const PATIENCE_MS = 120_000;

export const tooLate = (what: string): Error => new Error(`waited ${PATIENCE_MS / 1000} s for ${what}`);

export function inTime<T>(what: string, work: Promise<T>): Promise<T> {
  return Promise.race([work, delay(PATIENCE_MS, undefined, { ref: false }).then(() => Promise.reject(tooLate(what)))]);
}
