import { getHeapStatistics, setFlagsFromString } from 'node:v8';

/** Only tens of thousands of files, or thousands of partitions, make a heap this large. */
const LARGE_HEAP_BYTES = 100 << 20;
const LOOK_MS = 500;

/**
 * An agent's heap is small while gigabytes pass through buffers beside it, which is not what V8's defaults expect.
 * Only the command does this: a program that embeds an agent keeps its own settings.
 */
export function tuneHeap(): void {
  // V8 would begin marking after every few megabytes of buffers. One pause, rarely, costs far less.
  setFlagsFromString('--no-incremental-marking');
  // V8 lets a heap grow to four times what is alive. That is cheap only while little is.
  const looking = setInterval(() => {
    if (getHeapStatistics().used_heap_size < LARGE_HEAP_BYTES) return;
    setFlagsFromString('--heap-growing-percent=40');
    clearInterval(looking);
  }, LOOK_MS).unref();
}
