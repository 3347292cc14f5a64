import { buffer } from 'node:stream/consumers';
import avro from 'avsc';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AvroContainer } from '../../src/formats/avro-input/container.ts';

const type = avro.Type.forSchema('string');
const texts = Array.from({ length: 3000 }, (_, index) => `${index}`.padEnd(index % 1700, '.'));

function fileOf({ blockSize, codec = 'null' }) {
  const encoder = new avro.streams.BlockEncoder(type, { blockSize, codec });
  for (const text of texts) encoder.write(text);
  return buffer(encoder.end());
}

async function read(file, skipped = 0) {
  const container = await AvroContainer.open({
    read: async (into, position) => file.subarray(position).copy(into),
  });
  const result = { texts: [], batches: 0, error: undefined };
  try {
    for await (const batch of container.records(skipped)) {
      result.batches++;
      for (let row = 0; row < batch.count; row++) result.texts.push(type.fromBuffer(batch.body(row)));
    }
  } catch (error) {
    result.error = error.message;
  }
  return result;
}

test('a container is read from any record, in batches of several blocks', () => {
  const layouts = fc.record({
    blockSize: fc.constantFrom(20_000, 64_000, 1_500_000),
    codec: fc.constantFrom('null', 'deflate'),
  });
  return fc.assert(
    fc.asyncProperty(layouts, fc.nat(texts.length), async (layout, skipped) => {
      const result = await read(await fileOf(layout), skipped);
      expect(result).toMatchObject({ texts: texts.slice(skipped), error: undefined });
      expect(result.batches).toBeLessThanOrEqual(3);
    }),
    { numRuns: 15 },
  );
});

test('a batch holds on to few blocks, however small they are', async () => {
  const result = await read(await fileOf({ blockSize: 2000, codec: 'deflate' }));

  expect(result.texts).toEqual(texts);
  expect(result.batches).toBeGreaterThan(15);
});

test('the blocks before a damaged one are read before it is reported', async () => {
  const file = await fileOf({ blockSize: 64_000 });
  const lastBlock = file.lastIndexOf(file.subarray(-16), -17) + 16;
  const whole = await read(file.subarray(0, lastBlock));
  const cut = await read(file.subarray(0, -1));

  expect(whole.texts.length).toBeGreaterThan(2900);
  expect(cut.texts).toEqual(whole.texts);
  expect(cut.error).toBe(`the Avro block at byte ${lastBlock + 4} is damaged or incomplete`);
});
