/**
 * The DataNodes' data transfer protocol. A connection carries one operation, `version (2) | code (1) | delimited
 * request`, then a delimited reply, and then packets:
 *
 *     4 + checksums + data (4) | header length (2) | header | checksums | data
 */
import { byteLength } from '../../core/bytes.ts';
import { type Address, formatAddress } from '../net/address.ts';
import { bool, delimited, fixed32, fixed64, int, message, string, type ValueOf } from '../protobuf.ts';
import type { DigestLogin } from '../sasl/digest-md5.ts';
import { ChecksumScheme } from './checksums.ts';
import { type ByteStream, Link, type LinkOptions } from './link.ts';
import { BlockId, type DataNode, type LocatedBlock, Token } from './namenode-calls.ts';
import { authenticateTransfer } from './transfer-sasl.ts';

const TRANSFER_VERSION = 28;
const PACKET_PREFIX_BYTES = 6;
const STATUS_TEXTS: Record<number, string> = {
  2: 'it found a wrong checksum',
  4: 'it has the block already',
  5: 'it refused the block token',
  8: 'it is restarting',
};

export const SUCCESS = 0;

export const OperationHeader = message({
  target: [1, message({ block: [1, BlockId], token: [2, Token] })],
  client: [2, string],
});

const Reply = message({
  status: [1, int],
  firstBadAddress: [2, string],
  reading: [4, message({ checksums: [1, ChecksumScheme] })],
  text: [5, string],
});
type Reply = ValueOf<typeof Reply>;

const PacketHeader = message({
  offset: [1, fixed64],
  sequence: [2, fixed64],
  isLast: [3, bool],
  dataBytes: [4, fixed32],
  syncs: [5, bool],
});
export type PacketHeader = ValueOf<typeof PacketHeader>;

export interface TransferOptions extends LinkOptions {
  /** The name that holds our leases. */
  readonly client: string;
  addressOf(node: DataNode): Address;
  /** `undefined` where the DataNode expects no SASL handshake. */
  loginFor(node: DataNode, located: LocatedBlock): Promise<DigestLogin | undefined>;
}

export function nameOf({ id }: DataNode): string {
  return formatAddress(id.ip, id.port);
}

export class DataNodeError extends Error {
  override readonly name = 'DataNodeError';

  constructor(
    readonly node: DataNode,
    reason: string,
  ) {
    super(`the DataNode at ${nameOf(node)} failed: ${reason}`);
  }
}

export function statusText(status: number): string {
  return STATUS_TEXTS[status] ?? 'it reported an error or was not reached';
}

/** Starts an operation on one of a block's DataNodes, and returns once that has agreed to it. */
export async function startOperation(
  node: DataNode,
  located: LocatedBlock,
  operation: { code: number; request: Buffer },
  options: TransferOptions,
): Promise<{ link: Link; reply: Reply }> {
  const login = await options.loginFor(node, located);
  return Link.open(options.addressOf(node), options, async (link) => {
    if (login) await authenticateTransfer(link, login);
    await link.stream.write([Buffer.from([0, TRANSFER_VERSION, operation.code]), ...delimited(operation.request)]);
    const reply = Reply.decode(await link.stream.readDelimited());
    if (reply.status === SUCCESS) return { link, reply };
    const culprit = located.nodes.find((other) => nameOf(other) === reply.firstBadAddress) ?? node;
    throw new DataNodeError(culprit, reply.text.split('\n')[0] || statusText(reply.status));
  }).catch((error: Error) => {
    throw error instanceof DataNodeError ? error : new DataNodeError(node, error.message);
  });
}

export function packet(header: Omit<PacketHeader, 'dataBytes'>, checksums: Buffer, data: readonly Buffer[]): Buffer[] {
  const dataBytes = byteLength(data);
  const encoded = PacketHeader.encode({ ...header, dataBytes });
  const prefix = Buffer.allocUnsafe(PACKET_PREFIX_BYTES);
  prefix.writeUInt16BE(encoded.length, prefix.writeUInt32BE(4 + checksums.length + dataBytes));
  return [prefix, encoded, checksums, ...data];
}

export async function readPacket(
  stream: ByteStream,
): Promise<{ header: PacketHeader; checksums: Buffer; data: Buffer }> {
  const prefix = await stream.read(PACKET_PREFIX_BYTES);
  const header = PacketHeader.decode(await stream.read(prefix.readUInt16BE(4)));
  const checksums = await stream.read(prefix.readInt32BE() - 4 - header.dataBytes);
  return { header, checksums, data: await stream.read(header.dataBytes) };
}
