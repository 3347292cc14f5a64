import { startActiveMq } from '../test/support/activemq.ts';
import type { Keys } from './configs.ts';

let queues = 0;

export async function startJmsBroker(folder: string) {
  const broker = await startActiveMq({ parent: folder, javaOptions: '-Xmx2g' });
  /** The properties of a new queue. */
  const nextQueue = (): Keys => ({
    type: 'jms',
    initialContextFactory: 'org.apache.activemq.jndi.ActiveMQInitialContextFactory',
    providerURL: broker.url('tcp'),
    destinationType: 'QUEUE',
    destinationName: `run${++queues}`,
  });
  return { ...broker, nextQueue };
}
