import type { Address } from '../../protocols/net/address.ts';

export interface ZooKeeperAddress {
  readonly quorum: readonly Address[];
  readonly root: string;
}

const ZOOKEEPER_PORT = 2181;

/** `host:port`, with an IPv6 address in brackets. There is no result if the text is no address. */
export function addressOf(text: string, defaultPort?: number): Address | undefined {
  const [, inBrackets, plain, port = defaultPort] = /^(?:\[([\w:.%]+)\]|([\w.-]+))(?::(\d{1,5}))?$/.exec(text) ?? [];
  const host = inBrackets ?? plain;
  return host && Number(port) <= 65_535 ? { host, port: Number(port) } : undefined;
}

/** ZooKeeper's connect string, such as `one:2181,two/root`. There is no result if the text is none. */
export function zooKeeperAddressOf(text: string): ZooKeeperAddress | undefined {
  const [, hosts = '', root = ''] = /^([^/]*)(.*?)\/*$/.exec(text) ?? [];
  const members = hosts.split(/[\s,;]+/).filter(Boolean);
  const quorum = members.flatMap((member) => addressOf(member, ZOOKEEPER_PORT) ?? []);
  return quorum.length > 0 && quorum.length === members.length ? { quorum, root } : undefined;
}
