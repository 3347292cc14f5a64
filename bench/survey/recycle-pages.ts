import { setTimeout as delay } from 'node:timers/promises';
import { runChild } from '../../test/support/child.ts';

const PAUSE_MS = 50;
const FORGET = 'find "$0" -type f -size +8M -exec dd if={} iflag=nocache count=0 status=none ";"';

/**
 * In a virtual machine the first touch of a page can cost ten times a copy, and the host takes back a free page within
 * seconds. So what has been written leaves the page cache, and the same pages are filled again, as on a busy host.
 */
export async function recyclePages(folders: readonly string[], ending: AbortSignal): Promise<void> {
  while (!ending.aborted) {
    for (const folder of folders) await runChild('sh', ['-c', FORGET, folder]);
    await delay(PAUSE_MS);
  }
}
