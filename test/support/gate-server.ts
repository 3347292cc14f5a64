import { createConnection, createServer } from 'node:net';

/** A relay to the port `target` on loopback. Shutting it is an outage of the server behind it. The caller stops it. */
export async function startGate(target) {
  const sockets = new Set();
  let isShut = false;
  let cut;
  let garbled;
  const server = createServer({ noDelay: true }, (near) => {
    if (isShut) {
      gate.turnedAway++;
      return void near.destroy();
    }
    const far = createConnection({ port: gate.target, host: '127.0.0.1', noDelay: true });
    let losesReply = false;
    near.on('data', (chunk) => {
      if (!cut?.request.test(chunk.toString('latin1'))) return;
      losesReply = true;
      if (cut.losesRequest) far.destroy();
      cut.resolve();
      cut = undefined;
    });
    far.on('data', (chunk) => {
      if (garbled && chunk.includes(garbled)) {
        chunk[chunk.indexOf(garbled)] ^= 1;
        garbled = undefined;
      }
      gate.replies++;
      if (losesReply) far.destroy();
      else if (!gate.isMute) near.write(chunk);
    });
    near.pipe(far);
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => sockets.delete(socket) && other.destroySoon());
    }
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const gate = {
    port: server.address().port,
    target,
    turnedAway: 0,
    /** The chunks that the server has sent. None gets through while `isMute`. */
    replies: 0,
    isMute: false,
    shut() {
      isShut = true;
      for (const socket of sockets) socket.destroy();
    },
    open() {
      isShut = false;
    },
    /** The next request that matches reaches the server, and the connection breaks in place of the reply. */
    loseReplyTo: (request) =>
      new Promise((resolve) => {
        cut = { request, resolve };
      }),
    /** One bit flips in the next reply that has this text. */
    garble(text) {
      garbled = text;
    },
    /** The connection breaks in place of the next request that matches. */
    loseRequest: (request) =>
      new Promise((resolve) => {
        cut = { request, resolve, losesRequest: true };
      }),
    stop() {
      gate.shut();
      server.close();
    },
  };
  return gate;
}
