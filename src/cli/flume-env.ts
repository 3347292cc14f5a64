import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { FatalError } from '../core/errors.ts';

/**
 * Bash would keep the CR of a CRLF in each value. Flume's script sees the two variables of JVM options even when they
 * are not exported.
 */
const SOURCE_AND_LIST = `if [[ $(<"$0") == *$'\\r'* ]]; then source <(tr -d '\\r' <"$0"); else source "$0"; fi >&2 3>&-
export JAVA_OPTS FLUME_JAVA_OPTS
while read -r name; do printf '%s=%s\\0' "$name" "\${!name}"; done < <(compgen -e) >&3`;

export function findFlumeEnv(confDirectory: string | undefined): string | undefined {
  const script = confDirectory === undefined ? undefined : resolve(confDirectory, 'flume-env.sh');
  return script && existsSync(script) ? script : undefined;
}

/** Has bash source the script, and makes the resulting environment that of this process. */
export async function sourceFlumeEnv(script: string): Promise<void> {
  const { spawnSync } = await import('node:child_process');
  const { error, output } = spawnSync('bash', ['-c', SOURCE_AND_LIST, script], { stdio: ['ignore', 2, 2, 'pipe'] });
  if (error) throw new FatalError(`bash could not source ${script}: ${error.message}`);
  const variables = String(output[3]).split('\0').slice(0, -1).map(splitAssignment);
  if (variables.length === 0) throw new FatalError(`${script} ended the shell that sourced it`);
  const exported = new Map(variables);
  for (const name of Object.keys(process.env)) {
    // Bash passes on the names that it cannot hold as variables, but does not list them.
    if (!exported.has(name) && /^\w+$/.test(name)) delete process.env[name];
  }
  for (const [name, value] of exported) process.env[name] = value;
}

export function splitAssignment(assignment: string): [name: string, value: string] {
  const [name = '', ...value] = assignment.split('=');
  return [name, value.join('=')];
}
