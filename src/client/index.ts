/// <reference types="node" preserve="true" />
export type { Event } from './appender.ts';
export type { CheckpointStore } from './checkpoints.ts';
export { type Client, createClient } from './client.ts';
export { type Change, type ConsumerOptions, consume, type Page, RelayRefusal } from './consumer.ts';
export type { ClientOptions, TlsOptions } from './options.ts';
