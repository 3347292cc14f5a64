/** Canal's protobuf `Entry`, alone as its TCP server sends it, or in the packet of its own that goes into Kafka. */
import { type Boundary, type Change, type RowChanges, type Statement, UNCHANGED_CELL } from '../../../core/changes.ts';
import { NULL_CELL, type Rows } from '../../../core/table.ts';
import { MESSAGES, PACKET, PACKET_TYPE } from '../../../protocols/canal/packets.ts';
import { closeField, openField, putInt, putText } from '../../../protocols/protobuf-writer.ts';
import { ByteWriter } from '../../../protocols/rpc/byte-writer.ts';
import { type Encoding, EVENT_TYPES } from './format.ts';
import { type ColumnValues, isUpdated } from './values.ts';

/** The numbers of the fields, from EntryProtocol.proto. */
const ENTRY = { header: 1, type: 2, storeValue: 3 };
const HEADER = { version: 1, file: 2, offset: 3, serverId: 4, encoding: 5, time: 6, sourceType: 7 };
const SUBJECT = { database: 8, table: 9, eventLength: 10, eventType: 11, props: 12, gtid: 13 };
const ROW_CHANGE = { eventType: 2, isDdl: 10, sql: 11, rows: 12, ddlDatabase: 14 };
const ROW = { before: 1, after: 2 };
const COLUMN = { index: 1, sqlType: 2, name: 3, isKey: 4, updated: 5, isNull: 6, value: 8, mysqlType: 10 };
const BOUNDARY = { transactionId: 2, threadId: 4 };
const ENTRY_TYPES = { begin: 1, rows: 2, statement: 2, commit: 3 };
const MYSQL = 2;

export class EntryEncoding implements Encoding {
  /** For each column and `codeIndex`, the fields that do not depend on the value. */
  readonly #descriptions = new WeakMap<readonly ColumnValues[], Buffer[][]>();
  /** The fields that end with the entry. */
  readonly #open: number[] = [];
  #id = 0;

  constructor(private readonly isPacket: boolean) {}

  rows(
    change: RowChanges,
    rows: readonly number[],
    values: readonly ColumnValues[],
    gtids: string,
    output: ByteWriter,
  ): void {
    const { before, after } = change;
    if (!this.#descriptions.has(values)) this.#descriptions.set(values, describeColumns(change, values));
    const descriptions = this.#descriptions.get(values)!;
    const writeSide = (field: number, side: Rows, row: number): void => {
      for (let column = 0, cell = row * values.length; column < values.length; column++, cell++) {
        if (side.starts[cell] === UNCHANGED_CELL) continue;
        const value = values[column]!;
        const start = openField(output, field);
        output.fixed(descriptions[column]![value.codeIndex(side, cell)]!);
        if (field === ROW.after && isUpdated(before, side, cell)) putInt(output, COLUMN.updated, 1);
        if (side.starts[cell] !== NULL_CELL) {
          value.show(side, cell);
          const text = openField(output, COLUMN.value);
          output.copy(value.bytes, value.start, value.end);
          closeField(output, text);
        }
        closeField(output, start);
      }
    };
    this.#begin(change, gtids, rows.length, output);
    for (const row of rows) {
      const start = openField(output, ROW_CHANGE.rows);
      if (before) writeSide(ROW.before, before, row);
      if (after) writeSide(ROW.after, after, row);
      closeField(output, start);
    }
    this.#end(output);
  }

  statement(change: Statement, gtids: string, output: ByteWriter): void {
    this.#begin(change, gtids, 0, output);
    putText(output, ROW_CHANGE.sql, change.sql);
    putText(output, ROW_CHANGE.ddlDatabase, change.defaultDatabase ?? '');
    this.#end(output);
  }

  boundary(change: Boundary, gtids: string, output: ByteWriter): void {
    this.#begin(change, gtids, 0, output);
    if (change.kind === 'begin') putInt(output, BOUNDARY.threadId, change.transaction?.threadId ?? 0);
    else putText(output, BOUNDARY.transactionId, `${change.transaction?.xid ?? 0}`);
    this.#end(output);
  }

  /** Writes up to the inside of `storeValue`. */
  #begin(change: Change, gtids: string, rowCount: number, output: ByteWriter): void {
    if (this.isPacket) {
      putInt(output, PACKET.type, PACKET_TYPE.messages);
      this.#open.push(openField(output, PACKET.body));
      putInt(output, MESSAGES.batchId, ++this.#id);
      this.#open.push(openField(output, MESSAGES.entries));
    }
    writeHeader(change, gtids, rowCount, output);
    putInt(output, ENTRY.type, ENTRY_TYPES[change.kind]);
    this.#open.push(openField(output, ENTRY.storeValue));
    if (change.kind !== 'rows' && change.kind !== 'statement') return;
    putInt(output, ROW_CHANGE.eventType, eventTypeOf(change));
    putInt(output, ROW_CHANGE.isDdl, Number(change.kind === 'statement'));
  }

  #end(output: ByteWriter): void {
    while (this.#open.length > 0) closeField(output, this.#open.pop()!);
  }
}

function eventTypeOf(change: RowChanges | Statement): number {
  return EVENT_TYPES[change.kind === 'rows' ? change.operation : change.action][1];
}

function writeHeader(change: Change, gtids: string, rowCount: number, output: ByteWriter): void {
  const { binlog, offset, timeMs } = change.place;
  const start = openField(output, ENTRY.header);
  putInt(output, HEADER.version, 1);
  putText(output, HEADER.file, binlog?.file ?? '');
  putInt(output, HEADER.offset, offset);
  putInt(output, HEADER.serverId, binlog?.serverId ?? 0);
  putText(output, HEADER.encoding, 'UTF-8');
  putInt(output, HEADER.time, timeMs);
  putInt(output, HEADER.sourceType, MYSQL);
  putInt(output, SUBJECT.eventLength, binlog?.eventBytes ?? 0);
  if (change.kind === 'rows' || change.kind === 'statement') {
    putText(output, SUBJECT.database, change.table.database);
    putText(output, SUBJECT.table, change.table.name);
    putInt(output, SUBJECT.eventType, eventTypeOf(change));
  }
  if (gtids) writeProperty('curtGtid', change.transaction?.gtid ?? '', output);
  if (rowCount > 0) writeProperty('rowsCount', `${rowCount}`, output);
  putText(output, SUBJECT.gtid, gtids);
  closeField(output, start);
}

function writeProperty(key: string, value: string, output: ByteWriter): void {
  const start = openField(output, SUBJECT.props);
  putText(output, 1, key);
  putText(output, 2, value);
  closeField(output, start);
}

function describeColumns({ table }: RowChanges, values: readonly ColumnValues[]): Buffer[][] {
  return table.columns.map(({ name, declared }, column) =>
    values[column]!.codes.map((code, codeIndex) => {
      const fields = new ByteWriter();
      putInt(fields, COLUMN.index, column);
      putInt(fields, COLUMN.sqlType, code);
      putText(fields, COLUMN.name, name);
      if (table.key.includes(column)) putInt(fields, COLUMN.isKey, 1);
      putInt(fields, COLUMN.isNull, Number(codeIndex === 1));
      putText(fields, COLUMN.mysqlType, declared);
      return fields.finish();
    }),
  );
}
