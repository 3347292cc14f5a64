import { RepeatedText } from '../repeated-text.ts';
import { digitsOf, parseOffset, type SyslogTimes } from './times.ts';

const SPACE = 0x20;
const PLUS = 0x2b;
const MINUS = 0x2d;
const DOT = 0x2e;
const ZERO = 0x30;
const LESS = 0x3c;
const GREATER = 0x3e;
const ZULU = 0x5a;

/** Every number that a priority can be, as text. */
export const NUMBERS = Array.from({ length: 1000 }, (_, number) => String(number));
const HOST_SLOTS = 32;
const PLAIN_HOST = /^(?:\w[\w.@-]*|-)$/;

const isDigit = (byte: number | undefined): boolean => byte! >= ZERO && byte! <= ZERO + 9;

/** What a message's header says. */
export interface SyslogFields {
  /** -1 unless the message begins with one. */
  priority: number;
  /** The rest is set only if the message has a known layout. */
  priorityText: string | undefined;
  version: string | undefined;
  /** Milliseconds since 1970, in digits. `undefined` for `-`. */
  timestamp: string | undefined;
  host: string | undefined;
}

/**
 * Reads `<PRI>[VERSION ]TIME HOST BODY`, which is what RFC 3164 and RFC 5424 have in common. It holds the fields of the
 * last message and their places, so that a message costs no object.
 */
export class SyslogParser implements SyslogFields {
  priority = -1;
  priorityText: string | undefined;
  version: string | undefined;
  timestamp: string | undefined;
  host: string | undefined;
  /** Each field takes in the space that follows it. */
  priorityEnd = 0;
  timeStart = 0;
  hostStart = 0;
  bodyStart = 0;

  readonly #rfc3164: RepeatedText<string | undefined>;
  readonly #rfc5424: RepeatedText<number | undefined>;
  readonly #offset = new RepeatedText(parseOffset);
  /** By a hash of the name, since a relay speaks for many hosts by turns. */
  readonly #hosts: RepeatedText<string | undefined>[] = [];
  readonly #checkHost: (text: string) => string | undefined;

  /** Unless it `takesAnyHost`, a word such as `sshd[7]:` is a sign that the sender left the host out. */
  constructor(
    private readonly times: SyslogTimes,
    takesAnyHost: boolean,
  ) {
    this.#rfc3164 = new RepeatedText((text) => times.rfc3164(text)?.toString());
    this.#rfc5424 = new RepeatedText(times.rfc5424);
    this.#checkHost = (text) => (takesAnyHost || PLAIN_HOST.test(text) ? text : undefined);
  }

  /** Returns whether the message has a known layout. */
  parse(bytes: Buffer, start: number, end: number): boolean {
    const isKnown = this.#readPriority(bytes, start, end) && this.#readRest(bytes, end);
    if (!isKnown) this.priorityText = this.version = this.timestamp = this.host = undefined;
    return isKnown;
  }

  #readPriority(bytes: Buffer, start: number, end: number): boolean {
    this.priority = -1;
    let value = 0;
    let at = start + 1;
    for (; at < end && at <= start + 3 && isDigit(bytes[at]); at++) value = value * 10 + bytes[at]! - ZERO;
    if (bytes[start] !== LESS || at === start + 1 || at >= end || bytes[at] !== GREATER) return false;
    this.priority = value;
    this.priorityText = bytes[start + 1] === ZERO ? NUMBERS[value]!.padStart(at - start - 1, '0') : NUMBERS[value];
    this.priorityEnd = at + 1;
    return true;
  }

  #readRest(bytes: Buffer, end: number): boolean {
    let at = this.priorityEnd;
    this.version = isDigit(bytes[at]) && bytes[at + 1] === SPACE ? NUMBERS[bytes[at++]! - ZERO] : undefined;
    if (bytes[at] === SPACE) at++;
    this.timeStart = at;
    at = this.#readTime(bytes, at, end);
    if (at >= end || bytes[at] !== SPACE) return false;
    this.hostStart = ++at;
    let slot = 0;
    for (; at < end && bytes[at] !== SPACE; at++) slot = (slot * 3 + bytes[at]!) & (HOST_SLOTS - 1);
    if (at === end) return false;
    this.#hosts[slot] ??= new RepeatedText(this.#checkHost);
    this.host = this.#hosts[slot]!.read(bytes, this.hostStart, at);
    this.bodyStart = at + 1;
    return this.host !== undefined;
  }

  /** Returns where the time ends, or `end` if there is none. */
  #readTime(bytes: Buffer, start: number, end: number): number {
    this.timestamp = undefined;
    if (bytes[start] === MINUS) return start + 1;
    if (isDigit(bytes[start])) return this.#readRfc5424(bytes, start, end);
    // A day of one digit should be padded with a space, but not every sender does.
    const timeEnd = start + (bytes[start + 5] === SPACE ? 'Oct 1 22:14:15' : 'Oct 11 22:14:15').length;
    if (timeEnd >= end) return end;
    this.timestamp = this.#rfc3164.read(bytes, start, timeEnd);
    return this.timestamp === undefined ? end : timeEnd;
  }

  #readRfc5424(bytes: Buffer, start: number, end: number): number {
    let at = start + '2003-10-11T22:14:15'.length;
    const wallTime = at < end ? this.#rfc5424.read(bytes, start, at) : undefined;
    if (wallTime === undefined) return end;
    let milliseconds = 0;
    if (bytes[at] === DOT) {
      const first = ++at;
      while (at < end && isDigit(bytes[at])) at++;
      if (at === first) return end;
      for (let digit = first; digit < first + 3; digit++) {
        milliseconds = milliseconds * 10 + (digit < at ? bytes[digit]! - ZERO : 0);
      }
    }
    let offset: number | undefined = 0;
    if (bytes[at] === ZULU) {
      at++;
    } else if (bytes[at] === PLUS || bytes[at] === MINUS) {
      offset = this.#offset.read(bytes, at, Math.min(at + '+08:00'.length, end));
      at += '+08:00'.length;
    } else {
      offset = wallTime - this.times.zone.instantOf(wallTime, 'later');
    }
    if (offset === undefined) return end;
    this.timestamp = digitsOf(wallTime - offset, milliseconds);
    return at;
  }
}
