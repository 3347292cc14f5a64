import { randomInt } from 'node:crypto';
import { ByteWriter } from '../protocols/rpc/byte-writer.ts';

/** A map from bytes to a number. It takes some 30 bytes a key besides the key, and no object. */
export class KeyIndex {
  size = 0;
  readonly #seed = randomInt(2 ** 31);
  readonly #keys = new ByteWriter();
  /** Key `i` ends at `bounds[i + 1]`, where the next begins. */
  #bounds = new Float64Array(513);
  #values = new Float64Array(512);
  /** Each is a key's number plus one, or 0. */
  #slots = new Int32Array(1024);

  get(bytes: Buffer, start: number, end: number): number | undefined {
    const entry = this.#slots[this.#slotOf(bytes, start, end)]!;
    return entry === 0 ? undefined : this.#values[entry - 1];
  }

  set(bytes: Buffer, start: number, end: number, value: number): void {
    if (this.size === this.#values.length) this.#grow();
    const slot = this.#slotOf(bytes, start, end);
    if (this.#slots[slot] === 0) {
      const keys = this.#keys;
      keys.reserve(end - start);
      for (let at = start; at < end; at++) keys.buffer[keys.length++] = bytes[at]!;
      this.#bounds[++this.size] = keys.length;
      this.#slots[slot] = this.size;
    }
    this.#values[this.#slots[slot]! - 1] = value;
  }

  /** The slot that has the key, or the free one where it belongs. */
  #slotOf(bytes: Buffer, start: number, end: number): number {
    let hash = this.#seed;
    for (let at = start; at < end; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ bytes[at]!, 0x9e37_79b1);
    const mask = this.#slots.length - 1;
    const stored = this.#keys.buffer;
    for (let slot = (hash ^ (hash >>> 16)) & mask; ; slot = (slot + 1) & mask) {
      const entry = this.#slots[slot]!;
      if (entry === 0) return slot;
      const from = this.#bounds[entry - 1]!;
      if (this.#bounds[entry]! - from !== end - start) continue;
      let same = 0;
      while (same < end - start && stored[from + same] === bytes[start + same]) same++;
      if (same === end - start) return slot;
    }
  }

  #grow(): void {
    const [bounds, values] = [this.#bounds, this.#values];
    this.#bounds = new Float64Array(2 * this.size + 1);
    this.#bounds.set(bounds);
    this.#values = new Float64Array(2 * this.size);
    this.#values.set(values);
    this.#slots = new Int32Array(4 * this.size);
    for (let entry = 0; entry < this.size; entry++) {
      this.#slots[this.#slotOf(this.#keys.buffer, bounds[entry]!, bounds[entry + 1]!)] = entry + 1;
    }
  }
}
