import type { Place } from '../../core/changes.ts';

/** Most places are never shown, so the text is made when it is asked for. */
export class BinlogPlace implements Place {
  constructor(
    readonly file: string,
    readonly offset: number,
    readonly timeMs: number,
    readonly serverId: number,
    readonly eventBytes: number,
  ) {}

  get position(): string {
    return `${this.file}:${this.offset}`;
  }

  get binlog(): this {
    return this;
  }
}
