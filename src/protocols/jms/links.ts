/** What the JMS source and sink need of a broker, whichever protocol it speaks. */
import type { Clock } from '../../core/clock.ts';
import { formatAddress } from '../net/address.ts';
import type { ClientTls } from '../net/tls.ts';
import type { BrokerAddress } from './provider-url.ts';

/** How long a consumer that closes waits for the broker to store its last acknowledgements. */
export const GOODBYE_MS = 5000;
/** A consumer fetches no further ahead than this. */
export const PREFETCH_BYTES = 32 << 20;
export const LOGIN_REFUSED = 'it refused the login; check userName and the password';

export interface Destination {
  readonly type: 'queue' | 'topic';
  readonly name: string;
}

export interface LinkOptions {
  readonly broker: BrokerAddress;
  readonly tls: ClientTls | undefined;
  readonly userName: string | undefined;
  readonly password: string | undefined;
  readonly clientId: string;
  readonly destination: Destination;
  /** For connecting, and for each answer until the link is open. */
  readonly timeoutMs: number;
  readonly clock: Clock;
}

export interface ConsumerOptions extends LinkOptions {
  readonly selector: string | undefined;
  readonly durableName: string | undefined;
  /** The most messages that will be unacknowledged at a time. */
  readonly window: number;
  readonly maxMessageBytes: number;
  /** A message waits, where none did. */
  onArrival(): void;
  /** A message above `maxMessageBytes` was passed over, and will not be acknowledged. */
  onTooLarge(bytes: number): void;
}

export interface ProducerOptions extends LinkOptions {
  readonly kind: BodyKind;
  readonly isPersistent: boolean;
  /** The most messages that will be added between two calls of `confirm`. */
  readonly window: number;
  readonly maxMessageBytes: number;
  readonly hasJavaConsumers: boolean;
}

export type BodyKind = 'text' | 'bytes';
export type Properties<Value> = readonly (readonly [name: string, value: Value])[];

/** Java prints floats, doubles and integers differently, so a plain number is an integer. */
export type JmsValue =
  | null
  | boolean
  | number
  | bigint
  | string
  | Buffer
  | { readonly float: number }
  | { readonly double: number }
  | JmsValue[]
  | Map<string, JmsValue>;

/** Text is UTF-8, an object message has the bytes of its Java serialization, and a map or a stream has values. */
export type JmsMessage = { readonly properties: Properties<JmsValue> } & (
  | { readonly kind: BodyKind; readonly body: Buffer }
  | { readonly kind: 'values'; readonly body: JmsValue }
  | { readonly kind: 'unreadable'; readonly body: Buffer; readonly reason: string }
);

/** A connection for one destination. Whatever ends a part of it ends all, and it never reconnects. */
export interface Consumer {
  /** Rejects with the reason once the connection is gone. */
  readonly ended: Promise<never>;
  readonly waitingCount: number;
  /** The oldest of those that wait. */
  next(): JmsMessage;
  /** Ends a batch. What it returns acknowledges the messages that `next` has given since the batch before. */
  endBatch(): () => void;
  /** Waits a moment for the broker to confirm the acknowledgements. A durable subscription stays. */
  close(): Promise<void>;
  destroy(): void;
}

/** Sends one message with a body from `bytes`, or tells why it never can. `id` names it in what `confirm` returns. */
export type Send = (id: number, bytes: Buffer, start: number, end: number) => string | undefined;

export interface Producer {
  /** The result is good until the next `confirm`. */
  senderWith(properties: Properties<string>): Send;
  /** Resolves once the broker has all that was sent, except for the messages that it will never take, and why. */
  confirm(): Promise<ReadonlyMap<number, string>>;
  destroy(): void;
}

export const tooLarge = (limit: number): string => `the message would be larger than ${limit} bytes`;

export function brokerError({ host, port }: BrokerAddress, reason: string): Error {
  return new Error(`the broker at ${formatAddress(host, port)} cannot be used: ${reason}`);
}

/** Destroys a connection on which no link could be opened. */
export async function linkOn<Connection extends { destroy(): void }, Link>(
  connection: Connection,
  open: (connection: Connection) => Promise<Link>,
): Promise<Link> {
  try {
    return await open(connection);
  } catch (error) {
    connection.destroy();
    throw error;
  }
}
