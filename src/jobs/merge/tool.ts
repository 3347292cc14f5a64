import { posix } from 'node:path';
import { FatalError } from '../../core/errors.ts';
import type { Column } from '../../core/table.ts';
import { connect } from '../../db/connection.ts';
import { findColumn, findTable } from '../../db/sql.ts';
import { HADOOP_CODECS } from '../../formats/compression/hadoop-codecs.ts';
import type { TextLayout } from '../../formats/delimited/layout.ts';
import type { HadoopCodecName, PartFormat } from '../../formats/sqoop/part-format.ts';
import type { FileSystem } from '../../storage/file-system.ts';
import { openFileSystem } from '../../storage/open-file-system.ts';
import { putInPlace } from '../import/publication.ts';
import { Staging, sweep } from '../import/staging.ts';
import type { Arguments, Flags } from '../sqoop/arguments.ts';
import { addressOf, CONNECTION_FLAGS, schemaOf } from '../sqoop/connection-flags.ts';
import { inputLayout, TEXT_FLAGS } from '../sqoop/text-flags.ts';
import { defineTool, type JobContext } from '../sqoop/tool.ts';
import { indexOfColumn } from '../table-input/conform.ts';
import { type Shape, TableFolder } from '../table-input/folder.ts';
import { type Merge, mergeFolders } from './merge.ts';

const FLAGS = {
  'new-data': { value: 'location', help: 'the newer rows' },
  onto: { value: 'location', help: 'the older rows' },
  'target-dir': { value: 'location', help: 'a new folder for the result' },
  'merge-key': { value: 'a,b,...', help: 'the columns that say which rows are the same' },
  ...CONNECTION_FLAGS,
  columns: { value: 'a,b,...', help: 'the fields of text files, in order' },
  table: { value: 'name', help: 'or, with --connect, the table that they came from' },
  'jar-file': { value: 'file', help: 'or the jar that Sqoop generated for them' },
  'class-name': { value: 'name', help: 'and the class in it' },
  ...TEXT_FLAGS,
} satisfies Flags;

type Args = Arguments<keyof typeof FLAGS>;

const CODECS = Object.keys(HADOOP_CODECS) as HadoopCodecName[];

export default defineTool({
  flags: FLAGS,
  async run(args, context) {
    args.required('merge-key');
    const opened: FileSystem[] = [];
    const open = async (flag: 'new-data' | 'onto' | 'target-dir') => {
      const place = await openFileSystem(args.required(flag), context);
      opened.push(place.fileSystem);
      return place;
    };
    const folder = async (flag: 'new-data' | 'onto'): Promise<TableFolder> => {
      const { fileSystem, path } = await open(flag);
      return TableFolder.at(fileSystem, path, context);
    };
    try {
      const { fileSystem, path } = await open('target-dir');
      if (await fileSystem.status(path)) throw new FatalError(`${args.text('target-dir')} exists already`);
      const [newer, older] = [await folder('new-data'), await folder('onto')];
      const { columns, format } = await shapeOf(newer, older, args, context);
      const key = args.list('merge-key')!.map((name) => {
        const index = indexOfColumn(columns, name);
        return index >= 0 ? index : columns.indexOf(findColumn(columns, name));
      });
      const rows = await mergeInto(fileSystem, path, { newer, older, key, columns, format }, context);
      context.log.info(`Merged into ${rows} records.`);
      return { rows };
    } finally {
      await Promise.all(opened.map((fileSystem) => fileSystem.close()));
    }
  },
});

/** The folder shows whole or not at all, as an import's does. */
async function mergeInto(fileSystem: FileSystem, target: string, merge: Merge, context: JobContext): Promise<number> {
  await sweep(fileSystem, posix.dirname(target));
  const staging = new Staging(fileSystem, posix.dirname(target));
  try {
    const rows = await mergeFolders(merge, (name) => fileSystem.create(staging.add(name)), context);
    await staging.markSuccess();
    await putInPlace(fileSystem, staging.publicationAt(target, 'create'));
    return rows;
  } finally {
    await staging.discard();
  }
}

async function shapeOf(newer: TableFolder, older: TableFolder, args: Args, context: JobContext) {
  const fromTable = args.has('table') ? await columnsOfTable(args, context) : undefined;
  const folders = [newer, older].filter(({ files }) => files.some(({ size }) => size > 0));
  const [shape, other = shape] = await Promise.all(folders.map((folder) => folder.describe(fromTable)));
  if (shape?.format !== other?.format)
    throw new FatalError(`--new-data holds ${shape!.format} files, and --onto ${other!.format} files`);
  const lost = other?.columns?.find(({ name }) => indexOfColumn(shape!.columns!, name) < 0);
  if (lost) throw new FatalError(`the field ${lost.name} of --onto is not in --new-data`);
  if (shape?.columns) return { columns: shape.columns, format: binaryFormat(shape) };

  let layout: TextLayout = inputLayout(args, context.log);
  let names = args.list('columns') ?? fromTable?.map(({ name }) => name);
  if (!names) {
    if (!args.has('jar-file'))
      throw new FatalError('text does not name its fields: add --columns, --table or --jar-file');
    const { readRecordClass } = await import('./record-class.ts');
    const { fields, marks } = await readRecordClass(args.required('jar-file'), args.required('class-name'));
    [names, layout] = [[...fields], { ...layout, ...marks }];
  }
  const codec = CODECS.find((name) => folders[0]?.files[0]?.path.endsWith(HADOOP_CODECS[name].extension));
  const format: PartFormat = { kind: 'text', codec, layout, reader: 'sqoop', guardsNull: false };
  return { columns: names.map((name): Column => ({ name, type: { kind: 'string' } })), format };
}

/** Like the files that are read, so that whoever reads those can read this. */
function binaryFormat({ format: kind, columns = [], metadata = {} }: Shape): PartFormat {
  if (kind === 'parquet' || kind === 'orc')
    return { kind, hasEpochTimes: false, fieldNames: columns.map(({ name }) => name) };
  if (kind === 'sequence') {
    return {
      kind,
      className: metadata.valueClass!,
      codec: CODECS.find((name) => HADOOP_CODECS[name].className === metadata.codec),
    };
  }
  const { name, namespace, tableName = name } = JSON.parse(metadata.schema!);
  const codec = (metadata.codec ?? 'null') as Extract<PartFormat, { kind: 'avro' }>['codec'];
  return { kind: 'avro', codec, names: { table: tableName, name, namespace } };
}

async function columnsOfTable(args: Args, context: JobContext): Promise<readonly Column[]> {
  const connection = await connect(await addressOf(args, context));
  const { columns } = await findTable(connection, args.required('table'), schemaOf(args)).finally(() =>
    connection.close(),
  );
  return args.list('columns')?.map((name) => findColumn(columns, name)) ?? columns;
}
