/** Components that only the simulation has. */
import fileChannel from '../../dist/channels/file.js';
import { sleep } from '../../dist/core/clock.js';
import { FatalError } from '../../dist/core/errors.js';
import { defineSource } from '../../dist/engine/source.js';

const source = (type, create) => defineSource({ type, aliases: [], summary: '', properties: {}, create });

export const COMPONENTS = [
  // Plans outlive a scenario, so it finds its inputs in the host.
  source('sender', (_, context) => ({ run: (stopping) => context.inputs.send(context, stopping) })),
  source('refuser', () => Promise.reject(new FatalError('the port is busy'))),
  // A file channel that opens as late as a jdbc channel whose database is down for a moment.
  {
    ...fileChannel,
    type: 'late',
    aliases: [],
    async create(settings, context) {
      context.waitsForPeer();
      await sleep(context.clock, Math.floor(Math.random() * 150), context.stopping);
      return fileChannel.create(settings, context);
    },
  },
];
