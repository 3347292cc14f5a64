import { setTimeout as delay } from 'node:timers/promises';

/** In CPU-seconds, so that a busy machine does not cut short the warm-up of a compiler. */
const PHASES = { agent: { warmUp: 5, timed: 2 }, floor: { warmUp: 1, timed: 1 } };
/** A flow that mostly waits is given this many seconds of the clock for each CPU-second. */
const PATIENCE = 10;
/** A fast flow is through these shares of its input before its time is up. */
const SHARES = { warmUp: 0.4, timed: 0.85 };
/** An answer costs the agent a little, so it is asked by the time that it has worked, and seldom while it waits. */
const ASK_AFTER = { cpuSeconds: 0.04, seconds: 0.5 };
const LOOK_MS = 10;
const STALL_SECONDS = 60;

interface Gauges {
  events(): Promise<number>;
  cpuSeconds(): number;
}

interface Reading {
  readonly events: number;
  readonly seconds: number;
  readonly cpuSeconds: number;
}

/** Times a stretch of a running flow, after a warm-up. Both its ends are moments at which the count has just moved. */
export async function timeSteadily(kind: keyof typeof PHASES, total: number, signal: AbortSignal, gauges: Gauges) {
  const read = async (): Promise<Reading> => ({
    events: await gauges.events(),
    seconds: performance.now() / 1000,
    cpuSeconds: gauges.cpuSeconds(),
  });
  const nextMove = async (last: Reading): Promise<Reading> => {
    for (let now = last; ; ) {
      const isDue = () =>
        gauges.cpuSeconds() - now.cpuSeconds >= ASK_AFTER.cpuSeconds ||
        performance.now() / 1000 - now.seconds >= ASK_AFTER.seconds;
      while (!isDue()) await delay(LOOK_MS, undefined, { signal });
      now = await read();
      if (now.events > last.events) return now;
      if (last.events >= total) throw new Error('the input ended too soon to be timed: raise --scale');
      if (now.seconds - last.seconds > STALL_SECONDS) throw new Error(`the flow stalled after ${now.events} events`);
    }
  };
  const endOf = async (phase: 'warmUp' | 'timed', start: Reading): Promise<Reading> => {
    for (let now = await nextMove(start); ; now = await nextMove(now)) {
      const spent = Math.max(now.cpuSeconds - start.cpuSeconds, (now.seconds - start.seconds) / PATIENCE);
      if (spent >= PHASES[kind][phase] || now.events >= total * SHARES[phase]) return now;
    }
  };
  const start = await endOf('warmUp', await nextMove(await read()));
  const end = await endOf('timed', start);
  return {
    committed: end.events,
    events: end.events - start.events,
    seconds: end.seconds - start.seconds,
    cpuSeconds: end.cpuSeconds - start.cpuSeconds,
  };
}
