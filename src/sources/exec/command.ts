import type { Readable } from 'node:stream';
import { mayGoUnheard } from '../../core/async.ts';
import { type Cancel, sleep } from '../../core/clock.ts';
import { hasCode } from '../../core/errors.ts';
import { emitBuffered } from '../../engine/shared/emit-framed.ts';
import { type Source, type SourceContext, STABLE_MS } from '../../engine/source.ts';
import { type Framed, LineFramer } from '../../formats/lines/framer.ts';
import { type Buffered, LineBuffer } from '../../formats/lines/line-buffer.ts';
import type { ExecSettings } from '../exec.ts';
import { ProcessGroup } from './process-group.ts';

const LONGEST_LOGGED_LINE = 4096;
/** How long an ended group's pipes stay open. A process that left the group could hold them for ever. */
const LINGER_MS = 250;

/** Runs the command. While the channels are full its pipe is not read, so the command waits and nothing is lost. */
export class CommandSource implements Source {
  #isEmitting = false;
  /** After a failure, the source is unhealthy until a run succeeds or lasts. */
  #unhealthyUntilMs = 0;

  constructor(
    private readonly settings: ExecSettings,
    private readonly framer: LineFramer,
    private readonly context: SourceContext,
  ) {
    context.counters.gauge('Unhealthy', () => Number(context.clock.now() < this.#unhealthyUntilMs));
  }

  async run(stopping: AbortSignal): Promise<void> {
    const { restart, restartThrottle } = this.settings;
    while (!stopping.aborted) {
      await this.#runOnce(stopping);
      if (!restart) return;
      await sleep(this.context.clock, restartThrottle, stopping);
    }
  }

  /** The counters outlive a reload, after which the source may run no command. */
  async close(): Promise<void> {
    this.#unhealthyUntilMs = 0;
  }

  async #runOnce(stopping: AbortSignal): Promise<void> {
    const { command, shell, restart, restartThrottle } = this.settings;
    this.#unhealthyUntilMs = Math.min(this.#unhealthyUntilMs, this.context.clock.now() + STABLE_MS);
    const group = new ProcessGroup(shell ? [...shell, command] : command.trim().split(/\s+/), this.context);
    const stop = () => this.#stop(group);
    stopping.addEventListener('abort', stop);
    const hasComplained = mayGoUnheard(this.#readErrors(group.stderr));
    try {
      await this.#readOutput(group.stdout);
      await group.outcome;
    } finally {
      stopping.removeEventListener('abort', stop);
      await stop();
    }
    if (stopping.aborted) return;
    const { isSuccess, told } = await group.outcome;
    this.#unhealthyUntilMs = isSuccess ? 0 : Number.POSITIVE_INFINITY;
    const next = restart ? `it is run again in ${restartThrottle} ms` : 'it is not run again, since restart is false';
    const hint = (await hasComplained) && !this.settings.logStdErr ? ' (logStdErr = true shows its errors)' : '';
    if (isSuccess) this.context.log.info(`${told}; ${next}`);
    else this.context.log.error(`${told}${hint}; ${next}`);
  }

  async #stop(group: ProcessGroup): Promise<void> {
    await group.end();
    const pipes = [group.stdout, group.stderr];
    if (pipes.every((pipe) => pipe.destroyed)) return;
    do await sleep(this.context.clock, LINGER_MS);
    while (this.#isEmitting);
    for (const pipe of pipes) pipe.destroy();
  }

  async #readOutput(stdout: Readable): Promise<void> {
    const lines = new LineBuffer(this.framer);
    const emit = (framed: Buffered | undefined) => framed && emitBuffered(this.context, framed);
    let cancelFlush: Cancel | undefined;
    try {
      for await (const chunk of chunksOf(stdout)) {
        cancelFlush?.();
        this.#isEmitting = true;
        await emit(lines.push(chunk));
        this.#isEmitting = false;
        if (!this.framer.joinsLines) continue;
        cancelFlush = this.context.clock.after(this.settings['multiline.flushTimeout'], () => emit(lines.flush()));
      }
    } finally {
      cancelFlush?.();
      this.#isEmitting = false;
    }
    await emit(lines.end());
  }

  /** Resolves to whether there were any. */
  async #readErrors(stderr: Readable): Promise<boolean> {
    const lines = new LineBuffer(new LineFramer({ maxBytes: LONGEST_LOGGED_LINE }));
    const log = (framed: Framed | undefined): void => {
      for (let row = 0; framed && row < framed.batch.count; row++) {
        this.context.log.info(`standard error: ${framed.batch.body(row)}`);
      }
    };
    let hasAny = false;
    for await (const chunk of chunksOf(stderr)) {
      hasAny = true;
      if (this.settings.logStdErr) log(lines.push(chunk));
    }
    log(lines.end());
    return hasAny;
  }
}

/** A pipe that we close ourselves has simply ended. */
async function* chunksOf(pipe: Readable): AsyncGenerator<Buffer> {
  try {
    yield* pipe;
  } catch (error) {
    if (!hasCode(error, 'ERR_STREAM_PREMATURE_CLOSE')) throw error;
  }
}
