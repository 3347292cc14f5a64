import { isUtf8 } from 'node:buffer';
import { fstatSync, writeFileSync } from 'node:fs';
import type { Finding } from '../config/findings.ts';
import { FatalError, hasCode, messageOf } from '../core/errors.ts';

const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** A file name or a peer's words can neither forge a line nor steer the terminal, and what is invisible is shown. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\u00a0\u200b\u2028-\u202e\u2066-\u2069\ufeff]/gu,
    (control) => SHORT_ESCAPES[control] ?? `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Resolves once the bytes are out, so a slow reader holds a long output back. `false` if the reader has gone. */
export async function print(chunk: string | Buffer): Promise<boolean> {
  const { stdout } = process;
  try {
    // Node's stream does not notice a file that takes only a part, as on a disk that fills.
    if (fstatSync(stdout.fd).isFile()) writeFileSync(stdout.fd, chunk);
    else
      await new Promise<void>((resolve, reject) => stdout.write(chunk, (error) => (error ? reject(error) : resolve())));
    return true;
  } catch (error) {
    if (hasCode(error, 'EPIPE', 'ECONNRESET', 'ERR_STREAM_DESTROYED')) return false;
    throw new FatalError(`cannot write the output: ${messageOf(error)}`);
  }
}

export function printLines(lines: readonly string[]): Promise<boolean> {
  return print(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function eventText({ headers, body }: { headers: object; body: Buffer | string }): string {
  return `${JSON.stringify(headers)} ${body.toString()}`;
}

/** For JSON, which can hold only text. */
export function bodyFields(body: Buffer): { body: string } | { bodyBase64: string } {
  return isUtf8(body) ? { body: body.toString() } : { bodyBase64: body.toString('base64') };
}

export function printError(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

/** In the compilers' form, which editors and CI logs turn into links. */
export function findingLines({ file, line, severity, key, message, mend }: Finding): string {
  const about = key === undefined ? '' : `${key}: `;
  return `${printable(`${file}:${line}: ${severity}: ${about}${message}`)}\n    ${printable(mend)}\n`;
}
