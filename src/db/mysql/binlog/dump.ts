/** The binlog as a replica receives it. Each packet is a zero and one event, or the end, or an error. */
import { randomInt } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Address } from '../../address.ts';
import { BorrowedSocket } from '../../borrowed-socket.ts';
import { DatabaseError } from '../../errors.ts';
import { MysqlConnection } from '../connection.ts';
import { errorIn, readPayload } from '../reader.ts';
import { checkPackets, isSound, PACKET_HEADER } from './checksums.ts';
import { type BinlogEvent, EVENT, HEADER_BYTES, readHeader, uint32 } from './events.ts';
import { GtidSet } from './gtids.ts';

export type BinlogPosition = { readonly file: string; readonly offset: number };

export const FIRST_OFFSET = 4;
/** The code of the server's refusal of a position or a set of GTIDs. */
export const CANNOT_READ_BINLOG = '1236';
const LONGEST_PACKET = 0xff_ffff;
const [COM_BINLOG_DUMP, COM_BINLOG_DUMP_GTID, ERROR] = [0x12, 0x1e, 0xff];
const [STOP_AT_END, THROUGH_GTID] = [1, 4];
const NONE_CHECKED = { end: 0, areSound: false };
const ARTIFICIAL = 0x20;
const HEARTBEAT_NS = 1e9;
const SILENCE_MS = 60_000;
/** The server gives up on a replica that reads nothing for this long, as during the outage of a sink. */
const WRITE_TIMEOUT_SECONDS = 7 * 86_400;

export interface DumpOptions {
  /** `after` is a set of GTIDs. */
  readonly from: BinlogPosition | { readonly after: string };
  readonly isMariadb: boolean;
  /** Waits for more at the end of the log, as a replica with this id or a random one. */
  readonly follow?: { readonly serverId: number | undefined } | undefined;
  readonly signal: AbortSignal;
}

export function comparePositions(one: BinlogPosition, other: BinlogPosition): number {
  if (one.file === other.file) return one.offset - other.offset;
  return one.file.length - other.file.length || (one.file < other.file ? -1 : 1);
}

export class BinlogDump implements BinlogPosition {
  /** Overwritten by the next, as are its bytes. */
  readonly event = {
    type: 0,
    timeMs: 0,
    serverId: 0,
    size: 0,
    bytes: Buffer.alloc(0),
    start: 0,
    end: 0,
  } as BinlogEvent;
  /** Where the next event is. */
  file = '';
  offset = 0;
  /** Where `event` began. */
  eventOffset = 0;
  readonly #input: BorrowedSocket;
  /** A packet that is too long for the input's buffer. */
  #large: Buffer | undefined;
  #wanted = 0;
  /** The packets in the input whose checksums have been looked at together. */
  #checked = NONE_CHECKED;

  private constructor(
    private readonly socket: Socket,
    private checksumBytes: number,
    private readonly signal: AbortSignal,
  ) {
    this.#input = new BorrowedSocket(socket);
    socket.on('timeout', this.close);
    signal.addEventListener('abort', this.close);
  }

