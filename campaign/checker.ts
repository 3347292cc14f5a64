/** Numbered events, and the judgement of a destination. It knows nothing of how they got there. */

/** Events that keep their order: those of one file, one connection or one partition. */
export interface Stream {
  readonly name: string;
  issued: number;
  /** Those past this number were never acknowledged, and so may be missing. */
  owed: number;
}

export type Guarantee = 'exactly once' | 'at least once';

export interface Verdict {
  readonly found: number;
  readonly lost: number;
  readonly repeated: number;
  /** What breaks the guarantee, each with an example. */
  readonly breaches: readonly string[];
}

const FILLING = 'abcdefghijklmnopqrstuvwxyz'.repeat(4);

/** The filling differs from one event to the next, so that two halves of different events make no whole one. */
const eventOf = (stream: string, number: number): string =>
  `${stream}-${number}-${FILLING.slice(number % 26, 26 + (number % 61))}`;

export class Checker {
  readonly #streams = new Map<string, Stream>();

  get owed(): number {
    return [...this.#streams.values()].reduce((sum, { owed }) => sum + owed, 0);
  }

  newStream(): Stream {
    const stream = { name: `s${this.#streams.size}`, issued: 0, owed: 0 };
    this.#streams.set(stream.name, stream);
    return stream;
  }

  /** Gives the next events of the stream to `send`. They are owed once it has resolved. */
  async handOut(stream: Stream, count: number, send: (events: string[]) => unknown): Promise<void> {
    await send(Array.from({ length: count }, () => eventOf(stream.name, stream.issued++)));
    stream.owed = stream.issued;
  }

  /** Exactly once includes the order within each stream. */
  judge(events: readonly string[], guarantee: Guarantee): Verdict {
    const tallies = new Map(
      [...this.#streams].map(([name, stream]) => [name, { stream, seen: new Uint8Array(stream.issued), last: -1 }]),
    );
    const [damaged, repeated, misplaced, lost]: string[][] = [[], [], [], []];
    for (const event of events) {
      const [name, digits] = event.split('-');
      const [tally, number] = [tallies.get(name), Number(digits)];
      if (tally?.seen[number] === undefined || event !== eventOf(name, number)) damaged.push(event);
      else if (tally.seen[number]) repeated.push(event);
      else {
        if (number < tally.last) misplaced.push(event);
        tally.seen[number] = 1;
        tally.last = number;
      }
    }
    for (const { stream, seen } of tallies.values())
      for (let number = 0; number < stream.owed; number++) if (!seen[number]) lost.push(eventOf(stream.name, number));

    const forbidden = { lost, damaged, ...(guarantee === 'exactly once' && { repeated, 'out of order': misplaced }) };
    const breaches = Object.entries(forbidden)
      .filter(([, cases]) => cases.length > 0)
      .map(([what, cases]) => `${cases.length} ${what}, first ${JSON.stringify(cases[0].slice(0, 120))}`);
    return { found: events.length, lost: lost.length, repeated: repeated.length, breaches };
  }
}
