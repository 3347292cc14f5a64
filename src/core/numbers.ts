/** A list of 32-bit numbers that keeps its room, where an array would be garbage with every batch. */
export class Numbers {
  length = 0;
  #values = new Int32Array(256);

  push(value: number): void {
    if (this.length === this.#values.length) {
      const larger = new Int32Array(this.length * 2);
      larger.set(this.#values);
      this.#values = larger;
    }
    this.#values[this.length++] = value;
  }

  /** Empties the list. The view is valid until the next `push`. */
  take(): Int32Array {
    const values = this.#values.subarray(0, this.length);
    this.length = 0;
    return values;
  }
}
