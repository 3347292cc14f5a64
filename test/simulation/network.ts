import { EventEmitter } from 'node:events';
import { Duplex } from 'node:stream';
import { failure } from './volume.ts';

/** One end of a connection. What it sends arrives late and in order, even after its process has died. */
class Socket extends Duplex {
  remoteAddress = '127.0.0.1';
  peer;
  #arrivesAt = 0;

  constructor(life, allowHalfOpen) {
    super({ allowHalfOpen });
    this.life = life;
    // A host that loses power says nothing, and its peer finds out by sending or by waiting too long.
    life.whileAlive(() => life.world.chance(0.8) && this.#send((peer) => peer.reset()));
  }

  reset() {
    if (this.life.isAlive) this.destroy(failure('ECONNRESET', 'the peer'));
  }

  destroySoon() {
    this.end(() => this.destroy());
  }

  _read() {}

  _write(chunk, _, done) {
    const [copy, cut] = [Buffer.from(chunk), this.life.world.below(chunk.length * 4)];
    for (const piece of [copy.subarray(0, cut), copy.subarray(cut)]) {
      if (piece.length > 0) this.#send((peer) => peer.push(piece));
    }
    done();
  }

  _final(done) {
    this.#send((peer) => peer.push(null));
    done();
  }

  _destroy(error, done) {
    if (!this.writableFinished) this.#send((peer) => peer.push(null));
    done(error);
  }

  #send(deliver) {
    const { world } = this.life;
    const { peer } = this;
    if (!peer) return;
    this.#arrivesAt = Math.max(this.#arrivesAt, world.now + world.below(world.pick([16, 16, 16, 400])) / 16);
    world.after(this.#arrivesAt - world.now, () => {
      if (peer.life.isAlive && !peer.destroyed) deliver(peer);
      else this.reset();
    });
  }
}

/** The one port of a hop, between the present lives of two machines. */
export class Network {
  #listening;
  #lastClient;

  constructor(caller, callee) {
    this.caller = caller;
    this.callee = callee;
  }

  /** Only the caller notices at once, so its next connection may overtake this one. Returns whether there was one. */
  cut() {
    const isOpen = this.#lastClient?.life.isAlive && !this.#lastClient.destroyed;
    if (isOpen) this.#lastClient.reset();
    return Boolean(isOpen);
  }

  createServer(accept) {
    const { life } = this.callee;
    const listening = { life, accept };
    const server = Object.assign(new EventEmitter(), {
      listen: ({ port }) => {
        this.#listening = listening;
        server.address = () => ({ port });
        process.nextTick(() => server.emit('listening'));
        return server;
      },
      close: life.whileAlive(() => {
        if (this.#listening === listening) this.#listening = undefined;
      }),
    });
    return server;
  }

  createConnection() {
    const client = new Socket(this.caller.life, false);
    this.#lastClient = client;
    client.life.host.clock.after(1, () => {
      if (client.destroyed) return;
      if (!this.#listening) return client.destroy(failure('ECONNREFUSED', 'the port'));
      client.peer = Object.assign(new Socket(this.#listening.life, true), { peer: client });
      this.#listening.accept(client.peer);
      client.emit('connect');
    });
    return client;
  }
}
