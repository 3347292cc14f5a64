import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { batchOf, eventsOf } from '../../src/core/event.ts';
import { appendBatchFrame, flumeService } from '../../src/protocols/thrift/flume.ts';
import { FrameDecoder } from '../../src/protocols/thrift/frames.ts';
import { readerOf } from '../../src/protocols/thrift/reader.ts';
import { readCodeReply } from '../../src/protocols/thrift/replies.ts';
import { scribeService } from '../../src/protocols/thrift/scribe.ts';
import { MalformedThriftError, Type } from '../../src/protocols/thrift/types.ts';
import { bodiesFrame, callFrame, ENCODINGS } from './support.ts';

const text = fc.string({ unit: 'grapheme', maxLength: 6 });
const headers = fc.dictionary(fc.oneof(fc.constantFrom('a', 'b', ''), text), fc.oneof(fc.constant('x'), text), {
  maxKeys: 3,
  noNullPrototype: true,
});
const body = fc.uint8Array({ maxLength: 200, size: 'max' }).map((bytes) => Buffer.from(bytes));
const events = fc.array(fc.record({ headers, body }, { noNullPrototype: true }), { maxLength: 20, size: 'max' });

const SCALARS = {
  bool: [Type.BOOL, fc.boolean()],
  byte: [Type.BYTE, fc.integer({ min: -128, max: 127 })],
  i16: [Type.I16, fc.integer({ min: -32_768, max: 32_767 })],
  i32: [Type.I32, fc.integer()],
  i64: [Type.I64, fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })],
  double: [Type.DOUBLE, fc.double()],
  string: [Type.BINARY, text],
};
const scalar = fc.oneof(
  ...Object.entries(SCALARS).map(([kind, [type, values]]) =>
    values.map((value) => ({ type, kind, value, write: (writer) => writer[kind](value) })),
  ),
);
const times = (count, write) => Array.from({ length: count }, write);
function writeFields(writer, fields) {
  for (const [index, [id, { type, write }]] of fields.entries())
    write(writer.field(type, id, fields[index - 1]?.[0] ?? 0));
  return writer;
}
const fieldsOf = (values) =>
  fc.array(fc.tuple(fc.oneof(fc.integer({ min: 3, max: 20 }), fc.integer({ min: -32_768, max: -1 })), values), {
    maxLength: 4,
  });
const { anyValue } = fc.letrec((tie) => ({
  anyValue: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.tuple(fc.constantFrom(Type.LIST, Type.SET), tie('anyValue'), fc.nat(16)).map(([type, item, size]) => ({
      type,
      write: (writer) => writer.list(item.type, size) && times(size, () => item.write(writer)),
    })),
    fc.tuple(scalar, tie('anyValue'), fc.nat(3)).map(([key, item, size]) => ({
      type: Type.MAP,
      write: (writer) =>
        writer.map(key.type, item.type, size) && times(size, () => key.write(writer) && item.write(writer)),
    })),
    fieldsOf(tie('anyValue')).map((fields) => ({
      type: Type.STRUCT,
      write: (writer) => writeFields(writer, fields).stop(),
    })),
  ),
}));

function opened(frame) {
  const reader = readerOf(Buffer.from(frame.subarray(4)));
  return { reader, head: reader.message() };
}

function decode(frame, service = flumeService) {
  const { reader, head } = opened(frame);
  return new service.Decoder(reader).readArguments(service.methods.get(head.name) ?? 'appendBatch').flatMap(eventsOf);
}

