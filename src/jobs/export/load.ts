import { mayGoUnheard } from '../../core/async.ts';
import { FatalError, messageOf } from '../../core/errors.ts';
import { type Connection, inTransaction, type Table } from '../../db/connection.ts';
import { DatabaseError } from '../../db/errors.ts';
import type { RowWriter } from '../../db/write/row-writer.ts';
import { type Operation, RefusedRowError } from '../../db/write/target.ts';
import { InDoubtError, type JobContext, type Progress } from '../sqoop/tool.ts';
import type { TableFolder } from '../table-input/folder.ts';
import type { Portion } from '../table-input/portion.ts';
import type { Validation } from './validation.ts';

export interface Load {
  readonly connection: Connection;
  readonly table: Table;
  readonly writer: RowWriter;
  readonly operation: Operation;
  readonly folder: TableFolder;
  readonly portions: AsyncGenerator<Portion>;
  readonly validates: boolean;
}

/** Writes every row in one transaction, and returns how many there were. */
export async function load(job: Load, context: JobContext): Promise<number> {
  const { connection, writer, validates } = job;
  let isCommitting = false;
  try {
    return await inTransaction(connection, async () => {
      const validation = validates ? await (await import('./validation.ts')).beginValidation(job) : undefined;
      const { rows, matched } = await writeAll(job, validation, context);
      if (matched < rows && job.operation === 'update')
        context.log.warn(`${rows} records matched only ${matched} rows`);
      if (validation) context.log.info(`Data successfully validated: ${await validation.finish(rows, matched)}`);
      isCommitting = true;
      return rows;
    });
  } catch (error) {
    const failure = messageOf(error).replace(/\.$/, '');
    if (isCommitting && error instanceof DatabaseError && error.fault === 'outage') {
      throw new InDoubtError(`${failure}. The commit was not answered: the table has all of the rows or none.`);
    }
    if (!writer.isTransactional) throw new InDoubtError(`${failure}. The rows before it may be in the table.`);
    throw new FatalError(`${failure}. Nothing was exported.`, { cause: error });
  }
}

async function writeAll(
  { writer, operation, folder, portions }: Load,
  validation: Validation | undefined,
  context: JobContext,
) {
  const total = { rows: 0, matched: 0 };
  let progress: Progress | undefined;
  try {
    for (let step = await portions.next(); !step.done; ) {
      const { rows, placeOf } = step.value;
      const share = folder.readBytes / folder.files.reduce((sum, { size }) => sum + size, 0);
      progress ??= context.progress(share > 0 ? rows.count / share : undefined);
      let next: Promise<IteratorResult<Portion>> | undefined;
      const readOn = () => (next ??= mayGoUnheard(portions.next()));
      total.matched += await writer.write(operation, rows, readOn).catch((error: unknown) => {
        if (!(error instanceof RefusedRowError)) throw error;
        const place = error.row === undefined ? `${placeOf(0)} or after` : placeOf(error.row);
        throw new Error(`${place}: ${error.message}${error.needsRounding ? ', which needs --allow-rounding' : ''}`);
      });
      validation?.add(rows);
      total.rows += rows.count;
      progress.add(rows.count);
      step = await readOn();
    }
    return total;
  } finally {
    progress?.end();
    await portions.return(undefined);
  }
}
