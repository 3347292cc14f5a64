import { expect, test } from 'vitest';
import { Block } from '../../src/core/blocks.ts';

test('the buffer of a copy is used again only after its last holder has let go', () => {
  const first = Block.joining([Buffer.alloc(3000, 'a')]);
  first.hold();
  first.release();
  Block.joining([Buffer.alloc(3000, 'b')]);
  expect(first.bytes.toString()).toBe('a'.repeat(3000));
  first.release();
  expect(Block.joining([Buffer.alloc(4000, 'c')]).bytes.buffer).toBe(first.bytes.buffer);
});

test.each([1, 3000, 300_000])('chunks of %i bytes are joined in order', (size) => {
  const chunks = ['a', 'b', 'c'].map((letter) => Buffer.alloc(size, letter));
  expect(Block.joining(chunks).bytes.toString()).toBe(chunks.join(''));
});
