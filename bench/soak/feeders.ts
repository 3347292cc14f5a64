import { readdirSync, renameSync, rmSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { Lane } from '../lane.ts';
import { stream } from '../senders.ts';

const ROTATE_MS = 2_000;

export interface Feeder {
  readonly lane: Lane;
  /** It waits while this much has yet to reach the output. */
  readonly windowBytes: number;
  /** Hands the agent a little more. */
  feed(): Promise<void>;
}

async function append(path: string, chunks: readonly Buffer[]): Promise<void> {
  const file = await open(path, 'a');
  await file.writev(chunks).finally(() => file.close());
}

/** A log that is rotated by renaming. Each old file is deleted once all of it has arrived. */
export function rotatingLog(folder: string, name: string): Feeder {
  const lane = new Lane(name);
  const path = join(folder, `${name}.log`);
  const rotated: { path: string; end: number }[] = [];
  let [rotatedAt, start] = [performance.now(), 0];
  return {
    lane,
    windowBytes: 16 << 20,
    async feed() {
      await append(path, lane.next(512 << 10));
      while (rotated[0] && rotated[0].end <= lane.checkedBytes) rmSync(rotated.shift()!.path);
      // On a busy machine a file could come and go before the agent has looked, which no real rotation does.
      if (performance.now() - rotatedAt < ROTATE_MS || lane.checkedBytes <= start) return;
      [rotatedAt, start] = [performance.now(), lane.fedBytes];
      rotated.push({ path: `${path}-${new Date().toISOString().replace(/\D/g, '')}`, end: lane.fedBytes });
      renameSync(path, rotated.at(-1)!.path);
    },
  };
}

/** Files that are renamed into a spooling folder, and deleted once they are completed. */
export function spooler(folder: string): Feeder {
  const lane = new Lane('spool');
  let files = 0;
  return {
    lane,
    windowBytes: 48 << 20,
    async feed() {
      const draft = join(folder, '.draft');
      await append(draft, lane.next(256 << 10));
      renameSync(draft, join(folder, `${String(files++).padStart(9, '0')}.log`));
      if (files % 64 > 0) return;
      for (const name of readdirSync(folder)) if (name.endsWith('.COMPLETED')) rmSync(join(folder, name));
    },
  };
}

/** A syslog sender that connects, sends a few pages and leaves. */
export function visitor(port: number, name: string): Feeder {
  const lane = new Lane(name, `<134>1 2024-03-01T00:00:00Z ${name} `);
  async function* pages(): AsyncGenerator<Buffer> {
    yield* lane.next(128 << 10);
  }
  return { lane, windowBytes: 4 << 20, feed: () => stream(port, pages()) };
}
