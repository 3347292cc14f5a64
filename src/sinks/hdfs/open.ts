import { posix } from 'node:path';
import { hdfsFormat } from '../../config/shared/file-format.ts';
import { withoutCredentials } from '../../config/shown-settings.ts';
import type { Batch } from '../../core/batch.ts';
import type { ComponentContext, Preview, Reject } from '../../engine/component.ts';
import { openFileSink } from '../../engine/shared/file-sink.ts';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import type { FileFormat } from '../../formats/file-format.ts';
import { openFileSystem, splitLocation } from '../../storage/open-file-system.ts';
import type { RollingOptions } from '../../storage/rolling/rolling-writer.ts';
import { type HdfsSettings, rollLimitsOf, templateOf } from './settings.ts';

/** The sinks that have said where they write. An outage creates a sink again and again. */
const announced = new WeakSet<HdfsSettings>();

export async function openHdfsSink(settings: HdfsSettings, context: SinkContext): Promise<Sink> {
  const access = {
    ...context,
    kerberosPrincipal: settings['hdfs.kerberosPrincipal'],
    kerberosKeytab: settings['hdfs.kerberosKeytab'],
    proxyUser: settings['hdfs.proxyUser'],
    callTimeoutMs: settings['hdfs.callTimeout'] || undefined,
  };
  const { fileSystem, path } = await openFileSystem(settings['hdfs.path'], access);
  if (!announced.has(settings)) context.log.info(`writes to ${fileSystem.uri}${path}`);
  announced.add(settings);
  const template = templateOf(path, settings);
  await template.resolveHost();
  const format = await hdfsFormat(settings, context, fileSystem);
  // Hive reads every file of a partition whose name does not hide it.
  const inUsePrefix = settings['hdfs.inUsePrefix'] || (settings['hive.table'] ? '_' : '');
  const roll = rollLimitsOf(settings);
  const options: RollingOptions = {
    fileSystem,
    format,
    limits: {
      events: roll['hdfs.rollCount'],
      bodyBytes: roll['hdfs.rollSize'],
      ageMs: roll['hdfs.rollInterval'] * 1000,
      idleMs: settings['hdfs.idleTimeout'] * 1000,
      openFiles: settings['hdfs.maxOpenFiles'],
    },
    nameFile(bucket, number) {
      const finalPath = posix.normalize(finalName(bucket, number, settings, format));
      const inUseSuffix = settings['hdfs.emptyInUseSuffix'] ? '' : settings['hdfs.inUseSuffix'];
      const { dir, base } = posix.parse(finalPath);
      return { path: posix.join(dir, inUsePrefix + base + inUseSuffix), finalPath };
    },
    openFileSystem: async (uri) => (await openFileSystem(`${uri}/`, access)).fileSystem,
  };
  const keepsFolders = settings['hive.table'] !== undefined || settings['hdfs.markSuccess'];
  const folders = keepsFolders
    ? await (await import('./folder-keeping.ts'))
        .keepFolders(settings, { fileSystem, path }, access)
        .catch(async (error: unknown) => {
          await fileSystem.close();
          throw error;
        })
    : undefined;
  function* bucketsOf(batch: Batch, reject: Reject): Generator<[string, Batch]> {
    const now = context.clock.now();
    for (const [bucket, events] of template.split(batch, now, reject)) {
      folders?.note(events, now);
      yield [bucket, events];
    }
  }
  const open = () => openFileSink(options, bucketsOf, context);
  return folders ? folders.around(open) : open();
}

/** A location with no scheme stays as it is written, since only the file system can complete it. */
export async function previewHdfsSink(settings: HdfsSettings, context: ComponentContext): Promise<Preview> {
  const { root, path } = splitLocation(settings['hdfs.path']);
  const template = templateOf(posix.normalize(path).replace(/\/$/, ''), settings);
  await template.resolveHost();
  const format = await hdfsFormat(settings, context);
  return (batch, reject) =>
    [...template.split(batch, context.clock.now(), reject)].map(
      ([bucket]) => withoutCredentials(root) + posix.normalize(finalName(bucket, '*', settings, format)),
    );
}

function finalName(bucket: string, number: number | '*', settings: HdfsSettings, format: FileFormat): string {
  return `${bucket}.${number}${settings['hdfs.fileSuffix'] ?? format.extension}`;
}
