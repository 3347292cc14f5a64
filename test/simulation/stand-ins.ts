/** What the agent takes from Node itself and a seed could not reproduce. Import this before the agent's code. */
import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import zlib from 'node:zlib';
import { World } from './world.ts';

let current;

function standIn(owner, name, simulated) {
  const real = owner[name];
  owner[name] = (...given) => (current ? simulated(...given) : real(...given));
}

const randomBytes = (size) => Buffer.allocUnsafe(size).map(() => current.chance.below(256));

// Random ids order files, and salts size records.
standIn(crypto, 'randomBytes', randomBytes);
standIn(crypto, 'randomInt', (least, limit) => least + current.chance.below(limit - least));
standIn(crypto, 'randomUUID', () =>
  randomBytes(16)
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
);
standIn(Math, 'random', () => current.chance.below(2 ** 32) / 2 ** 32);
standIn(zlib, 'gzip', (data, options, done) => done(null, zlib.gzipSync(data, options)));
standIn(net, 'createServer', (_, accept) => current.network.createServer(accept));
standIn(net, 'createConnection', () => current.network.createConnection());
standIn(globalThis, 'setImmediate', (action) => current.world.after(0, action));
syncBuiltinESMExports();

/** Until `run` has ended, chance follows the seed, nothing runs on a thread, and no socket is real. */
export async function withStandIns({ seed, world, network }, run) {
  current = { chance: new World(~seed), world, network };
  try {
    return await run();
  } finally {
    current = undefined;
  }
}
