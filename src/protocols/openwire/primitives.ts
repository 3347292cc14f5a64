/** Values that each follow a byte for their type: properties, and the bodies of map and stream messages. */
import type { JmsValue, Properties } from '../jms/links.ts';
import { fromJavaUtf8 } from './java-utf8.ts';
import { DataWriter } from './marshal.ts';

const TYPE = { boolean: 1, long: 6, string: 9, bigString: 13 };
const BIG_STRING_BYTES = 1 << 15;
const MOST_DEPTH = 128;

/** By type. */
const READERS: readonly ((input: PrimitiveReader) => JmsValue)[] = [
  () => null,
  (input) => input.take(1)[0] !== 0,
  (input) => input.take(1).readInt8(),
  (input) => String.fromCharCode(input.take(2).readUInt16BE()),
  (input) => input.take(2).readInt16BE(),
  (input) => input.int(),
  (input) => input.take(8).readBigInt64BE(),
  (input) => ({ double: input.take(8).readDoubleBE() }),
  (input) => ({ float: input.take(4).readFloatBE() }),
  (input) => input.shortText(),
  (input) => input.take(input.int()),
  (input) => new Map(input.pairs()),
  (input) => input.counted(() => input.value()),
  (input) => input.text(input.int()),
];

/** Throws a `RangeError` if the bytes are malformed. */
export class PrimitiveReader {
  #at = 0;
  #depth = 0;

  constructor(private readonly bytes: Buffer) {}

  pairs(): [string, JmsValue][] {
    return this.counted(() => [this.shortText(), this.value()]);
  }

  rest(): JmsValue[] {
    const values: JmsValue[] = [];
    while (this.#at < this.bytes.length) values.push(this.value());
    return values;
  }

  value(): JmsValue {
    const read = READERS[this.bytes[this.#pass(1)]!];
    if (!read) throw new RangeError('a value is of no known type');
    return read(this);
  }

  counted<T>(read: () => T): T[] {
    if (++this.#depth > MOST_DEPTH) throw new RangeError(`its values are nested more than ${MOST_DEPTH} deep`);
    const items: T[] = [];
    for (let left = this.int(); left > 0; left--) items.push(read());
    this.#depth--;
    return items;
  }

  int(): number {
    return this.bytes.readInt32BE(this.#pass(4));
  }

  shortText(): string {
    return this.text(this.bytes.readUInt16BE(this.#pass(2)));
  }

  /** Only a text that is not plain UTF-8 is looked at twice. */
  text(length: number): string {
    const start = this.#pass(length);
    const text = this.bytes.toString('utf8', start, this.#at);
    return text.includes('\uFFFD') ? fromJavaUtf8(this.bytes.subarray(start, this.#at)).toString() : text;
  }

  take(length: number): Buffer {
    return this.bytes.subarray(this.#pass(length), this.#at);
  }

  /** Returns where the bytes start. */
  #pass(length: number): number {
    if (length < 0 || this.#at + length > this.bytes.length) throw new RangeError('it is cut short');
    this.#at += length;
    return this.#at - length;
  }
}

/** A number is written as a long. A text is plain UTF-8: Java writes the modified kind here, but reads the plain. */
export function marshalPairs(pairs: Properties<string | number | boolean>): Buffer {
  const output = new DataWriter().number(pairs.length, 4);
  for (const [name, value] of pairs) {
    output.text(name);
    if (typeof value === 'boolean') output.number(TYPE.boolean, 1).number(Number(value), 1);
    else if (typeof value === 'number') output.number(TYPE.long, 1).long(value);
    else {
      const text = Buffer.from(value);
      const isBig = text.length >= BIG_STRING_BYTES;
      output
        .number(isBig ? TYPE.bigString : TYPE.string, 1)
        .number(text.length, isBig ? 4 : 2)
        .fixed(text);
    }
  }
  return output.finish();
}
