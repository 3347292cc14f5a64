/// <reference types="node" preserve="true" />
export type { Event } from '../client/appender.ts';
export type { LogEntry, LogLevel } from '../core/log.ts';
export { EmbeddedAgent } from './embedded-agent.ts';
export type { EmbeddedProperties } from './properties.ts';
export { type AgentOptions, ConfigError, type RunningAgent, startAgent } from './start.ts';
