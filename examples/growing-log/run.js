// Plays an application that writes a log, runs the agent of agent.conf on it, and reports what has arrived.
// Usage: node run.js [folder], which is example-run by default
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { main } from '../../dist/cli/main.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const folder = resolve(process.argv[2] ?? 'example-run');
const log = join(folder, 'logs/app.log');
const collected = join(folder, 'collected');
const countLines = (file) => (existsSync(file) ? readFileSync(file, 'latin1').split('\n').length - 1 : 0);

mkdirSync(join(folder, 'logs'), { recursive: true });
let written = countLines(log);

function writeLine() {
  written++;
  appendFileSync(log, `${new Date().toISOString()} INFO GET /orders/${written} 200\n`);
}

function report() {
  const names = existsSync(collected) ? readdirSync(collected, { recursive: true }) : [];
  const files = names.filter((name) => /\.log(\.tmp)?$/.test(name)).sort();
  const lines = files.reduce((sum, name) => sum + countLines(join(collected, name)), 0);
  const newest = files.length > 0 ? `; newest file: collected/${files.at(-1)}` : '';
  console.log(`${written} lines written, ${lines} collected${newest}`);
}

console.log(`In ${folder}, logs/app.log grows and the agent collects it in collected/. Ctrl-C stops both.`);
process.chdir(folder);
const timers = [setInterval(writeLine, 100), setInterval(report, 2000)];
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => timers.forEach(clearInterval));
process.on('exit', report);

// The same as: bin/millrace agent -f agent.conf --state-dir state --ui 0
// With port 0 the system chooses one, and the log shows the dashboard's address.
await main(['agent', '-f', here('agent.conf'), '--state-dir', 'state', '--ui', '0']);
