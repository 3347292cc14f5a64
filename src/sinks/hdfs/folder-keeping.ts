import { posix } from 'node:path';
import type { Batch } from '../../core/batch.ts';
import type { FileSink } from '../../engine/shared/file-sink.ts';
import type { Sink, SinkContext } from '../../engine/sink.ts';
import { PathTemplate } from '../../formats/path-template.ts';
import type { FileSystem } from '../../storage/file-system.ts';
import type { FileSystemOptions } from '../../storage/file-system-scheme.ts';
import { partitionTemplate, valuesIn } from '../../storage/hive/partition-name.ts';
import { type Debt, Folders } from './folders.ts';
import { openRegistrar } from './partitions.ts';
import { type HdfsSettings, pathOptionsOf } from './settings.ts';

export interface FolderKeeping {
  /** Given the events of one series of files. */
  note(events: Batch, nowMs: number): void;
  /** Opens the sink, and adds the keeping of its folders to it. */
  around(open: () => Promise<FileSink>): Promise<Sink>;
}

/** For a sink that registers the folders of `path` with Hive, or marks them. */
export async function keepFolders(
  settings: HdfsSettings,
  { fileSystem, path }: { readonly fileSystem: FileSystem; readonly path: string },
  access: FileSystemOptions & SinkContext,
): Promise<FolderKeeping> {
  const { 'hive.table': name, 'hive.database': database, 'hive.partition': values } = settings;
  const options = pathOptionsOf(settings);
  const folderTemplate = new PathTemplate(path, options);
  const valuesTemplate = values && partitionTemplate(values, options);
  await Promise.all([folderTemplate.resolveHost(), valuesTemplate?.resolveHost()]);
  const example = { location: fileSystem.uri + path, values };
  const metastores = settings['hive.metastore'];
  const registrar = name ? await openRegistrar({ database, name }, example, { ...access, metastores }) : undefined;
  const markDelayMs = settings['hdfs.markSuccess'] ? settings['hdfs.markDelay'] * 1000 : undefined;
  const folders = new Folders({ fileSystem, registrar, markDelayMs }, access);

  function debtOf(event: Batch, nowMs: number): Debt {
    const expansion = valuesTemplate && expand(valuesTemplate, event, nowMs);
    const instant = folderTemplate.needsTimestamp ? Number(event.header('timestamp', 0)) : nowMs;
    return {
      values: expansion === undefined ? undefined : valuesIn(expansion),
      endsAt: markDelayMs === undefined ? undefined : folderTemplate.endOfPeriod(instant),
    };
  }

  return {
    note(events, nowMs) {
      const first = events.slice(0, 1);
      const folder = expand(folderTemplate, first, nowMs);
      if (folder !== undefined) folders.note(posix.normalize(folder).replace(/\/$/, ''), () => debtOf(first, nowMs));
    },
    async around(open) {
      const sink = await open().catch((error: unknown) => {
        registrar?.close();
        throw error;
      });
      return folders.around(sink);
    },
  };
}

function expand(template: PathTemplate, event: Batch, nowMs: number): string | undefined {
  const [part] = template.split(event, nowMs, () => {});
  return part?.[0];
}
