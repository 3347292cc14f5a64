/** Linux tells of every open and close in a folder, by any user's process, but Node's own watch passes neither on. */
import { closeSync } from 'node:fs';
import { endianness } from 'node:os';
import type { Writers } from './disk.ts';
import { koffi } from './ffi.ts';

const libc = koffi.load(null);
const initialize = libc.func('int inotify_init1(int)');
const addWatch = libc.func('int inotify_add_watch(int, str, uint32)');
const removeWatch = libc.func('int inotify_rm_watch(int, int)');
const read = libc.func('long read(int, void *, size_t)');

const NONBLOCKING_AND_CLOSED_ON_EXEC = 0o4000 | 0o2000000;
const IN = {
  MODIFY: 0x2,
  CLOSE_WRITE: 0x8,
  CLOSE_NOWRITE: 0x10,
  OPEN: 0x20,
  MOVED_FROM: 0x40,
  MOVED_TO: 0x80,
  CREATE: 0x100,
  DELETE: 0x200,
};
const WATCHED = Object.values(IN).reduce((mask, bit) => mask | bit);
const OVERFLOW = 0x4000;
/** An event is its watch, mask, cookie and the length of its name, and then the name, padded with zeros. */
const HEADER_BYTES = 16;

interface Use {
  opens: number;
  /** A link that is made, or a time that is set, looks like a write. So only one to an open file counts. */
  isWritten: boolean;
}

/** What it has not witnessed, it takes to be closed: a file is never held back by mistake. */
export class LinuxWriters implements Writers {
  /** -1 if the system has none left, and after `close`. Every call then fails, and no file counts as open. */
  #descriptor: number = initialize(NONBLOCKING_AND_CLOSED_ON_EXEC);
  readonly #folders = new Map<number, string>();
  readonly #uses = new Map<string, Use>();
  readonly #events = Buffer.allocUnsafe(64 << 10);
  #moved: { readonly cookie: number; readonly use: Use | undefined } | undefined;

  watch(folder: string): () => void {
    const watch: number = addWatch(this.#descriptor, folder, WATCHED);
    this.#folders.set(watch, folder);
    return () => {
      removeWatch(this.#descriptor, watch);
      this.#folders.delete(watch);
      for (const path of this.#uses.keys()) if (path.startsWith(`${folder}/`)) this.#uses.delete(path);
    };
  }

  catchUp(): void {
    const events = this.#events;
    const word = (at: number) => events[`readInt32${endianness()}`](at);
    for (let length = 1; length > 0; ) {
      length = read(this.#descriptor, events, events.length);
      for (let at = 0; at < length; at += HEADER_BYTES + word(at + 12)) {
        const nameAt = at + HEADER_BYTES;
        if (word(at + 4) & OVERFLOW) this.#uses.clear();
        if (word(at + 12) === 0 || !this.#folders.has(word(at))) continue;
        const name = events.toString('utf8', nameAt, events.indexOf(0, nameAt));
        this.#note(`${this.#folders.get(word(at))}/${name}`, word(at + 4), word(at + 8));
      }
    }
  }

  has(path: string): boolean {
    const use = this.#uses.get(path);
    return use?.isWritten === true && use.opens > 0;
  }

  close(): void {
    if (this.#descriptor >= 0) closeSync(this.#descriptor);
    this.#descriptor = -1;
  }

  #note(path: string, mask: number, cookie: number): void {
    let use = this.#uses.get(path);
    if (mask & IN.CREATE) use = { opens: 0, isWritten: true };
    else if (mask & IN.OPEN) use = { opens: (use?.opens ?? 0) + 1, isWritten: use?.isWritten ?? false };
    else if (mask & IN.MODIFY) use &&= { ...use, isWritten: true };
    else if (mask & IN.CLOSE_NOWRITE) use = use && --use.opens > 0 ? use : undefined;
    else if (mask & IN.MOVED_TO) use = this.#moved?.cookie === cookie ? this.#moved.use : undefined;
    else {
      if (mask & IN.MOVED_FROM) this.#moved = { cookie, use };
      use = undefined;
    }
    if (use) this.#uses.set(path, use);
    else this.#uses.delete(path);
  }
}
