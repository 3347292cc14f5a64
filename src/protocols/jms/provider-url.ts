/** The broker URLs of ActiveMQ's and Qpid's JMS clients. */

const AMQP_PORTS = { plain: 5672, tls: 5671 };
const OPENWIRE_PORT = 61_616;
const SCHEME = /^(?:tcp|ssl|amqps|(?:nio|amqp|auto)(?:\+nio)?(?:\+ssl)?)$/;
const INACTIVITY_MS = 30_000;
const EXPECTED =
  'expected tcp://host:61616 or ssl:// for OpenWire, amqp://host:5672 or amqps:// for AMQP 1.0, or failover:(URL,URL)';

export interface BrokerAddress {
  readonly host: string;
  readonly port: number;
  readonly isTls: boolean;
  readonly protocol: 'openwire' | 'amqp';
  /** How long an OpenWire connection may be silent. 0 is for ever. */
  readonly inactivityMs: number;
  readonly skipsHostCheck: boolean;
}

export interface ProviderUrl {
  readonly brokers: readonly BrokerAddress[];
  readonly userName: string | undefined;
  readonly password: string | undefined;
  readonly clientId: string | undefined;
}

/** Its errors quote nothing, since the URL may hold a password. */
export function parseProviderUrl(text: string): ProviderUrl {
  const [, enclosed, query] = /^failover:(?:\/\/)?\((.*)\)\/?(?:\?(.*))?$/is.exec(text) ?? [];
  const members = (enclosed ?? text.replace(/^failover:(?:\/\/)?/i, '')).split(/\s*,\s*(?=[\w+]+:\/\/)/);
  if (!members.every((member) => URL.canParse(member.trim()))) throw new Error(EXPECTED);
  const urls = members.map((member) => new URL(member.trim()));
  const outer = new URLSearchParams(query);
  const option = (name: string): string | undefined => optionIn([outer, ...urls.map((url) => url.searchParams)], name);
  return {
    brokers: urls.map((url) => brokerAt(url, outer)),
    userName: option('jms.username') ?? (decodeURIComponent(urls[0]!.username) || undefined),
    password: option('jms.password') ?? (decodeURIComponent(urls[0]!.password) || undefined),
    clientId: option('jms.clientid'),
  };
}

function brokerAt(url: URL, outer: URLSearchParams): BrokerAddress {
  const scheme = url.protocol.slice(0, -1);
  if (!SCHEME.test(scheme) || !url.hostname) throw new Error(EXPECTED);
  const isTls = /ssl|amqps/.test(scheme);
  const isAmqp = scheme.startsWith('amqp');
  const option = (name: string): string | undefined => optionIn([url.searchParams, outer], `(nested\\.)?${name}`);
  const verifies = option('(socket\\.|transport\\.)?verifyhost(name)?');
  const inactivity = option('wireFormat\\.maxInactivityDuration') ?? '';
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || (isAmqp ? AMQP_PORTS[isTls ? 'tls' : 'plain'] : OPENWIRE_PORT),
    isTls,
    protocol: isAmqp ? 'amqp' : 'openwire',
    inactivityMs: /^\d{1,9}$/.test(inactivity) ? Number(inactivity) : INACTIVITY_MS,
    skipsHostCheck: verifies?.toLowerCase() === 'false',
  };
}

function optionIn(queries: readonly URLSearchParams[], name: string): string | undefined {
  const pattern = new RegExp(`^${name}$`, 'i');
  return queries.flatMap((query) => [...query]).find(([key]) => pattern.test(key))?.[1];
}
