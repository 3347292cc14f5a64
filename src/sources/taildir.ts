import { basename, join, resolve } from 'node:path';
import type { Review } from '../config/declaration.ts';
import { flag, group, integer, type Settings, text, unused, words } from '../config/property.ts';
import { framingOf, lineProperties, reviewLines } from '../config/shared/lines.ts';
import { messageOf } from '../core/errors.ts';
import { homeOf } from '../engine/component.ts';
import { defineSource, type SourceContext } from '../engine/source.ts';
import { type FileGroup, FOLLOWER_DEFAULTS, type PositionFileOptions } from '../storage/follower/contracts.ts';
import { filePattern } from '../storage/follower/file-pattern.ts';

const OFFSET_HEADER = 'byteoffset';
const POSITION_FILE = 'taildir_position.json';
const NOT_POLLED = 'Files are watched, so an idle source has no need to back off.';

const properties = {
  filegroups: words().describe('The names of the file groups. A file belongs to the first group that matches it.'),
  'filegroups.*': group(text()).describe(
    "A group's files: a folder, and a Java regex for whole names. Globs work too: `/logs/**/*.log`, `glob:/logs/app*`.",
  ),
  'headers.*': group(text()).describe("`headers.GROUP.NAME = value` sets a header on that group's events."),
  positionFile: text()
    .optional()
    .describe("Where the positions are shown, in Flume's format. By default, in the agent's state directory."),
  writePosInterval: integer(1)
    .default(FOLLOWER_DEFAULTS.checkpointMs)
    .describe('Milliseconds between updates of the position file. A crash repeats nothing, whatever this is.'),
  skipToEnd: flag().default(false).describe('On the first start, begin files that have no position at their ends.'),
  batchSize: integer(1).default(100).describe('The unit of `maxBatchCount`. It does not set the size of a read.'),
  maxBatchCount: integer(Number.MIN_SAFE_INTEGER)
    .optional()
    .describe('After the read that completes this many batches from one file, the other files get their turn.'),
  idleTimeout: integer()
    .optional()
    .describe('Milliseconds until a quiet file is closed: 120000 if unset. If set, it also ends an unfinished line.'),
  rotationGrace: integer(1)
    .default(FOLLOWER_DEFAULTS.graceMs)
    .describe('Milliseconds that a rotated or deleted file is quiet before its last line is ended and it is closed.'),
  fileHeader: flag().default(false).describe("Add a header with the file's absolute path."),
  fileHeaderKey: text().default('file').describe('The name of that header.'),
  byteOffsetHeader: flag().default(false).describe('Add the header `byteoffset`: where in its file the event began.'),
  cachePatternMatching: flag()
    .default(true)
    .describe('Set to false where the modification time of a folder does not show that its files have changed.'),
  ...lineProperties,
  backoffSleepIncrement: unused(NOT_POLLED),
  maxBackoffSleep: unused(NOT_POLLED),
};

type TaildirSettings = Settings<typeof properties>;

export default defineSource({
  type: 'TAILDIR',
  aliases: ['org.apache.flume.source.taildir.TaildirSource'],
  summary: 'Follows growing log files through rotations and restarts.',
  properties,

  review(settings, review) {
    review.is('replayable');
    reviewLines(settings, review);
    reviewGroups(settings, review);
    if (settings.positionFile) review.claim('positionFile', `position file ${resolve(settings.positionFile)}`);
    if (settings.fileHeader) review.supplies(settings.fileHeaderKey);
    if (settings.byteOffsetHeader) review.supplies(OFFSET_HEADER);
  },

  identity: (settings) =>
    settings.positionFile ? resolve(settings.positionFile) : [...patternsOf(settings).values()].sort().join('\n'),

  async create(settings, context) {
    const { followFiles } = await import('../engine/shared/follow-files.ts');
    const { maxBatchCount = 0, idleTimeout } = settings;
    return followFiles(context, {
      ...FOLLOWER_DEFAULTS,
      ...(idleTimeout !== undefined && { idleMs: idleTimeout, lineTimeoutMs: idleTimeout }),
      ...(maxBatchCount > 0 && { turnEvents: maxBatchCount * settings.batchSize }),
      groups: groupsOf(settings),
      start: settings.skipToEnd ? 'end' : { fromLine: 1 },
      framing: framingOf(settings),
      recordTimeoutMs: settings['multiline.flushTimeout'],
      graceMs: settings.rotationGrace,
      trustsFolderTimes: settings.cachePatternMatching,
      checkpointMs: settings.writePosInterval,
      positionFile: positionFileOf(settings, context),
      pathHeader: settings.fileHeader ? settings.fileHeaderKey : undefined,
      offsetHeader: settings.byteOffsetHeader ? OFFSET_HEADER : undefined,
    });
  },
});

function patternsOf(settings: TaildirSettings): Map<string, string> {
  const patterns = new Map(Object.entries(settings['filegroups.*']));
  return new Map(settings.filegroups.filter((name) => patterns.has(name)).map((name) => [name, patterns.get(name)!]));
}

function headersOf(settings: TaildirSettings, name: string): Map<string, string> {
  const own = Object.entries(settings['headers.*']).filter(([key]) => key.startsWith(`${name}.`));
  return new Map(own.map(([key, value]) => [key.slice(name.length + 1), value]));
}

function groupsOf(settings: TaildirSettings): FileGroup[] {
  return [...patternsOf(settings)].map(([name, text]) => ({
    pattern: filePattern(text),
    headers: headersOf(settings, name),
  }));
}

/** Flume's default is one file for all of a user's sources, which overwrite each other's positions. */
function positionFileOf({ positionFile }: TaildirSettings, context: SourceContext): PositionFileOptions {
  if (positionFile) return { path: resolve(positionFile) };
  return { path: join(context.stateDirectory, POSITION_FILE), seed: resolve(homeOf(context), '.flume', POSITION_FILE) };
}

function reviewGroups(settings: TaildirSettings, review: Review): void {
  const patterns = patternsOf(settings);
  for (const name of settings.filegroups) {
    const pattern = patterns.get(name);
    const report = patterns.size === 0 ? review.error : review.warn;
    if (pattern === undefined) report('filegroups', `the group ${name} has no files`, `Set filegroups.${name}.`);
    else reviewPattern(`filegroups.${name}`, pattern, review);
    for (const header of headersOf(settings, name).keys()) review.supplies(header);
  }
  for (const name of Object.keys(settings['filegroups.*']).filter((name) => !patterns.has(name))) {
    review.warn(`filegroups.${name}`, `the group ${name} is not listed, so it is ignored`, 'Add it to filegroups.');
  }
  for (const key of Object.keys(settings['headers.*'])) {
    if (settings.filegroups.some((name) => key.startsWith(`${name}.`))) continue;
    review.warn(`headers.${key}`, 'this names no listed group, so it is ignored', 'Write it as headers.GROUP.NAME.');
  }
}

function reviewPattern(property: string, text: string, review: Review): void {
  try {
    const name = basename(text);
    if (filePattern(text).isRegex && /(?<!\\)[\w-]\*/.test(name)) {
      const message = `${name} is a regex, in which * repeats the character before it`;
      review.warn(property, message, 'For any text write .* instead, or begin the value with glob:');
    }
  } catch (error) {
    review.error(property, messageOf(error), 'Correct the regex, or begin the value with glob: if it is a glob.');
  }
}
