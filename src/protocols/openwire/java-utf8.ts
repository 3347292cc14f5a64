/** Java's modified UTF-8 has two bytes for NUL, and three for each half of a surrogate pair. All else is UTF-8. */
import { isUtf8 } from 'node:buffer';

/** These match bytes, read as Latin-1. */
const ONLY_IN_JAVA = /\xc0\x80|\xed[\xa0-\xaf].\xed[\xb0-\xbf].|\xed[\xa0-\xbf]./gs;
const NOT_IN_JAVA = /\0|[\xf0-\xf4].../gs;

/** Half a pair becomes `?`, as it does in Java's `getBytes`. */
export function fromJavaUtf8(bytes: Buffer): Buffer {
  if (isUtf8(bytes)) return bytes;
  return replaced(bytes, ONLY_IN_JAVA, (found) => {
    if (found.length < 6) return found.length === 2 ? '\0' : '?';
    const unitAt = (at: number): number =>
      0xd000 | ((found.charCodeAt(at + 1) & 63) << 6) | (found.charCodeAt(at + 2) & 63);
    return Buffer.from(String.fromCharCode(unitAt(0), unitAt(3))).toString('latin1');
  });
}

export function differsInJava(utf8: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (utf8[at] === 0 || utf8[at]! >= 0xf0) return true;
  return false;
}

export function toJavaUtf8(utf8: Buffer): Buffer {
  if (!differsInJava(utf8, 0, utf8.length)) return utf8;
  const bytesOf = (unit: number): string => String.fromCharCode(0xed, 0x80 | ((unit >> 6) & 63), 0x80 | (unit & 63));
  return replaced(utf8, NOT_IN_JAVA, (found) => {
    if (found === '\0') return '\xc0\x80';
    const pair = Buffer.from(found, 'latin1').toString();
    return bytesOf(pair.charCodeAt(0)) + bytesOf(pair.charCodeAt(1));
  });
}

function replaced(bytes: Buffer, pattern: RegExp, replace: (found: string) => string): Buffer {
  return Buffer.from(bytes.toString('latin1').replace(pattern, replace), 'latin1');
}
