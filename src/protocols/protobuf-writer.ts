/** Protobuf written in place, for a main path on which `message().encode` would cost objects for every field. */
import { LONGEST_VARINT, putBigVarint, putWideVarint, sizeOfVarint } from '../core/varint.ts';
import type { ByteWriter } from './rpc/byte-writer.ts';

const [VARINT, DELIMITED] = [0, 2];

function putVarint(output: ByteWriter, value: number): void {
  output.reserve(LONGEST_VARINT);
  output.length =
    value >= 0
      ? putWideVarint(output.buffer, output.length, value)
      : putBigVarint(output.buffer, output.length, BigInt(value));
}

export function putInt(output: ByteWriter, field: number, value: number): void {
  putVarint(output, field * 8 + VARINT);
  putVarint(output, value);
}

/** An empty text is left out. */
export function putText(output: ByteWriter, field: number, text: string): void {
  if (text === '') return;
  const start = openField(output, field);
  output.reserve(text.length * 3);
  output.length += output.buffer.write(text, output.length);
  closeField(output, start);
}

/** Begins a field of bytes or a nested message. Give the result to `closeField` once its content is written. */
export function openField(output: ByteWriter, field: number): number {
  putVarint(output, field * 8 + DELIMITED);
  return ++output.length;
}

/** One byte was left for the length, so only content of 128 bytes or more has to move. */
export function closeField(output: ByteWriter, start: number): void {
  const length = output.length - start;
  if (length <= 0x7f) {
    output.buffer[start - 1] = length;
    return;
  }
  const extra = sizeOfVarint(length) - 1;
  output.reserve(extra + LONGEST_VARINT);
  output.buffer.copyWithin(start + extra, start, output.length);
  output.length = start - 1;
  putVarint(output, length);
  output.length += length;
}
