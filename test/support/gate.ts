import { onTestFinished } from 'vitest';
import { startGate } from './gate-server.ts';

/** A gate for this test alone. */
export async function gateTo(port) {
  const gate = await startGate(port);
  onTestFinished(gate.stop);
  return gate;
}
