/**
 * Rows as their vectors hold them, so that nothing is parsed when they are read again. Depth first, each vector is
 *
 *     slots | values | bytes of text, each u32 LE
 *     a byte for each slot, 1 if it has a value, unless all have one or none has | the words, LE | the text
 */
import { Block } from '../../core/blocks.ts';
import { byteLength } from '../../core/bytes.ts';
import { keepShapeOf } from '../../core/shapes.ts';
import { countOf } from './loops.ts';
import { tableVector, type Vector, withAllBelow } from './vector.ts';

const HEAD_BYTES = 12;

const isMixed = (slots: number, values: number): boolean => values > 0 && values < slots;

export function packColumns(table: Vector): Block {
  const parts = withAllBelow(table).flatMap(({ slots, values, present, words, width, text }) => {
    const head = Buffer.allocUnsafe(HEAD_BYTES);
    head.writeUInt32LE(text?.length ?? 0, head.writeUInt32LE(values, head.writeUInt32LE(slots)));
    const flags = present.subarray(0, isMixed(slots, values) ? slots : 0);
    return [head, flags, new Uint8Array(words.buffer, 0, 4 * width * values), ...(text ? [text.finish()] : [])];
  });
  const block = Block.take(byteLength(parts));
  let at = 0;
  for (const part of parts) {
    block.bytes.set(part, at);
    at += part.length;
  }
  return block;
}

/** Hands the slots of a packed vector, from first to last, to a vector of the same type. */
export class PackedVector {
  readonly slots: number;
  /** Where it ends in the bytes, with all below it. */
  readonly #end: number;
  readonly #present: Buffer | undefined;
  readonly #isAllNull: boolean;
  readonly #words: Buffer;
  readonly #text: Buffer;
  readonly #children: PackedVector[] = [];
  #slot = 0;
  #value = 0;
  /** How much of the text, or how many slots of the children, have been handed over. */
  #inner = 0;

  constructor(
    private readonly vector: Vector,
    bytes: Buffer,
    start = 0,
  ) {
    this.slots = bytes.readUInt32LE(start);
    const values = bytes.readUInt32LE(start + 4);
    let at = start + HEAD_BYTES;
    const take = (length: number): Buffer => {
      at += length;
      return bytes.subarray(at - length, at);
    };
    this.#present = isMixed(this.slots, values) ? take(this.slots) : undefined;
    this.#isAllNull = values === 0;
    this.#words = take(4 * vector.width * values);
    this.#text = take(bytes.readUInt32LE(start + 8));
    for (const child of vector.children) {
      this.#children.push(new PackedVector(child, bytes, at));
      at = this.#children.at(-1)!.#end;
    }
    this.#end = at;
  }

  handOver(slots: number): void {
    const { vector } = this;
    vector.reserve(slots);
    const values = this.#handOverFlags(slots);
    const [first, valueBytes] = [vector.values, 4 * vector.width];
    const words = this.#words.subarray(this.#value * valueBytes, (this.#value + values) * valueBytes);
    new Uint8Array(vector.words.buffer).set(words, first * valueBytes);
    this.#slot += slots;
    this.#value += values;
    vector.slots += slots;
    vector.values += values;
    if (values === 0) return;
    const hasEnds = vector.text !== undefined || vector.type.kind === 'list' || vector.type.kind === 'map';
    const inner = hasEnds ? vector.words[vector.values - 1]! - this.#inner : values;
    if (hasEnds) shift(vector.words, first, vector.values, vector.startOf(first) - this.#inner);
    vector.text?.fixed(this.#text.subarray(this.#inner, this.#inner + inner));
    this.#inner += inner;
    for (const child of this.#children) child.handOver(inner);
  }

  /** Returns how many of the slots have values. */
  #handOverFlags(slots: number): number {
    const { present, slots: first } = this.vector;
    if (this.#present) {
      present.set(this.#present.subarray(this.#slot, this.#slot + slots), first);
      return countOf(present, 1, first, first + slots);
    }
    present.fill(this.#isAllNull ? 0 : 1, first, first + slots);
    return this.#isAllNull ? 0 : slots;
  }
}

keepShapeOf(new PackedVector(tableVector([]), Buffer.alloc(HEAD_BYTES)));

function shift(words: Int32Array, from: number, to: number, by: number): void {
  for (let at = from; at < to; at++) words[at]! += by;
}
