/** The `Multi` call, which puts rows into several regions of one server. Its part for each row is coded by hand. */
import { putVarint } from '../../core/varint.ts';
import type { RemoteError } from '../hadoop/rpc-wire.ts';
import { bytes, message, ProtobufReader, repeated } from '../protobuf.ts';
import { remoteError } from './connection.ts';
import { ActionResult, Failure, MUTATION, RegionSpecifier } from './messages.ts';
import type { Puts } from './puts.ts';
import type { Region } from './regions.ts';

/** A field's number times 8, plus 2 if it is a message. */
const TAG = { action: 26, index: 8, mutation: 18, type: 16, durability: 48, cellCount: 64, result: 10, failure: 18 };
const LONGEST_ACTION_BYTES = 21;
/** A result that is no longer than this has no room for an exception's name. */
const PLAIN_RESULT_BYTES = 12;

const RegionAction = message({ region: [1, RegionSpecifier] });
/** A request and a response alike have a message for each region. */
const Multi = message({ regions: [1, repeated(bytes)] });

/** Some rows of a `Puts`, in ascending order, that all belong to one region. */
export interface Share {
  readonly region: Region;
  readonly rows: readonly number[];
}

export function multiRequest(puts: Puts, shares: readonly Share[], durability: number): Buffer {
  const regions = shares.map(({ region, rows }) => {
    const head = RegionAction.encode({ region: region.specifier });
    const buffer = Buffer.allocUnsafe(head.length + rows.length * LONGEST_ACTION_BYTES);
    let at = head.copy(buffer);
    for (let index = 0; index < rows.length; index++) {
      const action = at;
      buffer[action] = TAG.action;
      buffer[action + 2] = TAG.index;
      const mutation = putVarint(buffer, action + 3, index);
      buffer[mutation] = TAG.mutation;
      // The server takes the row's key from its first cell.
      buffer[mutation + 2] = TAG.type;
      buffer[mutation + 3] = puts.areDeletes ? MUTATION.delete : MUTATION.put;
      buffer[mutation + 4] = TAG.durability;
      buffer[mutation + 5] = durability;
      buffer[mutation + 6] = TAG.cellCount;
      at = putVarint(buffer, mutation + 7, puts.cellCountOf(rows[index]!));
      buffer[mutation + 1] = at - mutation - 2;
      buffer[action + 1] = at - action - 2;
    }
    return buffer.subarray(0, at);
  });
  return Multi.encode({ regions });
}

/** The cells that follow the request. Rows that lie side by side are not copied. */
export function cellBlock(puts: Puts, shares: readonly Share[]): Buffer {
  const { bytes: cells } = puts;
  const { rows: first } = shares[0]!;
  if (shares.length === 1 && first.at(-1)! - first[0]! === first.length - 1) {
    return cells.subarray(puts.startOf(first[0]!), puts.startOf(first.at(-1)! + 1));
  }
  let length = 0;
  for (const { rows } of shares) for (const row of rows) length += puts.sizeOf(row);
  const block = Buffer.allocUnsafe(length);
  let at = 0;
  for (const { rows } of shares)
    for (const row of rows) at += cells.copy(block, at, puts.startOf(row), puts.startOf(row + 1));
  return block;
}

/** For each share, the first failure of the region or of one of its rows. */
export function multiFailures(response: Buffer, shares: readonly Share[]): (RemoteError | undefined)[] {
  const { regions } = Multi.decode(response);
  return shares.map(({ rows }, index) => failureIn(regions[index] ?? Buffer.alloc(0), rows.length));
}

function failureIn(outcome: Buffer, rows: number): RemoteError | undefined {
  let results = 0;
  let at = 0;
  for (; outcome[at] === TAG.result && outcome[at + 1]! <= PLAIN_RESULT_BYTES; at += 2 + outcome[at + 1]!) results++;
  const rest = new ProtobufReader(outcome.subarray(at)).fields();
  const others = (rest.get(TAG.result >> 3) ?? []).map((result) => ActionResult.decode(result as Buffer));
  const [ofRegion] = rest.get(TAG.failure >> 3) ?? [];
  const failure = ofRegion ? Failure.decode(ofRegion as Buffer) : others.find((result) => result.failure)?.failure;
  if (failure) return remoteError(failure);
  if (results + others.length !== rows)
    throw new Error(`HBase answered for ${results + others.length} of ${rows} rows`);
  return undefined;
}
