/** The kinds of file that a sink is told to write, each with a reader that refuses a file which is not whole. */
import assert from 'node:assert/strict';
import { gunzipSync } from 'node:zlib';
import avro from 'avsc';
import { readRecords } from '../support/tables.ts';

const MARKER_BYTES = 16;

function linesOf(content) {
  const lines = `${content}`.split('\n');
  assert.equal(lines.pop(), '', 'a file ends within a line');
  return lines;
}

function valuesOfSequenceFile(content) {
  const lastClass = 'BytesWritable';
  const values = [];
  let at = content.indexOf(lastClass) + lastClass.length + 6 + MARKER_BYTES;
  while (at < content.length) {
    const size = content.readInt32BE(at);
    if (size >= 0) values.push(content.toString('utf8', at + 12 + content.readInt32BE(at + 4), at + 8 + size));
    at += size >= 0 ? 8 + size : 4 + MARKER_BYTES;
  }
  assert.equal(at, content.length, 'a file ends within a record');
  return values;
}

const recordOf = (fields) =>
  avro.Type.forSchema({ type: 'record', fields: Object.entries(fields).map(([name, type]) => ({ name, type })) });
const fixed = (size) => ({ type: 'fixed', name: `Fixed${size}`, size });
const AVRO_HEADER = recordOf({ magic: fixed(4), meta: { type: 'map', values: 'bytes' }, sync: fixed(MARKER_BYTES) });
const AVRO_BLOCK = recordOf({ count: 'long', data: 'bytes', sync: fixed(MARKER_BYTES) });
const AVRO_EVENT = recordOf({ headers: { type: 'map', values: 'string' }, body: 'string' });

function* decodeAll(type, bytes, from = 0) {
  for (let at = from; at < bytes.length; ) {
    const { value, offset } = type.decode(bytes, at);
    assert(offset > at, 'a file ends within a block');
    yield value;
    at = offset;
  }
}

function bodiesOfAvroFile(content) {
  const header = AVRO_HEADER.decode(content);
  return [...decodeAll(AVRO_BLOCK, content, header.offset)].flatMap(({ data, sync }) => {
    assert.deepEqual(sync, header.value.sync);
    return [...decodeAll(AVRO_EVENT, data)].map(({ body }) => body);
  });
}

/** A `poison` line names a folder that cannot be made, and is no record of the table. */
const hdfs = (folder, world, settings) => ({
  type: 'hdfs',
  'hdfs.path': `file://${folder}/%{folder}`,
  'hdfs.rollSize': 0,
  'hdfs.rollCount': world.pick([0, 7, 40]),
  'hdfs.rollInterval': world.pick([0, 1]),
  ...settings,
});

/** `settings` may draw others each time, so they change with a reload. */
export const OUTPUTS = {
  text: { settings: (folder, world) => hdfs(folder, world, { 'hdfs.fileType': 'DataStream' }), read: linesOf },
  gzip: {
    settings: (folder, world) => hdfs(folder, world, { 'hdfs.fileType': 'CompressedStream', 'hdfs.codeC': 'gzip' }),
    read: (content) => linesOf(gunzipSync(content)),
  },
  SequenceFile: { settings: hdfs, read: valuesOfSequenceFile },
  Avro: {
    settings: (folder, world) => hdfs(folder, world, { 'hdfs.fileType': 'DataStream', serializer: 'avro_event' }),
    read: bodiesOfAvroFile,
  },
  'Parquet or ORC': {
    settings: (folder, world) =>
      hdfs(folder, world, {
        'hdfs.path': `file://${folder}`,
        'hdfs.fileType': world.pick(['Parquet', 'ORC']),
        'records.schema': 'input string, number int, kind string',
        'records.format': 'regex',
        'records.regex': '([^ ]+) ([0-9]+) (plain)',
        'records.compress': false,
      }),
    read: async (content) => (await readRecords(content)).map((record) => Object.values(record).join(' ')),
  },
  file_roll: {
    settings: (folder, world) => ({ type: 'file_roll', 'sink.directory': folder, 'sink.rollInterval': world.below(2) }),
    read: linesOf,
    /** It has no folders to refuse a line for, and an open file has its last name already. */
    isPlain: true,
  },
};
