import { jodaParser } from '../java/joda-parser.ts';
import { javaTimeZone, offsetOf, type TimeZone } from '../java/time-zone.ts';

/** Both take a time to the second, and give milliseconds since 1970, or `undefined` if there is no such time. */
export interface SyslogTimes {
  /** `Oct  1 22:14:15`, in the latest year that leaves it less than a month ahead. */
  rfc3164(text: string): number | undefined;
  /** `2003-10-11T22:14:15`, as if it were UTC. */
  rfc5424(text: string): number | undefined;
  readonly zone: TimeZone;
  now(): number;
}

/** `zone` is that of senders who name none. */
export function syslogTimes(zone: TimeZone, now: () => number): SyslogTimes {
  const utc = javaTimeZone('UTC');
  const yearless = jodaParser('MMM d HH:mm:ss', utc, now);
  return {
    rfc3164(text) {
      const wallTime = yearless(text.replace('  ', ' '));
      return wallTime === undefined ? undefined : zone.instantOf(wallTime, 'later');
    },
    rfc5424: jodaParser("yyyy-MM-dd'T'HH:mm:ss", utc, now),
    zone,
    now,
  };
}

const MILLISECONDS = Array.from({ length: 1000 }, (_, number) => String(number).padStart(3, '0'));
/** The last time that was printed for each millisecond of a second, and that second. */
const printed = [...MILLISECONDS];
const printedSeconds = new Float64Array(1000);
const lastSecond = { instant: 0, digits: '' };

/**
 * Of the time `milliseconds` after the instant of a whole second. Printing a number beyond 32 bits is slow, and a string
 * for each event would be moved by every collection until its commit. In a busy stream both parts repeat.
 */
export function digitsOf(second: number, milliseconds: number): string {
  if (second <= 0) return String(second + milliseconds);
  if (printedSeconds[milliseconds] !== second) {
    if (lastSecond.instant !== second) {
      lastSecond.instant = second;
      lastSecond.digits = String(second / 1000);
    }
    printedSeconds[milliseconds] = second;
    printed[milliseconds] = lastSecond.digits + MILLISECONDS[milliseconds]!;
  }
  return printed[milliseconds]!;
}

/** Of `+08:00`, in milliseconds. */
export function parseOffset(text: string): number | undefined {
  const match = /^([+-])([01]\d|2[0-3]):([0-5]\d)$/.exec(text);
  return match ? offsetOf(match) : undefined;
}

/** Reads times by a `SimpleDateFormat` pattern, whose letters are Joda's but for `X`, and which skips padding. */
export function customTimes(pattern: string, zone: TimeZone, now: () => number): (text: string) => number | undefined {
  const squeezed = (text: string): string => text.replace(/ {2,}/g, ' ');
  const joda = squeezed(pattern).replace(/('[^']*')|X+|Z+/g, (_, quoted?: string) => quoted ?? 'Z');
  const parse = jodaParser(joda, zone, now);
  return (text) => parse(squeezed(text.trim()));
}
