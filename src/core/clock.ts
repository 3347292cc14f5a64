/** A disk that is only slow is not given up on. */
const PATIENCE_MS = 3000;

export type Cancel = () => void;

/** Time as the agent sees it. The simulation supplies its own. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  after(delayMs: number, action: () => void): Cancel;
}

/** `setTimeout` fires at once when it is given more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: Date.now,
  after(delayMs, action) {
    let timer: NodeJS.Timeout;
    const wait = (leftMs: number): void => {
      timer =
        leftMs > LONGEST_TIMER_MS
          ? setTimeout(wait, LONGEST_TIMER_MS, leftMs - LONGEST_TIMER_MS)
          : setTimeout(action, leftMs);
    };
    wait(Math.max(0, delayMs));
    return () => clearTimeout(timer);
  },
};

/** Resolves after the delay, or as soon as `signal` aborts. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      cancel();
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const cancel = clock.after(delayMs, wake);
    signal?.addEventListener('abort', wake);
  });
}

/** Whether `work` was done within the time. It is not cancelled otherwise. */
export function finishesWithin(clock: Clock, limitMs: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(limitMs, () => resolve(false));
    work.then(() => resolve(true), reject).finally(cancel);
  });
}

/** Whether work that waits out a failing disk has finished. It has not if `giveUp` aborts and it still takes long. */
export async function finishesUnless(clock: Clock, work: Promise<unknown>, giveUp?: AbortSignal): Promise<boolean> {
  while (!(await finishesWithin(clock, PATIENCE_MS, work))) if (giveUp?.aborted) return false;
  return true;
}

/** Runs `work` with a signal that aborts after the time, or with `sooner`. */
export async function withDeadline<T>(
  clock: Clock,
  limitMs: number,
  work: (timeUp: AbortSignal) => Promise<T>,
  sooner?: AbortSignal,
): Promise<T> {
  const timeUp = new AbortController();
  const abort = (): void => timeUp.abort();
  if (sooner?.aborted) abort();
  sooner?.addEventListener('abort', abort);
  const cancel = clock.after(limitMs, abort);
  try {
    return await work(timeUp.signal);
  } finally {
    cancel();
    sooner?.removeEventListener('abort', abort);
  }
}