describe.each(ENCODINGS)('%s', (encoding) => {
  const oneEvent = (write) => callFrame(encoding, 'append', (writer) => write(writer.field(Type.STRUCT, 1, 0)).stop());
  const list = (name, size, write) =>
    callFrame(encoding, name, (writer) => write(writer.field(Type.LIST, 1, 0).list(Type.STRUCT, size)));

  test('events and serials come back as they went, from any slice of a batch', () => {
    fc.assert(
      fc.property(events, fc.nat(3), fc.integer(), (all, skipped, serial) => {
        const from = Math.min(skipped, all.length);
        const frame = appendBatchFrame(encoding, serial, batchOf(all).slice(from));
        expect(opened(frame).head).toEqual({ name: 'appendBatch', kind: 1, serial });
        expect(decode(frame)).toEqual(all.slice(from));
      }),
    );
  });

  test('every scalar comes back as it went, under any field id', () => {
    fc.assert(
      fc.property(fieldsOf(scalar), (fields) => {
        const { reader } = opened(callFrame(encoding, 'm', (writer) => writeFields(writer, fields)));
        const read = [];
        reader.struct((id, type) => read.push([id, type, reader[fields[read.length][1].kind]()]));
        expect(read).toEqual(fields.map(([id, { type, value }]) => [id, type, value]));
      }),
    );
  });

  test('events that begin alike may still end differently', () => {
    const string = (value) => ({ type: Type.BINARY, write: (writer) => writer.string(value) });
    const entry = fc.tuple(
      fc.subarray([[1, 'web']]),
      text.map((message) => [[2, message]]),
      fc.subarray([
        [3, 'unknown'],
        [1, 'later'],
        [2, 'again'],
      ]),
    );
    fc.assert(
      fc.property(fc.array(entry.map((parts) => parts.flat())), (entries) => {
        const write = (writer, fields) =>
          writeFields(
            writer,
            fields.map(([id, value]) => [id, string(value)]),
          ).stop();
        const frame = list('Log', entries.length, (writer) => entries.reduce(write, writer));
        const expected = entries.map(Object.fromEntries).map(({ 1: category, 2: message }) => ({
          headers: category ? { category } : {},
          body: Buffer.from(message),
        }));
        expect(decode(frame, scribeService)).toEqual(expected);
      }),
    );
  });

  test('unknown fields of any type are skipped, and known ones may come in any order', () => {
    fc.assert(
      fc.property(fieldsOf(anyValue), fieldsOf(anyValue), (before, after) => {
        const bodyField = [2, { type: Type.BINARY, write: (writer) => writer.string('text') }];
        const map = (writer) => writer.map(Type.BINARY, Type.BINARY, 1).string('k').string('v');
        const fields = [...before, bodyField, ...after, [1, { type: Type.MAP, write: map }]];
        const frame = oneEvent((writer) => writeFields(writer, fields));
        expect(decode(frame)).toEqual([{ headers: { k: 'v' }, body: Buffer.from('text') }]);
      }),
    );
  });

  test('Scribe entries may lack either field', () => {
    const entry = fc.tuple(fc.option(fc.constantFrom('', 'a', 'é'), { freq: 2 }), fc.option(body, { freq: 2 }));
    fc.assert(
      fc.property(fc.array(entry), (entries) => {
        const frame = list('Log', entries.length, (writer) => {
          for (const [category, message] of entries) {
            if (category !== null) writer.field(Type.BINARY, 1, 0).string(category);
            if (message) writer.field(Type.BINARY, 2, Number(category !== null)).binary(message);
            writer.stop();
          }
          return writer;
        });
        expect(decode(frame, scribeService)).toEqual(
          entries.map(([category, message]) => ({
            headers: category === null ? {} : { category },
            body: message ?? Buffer.alloc(0),
          })),
        );
      }),
    );
  });

  test('damaged messages are read, or refused as malformed', () => {
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
    const readers = [decode, (frame) => decode(frame, scribeService), (frame) => readCodeReply(frame.subarray(4))];
    let refused = 0;
    fc.assert(
      fc.property(events, damage, fc.nat(3), (all, changes, cut) => {
        const frame = appendBatchFrame(
          encoding,
          1,
          batchOf(all.map((each) => ({ ...each, body: each.body.subarray(0, 3) }))),
        );
        for (const [at, byte] of changes) frame[at % frame.length] = byte;
        for (const read of readers) {
          try {
            read(frame.subarray(0, cut === 3 ? -changes.length : undefined));
          } catch (error) {
            if (!(error instanceof MalformedThriftError || error.message.startsWith('it answered'))) throw error;
            refused++;
          }
        }
      }),
      { numRuns: 1500 },
    );
    expect(refused).toBeGreaterThan(1500);
  });

  test.each([
    [
      'nested more than 64 deep',
      () => oneEvent((writer) => times(100_000, () => writer.field(Type.STRUCT, 3, 0)) && writer),
    ],
    ['a size of 2147483647', () => list('appendBatch', 2 ** 31 - 1, (writer) => writer)],
    [
      'a size of -1',
      () => list('appendBatch', 1, (writer) => writer.field(Type.MAP, 1, 0).map(Type.BINARY, Type.BINARY, -1)),
    ],
    ['a size of 1000000000', () => oneEvent((writer) => writer.field(Type.LIST, 9, 0).list(Type.STRUCT, 1e9))],
    ['over 1048576 events', () => list('appendBatch', 2e6, (writer) => writer.fixed(Buffer.alloc(2e6)))],
    [
      'over 1048576 headers',
      () =>
        oneEvent((writer) => writer.field(Type.MAP, 1, 0).map(Type.BINARY, Type.BINARY, 2e6).fixed(Buffer.alloc(2e6))),
    ],
    ['headers are not strings', () => oneEvent((writer) => writer.field(Type.MAP, 1, 0).map(Type.I32, Type.I32, 1))],
    ['has no body', () => oneEvent((writer) => writer.field(Type.MAP, 1, 0).map(Type.BINARY, Type.BINARY, 0))],
    ['has no headers', () => oneEvent((writer) => writer.field(Type.BINARY, 2, 0).string(''))],
    ['lacks its argument', () => callFrame(encoding, 'appendBatch', (writer) => writer)],
    ['1 bytes follow', () => list('appendBatch', 0, (writer) => writer.stop())],
  ])('refuses with "%s"', (reason, frame) => {
    expect(() => decode(frame())).toThrow(reason);
  });
});

test('frames are found however the bytes are cut', () => {
  const frames = [bodiesFrame(['a']), bodiesFrame([], 2, 'binary'), bodiesFrame(['x'.repeat(700)])];
  const bytes = Buffer.concat(frames);
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }), (sizes) => {
      const decoder = new FrameDecoder(1000);
      const found = [];
      for (let at = 0, turn = 0; at < bytes.length; at += sizes[turn++ % sizes.length]) {
        for (const { message } of decoder.push(bytes.subarray(at, at + sizes[turn % sizes.length])))
          found.push(message.toString('hex'));
      }
      expect(found).toEqual(frames.map((frame) => frame.toString('hex', 4)));
    }),
  );
});
