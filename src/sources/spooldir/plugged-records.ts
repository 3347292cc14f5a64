import type { Plugged } from '../../config/property.ts';
import type { Batch } from '../../core/batch.ts';
import { codedError, messageOf } from '../../core/errors.ts';
import { batchOf, copyOf, type EventInput } from '../../core/event.ts';
import { type ComponentContext, create } from '../../engine/component.ts';
import type { DeserializerComponent, SpooledFile } from '../../engine/plugin/parts.ts';
import { readBytes } from '../../formats/input.ts';
import type { SpoolFile } from './file.ts';

const CHUNK_BYTES = 1 << 20;
const BATCH_EVENTS = 4096;

/** The events that a deserializer plug-in makes of a file, but for the first `skipped`. */
export async function pluggedRecords(plugged: Plugged, context: ComponentContext) {
  const deserialize = await create<DeserializerComponent>(plugged, context);
  return async function* (file: SpoolFile, skipped: number): AsyncGenerator<Batch> {
    let [held, heldBytes, seen]: [EventInput[], number, number] = [[], 0, 0];
    try {
      for await (const event of await deserialize(viewOf(file))) {
        if (seen++ < skipped) continue;
        // Copies, since a generator may use its objects again.
        held.push(copyOf(event));
        heldBytes += event.body.length;
        if (held.length <= BATCH_EVENTS && (heldBytes < CHUNK_BYTES || held.length === 1)) continue;
        yield batchOf(held.splice(0, held.length - 1));
        heldBytes = event.body.length;
      }
    } catch (error) {
      if (held.length > 0) yield batchOf(held);
      if (error instanceof Error && 'code' in error) throw error;
      throw codedError('MALFORMED', `the deserializer failed after ${seen} event(s): ${messageOf(error)}`, error);
    }
    // The last record of a file that is still growing may be cut short.
    if (held.length > 0 && !(await file.isBeingWritten())) yield batchOf(held);
  };
}

function viewOf(file: SpoolFile): SpooledFile {
  const { size } = file.info;
  return {
    size,
    bytes: () => readBytes(file, 0, size),
    async *chunks() {
      for (let at = 0; at < size; at += CHUNK_BYTES) yield await readBytes(file, at, Math.min(CHUNK_BYTES, size - at));
    },
  };
}
