/**
 * Scribe's service:
 *
 *     struct LogEntry { 1: string category; 2: string message }
 *     ResultCode Log(1: list<LogEntry> messages)
 */
import { EventDecoder, type EventService, keepShapesOf } from './service.ts';
import { Type } from './types.ts';

class ScribeDecoder extends EventDecoder {
  protected readonly headersType = Type.BINARY;

  /** Both fields are optional. */
  protected lacks(): void {}

  protected readHeaders(): void {
    this.beginHeaders();
    this.addName('category');
    this.addText(this.reader.skipBinary());
    this.endHeaders();
  }
}

keepShapesOf(ScribeDecoder);

export const scribeService: EventService = { methods: new Map([['Log', 'appendBatch']]), Decoder: ScribeDecoder };
