import { withAgents } from '../agent.ts';
import { costsOf, growth } from '../growth.ts';
import { accessLog } from '../input.ts';
import { countDown, repeat } from '../observe.ts';
import { connectTo, listeningFlow } from '../senders.ts';
import { Tally } from '../tally.ts';

const ROUNDS = 10;
const LINES_A_ROUND = 20;
const ENVELOPE = '<134>1 2024-03-01T00:00:00Z web1 ';

export default growth({
  summary: `syslogtcp to file_roll, with connections that each send ${ROUNDS} times ${LINES_A_ROUND} lines`,
  largest: 5_000,
  unit: 'connections',
  async measure(connections, folders) {
    const { port, configs } = await listeningFlow('syslogtcp', folders);
    const [tally, nextLine] = [new Tally(), accessLog(1)];
    const messages = Array.from({ length: connections * ROUNDS }, () =>
      Buffer.from(tally.note(Array.from({ length: LINES_A_ROUND }, nextLine)).replace(/.+\n/g, `${ENVELOPE}$&`)),
    );
    const costs = await withAgents('millrace', folders.work, configs, async (agents) => {
      await agents[0]!.started();
      return costsOf('connect and send', agents, async () => {
        const sockets = await repeat(connections, () => connectTo(port));
        for (let round = 1; round <= ROUNDS; round++) {
          for (const socket of sockets) socket.write(messages.pop()!);
          await countDown(async () => round * connections * LINES_A_ROUND - (await agents[0]!.committedEvents()));
        }
        for (const socket of sockets) socket.destroy();
      });
    });
    await tally.verify(folders.output);
    return costs;
  },
});
