import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { parseEntries, trimmed } from '../../config/entries.ts';
import { Findings } from '../../config/findings.ts';
import type { JmsSettings } from '../../config/shared/jms.ts';
import { FatalError, messageOf } from '../../core/errors.ts';
import { readFile } from '../../core/files.ts';
import type { Destination, LinkOptions } from '../../protocols/jms/links.ts';
import { parseProviderUrl } from '../../protocols/jms/provider-url.ts';
import type { Host } from '../component.ts';
import { loadClientTls } from './tls.ts';

const JNDI_FILE = 'jndi.properties';

type Jndi = ReadonlyMap<string, string>;

/** Opens a link at the first of the brokers that allows it. */
export async function openJmsLink<Link>(
  settings: JmsSettings,
  host: Host,
  open: (options: LinkOptions) => Promise<Link>,
): Promise<Link> {
  const jndi = await readJndi(host);
  const ofFactory = (name: string): string | undefined => jndi.get(`connection.${settings.connectionFactory}.${name}`);
  const brokerUrl = ofFactory('brokerURL');
  const provider = brokerUrl ? parseProviderUrl(brokerUrl) : settings.providerURL;
  const options = {
    userName: settings.userName ?? ofFactory('userName') ?? provider.userName,
    password: (await passwordOf(settings, host)) ?? ofFactory('password') ?? provider.password,
    clientId: settings.clientId ?? ofFactory('clientID') ?? provider.clientId ?? `millrace-${randomUUID()}`,
    destination: destinationOf(settings, jndi),
    timeoutMs: settings.connectTimeout,
    clock: host.clock,
  };
  const failures: string[] = [];
  for (const broker of provider.brokers) {
    const checksName = settings['verify-hostname'] && !broker.skipsHostCheck;
    const tls = await loadClientTls({ ...settings, ssl: broker.isTls, 'verify-hostname': checksName }, host);
    try {
      return await open({ ...options, broker, tls });
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  throw new Error(failures.join('; '));
}

/** Flume has the `-c` folder on its class path, which is where Java looks for this file. */
async function readJndi({ disk, confDirectory }: Host): Promise<Jndi> {
  const bytes = confDirectory === undefined ? undefined : await readFile(disk, join(confDirectory, JNDI_FILE));
  const entries = parseEntries([{ name: JNDI_FILE, text: bytes?.toString() ?? '' }], new Findings());
  return new Map(entries.map(({ key, value }) => [key, trimmed(value)]));
}

function destinationOf(
  { destinationName: name, destinationType: type, destinationLocator }: JmsSettings,
  jndi: Jndi,
): Destination {
  if (destinationLocator === 'CDI') return { type, name };
  for (const [kind, folder] of [
    ['queue', 'dynamicQueues/'],
    ['topic', 'dynamicTopics/'],
  ] as const) {
    const found = name.startsWith(folder) ? name.slice(folder.length) : jndi.get(`${kind}.${name}`);
    if (found) return { type: kind, name: found };
  }
  throw new FatalError(
    `the JNDI name ${name} is unknown: put "${type}.${name} = NAME" in ${JNDI_FILE} in the -c folder, ` +
      "or set destinationName to the broker's own name and destinationLocator = CDI",
  );
}

async function passwordOf({ passwordFile, password }: JmsSettings, { disk }: Host): Promise<string | undefined> {
  if (passwordFile === undefined) return password;
  const bytes = await readFile(disk, passwordFile);
  if (!bytes) throw new FatalError(`there is no passwordFile ${passwordFile}`);
  return bytes.toString().trim();
}
