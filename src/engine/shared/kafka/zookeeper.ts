import type { ZooKeeperAddress } from '../../../config/shared/addresses.ts';
import type { Clock } from '../../../core/clock.ts';
import type { Address } from '../../../protocols/net/address.ts';
import { listNode, readNode } from '../../../protocols/zookeeper.ts';

const TIMEOUT_MS = 10_000;
const ENDPOINT = /^(\w+):\/\/\[?(.*?)\]?:(\d+)$/;

/** What a broker says of itself in `/brokers/ids/<id>`. */
interface Registration {
  readonly endpoints?: readonly string[];
  readonly listener_security_protocol_map?: Readonly<Record<string, string>>;
}

/** The brokers' listeners for a security protocol, for a config of Flume 1.6, which names only their ZooKeeper. */
export async function brokersIn(
  { quorum, root }: ZooKeeperAddress,
  protocol: string,
  clock: Clock,
): Promise<Address[]> {
  const options = { clock, timeoutMs: TIMEOUT_MS, signal: new AbortController().signal };
  const folder = `${root}/brokers/ids`;
  const brokers: Address[] = [];
  for (const id of await listNode(quorum, folder, options)) {
    const node = await readNode(quorum, `${folder}/${id}`, options);
    const { endpoints = [], listener_security_protocol_map: protocols }: Registration = JSON.parse(`${node ?? '{}'}`);
    for (const endpoint of endpoints) {
      const [, listener = '', host, port] = ENDPOINT.exec(endpoint) ?? [];
      if (host && (protocols?.[listener] ?? listener) === protocol) brokers.push({ host, port: Number(port) });
    }
  }
  if (brokers.length > 0) return brokers;
  throw new Error(`ZooKeeper has no ${protocol} broker in ${folder}: set kafka.bootstrap.servers`);
}
