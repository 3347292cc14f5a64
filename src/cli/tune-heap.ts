import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** The heap may grow to this many times what was last alive, and the slack. */
const GROWTH = 1.4;
const SLACK_BYTES = 100 << 20;
const LOOK_MS = 250;

const usedBytes = (): number => getHeapStatistics().used_heap_size;

/**
 * An agent's heap is small while gigabytes pass through buffers beside it, which is not what V8's defaults expect.
 * Only the command does this: a program that embeds an agent keeps its own settings.
 */
export function tuneHeap(): void {
  // V8 would begin marking after every few megabytes of buffers. One pause, rarely, costs far less.
  setFlagsFromString('--no-incremental-marking');
  // Without that marking, nothing limits what survives the young generation, such as a header for each event.
  let collect: (() => void) | undefined;
  let mostBytes = SLACK_BYTES;
  setInterval(() => {
    if (usedBytes() < mostBytes) return;
    collect ??= fullCollector();
    collect();
    mostBytes = usedBytes() * GROWTH + SLACK_BYTES;
  }, LOOK_MS).unref();
}

/** The flag gives `gc` to contexts that are made after it is set. */
function fullCollector(): () => void {
  setFlagsFromString('--expose-gc');
  return runInNewContext('gc');
}
