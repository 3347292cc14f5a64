import { type BigIntStats, constants, type Dirent, watch } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, rename, rmdir, stat, statfs, unlink } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';
import { byteLength, skipBytes } from './bytes.ts';
import type { Disk, DiskFile, FileInfo, OpenMode } from './disk.ts';
import { hasCode, unlessMissing } from './errors.ts';

const OPEN_FLAGS: Record<OpenMode, number> = {
  read: constants.O_RDONLY,
  create: constants.O_RDWR | constants.O_CREAT | constants.O_EXCL,
  update: constants.O_RDWR | constants.O_CREAT,
};

function kindOf(entry: BigIntStats | Dirent): FileInfo['kind'] {
  if (entry.isFile()) return 'file';
  return entry.isDirectory() ? 'directory' : 'other';
}

function infoOf(stats: BigIntStats): FileInfo {
  return {
    kind: kindOf(stats),
    size: Number(stats.size),
    inode: stats.ino,
    device: stats.dev,
    links: Number(stats.nlink),
    modifiedMs: Number(stats.mtimeMs),
  };
}

class LocalFile implements DiskFile {
  constructor(
    private readonly handle: FileHandle,
    private readonly path: string,
  ) {}

  async read(into: Buffer, position: number): Promise<number> {
    let filled = 0;
    while (filled < into.length) {
      const { bytesRead } = await this.#named(this.handle.read(into, filled, into.length - filled, position + filled));
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    return filled;
  }

  async write(chunks: readonly Buffer[], position: number): Promise<void> {
    const total = byteLength(chunks);
    for (let done = 0; done < total; ) {
      done += (await this.#named(this.handle.writev(skipBytes(chunks, done), position + done))).bytesWritten;
    }
  }

  truncate(size: number): Promise<void> {
    return this.#named(this.handle.truncate(size));
  }

  sync(): Promise<void> {
    return this.#named(this.handle.datasync());
  }

  async stat(): Promise<FileInfo> {
    return infoOf(await this.#named(this.handle.stat({ bigint: true })));
  }

  close(): Promise<void> {
    return this.#named(this.handle.close());
  }

  /** Node's errors on a descriptor do not say which file it was. */
  #named<T>(operation: Promise<T>): Promise<T> {
    return operation.catch((error: Error) => {
      error.message += ` '${this.path}'`;
      throw error;
    });
  }
}

export const localDisk: Disk = {
  async open(path, mode) {
    return new LocalFile(await open(path, OPEN_FLAGS[mode]), path);
  },

  async stat(path) {
    const stats = await unlessMissing(stat(path, { bigint: true }));
    return stats && infoOf(stats);
  },

  async list(directory) {
    const entries = await readdir(directory, { withFileTypes: true });
    return entries.map((entry) => ({ name: entry.name, kind: kindOf(entry) }));
  },

  async makeDirectory(directory) {
    const whole = resolve(directory);
    const topmost = await mkdir(whole, { recursive: true });
    if (topmost === undefined) return;
    for (let made = whole; made.length >= topmost.length; made = dirname(made)) {
      await this.syncDirectory(dirname(made));
    }
  },

  async syncDirectory(directory) {
    try {
      const handle = await open(directory, 'r');
      await handle.sync().finally(() => handle.close());
    } catch (error) {
      // Windows and some network mounts have no such call, and keep names durable by themselves.
      if (!hasCode(error, 'EINVAL', 'EPERM', 'ENOTSUP', 'EISDIR')) throw error;
    }
  },

  rename,

  async remove(path) {
    await unlessMissing(unlink(path)).catch(async (error: unknown) => {
      // Only Linux says EISDIR.
      if (!hasCode(error, 'EISDIR', 'EPERM') || !(await stat(path)).isDirectory()) throw error;
      return rmdir(path);
    });
  },

  async freeBytes(directory) {
    const { bavail, bsize } = await statfs(directory);
    return bavail * bsize;
  },

  async lock(path) {
    const locks: { tryLock(fd: number): boolean } = createRequire(import.meta.url)('fs-native-extensions');
    const handle = await open(path, OPEN_FLAGS.update);
    if (locks.tryLock(handle.fd)) return () => handle.close();
    await handle.close();
    return undefined;
  },

  watch(directory, changed) {
    const watcher = watch(directory, (event, name) =>
      changed(name ?? undefined, event === 'rename' ? 'name' : 'content'),
    );
    watcher.on('error', () => changed(undefined, 'name'));
    return () => watcher.close();
  },

  async writers() {
    const linux = process.platform === 'linux' ? await import('./linux-writers.ts').catch(() => undefined) : undefined;
    return linux && new linux.LinuxWriters();
  },
};
