/** What every change capture source tells the operator in the same words. */
import { FatalError } from '../../../core/errors.ts';
import type { ComponentContext } from '../../component.ts';

export function gapError(position: string, why: string): Error {
  return new FatalError(
    `the changes after ${position} cannot be read: ${why}. Nothing has been skipped. To begin anew, change \`generation\`: that takes a new snapshot, or with snapshot = false leaves the gap.`,
  );
}

/** `timeMsOf` gives the time of the transaction that is being read, and nothing at the end of the log. */
export function gaugeLag({ counters, clock }: ComponentContext, timeMsOf: () => number | undefined): void {
  counters.gauge('SecondsBehind', () => {
    const timeMs = timeMsOf();
    return timeMs === undefined ? 0 : Math.max(0, Math.floor((clock.now() - timeMs) / 1000));
  });
}
