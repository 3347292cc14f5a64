import type { Address } from '../net/address.ts';

const MEMBER = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d+))?$/i;
const TABLE_NAME = /^(?:([\p{L}\p{N}_]+):)?([\p{L}\p{N}_][\p{L}\p{N}_.-]*)$/u;

export interface TableName {
  readonly namespace: string;
  readonly qualifier: string;
  /** As HBase writes it: without the default namespace. */
  readonly text: string;
}

export function tableNamed(name: string): TableName {
  const [, namespace = 'default', qualifier] = TABLE_NAME.exec(name) ?? [];
  if (!qualifier) throw new Error('expected table or namespace:table, in letters, digits, "_", "-" and "."');
  return { namespace, qualifier, text: namespace === 'default' ? qualifier : name };
}

/** ZooKeeper's members, each a `host` or a `host:port`. A port that is given once, at the end, is that of all. */
export function parseQuorum(text: string, defaultPort = 2181): Address[] {
  const members = text
    .split(/[,\s]+/)
    .filter(Boolean)
    .map((member) => MEMBER.exec(member));
  const lastPort = members.at(-1)?.[3] ?? defaultPort;
  const quorum = members.map((parts) => ({
    host: parts?.[1] ?? parts?.[2] ?? '',
    port: Number(parts?.[3] ?? lastPort),
  }));
  if (quorum.length > 0 && quorum.every(({ host, port }) => host && port > 0 && port < 65_536)) return quorum;
  throw new Error("expected ZooKeeper's quorum as host:port,host:port");
}
