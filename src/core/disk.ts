import type { Cancel } from './clock.ts';

export interface FileInfo {
  readonly kind: 'file' | 'directory' | 'other';
  readonly size: number;
  readonly inode: bigint;
  /** Tells mounts apart while the agent runs. It can change with a remount, so it is never stored. */
  readonly device: bigint;
  /** 0 once an open file has been deleted. */
  readonly links: number;
  readonly modifiedMs: number;
}

export interface DirectoryEntry {
  readonly name: string;
  /** A symbolic link is `other`; `stat` follows it. */
  readonly kind: FileInfo['kind'];
}

/** `create` fails with `EEXIST` if the file is there; `update` creates it if it is not, and never truncates. */
export type OpenMode = 'read' | 'create' | 'update';

export interface DiskFile {
  /** Returns how many bytes were read: fewer than `into` holds only at the end of the file. */
  read(into: Buffer, position: number): Promise<number>;
  /** Writes every byte, or throws. */
  write(chunks: readonly Buffer[], position: number): Promise<void>;
  truncate(size: number): Promise<void>;
  /** Makes the content durable. The name is durable only after `syncDirectory`. */
  sync(): Promise<void>;
  stat(): Promise<FileInfo>;
  close(): Promise<void>;
}

/** Knows which files of the watched folders a process of this host has written to and not closed. */
export interface Writers {
  watch(directory: string): Cancel;
  /** Takes in what has happened since the last call. The system keeps only so much. */
  catchUp(): void;
  has(path: string): boolean;
  close(): void;
}

/** The local disk, as narrow as the agent needs it, so that a simulation can stand in. Errors carry Node's codes. */
export interface Disk {
  open(path: string, mode: OpenMode): Promise<DiskFile>;
  stat(path: string): Promise<FileInfo | undefined>;
  list(directory: string): Promise<DirectoryEntry[]>;
  /** Creates the directory and its parents, durably. */
  makeDirectory(directory: string): Promise<void>;
  syncDirectory(directory: string): Promise<void>;
  /** Replaces `to` if it exists. */
  rename(from: string, to: string): Promise<void>;
  /** Removes a file or an empty directory. One that is already gone is not an error. */
  remove(path: string): Promise<void>;
  freeBytes(directory: string): Promise<number>;
  /** Locks the file until the result is called or the process ends. `undefined` if somebody else holds it. */
  lock(path: string): Promise<(() => Promise<void>) | undefined>;
  /** Hints at changes in a directory. Some mounts never report, so a watcher has to look for itself as well. */
  watch(directory: string, changed: (name: string | undefined, what: 'name' | 'content') => void): Cancel;
  /** `undefined` where the system does not tell. */
  writers?(): Promise<Writers | undefined>;
}
