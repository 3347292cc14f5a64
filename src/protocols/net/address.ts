import type { LookupAddress } from 'node:dns';
import { lookup, lookupService } from 'node:dns/promises';
import type { Clock } from '../../core/clock.ts';
import { FatalError, hasCode, messageOf } from '../../core/errors.ts';

/** A peer that vanished is noticed this long after its last packet, plus the system's probes. */
export const KEEP_ALIVE_MS = 60_000;

export interface Address {
  readonly host: string;
  readonly port: number;
}

export function formatAddress(host: string | undefined, port: number | undefined): string {
  return `${host?.includes(':') ? `[${host}]` : (host ?? '*')}:${port}`;
}

/** A socket that takes both families reports IPv4 peers as `::ffff:192.0.2.1`. */
export function plainAddress(address = ''): string {
  return address.startsWith('::ffff:') && address.includes('.') ? address.slice('::ffff:'.length) : address;
}

/** The address to bind for a name. As in Java, IPv4 comes first: clients of `localhost` expect 127.0.0.1. */
export async function addressToBind(host: string): Promise<LookupAddress> {
  const found = await lookup(host, { all: true });
  return found.find(({ family }) => family === 4) ?? found[0]!;
}

/** Says why an address could not be bound, and what to do about it. */
export function bindError(error: unknown, host: string | undefined, port: number): Error {
  const failed = `cannot listen on ${formatAddress(host, port)}`;
  const fatal = (reason: string): Error => new FatalError(`${failed}: ${reason}`, { cause: error });
  if (hasCode(error, 'EADDRINUSE')) return fatal('the port is in use; stop what holds it, or choose another');
  if (hasCode(error, 'EACCES')) return fatal('this user may not use the port; choose one above 1023');
  if (hasCode(error, 'EADDRNOTAVAIL')) return fatal('this machine has no such address; use one of its own, or 0.0.0.0');
  if (hasCode(error, 'ENOTFOUND')) return fatal('the host name is unknown');
  return new Error(`${failed}: ${messageOf(error)}`, { cause: error });
}

const MOST_NAMES = 4096;
const NAME_LIFE_MS = 300_000;

/** Reverse look-ups, remembered for a while. As in Java, an address that has no name stands for itself. */
export class HostNames {
  readonly #known = new Map<string, { name: Promise<string>; until: number }>();

  constructor(private readonly clock: Clock) {}

  of(address: string): Promise<string> {
    const now = this.clock.now();
    const known = this.#known.get(address);
    if (known && known.until > now) return known.name;
    if (this.#known.size >= MOST_NAMES) this.#known.clear();
    const name = lookupService(address, 0).then(
      ({ hostname }) => hostname,
      () => address,
    );
    this.#known.set(address, { name, until: now + NAME_LIFE_MS });
    return name;
  }
}
