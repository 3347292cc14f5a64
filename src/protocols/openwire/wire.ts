import type { Duplex } from 'node:stream';
import { type Deferred, deferred } from '../../core/async.ts';
import type { Cancel } from '../../core/clock.ts';
import { messageOf, StoppedError } from '../../core/errors.ts';
import { brokerError, type LinkOptions } from '../jms/links.ts';
import { LengthFrames } from '../net/length-frames.ts';
import { NAMES, type Name, OLDEST_VERSION, STRUCTURES, VERSION } from './commands.ts';
import { DataWriter, FieldReader, MAGIC, type ValuesOf } from './marshal.ts';
import { marshalPairs, PrimitiveReader } from './primitives.ts';

/** For all that a broker sends but messages. */
const MOST_COMMAND_BYTES = 1 << 16;
/** How an AMQP port's first bytes read as a length. */
const AMQP_GREETING = Buffer.from('AMQP').readInt32BE();
const NOT_OPENWIRE = 'it does not speak OpenWire';
const AMQP_ADVICE = 'write amqp:// or amqps:// in providerURL';
/** Signs of life that are sent in the time for which a connection may be silent. A broker gets twice that time. */
const BEATS = 3;

const greeting = new FieldReader(STRUCTURES.WireFormatInfo[1]);
const response = new FieldReader(STRUCTURES.Response[1]);
const refusal = new FieldReader(STRUCTURES.ExceptionResponse[1]);
const connectionError = new FieldReader(STRUCTURES.ConnectionError[1]);

export interface Terms {
  readonly version: number;
  readonly maxFrameBytes: number;
}

export interface Listener {
  onDispatch(frame: Buffer): void;
  onTooLarge(bytes: number): void;
}

/** The frames of one connection: the greetings, requests and their answers, and signs of life. */
export class Wire {
  readonly #ended = deferred<never>();
  /** Rejects with the reason once the connection is gone. */
  readonly ended = this.#ended.promise;
  readonly #terms = deferred<Terms>();
  /** What the greetings have settled. Nothing may be sent before. */
  readonly terms = this.#terms.promise;
  readonly #frames = new LengthFrames(MOST_COMMAND_BYTES, (bytes) => this.#onTooLarge(bytes));
  readonly #requests = new Map<number, Deferred<void>>();
  #listener: Listener | undefined;
  #isGreeted = false;
  #requestCount = 0;
  #silentBeats = 0;
  #cancelBeat: Cancel | undefined;
  #failure: Error | undefined;

  constructor(
    readonly stream: Duplex,
    private readonly options: LinkOptions,
  ) {
    const onFrame = (frame: Buffer): void => this.#onFrame(frame);
    stream.on('data', (chunk: Buffer) => {
      this.#silentBeats = 0;
      try {
        this.#frames.push(chunk, onFrame);
      } catch (error) {
        this.fail(messageOf(error));
      }
    });
    const onBreak = (reason: string): void =>
      this.fail(this.#isGreeted ? reason : `${reason}. If it is an AMQP port, ${AMQP_ADVICE}`);
    stream.on('error', (error) => onBreak(error.message)).on('close', () => onBreak('the connection was closed'));
    // Every option that is not named is off: the tight encoding, the cache and stack traces.
    const { inactivityMs } = options.broker;
    const properties = marshalPairs([
      ['TcpNoDelayEnabled', true],
      ['MaxInactivityDuration', inactivityMs],
      ['MaxInactivityDurationInitalDelay', inactivityMs],
      ['ProviderName', 'Millrace'],
    ]);
    this.send('WireFormatInfo', { version: VERSION, properties });
  }

  listen(maxFrameBytes: number, listener: Listener): void {
    this.#frames.maxBytes = maxFrameBytes;
    this.#listener = listener;
  }

  send<N extends Name>(name: N, values: ValuesOf<N>): void {
    this.stream.write(new DataWriter().frame(name, values).finish());
  }

  /** Sends what `output` holds, and then the command. Resolves once the broker has carried that out. */
  request<N extends Name>(name: N, values: ValuesOf<N>, output = new DataWriter()): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    const commandId = ++this.#requestCount | 0;
    this.stream.write(output.frame(name, { ...values, commandId, responseRequired: true }).finish());
    const answer = deferred();
    this.#requests.set(commandId, answer);
    return answer.promise;
  }

  fail(reason: string): void {
    this.destroy(brokerError(this.options.broker, reason));
  }

  destroy(error: Error = new StoppedError()): void {
    this.#failure ??= error;
    for (const waiter of [this.#ended, this.#terms, ...this.#requests.values()]) waiter.reject(this.#failure);
    this.#cancelBeat?.();
    this.stream.destroy();
  }

  #onFrame(frame: Buffer): void {
    const name = NAMES[frame[0]!];
    if (!this.#isGreeted) this.#onGreeting(frame);
    else if (name === 'MessageDispatch') this.#listener?.onDispatch(frame);
    else if (name === 'Response') this.#answerTo(response.locate(frame).int('correlationId'))?.resolve();
    else if (name === 'ExceptionResponse') {
      const answer = this.#answerTo(refusal.locate(frame).int('correlationId'));
      answer?.reject(brokerError(this.options.broker, refusal.error('exception')));
    } else if (name === 'ConnectionError') throw new Error(connectionError.locate(frame).error('exception'));
    else if (name === 'ShutdownInfo') throw new Error('it is shutting down');
  }

  #answerTo(commandId: number): Deferred<void> | undefined {
    const answer = this.#requests.get(commandId);
    this.#requests.delete(commandId);
    return answer;
  }

  #onGreeting(frame: Buffer): void {
    if (frame.indexOf(MAGIC) !== 1) throw new Error(NOT_OPENWIRE);
    const version = Math.min(VERSION, greeting.locate(frame).int('version'));
    if (version < OLDEST_VERSION)
      throw new Error(`it speaks OpenWire ${version}, and ${OLDEST_VERSION} or later is needed`);
    const theirs = new Map(new PrimitiveReader(greeting.bytes('properties') ?? Buffer.alloc(4)).pairs());
    this.#isGreeted = true;
    this.#terms.resolve({ version, maxFrameBytes: Number(theirs.get('MaxFrameSize') ?? Number.POSITIVE_INFINITY) });
    const inactivityMs = Math.min(this.options.broker.inactivityMs, Number(theirs.get('MaxInactivityDuration') ?? 0));
    if (inactivityMs > 0) this.#beat(inactivityMs);
  }

  #onTooLarge(bytes: number): void {
    if (this.#listener) this.#listener.onTooLarge(bytes);
    else throw new Error(bytes === AMQP_GREETING ? `it speaks AMQP, so ${AMQP_ADVICE}` : NOT_OPENWIRE);
  }

  #beat(inactivityMs: number): void {
    this.#cancelBeat = this.options.clock.after(inactivityMs / BEATS, () => {
      this.#beat(inactivityMs);
      if (!this.stream.isPaused() && ++this.#silentBeats > 2 * BEATS)
        this.fail(`it has been silent for ${2 * inactivityMs} ms`);
      else if (this.stream.writableLength === 0) this.send('KeepAliveInfo', {});
    });
  }
}
