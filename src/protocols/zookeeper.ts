/** Just enough of ZooKeeper's protocol to read and list nodes. Every message is a frame with its length in front. */
import { byteLength, int32 } from '../core/bytes.ts';
import { messageOf } from '../core/errors.ts';
import { Link, type LinkOptions } from './hadoop/link.ts';
import { type Address, formatAddress } from './net/address.ts';

const GET_DATA = 4;
const GET_CHILDREN = 8;
const CLOSE_SESSION = -11;
const NO_NODE = -101;
const NOT_ALLOWED = [-102, -124];
/** Of a reply, after the request's id (4) and a transaction id (8). */
const STATUS_AT = 12;
const RESULT_AT = 16;
/** A member that is gone must leave time for the others. */
const LONGEST_WAIT_MS = 10_000;

const frame = (...parts: Buffer[]): Buffer[] => [int32(byteLength(parts)), ...parts];

/** The content of a node, from the first member that answers, or `undefined` if there is no such node. */
export async function readNode(
  quorum: readonly Address[],
  path: string,
  options: LinkOptions,
): Promise<Buffer | undefined> {
  const result = await askAny(quorum, GET_DATA, path, options);
  return result && sizedAt(result, 0);
}

/** The names of a node's children. One that is not there has none. */
export async function listNode(quorum: readonly Address[], path: string, options: LinkOptions): Promise<string[]> {
  const result = await askAny(quorum, GET_CHILDREN, path, options);
  const names: string[] = [];
  for (let at = 4; result && names.length < result.readInt32BE(0); ) {
    const name = sizedAt(result, at);
    names.push(name.toString());
    at += 4 + name.length;
  }
  return names;
}

const sizedAt = (bytes: Buffer, at: number): Buffer =>
  bytes.subarray(at + 4, at + 4 + Math.max(0, bytes.readInt32BE(at)));

async function askAny(
  quorum: readonly Address[],
  operation: number,
  path: string,
  options: LinkOptions,
): Promise<Buffer | undefined> {
  const timeoutMs = Math.min(options.timeoutMs, LONGEST_WAIT_MS);
  const failures: string[] = [];
  for (const member of quorum) {
    try {
      return await Link.open(member, { ...options, timeoutMs }, (link) => ask(link, operation, path, timeoutMs));
    } catch (error) {
      options.signal.throwIfAborted();
      const [name, why] = [formatAddress(member.host, member.port), messageOf(error)];
      failures.push(why.includes(name) ? why : `${name}: ${why}`);
    }
  }
  throw new Error(`cannot ask ZooKeeper for ${path}: ${failures.join('; ')}`);
}

async function ask(link: Link, operation: number, path: string, timeoutMs: number): Promise<Buffer | undefined> {
  const { stream } = link;
  // A new session: version and last transaction (12) | timeout | session id (8) | password.
  await stream.write(frame(Buffer.alloc(12), int32(timeoutMs), Buffer.alloc(8), int32(16), Buffer.alloc(16)));
  await stream.readFrame();
  const noWatch = Buffer.of(0);
  await stream.write(frame(int32(1), int32(operation), ...frame(Buffer.from(path)), noWatch));
  const reply = await stream.readFrame();
  await stream.write(frame(int32(2), int32(CLOSE_SESSION)));
  await stream.readFrame().catch(() => {});
  link.close();
  const status = reply.readInt32BE(STATUS_AT);
  if (status === NO_NODE) return undefined;
  if (NOT_ALLOWED.includes(status)) throw new Error(`it does not let anonymous clients read ${path}`);
  if (status !== 0) throw new Error(`reading ${path} failed with the code ${status}`);
  return reply.subarray(RESULT_AT);
}
