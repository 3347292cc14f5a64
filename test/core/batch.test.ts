import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { numberedOrigin } from '../../src/core/batch.ts';
import { readBatchFile, writeBatchFile } from '../../src/core/batch-file.ts';
import { batchOf, eventsOf } from '../../src/core/event.ts';
import { localDisk } from '../../src/core/local-disk.ts';
import { RangeSet } from '../../src/core/ranges.ts';
import { scratchDirectory } from '../support/scratch.ts';

test('a batch is made of texts of any kind and number, and of a buffer that a generator uses again', () => {
  const texts = Array.from({ length: 200 }, (_, row) => (row === 70 ? 'é😀' : `${'x\n'.repeat(row % 3)}`));
  expect(eventsOf(batchOf(texts.map((body) => ({ body })))).map(({ body }) => String(body))).toEqual(texts);
  function* reusing(body = Buffer.alloc(1)) {
    for (const letter of 'ab') yield { body: body.fill(letter) };
  }
  expect(String(batchOf(reusing()).extent)).toBe('a\nb\n');
});

const event = fc.record(
  {
    headers: fc.dictionary(fc.constantFrom('a', 'b', '__proto__'), fc.constantFrom('', 'x', '\ud800é'), {
      noNullPrototype: true,
    }),
    body: fc.array(fc.constantFrom(0, 10, 13, 97, 255), { maxLength: 4 }).map((bytes) => Buffer.from(bytes)),
  },
  { noNullPrototype: true },
);
const selection = fc.array(fc.tuple(event, fc.boolean()), { maxLength: 20 }).map((pairs) => {
  const all = pairs.map(([each]) => each);
  const rows = pairs.flatMap(([, isKept], row) => (isKept ? [row] : []));
  const whole = batchOf(all).with({ origin: numberedOrigin('s', 100n, all.length) });
  return { batch: whole.select(rows), events: rows.map((row) => all[row]), rows };
});

test('a selection, and the lines made of it, hold the selected events', () => {
  fc.assert(
    fc.property(selection, ({ batch, events }) => {
      expect(eventsOf(batch)).toEqual(events);
      expect(eventsOf(batch.asLines())).toEqual(events);
      expect(batch.asLines().extent).toEqual(Buffer.concat(events.flatMap(({ body }) => [body, Buffer.from('\n')])));
      const views = batch.lineViews();
      if (views) expect(Buffer.concat(views)).toEqual(batch.asLines().extent);
      expect(batch.bodyBytes).toBe(events.reduce((sum, { body }) => sum + body.length, 0));
    }),
  );
});

test('long runs of a selection are written from where they lie', () => {
  const batch = batchOf([...'abcd'].map((letter) => ({ body: letter.repeat(1000) })));
  const chunks = batch.select([0, 1, 3]).lineViews();
  expect(chunks.map(String)).toEqual([`${'a'.repeat(1000)}\n${'b'.repeat(1000)}\n`, `${'d'.repeat(1000)}\n`]);
  expect(chunks.every(({ buffer }) => buffer === batch.bytes.buffer)).toBe(true);
});

test('adjoining slices share the span without a gap', () => {
  fc.assert(
    fc.property(selection, fc.nat(), ({ batch, events }, seed) => {
      fc.pre(batch.count >= 2);
      const cut = 1 + (seed % (batch.count - 1));
      const [head, rest] = [batch.slice(0, cut), batch.slice(cut)];
      expect([...eventsOf(head), ...eventsOf(rest)]).toEqual(events);
      expect([head.origin.from, head.origin.to, rest.origin.to]).toEqual([100n, rest.origin.from, batch.origin.to]);
    }),
  );
});

test('what is missing from a range set is exactly the events and positions that it lacks', () => {
  fc.assert(
    fc.property(selection, fc.array(fc.bigInt(98n, 122n)), ({ batch, events, rows }, had) => {
      const taken = new RangeSet(had.map((from) => ({ from, to: from + 1n })));
      const parts = batch.missingFrom(taken);
      expect(parts.flatMap(eventsOf)).toEqual(events.filter((_, index) => !had.includes(100n + BigInt(rows[index]))));
      expect(parts.map(({ origin: { from, to } }) => ({ from, to }))).toEqual(taken.gapsIn(batch.origin));
    }),
  );
});

test('stored batches come back byte for byte', async () => {
  const path = join(scratchDirectory(), 'batches');
  await fc.assert(
    fc.asyncProperty(fc.array(selection, { maxLength: 3 }), async (stored) => {
      await writeBatchFile(
        localDisk,
        path,
        stored.map(({ batch }, label) => ({ batch, label })),
      );
      const read = await readBatchFile(localDisk, path);
      expect(read.map(({ batch, label }) => [eventsOf(batch), label])).toEqual(
        stored.map(({ events }, label) => [events, label]),
      );
    }),
    { numRuns: 40 },
  );
});
