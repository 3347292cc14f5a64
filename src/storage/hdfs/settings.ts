import { CHECKSUM_TYPES, type ChecksumScheme } from '../../protocols/hadoop/checksums.ts';
import type { RpcSecurity } from '../../protocols/hadoop/rpc-sasl.ts';
import type { KerberosIdentity } from '../../protocols/kerberos/login.ts';
import type { Address } from '../../protocols/net/address.ts';
import { PROTECTIONS, type Protection } from '../../protocols/sasl/mechanism.ts';
import type { HadoopConfiguration } from '../hadoop/configuration.ts';

const DEFAULT_PORT = 8020;

/** What the site files say about writing and reading. As in Hadoop, these are the client's to choose. */
export interface ClientSettings {
  readonly replication: number;
  readonly blockBytes: number;
  readonly umask: number;
  readonly checksums: ChecksumScheme;
  readonly heartbeatMs: number;
  readonly usesHostNames: boolean;
  /** `undefined` if the DataNodes of a secure cluster expect no SASL. */
  readonly transferProtections: readonly Protection[] | undefined;
}

export function clientSettings(configuration: HadoopConfiguration): ClientSettings {
  const protections = protectionsOf(configuration, 'dfs.data.transfer.protection');
  const isUnprotected = configuration.flag('ignore.secure.ports.for.testing', false);
  const settings = {
    replication: configuration.size('dfs.replication') ?? 3,
    blockBytes: configuration.size('dfs.blocksize') ?? configuration.size('dfs.block.size') ?? 128 << 20,
    umask: umaskOf(configuration),
    checksums: checksumsOf(configuration),
    heartbeatMs: (configuration.size('dfs.client.socket-timeout') || 60_000) / 3,
    usesHostNames: configuration.flag('dfs.client.use.datanode.hostname', false),
    transferProtections: protections ?? (isUnprotected ? undefined : PROTECTIONS),
  };
  if (settings.blockBytes === 0 || settings.blockBytes % settings.checksums.chunkBytes !== 0) {
    throw new Error("Hadoop's setting dfs.blocksize must be a multiple of dfs.bytes-per-checksum");
  }
  return settings;
}

/** The NameNodes of a name service, or the one at a host and port. */
export function nameNodesOf(authority: string, configuration: HadoopConfiguration): Address[] {
  const address = parseAddress(authority);
  const members = configuration.nameNodeAddresses(address.host, 'rpc');
  return members.length > 0 ? members.map(parseAddress) : [address];
}

export function rpcSecurity(identity: KerberosIdentity, configuration: HadoopConfiguration): RpcSecurity {
  const pattern = configuration.text('dfs.namenode.kerberos.principal.pattern');
  return {
    identity,
    protections: protectionsOf(configuration, 'hadoop.rpc.protection') ?? PROTECTIONS,
    serverPrincipal: configuration.text('dfs.namenode.kerberos.principal'),
    serverPattern: pattern === undefined ? undefined : globPattern(pattern),
    allowsSimple: configuration.flag('ipc.client.fallback-to-simple-auth-allowed', false),
  };
}

function parseAddress(text: string): Address {
  const [, host, port] = /^(?:.*[@/])?\[?(.*?)\]?(?::(\d*))?$/.exec(text)!;
  return { host: host!, port: Number(port || DEFAULT_PORT) };
}

/** Here `*` matches a `/` too. */
function globPattern(glob: string): RegExp {
  const meanings: Record<string, string> = { '*': '.*', '?': '.', '{': '(?:', ',': '|', '}': ')' };
  return new RegExp(`^(?:${glob.replace(/[*?{,}.+^$()|]/g, (sign) => meanings[sign] ?? `\\${sign}`)})$`);
}

function oneOf<Choice extends string>(name: string, text: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((candidate) => candidate.toLowerCase() === text.toLowerCase());
  if (choice === undefined) throw new Error(`Hadoop's setting ${name} is "${text}", not one of ${choices.join(', ')}`);
  return choice;
}

export function protectionsOf(configuration: HadoopConfiguration, name: string): Protection[] | undefined {
  const listed = configuration.list(name);
  return listed.length > 0 ? listed.map((text) => oneOf(name, text, PROTECTIONS)) : undefined;
}

function checksumsOf(configuration: HadoopConfiguration): ChecksumScheme {
  const type = oneOf('dfs.checksum.type', configuration.text('dfs.checksum.type') ?? 'CRC32C', CHECKSUM_TYPES);
  return { type: CHECKSUM_TYPES.indexOf(type), chunkBytes: configuration.size('dfs.bytes-per-checksum') ?? 512 };
}

/** Octal, or what it allows: `u=rwx,g=rx,o=`. */
function umaskOf(configuration: HadoopConfiguration): number {
  const text = configuration.text('fs.permissions.umask-mode') ?? '022';
  if (/^[0-7]{1,4}$/.test(text)) return Number.parseInt(text, 8);
  const bits = (letters: string, values: Record<string, number>): number =>
    [...letters].reduce((sum, letter) => sum | (values[letter] ?? 0), 0);
  return text.split(',').reduce((umask, clause) => {
    const [, whose, rights] = /^\s*([ugoa]*)=([rwx-]*)\s*$/.exec(clause) ?? [];
    if (rights === undefined) throw new Error(`Hadoop's setting fs.permissions.umask-mode is not a umask: "${text}"`);
    const classes = bits(whose || 'a', { u: 0o700, g: 0o070, o: 0o007, a: 0o777 });
    return (umask | classes) & ~(classes & bits(rights, { r: 0o444, w: 0o222, x: 0o111 }));
  }, 0o777);
}
