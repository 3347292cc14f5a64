import { integer, unused } from '../config/property.ts';
import { Batch } from '../core/batch.ts';
import { LF } from '../core/bytes.ts';
import { sleep } from '../core/clock.ts';
import { defineSource } from '../engine/source.ts';

const BATCH_EVENTS = 8192;
const ZERO = 0x30;
const NINE = 0x39;

/** Counts in decimal digits, so that no string is made for a number. */
class Odometer {
  digits = Buffer.from('0');

  /** The next numbers, as lines. */
  take(count: number): Batch {
    const bytes = Buffer.allocUnsafe(count * (Math.max(this.digits.length, String(count).length) + 2));
    const [starts, ends] = [new Uint32Array(count), new Uint32Array(count)];
    let filled = 0;
    for (let row = 0; row < count; row++, this.#advance()) {
      const { digits } = this;
      starts[row] = filled;
      for (let place = 0; place < digits.length; place++) bytes[filled++] = digits[place]!;
      ends[row] = filled;
      bytes[filled++] = LF;
    }
    return new Batch({ bytes: bytes.subarray(0, filled), starts, ends, isLines: true });
  }

  #advance(): void {
    let place = this.digits.length - 1;
    while (this.digits[place] === NINE) this.digits[place--] = ZERO;
    if (place >= 0) this.digits[place]!++;
    else this.digits = Buffer.concat([Buffer.from('1'), this.digits]);
  }
}

export default defineSource({
  type: 'seq',
  aliases: ['org.apache.flume.source.SequenceGeneratorSource'],
  summary: 'Counts from 0, anew at each start. For trying a flow out.',
  properties: {
    totalEvents: integer().default(Number.MAX_SAFE_INTEGER).describe('How many events to make.'),
    batchSize: unused('Events are made in large batches.'),
    backoffSleepIncrement: unused('The source goes on as soon as the channel has room.'),
    maxBackoffSleep: unused('The source goes on as soon as the channel has room.'),
  },
  review: (_, review) => review.is('replayable'),
  create: ({ totalEvents }, { clock, emit }) => ({
    async run(stopping) {
      const odometer = new Odometer();
      for (let left = totalEvents; left > 0 && !stopping.aborted; left -= BATCH_EVENTS) {
        // The pause lets signals and timers in, even if the flow never has to wait for anything.
        await Promise.all([emit(odometer.take(Math.min(left, BATCH_EVENTS))), sleep(clock, 0)]);
      }
    },
  }),
});
