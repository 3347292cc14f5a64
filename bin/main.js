import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const program = new URL('../dist/cli/main.js', import.meta.url);
if (!existsSync(program)) {
  const checkout = fileURLToPath(new URL('..', import.meta.url));
  console.error(`millrace: this checkout is not built: run "npm ci" in ${checkout}`);
  process.exit(1);
}

export const { main } = await import(program);
