/**
 * Events leave the memory under their source's positions, and the disk under their numbers in the queue. A destination
 * that knows a repeat by its position would not know one that was read again after a crash and then spilled. So how far
 * each stream may have reached such a destination is stored first, and that much of it never spills.
 */
import type { Batch, Span } from '../../core/batch.ts';
import type { Ledger } from '../../engine/ledger.ts';

const pinOf = (stream: string): string => `.pinned-${stream}`;

export function isPinned(ledger: Ledger, { origin }: Batch): boolean {
  return origin !== undefined && origin.from < ledger.taken(pinOf(origin.stream)).end;
}

/** Covers all that is `waiting` too, so that those batches share the sync. */
export async function pin(ledger: Ledger, { origin }: Batch, waiting: () => readonly Batch[]): Promise<void> {
  if (!origin || origin.to <= ledger.taken(pinOf(origin.stream)).end) return;
  const spans = waiting().flatMap((batch) => batch.origin ?? []);
  await ledger.record(spans.map(({ stream, to }) => ({ stream: pinOf(stream), from: 0n, to })));
}

export function unpinSettled(ledger: Ledger, settled: readonly Span[]): void {
  for (const { stream } of settled) {
    const isPast = ledger.taken(stream).firstMissing(0n) >= ledger.firstUnadmitted(pinOf(stream), 0n);
    if (isPast) ledger.forget(pinOf(stream));
  }
}
