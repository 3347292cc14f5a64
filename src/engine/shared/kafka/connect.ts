import type { ClientSettings, ClusterSettings } from '../../../config/shared/kafka.ts';
import { FatalError, messageOf } from '../../../core/errors.ts';
import { readFile } from '../../../core/files.ts';
import type { ClusterOptions } from '../../../protocols/kafka/cluster.ts';
import { findLoginModule, type LoginModule } from '../../../protocols/kafka/jaas.ts';
import { saslOptions } from '../../../protocols/kafka/sasl.ts';
import type { Host } from '../../component.ts';
import { loadClientTls } from '../tls.ts';

const JAAS_OPTION = 'java.security.auth.login.config';
const JAAS_SECTION = 'KafkaClient';

/** Loads the stores and the login that a client's settings name. It contacts nobody. */
export async function clusterOptions(
  settings: ClusterSettings,
  client: ClientSettings & { readonly 'allow.auto.create.topics'?: boolean },
  host: Host,
): Promise<ClusterOptions> {
  const protocol = client['security.protocol'];
  const tls = {
    ssl: protocol.endsWith('SSL'),
    truststore: client['ssl.truststore.location'],
    'truststore-password': client['ssl.truststore.password'],
    keystore: client['ssl.keystore.location'],
    'keystore-password': client['ssl.keystore.password'] ?? client['ssl.key.password'],
    keyPassword: client['ssl.key.password'],
    'include-protocols': client['ssl.enabled.protocols'],
    'include-cipher-suites': client['ssl.cipher.suites'],
    'verify-hostname':
      !client['ssl.disableTLSHostnameVerification'] && client['ssl.endpoint.identification.algorithm'] !== '',
  };
  return {
    bootstrap: (settings['kafka.bootstrap.servers'] ?? settings.brokerList)!,
    clientId: client['client.id'],
    connectTimeoutMs: client['socket.connection.setup.timeout.ms'],
    requestTimeoutMs: client['request.timeout.ms'],
    metadataMaxAgeMs: client['metadata.max.age.ms'],
    createsTopics: client['allow.auto.create.topics'] ?? true,
    clock: host.clock,
    tls: await loadClientTls(tls, host),
    sasl: protocol.startsWith('SASL') ? await loadSasl(client, host) : undefined,
  };
}

async function loadSasl(client: ClientSettings, host: Host) {
  try {
    return saslOptions({
      mechanism: client['sasl.mechanism'],
      login: client['sasl.jaas.config'] ?? (await loginInFile(host)),
      serviceName: client['sasl.kerberos.service.name'],
      env: host.env,
      systemProperties: host.systemProperties,
    });
  } catch (error) {
    throw new FatalError(`cannot log in to Kafka: ${messageOf(error)}`);
  }
}

async function loginInFile({ systemProperties, disk }: Host): Promise<LoginModule | undefined> {
  const path = systemProperties.get(JAAS_OPTION)?.replace(/^=?(?:file:)?/, '');
  if (path === undefined) return undefined;
  const bytes = await readFile(disk, path);
  if (!bytes) throw new Error(`there is no file ${path}, which -D${JAAS_OPTION} names`);
  const login = findLoginModule(bytes.toString(), JAAS_SECTION);
  if (!login) throw new Error(`${path} has no section ${JAAS_SECTION}`);
  return login;
}
