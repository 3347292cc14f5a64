import type { Batch } from '../../core/batch.ts';
import { CopiedBodies, MovedBodies } from './bodies.ts';
import { applyCustomFormat, type CustomFormat } from './custom-format.ts';
import type { Messages } from './framer.ts';
import { HeaderColumns } from './header-columns.ts';
import type { KeptFields } from './kept-fields.ts';
import { NUMBERS, SyslogParser } from './parser.ts';
import type { SyslogTimes } from './times.ts';

export interface SyslogFormat {
  /** Flume has two parsers, which name headers differently and disagree on what is invalid. */
  readonly dialect: 'single port' | 'multiport';
  readonly kept: KeptFields;
  readonly times: SyslogTimes;
  readonly custom: CustomFormat | undefined;
}

/** Makes events of the messages of one stream. The pieces of a message that was cut all get its headers. */
export class SyslogDecoder {
  readonly #parser: SyslogParser;
  readonly #isMultiport: boolean;
  #isInsideMessage = false;
  #isKnown = false;
  /** How many messages of the last batch are marked `Invalid`. */
  invalid = 0;

  constructor(private readonly format: SyslogFormat) {
    this.#isMultiport = format.dialect === 'multiport';
    this.#parser = new SyslogParser(format.times, this.#isMultiport);
  }

  /** Uses the messages up. The caller releases the batch's block. */
  decode(messages: Messages): Batch {
    const { bytes, count, starts, ends, cut } = messages;
    const bodies = this.format.custom ? new CopiedBodies(messages) : new MovedBodies(messages);
    const columns = new HeaderColumns(count);
    const now = String(this.format.times.now());
    this.invalid = 0;
    for (let row = 0; row < count; row++) {
      const isCut = cut.size > 0 && cut.has(row);
      if (this.#isInsideMessage) bodies.append(starts[row]!, ends[row]!);
      else this.#read(bytes, starts[row]!, ends[row]!, bodies);
      bodies.endEvent();
      this.#note(columns, row, isCut, now);
      this.#isInsideMessage = isCut;
    }
    messages.release();
    return bodies.finish(columns.named(this.#isMultiport));
  }

  #read(bytes: Buffer, start: number, end: number, bodies: MovedBodies | CopiedBodies): void {
    const parser = this.#parser;
    const { kept, custom } = this.format;
    this.#isKnown = parser.parse(bytes, start, end);
    const body = custom && parser.priority >= 0 && applyCustomFormat(custom, bytes.subarray(start, end), kept, parser);
    if (body) {
      (bodies as CopiedBodies).parts.push(body);
    } else if (!this.#isKnown || kept.all || parser.bodyStart === end) {
      bodies.append(start, end);
    } else {
      if (kept.priority) bodies.append(start, parser.priorityEnd);
      if (kept.version && parser.version) bodies.append(parser.priorityEnd, parser.timeStart);
      if (kept.timestamp) bodies.append(parser.timeStart, parser.hostStart);
      bodies.append(kept.hostname ? parser.hostStart : parser.bodyStart, end);
    }
  }

  #note(columns: HeaderColumns, row: number, isCut: boolean, now: string): void {
    const { priority, priorityText, version, timestamp, host } = this.#parser;
    const isMultiport = this.#isMultiport;
    const isValid = isMultiport ? this.#isKnown : priority >= 0;
    const fallback = isMultiport ? undefined : '0';
    if (!isValid && !this.#isInsideMessage) this.invalid++;
    columns.facility.set(row, isValid ? NUMBERS[priority >> 3] : fallback);
    columns.severity.set(row, isValid ? NUMBERS[priority & 7] : fallback);
    columns.priority.set(row, priorityText);
    columns.version.set(row, version);
    columns.timestamp.set(row, isMultiport && isValid ? (timestamp ?? now) : timestamp);
    columns.host.set(row, !isMultiport && host === '-' ? undefined : host);
    columns.status.set(row, isValid ? (isCut || this.#isInsideMessage ? 'Incomplete' : undefined) : 'Invalid');
    columns.continued.set(row, isCut ? 'true' : undefined);
  }
}
