import type { Review } from '../declaration.ts';
import { integer, type Settings } from '../property.ts';
import { reviewServerTls, serverTlsProperties } from './tls.ts';

/** What every TCP source has besides its address, whose property names differ. */
export const listenerProperties = {
  'max-connections': integer(1).default(10_000).describe('Further clients are refused while this many are connected.'),
  'max-buffered-bytes': integer(1)
    .default(32 << 20)
    .describe('Memory for the unfinished messages of all clients together. Large messages wait while it is spent.'),
  'handshake-timeout': integer(1).default(20_000).describe('Milliseconds in which a client must finish its handshake.'),
  ...serverTlsProperties,
};

export type ListenerSettings = Settings<typeof listenerProperties>;

/** What every UDP source has besides its address. */
export const datagramProperties = {
  'max-buffered-bytes': integer(1)
    .default(32 << 20)
    .describe('Memory for datagrams that wait for a full channel. Further ones are dropped and counted.'),
  'receive-buffer-bytes': integer(1, 1 << 30)
    .default(8 << 20)
    .describe("The socket's buffer, which takes up bursts. Linux grants no more than `net.core.rmem_max`."),
};

export type DatagramSettings = Settings<typeof datagramProperties>;

export interface ListenAddress {
  /** Every address of the machine if there is none. */
  readonly host: string | undefined;
  readonly ports: readonly number[];
}

/** Claims the ports, which `property` names, and checks the TLS settings. */
export function reviewListener(settings: ListenerSettings, review: Review, at: ListenAddress, property = 'port'): void {
  claimPorts(review, property, 'port', at);
  reviewServerTls(settings, review);
}

export function claimPorts(review: Review, property: string, kind: 'port' | 'UDP port', at: ListenAddress): void {
  const host = at.host?.toLowerCase() === 'localhost' ? '127.0.0.1' : (at.host ?? '0.0.0.0');
  for (const port of at.ports) if (port !== 0) review.claim(property, `${kind} ${host}:${port}`);
}