  static async open(address: Address, options: DumpOptions): Promise<BinlogDump> {
    const { from, isMariadb, signal } = options;
    const connection = await MysqlConnection.open(address, {});
    try {
      const settings = ['master', 'source'].flatMap((role) => [
        `@${role}_binlog_checksum = @@global.binlog_checksum`,
        `@${role}_heartbeat_period = ${HEARTBEAT_NS}`,
      ]);
      await connection.query(
        `SET ${settings}, @mariadb_slave_capability = 4, net_write_timeout = ${WRITE_TIMEOUT_SECONDS}`,
      );
      if (isMariadb && 'after' in from) await connection.query('SET @slave_connect_state = ?', [from.after]);
      const checksum = String((await connection.query('SELECT @master_binlog_checksum')).rows[0]![0]);
      const request = requestOf(options);
      signal.throwIfAborted();
      const { stream } = connection.client as unknown as { stream: Socket };
      const dump = new BinlogDump(stream, checksum === 'NONE' ? 0 : 4, signal);
      stream.write(request);
      return dump;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  /** Moves to the next event if that has arrived. Otherwise, `fill`. */
  next(): boolean {
    const large = this.#large;
    if (large) {
      this.#large = undefined;
      return this.#take(large, 1, large.length, false);
    }
    const input = this.#input;
    const { bytes, at, end } = input;
    this.#wanted = PACKET_HEADER + 1;
    if (end - at < this.#wanted) return false;
    const length = bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16);
    this.#wanted = length === LONGEST_PACKET || bytes[at + PACKET_HEADER] !== 0 ? 0 : PACKET_HEADER + length;
    if (this.#wanted === 0 || end - at < this.#wanted) return false;
    if (at >= this.#checked.end && this.checksumBytes > 0) this.#checked = checkPackets(bytes, at, end);
    input.at += this.#wanted;
    return this.#take(bytes, at + PACKET_HEADER + 1, input.at, at < this.#checked.end && this.#checked.areSound);
  }

  /** Waits for more. Resolves to false at the end of the log, or when the server shuts down. */
  async fill(): Promise<boolean> {
    this.#checked = NONE_CHECKED;
    this.socket.setTimeout(SILENCE_MS);
    try {
      if (this.#wanted > 0) {
        await this.#input.fill(this.#wanted);
        return true;
      }
      const payload = await readPayload(this.#input);
      if (payload[0] === ERROR) throw errorIn(payload);
      if (payload[0] === 0) this.#large = payload;
      return payload[0] === 0;
    } finally {
      this.socket.setTimeout(0);
    }
  }

  readonly close = (): void => {
    this.signal.removeEventListener('abort', this.close);
    this.socket.destroy();
  };

  #take(bytes: Buffer, at: number, end: number, isChecked: boolean): true {
    const { event } = this;
    if (end - at < HEADER_BYTES || uint32(bytes, at + 9) !== end - at) throw this.#damaged('size');
    // It says whether its file has checksums, and itself has room for one in any case.
    const isDescription = bytes[at + 4] === EVENT.formatDescription;
    if (isDescription) this.checksumBytes = bytes[end - 5] === 1 ? 4 : 0;
    readHeader(event, bytes, at, this.checksumBytes);
    if (!isChecked && this.checksumBytes > 0 && !isDescription && !isSound(bytes, at, end))
      throw this.#damaged('checksum');
    const next = uint32(bytes, at + 13);
    this.eventOffset = this.offset;
    if (event.type === EVENT.rotate) {
      this.file = bytes.toString('utf8', event.start + 8, event.end);
      this.offset = bytes.readUIntLE(event.start, 6);
    } else if (event.type !== EVENT.heartbeat && !(bytes[at + 17]! & ARTIFICIAL) && !(isDescription && next === 0)) {
      this.#advance(next, event.size);
    }
    return true;
  }

  /** The server may have left events out. It gives only 32 bits, and newer MariaDBs none inside a transaction. */
  #advance(next: number, size: number): void {
    const least = this.offset + size;
    if (next === 0) this.offset = least;
    else this.offset = least < 2 ** 32 ? next : least + ((next - least) >>> 0);
    this.eventOffset = this.offset - size;
  }

  #damaged(what: string): Error {
    return new DatabaseError(`the binlog event after ${this.file}:${this.offset} has a wrong ${what}`, 'outage');
  }
}

function requestOf({ from, isMariadb, follow }: DumpOptions): Buffer {
  const uint = (value: number, size: number): Buffer => {
    const bytes = Buffer.alloc(size);
    bytes.writeUIntLE(value, 0, Math.min(size, 6));
    return bytes;
  };
  const serverId = uint(follow ? (follow.serverId ?? randomInt(2 ** 30, 2 ** 31)) : 0, 4);
  const flags = follow ? 0 : STOP_AT_END;
  let fields: Buffer[];
  if ('after' in from && !isMariadb) {
    const set = new GtidSet(from.after).encode();
    const noFile = [uint(0, 4), uint(FIRST_OFFSET, 8)];
    fields = [
      uint(COM_BINLOG_DUMP_GTID, 1),
      uint(flags | THROUGH_GTID, 2),
      serverId,
      ...noFile,
      uint(set.length, 4),
      set,
    ];
  } else {
    const { file, offset } = 'after' in from ? { file: '', offset: FIRST_OFFSET } : from;
    fields = [uint(COM_BINLOG_DUMP, 1), uint(offset, 4), uint(flags, 2), serverId, Buffer.from(file)];
  }
  const payload = Buffer.concat(fields);
  return Buffer.concat([uint(payload.length, PACKET_HEADER), payload]);
}
