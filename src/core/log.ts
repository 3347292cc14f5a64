export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'off'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export interface LogEntry {
  readonly level: LogLevel;
  /** Who speaks, such as `sink k1`. */
  readonly subject: string;
  readonly message: string;
}

/** The agent's own log. */
export class Log {
  constructor(
    private readonly threshold: LogLevel,
    /** If an entry `isFollowed`, the next comes at once, so the two may share a write. */
    private readonly output: (entry: LogEntry, isFollowed: boolean) => void,
    private readonly subject = 'agent',
    private readonly listener?: (entry: LogEntry) => void,
  ) {}

  /** `listener` hears every entry, whatever the threshold. */
  about(subject: string, listener = this.listener): Log {
    return new Log(this.threshold, this.output, subject, listener);
  }

  shows(level: LogLevel): boolean {
    return LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(this.threshold);
  }

  debug(message: string): void {
    this.#write('debug', message);
  }

  info(message: string, isFollowed = false): void {
    this.#write('info', message, isFollowed);
  }

  warn(message: string): void {
    this.#write('warn', message);
  }

  error(message: string): void {
    this.#write('error', message);
  }

  #write(level: LogLevel, message: string, isFollowed = false): void {
    const entry = { level, subject: this.subject, message };
    this.listener?.(entry);
    if (this.shows(level)) this.output(entry, isFollowed);
  }
}
