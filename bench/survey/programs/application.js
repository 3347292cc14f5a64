// Sends a file's lines over and over through the library. Arguments: client|embedded PORT FILE BATCH
import { readFileSync } from 'node:fs';
import { EmbeddedAgent } from 'millrace';
import { createClient } from 'millrace/client';

const [kind, port, file, batch] = process.argv.slice(2);
const size = Number(batch);

function client() {
  return createClient({ hosts: [`127.0.0.1:${port}`], batchSize: size }).appendBatch;
}

async function embedded() {
  const agent = new EmbeddedAgent({ stateDirectory: 'state' }).configure({
    'channel.type': 'memory',
    'channel.capacity': 20 * size,
    sinks: 'k1',
    'k1.type': 'avro',
    'k1.hostname': '127.0.0.1',
    'k1.port': port,
    'k1.batch-size': size,
  });
  await agent.start();
  return (events) => agent.putAll(events);
}

const send = await { client, embedded }[kind]();
const lines = readFileSync(file, 'utf8').split('\n').slice(0, -1);
for (let next = 0; ; ) {
  const events = [];
  while (events.length < size) events.push(lines[next++ % lines.length]);
  await send(events);
}
