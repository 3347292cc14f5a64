import { digitsOf } from '../../../core/digits.ts';
import { RangeSet } from '../../../core/ranges.ts';
import { type BinlogEvent, Cursor, EVENT } from './events.ts';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const MARIADB_GTID = /^(\d+)-\d+-\d+$/;
const WITH_TAGS = 1;
const EXPECTED = 'expected a GTID set such as 3e11fa47-71ca-11e1-9e33-c80aa9429562:1-23, or in MariaDB 0-1-23';

export function uuidText(bytes: Buffer): string {
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** The transactions that have been read: MySQL's ranges for each server, or MariaDB's last GTID in each domain. */
export class GtidSet {
  /** By UUID, or by `UUID:tag`. */
  readonly #ranges = new Map<string, RangeSet>();
  readonly #domains = new Map<number, string>();
  /** The latest transactions of one server, which are not in `#ranges` yet. */
  #run = { source: '', from: 0, to: 0 };
  #lastUuid = { bytes: Buffer.alloc(16), text: uuidText(Buffer.alloc(16)) };

  constructor(text: string) {
    for (const member of text
      .toLowerCase()
      .split(/[\s,]+/)
      .filter(Boolean)) {
      const domain = MARIADB_GTID.exec(member)?.[1];
      if (domain) this.#domains.set(Number(domain), member);
      else this.#parse(member);
    }
  }

  /** Adds the transaction that a GTID event begins, and returns its GTID if it has one. */
  add({ type, bytes, start, serverId }: BinlogEvent): string | undefined {
    if (type === EVENT.anonymousGtid) return undefined;
    if (type === EVENT.mariadbGtid) {
      const domain = bytes.readUInt32LE(start + 8);
      const gtid = `${domain}-${serverId}-${digitsOf(uint64(bytes, start))}`;
      this.#domains.set(domain, gtid);
      return gtid;
    }
    const isTagged = type === EVENT.taggedGtid;
    const [source, number] = isTagged
      ? parseTagged(bytes, start)
      : [this.#uuid(bytes, start + 1), uint64(bytes, start + 17)];
    if (source === this.#run.source && number === this.#run.to) this.#run.to++;
    else if (typeof number === 'bigint') this.#rangesOf(source).add({ from: number, to: number + 1n });
    else this.#beginRun({ source, from: number, to: number + 1 });
    return `${source}:${digitsOf(number)}`;
  }

  /** Adds what a file's first event says of the files before it, in the form of `encode`. */
  addPrevious({ bytes, start }: BinlogEvent): void {
    const hasTags = bytes[start + 7] === WITH_TAGS;
    const cursor = new Cursor(bytes, start + 8);
    const next = (): bigint => cursor.take(8).readBigUInt64LE();
    for (let sources = bytes.readUIntLE(start + Number(hasTags), 6); sources > 0; sources--) {
      const uuid = uuidText(cursor.take(16));
      const tag = hasTags ? cursor.take(cursor.uint(1) >> 1).toString() : '';
      const ranges = this.#rangesOf(tag ? `${uuid}:${tag}` : uuid);
      for (let count = cursor.uint(8); count > 0; count--) ranges.add({ from: next(), to: next() });
    }
  }

  /** For MySQL: the number of sources, and for each its UUID, its tag if any has one, and its ranges after their number. */
  encode(): Buffer {
    this.#beginRun();
    const word = (value: bigint | number): Buffer => {
      const bytes = Buffer.alloc(8);
      bytes.writeBigUInt64LE(BigInt(value));
      return bytes;
    };
    const hasTags = [...this.#ranges.keys()].some((source) => source.includes(':'));
    const sources = [...this.#ranges].flatMap(([source, { ranges }]) => {
      const [uuid, tag = ''] = source.split(':') as [string, string?];
      const name = [
        Buffer.from(uuid.replaceAll('-', ''), 'hex'),
        ...(hasTags ? [Buffer.of(tag.length << 1), Buffer.from(tag)] : []),
      ];
      return [...name, word(ranges.length), ...ranges.flatMap(({ from, to }) => [word(from), word(to)])];
    });
    const count = word(this.#ranges.size * (hasTags ? 256 : 1));
    if (hasTags) for (const end of [0, 7]) count[end] = WITH_TAGS;
    return Buffer.concat([count, ...sources]);
  }

  toString(): string {
    this.#beginRun();
    const sets = [...this.#ranges].map(([source, { ranges }]) =>
      [source, ...ranges.map(({ from, to }) => (to - from === 1n ? from : `${from}-${to - 1n}`))].join(':'),
    );
    return [...sets, ...this.#domains.values()].join(',');
  }

  #parse(member: string): void {
    const [uuid = '', ...parts] = member.split(':');
    if (!UUID.test(uuid) || parts.length === 0) throw new Error(EXPECTED);
    let source = uuid;
    for (const part of parts) {
      const [, first, last = first] = /^([1-9]\d{0,18})(?:-(\d{1,19}))?$/.exec(part) ?? [];
      if (first && BigInt(last!) >= BigInt(first))
        this.#rangesOf(source).add({ from: BigInt(first), to: BigInt(last!) + 1n });
      else if (/^[a-z_]\w{0,31}$/.test(part)) source = `${uuid}:${part}`;
      else throw new Error(EXPECTED);
    }
  }

  #beginRun(run = { source: '', from: 0, to: 0 }): void {
    const { source, from, to } = this.#run;
    if (source) this.#rangesOf(source).add({ from: BigInt(from), to: BigInt(to) });
    this.#run = run;
  }

  #rangesOf(source: string): RangeSet {
    if (!this.#ranges.has(source)) this.#ranges.set(source, new RangeSet());
    return this.#ranges.get(source)!;
  }

  #uuid(bytes: Buffer, at: number): string {
    for (let index = 0; index < 16; index++) {
      if (bytes[at + index] === this.#lastUuid.bytes[index]) continue;
      const uuid = Buffer.from(bytes.subarray(at, at + 16));
      this.#lastUuid = { bytes: uuid, text: uuidText(uuid) };
    }
    return this.#lastUuid.text;
  }
}

/** A number wherever that is exact. */
export function uint64(bytes: Buffer, at: number): number | bigint {
  return bytes[at + 6] || bytes[at + 7] ? bytes.readBigUInt64LE(at) : bytes.readUIntLE(at, 6);
}

/** Three numbers about the message, then each field after its number: flags, UUID, transaction, tag. */
function parseTagged(bytes: Buffer, start: number): [source: string, number: bigint] {
  const cursor = new Cursor(bytes, start);
  // The ones at the low end of the first byte count the bytes that follow.
  const next = (): bigint => {
    const first = bytes[cursor.at]!;
    const size = 32 - Math.clz32(~first & (first + 1));
    return BigInt(`0x${Buffer.from(cursor.take(size)).reverse().toString('hex')}`) >> BigInt(Math.min(size, 8));
  };
  for (let passed = 0; passed < 6; passed++) next();
  const uuid = uuidText(Buffer.from(Array.from({ length: 16 }, () => Number(next()))));
  const [, number, , length] = [next(), next(), next(), next()];
  return [`${uuid}:${cursor.take(Number(length))}`, number >> 1n];
}
