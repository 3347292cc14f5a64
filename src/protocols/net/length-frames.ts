import { ByteWriter } from '../rpc/byte-writer.ts';

const LENGTH_BYTES = 4;

/** Finds in a connection's chunks the frames that each follow their length, a big-endian int32. */
export class LengthFrames {
  /** Of the frame that has begun. Memory is taken for the bytes that came, never for those that were announced. */
  #held = new ByteWriter();
  #length = 0;
  #lengthBytes = 0;
  #bytesToSkip = 0;

  /** A frame above `maxBytes` is passed over, unless `onTooLarge` throws. */
  constructor(
    public maxBytes: number,
    private readonly onTooLarge: (length: number) => void,
  ) {}

  get heldBytes(): number {
    return this.#held.length;
  }

  push(chunk: Buffer, onFrame: (frame: Buffer) => void): void {
    for (let at = 0; at < chunk.length; ) {
      if (this.#bytesToSkip > 0) {
        const skipped = Math.min(this.#bytesToSkip, chunk.length - at);
        this.#bytesToSkip -= skipped;
        at += skipped;
        continue;
      }
      while (this.#lengthBytes < LENGTH_BYTES) {
        if (at === chunk.length) return;
        this.#length = ((this.#length << 8) | chunk[at++]!) >>> 0;
        this.#lengthBytes++;
      }
      if (this.#length > this.maxBytes) {
        this.#lengthBytes = 0;
        this.#bytesToSkip = this.#length;
        this.onTooLarge(this.#length);
        continue;
      }
      let frame = chunk.subarray(at, at + this.#length - this.heldBytes);
      at += frame.length;
      if (frame.length < this.#length) {
        frame = this.#held.fixed(frame).finish();
        if (frame.length < this.#length) return;
        this.#held = new ByteWriter();
      }
      this.#lengthBytes = 0;
      onFrame(frame);
    }
  }
}
