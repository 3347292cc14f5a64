import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, renameSync, statfsSync } from 'node:fs';

const succeeds = (command: string, ...args: string[]): boolean => spawnSync(command, args).status === 0;

/** A folder that can be made full, if this user may mount a tmpfs on it. */
export class Disk {
  readonly canFill: boolean;

  constructor(readonly path: string) {
    mkdirSync(path);
    this.canFill = succeeds('mount', '-t', 'tmpfs', 'millrace-campaign', path);
  }

  /** Shrinks it to what it holds, and `spareBytes`. */
  fill(spareBytes: number): void {
    // It refuses a size that its files have outgrown meanwhile.
    for (let spare = spareBytes; spare < 2 ** 30; spare = 2 * spare + 4096) {
      const { blocks, bfree, bsize } = statfsSync(this.path);
      if (this.#resize(`${(blocks - bfree) * bsize + spare}`)) return;
    }
    throw new Error(`cannot shrink ${this.path}`);
  }

  free(): void {
    if (!this.#resize('50%')) throw new Error(`cannot grow ${this.path}`);
  }

  unmount({ keepsFiles }: { keepsFiles: boolean }): void {
    if (!this.canFill) return;
    if (keepsFiles) cpSync(this.path, `${this.path}.copy`, { recursive: true });
    if (succeeds('umount', '--lazy', this.path) && keepsFiles) renameSync(`${this.path}.copy`, this.path);
  }

  #resize(size: string): boolean {
    return succeeds('mount', '-o', `remount,size=${size}`, this.path);
  }
}
