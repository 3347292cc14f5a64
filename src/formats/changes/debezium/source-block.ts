import type { Place, RowChanges, Statement, TableName } from '../../../core/changes.ts';
import type { Clock } from '../../../core/clock.ts';
import { type JsonWriter, Phrase } from '../../json-writer.ts';
import { NULL } from '../cells.ts';
import { perTable } from '../format.ts';

/** The release whose envelope this is. */
const VERSION = '3.2.0.Final';
const phrases = <Name extends string>(texts: Record<Name, string>) =>
  Object.fromEntries(Object.entries<string>(texts).map(([name, text]) => [name, new Phrase(text)])) as Record<
    Name,
    Phrase
  >;
const TEXT = phrases({
  micros: ',"ts_us":',
  nanos: ',"ts_ns":',
  thousand: '000',
  gtid: ',"gtid":',
  file: ',"file":',
  pos: ',"pos":',
  row: ',"row":',
  thread: ',"thread":',
  query: ',"query":null',
  sequence: '"[',
  quote: '\\"',
  next: ',\\"',
  sequenceEnd: '\\"]"',
  lsn: ',"lsn":',
  xmin: ',"xmin":null',
  op: '},"transaction":null,"op":"',
  now: '","ts_ms":',
});

/**
 * Writes what follows the rows: `source`, `op` and the times. For the rows of one change these differ only in a number,
 * MySQL's `row` or PostgreSQL's LSN, so the parts around it are written once and then copied.
 */
export class SourceBlock {
  readonly #textsOf = perTable((table) => this.#texts(table));
  #change!: RowChanges | Statement;
  #own!: ReturnType<typeof phrases<'head' | 'snapshot' | 'logged' | 'table'>>;
  /** Where the output has each part, once it has been written for `#operation`. */
  readonly #spans = new Int32Array(6);
  #operation = '';

  constructor(
    private readonly name: string,
    private readonly clock: Clock,
  ) {}

  begin(change: RowChanges | Statement): void {
    this.#change = change;
    this.#own = change.kind === 'rows' ? this.#textsOf(change.table) : this.#texts(change.table);
    this.#operation = '';
  }

  write(row: number, operation: string, output: JsonWriter): void {
    const change = this.#change;
    const { place } = change;
    const spans = this.#spans;
    const offsets = change.kind === 'rows' ? change.offsets : undefined;
    const number = place.binlog ? (change.transaction ? row : 0) : (offsets?.[row] ?? place.offset);
    for (let part = 0, last = place.binlog ? 1 : 2; part <= last; part++) {
      if (part > 0) output.integer(number);
      if (operation === this.#operation) output.repeat(spans[2 * part]!, spans[2 * part + 1]!);
      else {
        spans[2 * part] = output.length;
        if (part === 0) this.#writeHead(output);
        else if (part === last) this.#writeEnd(operation, output);
        else this.#writeMiddle(output);
        spans[2 * part + 1] = output.length;
      }
    }
    this.#operation = operation;
  }

  #texts({ database, schema, name }: TableName) {
    const json = JSON.stringify;
    const connector = schema === undefined ? 'mysql' : 'postgresql';
    const rest = `","db":${json(database)},"sequence":`;
    const table = `,"table":${json(name)}`;
    return phrases({
      head: `,"source":{"version":"${VERSION}","connector":"${connector}","name":${json(this.name)},"ts_ms":`,
      snapshot: `,"snapshot":"true${rest}`,
      logged: `,"snapshot":"false${rest}`,
      table: schema === undefined ? `${table},"server_id":` : `,"schema":${json(schema)}${table},"txId":`,
    });
  }

  #writeHead(output: JsonWriter): void {
    const { place, transaction } = this.#change;
    output.phrase(this.#own.head);
    output.integer(place.timeMs);
    output.phrase(transaction ? this.#own.logged : this.#own.snapshot);
    if (!place.binlog) {
      output.phrase(TEXT.sequence);
      if (transaction?.previousEnd === undefined) output.phrase(NULL);
      else {
        output.phrase(TEXT.quote);
        output.integer(transaction.previousEnd);
        output.phrase(TEXT.quote);
      }
      output.phrase(TEXT.next);
      return;
    }
    output.phrase(NULL);
    writeFinerTimes(place, output);
    output.phrase(this.#own.table);
    output.integer(transaction ? place.binlog.serverId : 0);
    output.phrase(TEXT.gtid);
    if (transaction?.gtid === undefined) output.phrase(NULL);
    else output.string(transaction.gtid);
    output.phrase(TEXT.file);
    output.string(place.binlog.file);
    output.phrase(TEXT.pos);
    output.integer(place.offset);
    output.phrase(TEXT.row);
  }

  /** Only PostgreSQL has one. */
  #writeMiddle(output: JsonWriter): void {
    const { place, transaction } = this.#change;
    output.phrase(TEXT.sequenceEnd);
    writeFinerTimes(place, output);
    output.phrase(this.#own.table);
    output.ascii(transaction?.id ?? 'null');
    output.phrase(TEXT.lsn);
  }

  #writeEnd(operation: string, output: JsonWriter): void {
    const { place, transaction } = this.#change;
    if (place.binlog) {
      output.phrase(TEXT.thread);
      if (transaction?.threadId === undefined) output.phrase(NULL);
      else output.integer(transaction.threadId);
    }
    output.phrase(place.binlog ? TEXT.query : TEXT.xmin);
    output.phrase(TEXT.op);
    output.ascii(operation);
    const timeMs = Math.floor(this.clock.now());
    output.phrase(TEXT.now);
    output.integer(timeMs);
    writeFinerTimes({ timeMs, timeUs: undefined }, output);
    output.ascii('}');
  }
}

function writeFinerTimes({ timeMs, timeUs = timeMs * 1000 }: Pick<Place, 'timeMs' | 'timeUs'>, output: JsonWriter) {
  output.phrase(TEXT.micros);
  const start = output.length;
  output.integer(timeUs);
  const end = output.length;
  output.phrase(TEXT.nanos);
  output.raw(output.buffer, start, end);
  if (timeUs !== 0) output.phrase(TEXT.thousand);
}
