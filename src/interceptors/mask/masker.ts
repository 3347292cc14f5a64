import type { Batch } from '../../core/batch.ts';
import type { Interceptor } from '../../engine/interceptor.ts';
import { JsonBodies, Sifting } from '../../engine/shared/json-bodies.ts';
import { rewriter } from '../../engine/shared/rewriter.ts';
import { BodyText } from '../../formats/body-text.ts';
import { OPEN_ARRAY, OPEN_OBJECT } from '../../formats/json-events/reader.ts';
import {
  afterColon,
  BACKSLASH,
  endOfString,
  endOfValue,
  isJsonNull,
  isText,
  jsonText,
  QUOTE,
} from '../../formats/json-scan.ts';
import { UTF8 } from '../../formats/lines/charset.ts';
import { Splicer } from '../../formats/splicer.ts';
import type { MaskSettings } from '../mask.ts';

type Hide = (text: string) => string;

const STARS = Array.from({ length: 64 }, (_, count) => '*'.repeat(count));
const SURROGATE = /[\ud800-\udfff]/;

export function masker(settings: MaskSettings): Interceptor {
  const { regex, fields, keepFirst, keepLast } = settings;
  const hide: Hide = (text) => {
    const characters = SURROGATE.test(text) ? [...text] : text;
    const hidden = characters.length - keepFirst - keepLast;
    if (hidden <= 0) return '*'.repeat(characters.length);
    const kept = (from: number, to?: number): string =>
      typeof characters === 'string' ? characters.slice(from, to) : characters.slice(from, to).join('');
    return kept(0, keepFirst) + '*'.repeat(hidden) + kept(keepFirst + hidden);
  };
  const steps: Interceptor[] = [];
  if (fields.length > 0) steps.push(fieldMasker(settings, hide));
  if (regex) steps.push(rewriter(regex, (match) => hide(match[0]), UTF8, true));
  return (batch, reject) => steps.reduce((events, step) => step(events, reject), batch);
}

/** It looks at every name rather than along paths, so that neither an array nor a repeated name lets a value through. */
function fieldMasker({ fields, invalid, keepFirst, keepLast }: MaskSettings, hide: Hide): Interceptor {
  const json = new JsonBodies([]);
  // Without a backslash in the body, a word in quotes before a colon can only be a name.
  const areWords = fields.every((name) => /^[\w-]+$/.test(name));
  const plainName = new RegExp(`"(?:${areWords ? fields.join('|') : ''})"(?=[ \\t\\r\\n]*:)`, 'g');

  /** Where the value of the next masked field begins, from a position outside any string. */
  const nextValue = (bytes: Buffer, from: number, end: number): number => {
    for (let at = from; at < end; at++) {
      if (bytes[at] !== QUOTE) continue;
      const nameEnd = endOfString(bytes, at, end);
      const value = afterColon(bytes, nameEnd, end);
      if (value >= 0 && isMasked(bytes, at, nameEnd)) return value;
      at = nameEnd - 1;
    }
    return -1;
  };
  const quotedNames = fields.map((name) => Buffer.from(JSON.stringify(name)));
  const isMasked = (bytes: Buffer, start: number, end: number): boolean => {
    for (let at = start; at < end; at++)
      if (bytes[at] === BACKSLASH) return fields.includes(jsonText(bytes, start, end));
    return quotedNames.some((name) => isText(bytes, start, end, name));
  };

  /** As JSON, with a character for each byte. */
  const maskedValue = (bytes: Buffer, start: number, end: number, written: string): string => {
    const first = bytes[start];
    if (isJsonNull(bytes, start)) return written;
    if (first === OPEN_OBJECT || first === OPEN_ARRAY) return '"***"';
    if (first !== QUOTE) return `"${hide(written)}"`;
    if (!/[\\\x80-\xff]/.test(written)) return `"${hide(written.slice(1, -1))}"`;
    return Buffer.from(JSON.stringify(hide(jsonText(bytes, start, end)))).toString('latin1');
  };

  const maskBody = ({ bytes, starts, ends }: Batch, row: number, texts: BodyText, splicer: Splicer): void => {
    const text = texts.readLatin1(row);
    const [base, end] = [starts[row]!, ends[row]!];
    const isPlain = areWords && !text.includes('\\');
    for (let passed = base; ; ) {
      let value = -1;
      plainName.lastIndex = passed - base;
      if (!isPlain) value = nextValue(bytes, passed, end);
      else if (plainName.test(text)) value = afterColon(bytes, base + plainName.lastIndex, end);
      if (value < 0) break;
      passed = endOfValue(bytes, value, end);
      const [from, to] = [value + 1 + keepFirst, passed - 1 - keepLast];
      // In the commonest value, a string with a byte for each character, only the middle changes.
      const stars = isPlain && texts.isAscii && bytes[value] === QUOTE && to > from ? STARS[to - from] : undefined;
      if (stars) splicer.replace(from, to, stars);
      else splicer.replace(value, passed, maskedValue(bytes, value, passed, text.slice(value - base, passed - base)));
    }
    splicer.endBody();
  };

  return (batch, reject) => {
    const sifting = new Sifting(batch);
    const texts = new BodyText(batch);
    const splicer = new Splicer();
    for (let row = 0; row < batch.count; row++) {
      if (json.read(batch, row)) {
        sifting.keep(row);
        maskBody(batch, row, texts, splicer);
      } else sifting.failAsJson(row, invalid);
    }
    sifting.report(reject);
    // As lines, so that what was left out unmasked does not travel on between the bodies.
    return splicer.applyTo(batch.select(sifting.rows)).asLines();
  };
}
