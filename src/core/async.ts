export interface Deferred<T> {
  readonly promise: Promise<T>;
  resolve(value: T): void;
  reject(error: unknown): void;
}

/** `Promise.withResolvers`, which Node 20 lacks. Nobody is obliged to listen for the rejection. */
export function deferred<T = void>(): Deferred<T> {
  let resolve!: (value: T) => void;
  let reject!: (error: unknown) => void;
  const promise = new Promise<T>((onValue, onError) => {
    resolve = onValue;
    reject = onError;
  });
  return { promise: mayGoUnheard(promise), resolve, reject };
}

const nothing = (): void => {};

/** Lets a promise be awaited later, or never, without its rejection ending the process. */
export function mayGoUnheard<T>(promise: Promise<T>): Promise<T> {
  promise.catch(nothing);
  return promise;
}

/** `Promise.all` without the values. It costs nothing for one promise, which is what a batch mostly has. */
export function whenAll(work: readonly Promise<void>[]): Promise<void> {
  return work.length === 1 ? work[0]! : Promise.all(work).then(nothing);
}

/** A condition variable: waiters look again at whatever they wait for each time it is notified. */
export class Condition {
  #next: Promise<void> | undefined;
  #resolve = nothing;

  notify(): void {
    if (this.#next) this.#resolve();
    this.#next = undefined;
  }

  /** Resolves at the next `notify`. */
  changed(): Promise<void> {
    this.#next ??= new Promise((resolve) => {
      this.#resolve = resolve;
    });
    return this.#next;
  }

  /** Resolves once `holds` does, or `giveUp` has aborted. */
  async until(holds: () => boolean, giveUp?: AbortSignal): Promise<void> {
    if (holds()) return;
    const wake = (): void => this.notify();
    giveUp?.addEventListener('abort', wake);
    while (!giveUp?.aborted && !holds()) await this.changed();
    giveUp?.removeEventListener('abort', wake);
  }
}

/** Runs tasks one at a time, in the order they were given. */
export class Serial {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#last.then(task);
    this.#last = result.then(nothing, nothing);
    return result;
  }
}

/** Like `Promise.all`, but nothing is still running when it rejects. */
export async function allFinished(work: Iterable<Promise<unknown> | undefined>): Promise<void> {
  for (const outcome of await Promise.allSettled(work)) {
    if (outcome.status === 'rejected') throw outcome.reason;
  }
}

/** Runs `task` on every item, at most `width` at a time. */
export function forEachConcurrently<T>(
  items: readonly T[],
  width: number,
  task: (item: T) => Promise<unknown>,
): Promise<void> {
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < items.length) await task(items[next++]!);
  };
  return allFinished(Array.from({ length: Math.min(width, items.length) }, worker));
}
