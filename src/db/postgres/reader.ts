import type { Duplex } from 'node:stream';
import { int32 } from '../../core/bytes.ts';
import { NULL_CELL, type Rows } from '../../core/table.ts';
import { BorrowedSocket } from '../borrowed-socket.ts';
import { Cells } from '../cells.ts';
import type { SqlColumn } from '../connection.ts';
import type { DatabaseError } from '../errors.ts';
import { postgresColumn } from '../types.ts';
import { postgresError } from './errors.ts';
import { rewriteFor } from './values.ts';

/**
 * A message is a letter, four bytes of length that count themselves, and the body. A row is two bytes of count, then
 * each cell after four bytes of length. Unlike the lines of COPY, nothing in it is escaped.
 */
export const HEADER = 5;
const DATA_ROW = 0x44;

export async function* readResult(socket: Duplex, sql: string): AsyncGenerator<Rows> {
  const input = new BorrowedSocket(socket);
  let isAtEnd = false;
  let failure: DatabaseError | undefined;
  let cells = new Cells([]);
  try {
    // Parse, Bind, Describe, Execute and Sync: unlike a simple query, this cannot be several statements.
    const messages = { P: `\0${sql}\0\0\0`, B: '\0'.repeat(8), D: 'P\0', E: '\0'.repeat(5), S: '' };
    socket.write(Buffer.concat(Object.entries(messages).flatMap(([letter, body]) => message(letter, body))));
    while (!isAtEnd) {
      const wanted = findRows(input, cells);
      if (cells.count > 0) yield rewritten(cells.take(input.bytes.subarray(0, input.at)));
      else if (wanted > 0) await input.fill(wanted).catch((lost: unknown) => Promise.reject(failure ?? lost));
      else {
        const letter = String.fromCharCode(input.bytes[input.at]!);
        const body = input.bytes.subarray(input.at + HEADER, input.at + 1 + input.bytes.readInt32BE(input.at + 1));
        input.at += HEADER + body.length;
        if (letter === 'T') cells = new Cells(parseColumns(body));
        if (letter === 'E') failure = parseError(body);
        isAtEnd = letter === 'Z';
      }
    }
    if (failure) throw failure;
  } finally {
    input.giveBack(isAtEnd);
  }
}

export function message(letter: string, body: string): Buffer[] {
  const bytes = Buffer.from(body);
  return [Buffer.from(letter), int32(4 + bytes.length), bytes];
}

/** Takes the rows that have arrived. Returns the bytes that the next message needs, or 0 if it is whole. */
function findRows(input: BorrowedSocket, cells: Cells): number {
  const { bytes, end } = input;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const { starts, ends, columns } = cells;
  while (cells.count < cells.capacity) {
    let { at } = input;
    if (end - at < HEADER) return HEADER;
    const size = 1 + view.getInt32(at + 1);
    if (size > end - at) return size;
    if (bytes[at] !== DATA_ROW) return 0;
    input.at = at + size;
    at += HEADER + 2;
    for (let cell = cells.count++ * columns.length, last = cell + columns.length; cell < last; cell++) {
      const length = view.getInt32(at);
      at += 4;
      if (length < 0) starts[cell] = ends[cell] = NULL_CELL;
      else {
        starts[cell] = at;
        at += length;
        ends[cell] = at;
      }
    }
  }
  return 0;
}

/** Gives each cell the form of its type, where it lies. */
export function rewritten(rows: Rows): Rows {
  const { columns, bytes, starts, ends } = rows;
  for (let first = 0; first < columns.length; first++) {
    const rewrite = rewriteFor(columns[first]!.type);
    if (!rewrite) continue;
    for (let cell = first; cell < starts.length; cell += columns.length) {
      if (starts[cell]! >= 0) ends[cell] = rewrite(bytes, starts[cell]!, ends[cell]!);
    }
  }
  return rows;
}

/** Each column is its name, then 18 bytes: table, position, type, size, modifier and format. */
function parseColumns(body: Buffer): SqlColumn[] {
  let at = 2;
  return Array.from({ length: body.readUInt16BE(0) }, () => {
    const rest = body.indexOf(0, at) + 1;
    const name = body.toString('utf8', at, rest - 1);
    at = rest + 18;
    return postgresColumn(name, body.readUInt32BE(rest + 6), body.readInt32BE(rest + 12));
  });
}

export function parseError(body: Buffer): DatabaseError {
  const fields = body.toString().split('\0');
  const field = (letter: string): string | undefined => fields.find((each) => each[0] === letter)?.slice(1);
  return postgresError(Object.assign(new Error(field('M')), { severity: field('S'), code: field('C') }));
}
