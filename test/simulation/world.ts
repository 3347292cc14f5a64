import { setImmediate } from 'node:timers';

/** Node settles every promise between two immediates, so many steps can share one turn of its loop. */
const STEPS_PER_TURN = 32;

/** Seeded chance and virtual time. Nothing happens in a simulation that is not scheduled here. */
export class World {
  now = Date.UTC(2030, 0);
  #state;
  /** Soonest last. */
  #agenda = [];

  constructor(seed) {
    this.#state = Math.imul(seed, 0x9e3779b1) | 1;
  }

  /** From 0 up to, but without, `limit`. */
  below(limit) {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * limit);
  }

  chance(probability) {
    return this.below(1e6) < probability * 1e6;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  after(delayMs, action) {
    const entry = { at: this.now + Math.max(0, delayMs), action };
    this.#agenda.splice(this.#agenda.findLastIndex(({ at }) => at > entry.at) + 1, 0, entry);
    return () => {
      const index = this.#agenda.indexOf(entry);
      if (index >= 0) this.#agenda.splice(index, 1);
    };
  }

  /** Runs what is due, one thing at a time, until `isDone` or the time is up. Returns whether it is done. */
  run(limitMs, isDone = () => false) {
    const end = this.now + limitMs;
    return new Promise((resolve, reject) => {
      let [stepsLeft, isOver] = [0, false];
      const step = () => {
        if (isOver) return;
        try {
          const hasFinished = isDone();
          isOver = hasFinished || !this.#advance(end);
          if (isOver) resolve(hasFinished);
          else if (--stepsLeft === 0) turn();
        } catch (error) {
          isOver = true;
          reject(error);
        }
      };
      const turn = () => {
        for (; stepsLeft < STEPS_PER_TURN; stepsLeft++) setImmediate(step);
      };
      turn();
    });
  }

  /** Runs until the promise is settled, and gives its outcome. */
  async finish(promise, limitMs = 120_000) {
    let isSettled = false;
    const settle = () => {
      isSettled = true;
    };
    promise.then(settle, settle);
    if (!(await this.run(limitMs, () => isSettled))) throw new Error(`still not finished after ${limitMs} ms`);
    return promise;
  }

  /** Does the next thing, unless that is later than `end`. */
  #advance(end) {
    const due = this.#agenda.at(-1)?.at <= end ? this.#agenda.pop() : undefined;
    this.now = due?.at ?? end;
    due?.action();
    return due !== undefined;
  }
}
