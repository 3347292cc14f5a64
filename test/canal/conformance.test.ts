import { connect } from 'node:net';
import { onTestFinished } from 'vitest';
import {
  frameOf,
  Get,
  Login,
  MESSAGES,
  PACKET_TYPE,
  Packet,
  requestFrames,
  Verdict,
} from '../../src/protocols/canal/packets.ts';
import { bytes, int, message, repeated } from '../../src/protocols/protobuf.ts';
import { sinkConformance } from '../conformance/sink-suite.ts';
import { freePort } from '../support/scratch.ts';

const Messages = message({ batchId: [MESSAGES.batchId, int], entries: [MESSAGES.entries, repeated(bytes)] });
const destination = 'example';
const MILLISECONDS = 2;
const GET = frameOf(PACKET_TYPE.get, Get.encode({ destination, timeout: 10, unit: MILLISECONDS }));

/** A client that acknowledges all it gets, and connects again until the test ends. */
function tail(port) {
  const texts = [];
  let socket;
  let timer;
  const open = () => {
    const frames = requestFrames();
    socket = connect(port, '127.0.0.1').on('error', () => {});
    socket.on('close', () => {
      timer = setTimeout(open, 10);
    });
    socket.on('data', (chunk) => {
      frames.push(chunk, (frame) => {
        const { type, body } = Packet.decode(frame);
        if (type === PACKET_TYPE.messages) {
          const { batchId, entries } = Messages.decode(body);
          texts.push(...entries.map((entry) => entry.toString('utf8', 1)));
          if (entries.length > 0)
            socket.write(frameOf(PACKET_TYPE.clientAck, Verdict.encode({ destination, batchId })));
        }
        socket.write(type === PACKET_TYPE.handshake ? frameOf(PACKET_TYPE.login, Login.encode({ destination })) : GET);
      });
    });
  };
  open();
  onTestFinished(() => {
    clearTimeout(timer);
    socket.removeAllListeners('close').destroy();
  });
  return texts;
}

sinkConformance(
  'canal',
  async () => {
    const port = await freePort();
    const texts = tail(port);
    return { settings: { type: 'canal', port }, received: () => texts, eventOf: (text) => `\n${text}`, badEvent: '{}' };
  },
  { noOutage: 'it is the client that connects' },
);
