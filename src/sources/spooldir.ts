import { resolve } from 'node:path';
import { choice, flag, integer, pluggable, type Settings, text, unused } from '../config/property.ts';
import { javaRegex } from '../config/shared/java-regex.ts';
import { charset, lineProperties, reviewLines } from '../config/shared/lines.ts';
import { defineSource } from '../engine/source.ts';

const deserializer = choice(['LINE', 'AVRO', 'BLOB'], {
  'org.apache.flume.serialization.LineDeserializer$Builder': 'LINE',
  'org.apache.flume.serialization.AvroEventDeserializer$Builder': 'AVRO',
  'org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder': 'BLOB',
});

const properties = {
  spoolDir: text().describe('The folder to read files from. It is waited for if it is not there.'),
  recursiveDirectorySearch: flag().default(false).describe('Whether to read the folders below it too.'),
  includePattern: javaRegex().optional().describe('A Java regex that the whole name of a file must match.'),
  ignorePattern: javaRegex().optional().describe('A Java regex for the names of files and folders to leave alone.'),
  consumeOrder: choice(['oldest', 'youngest', 'random'])
    .default('oldest')
    .describe('Which of the waiting files is read first, by the time of its last change.'),
  settleTime: integer()
    .default(1000)
    .describe(
      'Milliseconds for which a file must have been unchanged before it is read; five times as many if it ends inside a line.',
    ),
  pollDelay: integer()
    .default(500)
    .describe('Milliseconds between looks at the folder, for file systems that do not report changes.'),
  deletePolicy: choice(['never', 'immediate']).default('never').describe('Whether a delivered file is deleted.'),
  trackingPolicy: choice(['rename', 'tracker_dir'])
    .default('rename')
    .describe('Whether a delivered file that is kept is renamed, or noted in `trackerDir`.'),
  fileSuffix: text()
    .min(1, 'expected a suffix')
    .default('.COMPLETED')
    .describe('What is added to the name of a delivered file.'),
  trackerDir: text().default('.flumespool').describe('Where delivered files are noted, relative to `spoolDir`.'),
  fileHeader: flag().default(false).describe("Whether events carry their file's absolute path."),
  fileHeaderKey: text().default('file').describe('The header for that path.'),
  basenameHeader: flag().default(false).describe("Whether events carry their file's name."),
  basenameHeaderKey: text().default('basename').describe('The header for that name.'),
  deserializer: pluggable('deserializer', deserializer)
    .default('LINE')
    .describe('What an event is: a line, a record of an Avro container file, or a whole file. It may be a plug-in.'),
  inputCharset: charset().prefault('UTF-8').describe('The charset of the files, for lines.'),
  'deserializer.outputCharset': charset().prefault('UTF-8').describe("The charset of the events' bodies, for lines."),
  decodeErrorPolicy: choice(['FAIL', 'REPLACE', 'IGNORE'])
    .default('FAIL')
    .describe('For bytes that are no character: their line is a dead letter, or they become U+FFFD, or are dropped.'),
  'deserializer.maxLineLength': integer(2)
    .optional()
    .describe('The longest line in characters. A longer one comes in pieces, all but the last with `continued=true`.'),
  bufferMaxLineLength: integer(2).optional().describe('An older name of `deserializer.maxLineLength`, and it wins.'),
  ...lineProperties,
  'deserializer.schemaType': choice(['HASH', 'LITERAL'])
    .default('HASH')
    .describe("Whether an Avro record carries its schema's fingerprint or the schema itself."),
  'deserializer.maxBlobLength': integer(1, 2 ** 31 - 1)
    .default(100_000_000)
    .describe('The longest blob in bytes. A longer file comes in pieces, all but the last with `continued=true`.'),
  batchSize: unused('Files are read in large blocks, whatever the channel holds.'),
  maxBackoff: unused('The source goes on as soon as the channel has room.'),
  bufferMaxLines: unused('Flume ignores it too.'),
};

export type SpoolSettings = Settings<typeof properties>;

export default defineSource({
  type: 'spooldir',
  aliases: ['org.apache.flume.source.SpoolDirectorySource'],
  summary: 'Reads the files that are put into a folder, and marks or deletes each once it is delivered.',
  properties,
  review(settings, review) {
    review.is('replayable');
    reviewLines(settings, review);
    if (settings.fileHeader) review.supplies(settings.fileHeaderKey);
    if (settings.basenameHeader) review.supplies(settings.basenameHeaderKey);
    if (typeof settings.deserializer === 'object') review.supplies();
    if (settings.deserializer === 'AVRO') {
      review.supplies(`flume.avro.schema.${settings['deserializer.schemaType'].toLowerCase()}`);
    }
  },
  identity: ({ spoolDir }) => resolve(spoolDir),
  async create(settings, context) {
    const { SpoolSource } = await import('./spooldir/source.ts');
    const { deserializerOf } = await import('./spooldir/deserializers.ts');
    const deserialize = await deserializerOf(settings, context);
    return new SpoolSource(settings, context, deserialize, await context.disk.writers?.());
  },
});
