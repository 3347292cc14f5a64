import type { Finding } from '../config/findings.ts';
import type { LogEntry } from '../core/log.ts';
import { findingLines, printable } from './output.ts';

/** All that an agent prints, as whole lines. */
export interface LogFormat {
  entry(entry: LogEntry): string;
  finding(finding: Finding): string;
  /** Why the process ends. */
  failure(lines: readonly string[]): string;
}

let shown = { ms: 0, text: '' };

/** The `logger` sink writes hundreds of entries in a millisecond. */
function timeNow(): string {
  const ms = Date.now();
  if (ms !== shown.ms) shown = { ms, text: new Date(ms).toISOString() };
  return shown.text;
}

const text: LogFormat = {
  entry: ({ level, subject, message }) =>
    `${timeNow()} ${level.toUpperCase().padEnd(5)} ${printable(`[${subject}] ${message}`)}\n`,
  finding: findingLines,
  failure: (lines) => lines.map((line, index) => `${index > 0 ? '' : 'millrace: '}${printable(line)}\n`).join(''),
};

/** The escapes of `printable` are JSON's, so the line stays JSON. */
const jsonLine = (entry: LogEntry): string => `${printable(JSON.stringify({ time: timeNow(), ...entry }))}\n`;

const json: LogFormat = {
  entry: jsonLine,
  finding: ({ severity, ...rest }) =>
    jsonLine({ level: severity === 'error' ? 'error' : 'warn', subject: 'config', ...rest }),
  failure: (lines) => jsonLine({ level: 'error', subject: 'agent', message: lines.join('\n') }),
};

export const LOG_FORMATS = { text, json };
