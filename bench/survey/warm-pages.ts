import { readFileSync } from 'node:fs';
import { discard } from '../../src/core/discard.ts';

/** Large enough for the allocator to give it straight back to the kernel. */
const CHUNK_BYTES = 64 << 20;
const AHEAD_BYTES = 3 * CHUNK_BYTES;
const LOOK_MS = 20;

/**
 * In a virtual machine the first touch of a page can cost ten times a copy, and the host takes back a free page within
 * seconds. So touched pages are held, and freed just ahead of the processes that fill files.
 */
export class WarmPages {
  readonly #held: Buffer[] = [];

  constructor(private readonly bytes: number) {}

  refill(): void {
    while (this.#held.length * CHUNK_BYTES < this.bytes) this.#held.push(Buffer.alloc(CHUNK_BYTES, 1));
  }

  feed(pids: readonly number[], ending: AbortSignal): void {
    let freedBytes = 0;
    const timer = setInterval(() => {
      const wanted = pids.reduce((sum, pid) => sum + storedBytesOf(pid), AHEAD_BYTES);
      for (; freedBytes < wanted && this.#held.length > 0; freedBytes += CHUNK_BYTES) discard(this.#held.pop()!);
    }, LOOK_MS);
    ending.addEventListener('abort', () => clearInterval(timer));
  }
}

function storedBytesOf(pid: number): number {
  try {
    return Number(/^write_bytes: (\d+)/m.exec(readFileSync(`/proc/${pid}/io`, 'utf8'))![1]);
  } catch {
    // It has ended, which the run reports.
    return 0;
  }
}
