import { isAscii } from 'node:buffer';
import { type RowChanges, UNCHANGED_CELL } from '../../core/changes.ts';
import { Numbers } from '../../core/numbers.ts';
import { JsonWriter } from '../json-writer.ts';
import type { ChangeFormat } from './format.ts';

const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const HEX = Buffer.from('0123456789abcdef');

/** Collects the `key` header as bytes: the key's cells joined by commas, binary ones in hex. */
export class KeyColumn {
  readonly #text = new JsonWriter();
  /** -1 for an event without a key. */
  readonly #ends = new Numbers();
  #hasKeys = false;

  addNone(): void {
    this.#ends.push(-1);
  }

  add(change: RowChanges, row: number, format: ChangeFormat): void {
    if (format.writeKey) format.writeKey(change, row, this.#text);
    else this.#write(change, row);
    this.#ends.push(this.#text.length);
    this.#hasKeys = true;
  }

  /** The key that the row has after the change, or had before its delete. */
  #write({ table: { key, columns }, before, after }: RowChanges, row: number): void {
    const text = this.#text;
    for (let part = 0; part < key.length; part++) {
      const cell = row * columns.length + key[part]!;
      const { bytes, starts, ends } = after && (after.starts[cell] !== UNCHANGED_CELL || !before) ? after : before!;
      const start = starts[cell]!;
      const end = start < 0 ? start : ends[cell]!;
      if (part > 0) text.byte(COMMA);
      if (columns[key[part]!]!.type.kind === 'binary') this.#hex(bytes, start, end);
      else if (key.length === 1) text.raw(bytes, start, end);
      else this.#escaped(bytes, start, end);
    }
  }

  /** Returns the way to the strings, if any event has a key, and begins anew. */
  take(): (() => (string | undefined)[]) | undefined {
    const bytes = this.#hasKeys ? Buffer.from(this.#text.finish()) : undefined;
    const ends = this.#ends.take().slice();
    this.#text.length = 0;
    this.#hasKeys = false;
    if (!bytes) return undefined;
    return () => {
      const ascii = isAscii(bytes) ? bytes.toString('latin1') : undefined;
      const keys = new Array<string | undefined>(ends.length).fill(undefined);
      for (let row = 0, start = 0; row < ends.length; row++) {
        const end = ends[row]!;
        if (end < 0) continue;
        keys[row] = ascii?.slice(start, end) ?? bytes.toString('utf8', start, end);
        start = end;
      }
      return keys;
    };
  }

  #hex(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end; at++) {
      this.#text.byte(HEX[bytes[at]! >> 4]!);
      this.#text.byte(HEX[bytes[at]! & 15]!);
    }
  }

  #escaped(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end; at++) {
      if (bytes[at] === COMMA || bytes[at] === BACKSLASH) this.#text.byte(BACKSLASH);
      this.#text.byte(bytes[at]!);
    }
  }
}
