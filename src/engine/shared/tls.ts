import { createSecureContext, type SecureContext, type SecureContextOptions } from 'node:tls';
import type { ClientTlsSettings, ServerTlsSettings, TlsStoreSettings } from '../../config/shared/tls.ts';
import { FatalError, messageOf } from '../../core/errors.ts';
import { readFile } from '../../core/files.ts';
import { allowedCiphers, type NameFilter } from '../../protocols/net/cipher-suites.ts';
import { identityIn, type Keystore, parseKeystore } from '../../protocols/net/keystore.ts';
import type { ClientTls, ServerTls } from '../../protocols/net/tls.ts';
import type { Host } from '../component.ts';

type TlsHost = Pick<Host, 'disk' | 'env' | 'systemProperties'>;
/** Kafka's clients may give the key another password than its store. */
type StoreSettings = Partial<TlsStoreSettings> & { readonly keyPassword?: string | undefined };

/** Flume's agent-wide fallbacks: a `-D` option, and failing that a variable. */
const GLOBALS = {
  keystore: ['javax.net.ssl.keyStore', 'FLUME_SSL_KEYSTORE_PATH'],
  'keystore-password': ['javax.net.ssl.keyStorePassword', 'FLUME_SSL_KEYSTORE_PASSWORD'],
  truststore: ['javax.net.ssl.trustStore', 'FLUME_SSL_TRUSTSTORE_PATH'],
  'truststore-password': ['javax.net.ssl.trustStorePassword', 'FLUME_SSL_TRUSTSTORE_PASSWORD'],
  'include-protocols': ['flume.ssl.include.protocols', 'FLUME_SSL_INCLUDE_PROTOCOLS'],
  'exclude-protocols': ['flume.ssl.exclude.protocols', 'FLUME_SSL_EXCLUDE_PROTOCOLS'],
  'include-cipher-suites': ['flume.ssl.include.cipherSuites', 'FLUME_SSL_INCLUDE_CIPHERSUITES'],
  'exclude-cipher-suites': ['flume.ssl.exclude.cipherSuites', 'FLUME_SSL_EXCLUDE_CIPHERSUITES'],
} as const;

/** Loads a source's stores. `undefined` unless `ssl` is on. */
export async function loadServerTls(settings: ServerTlsSettings, host: TlsHost): Promise<ServerTls | undefined> {
  if (!settings.ssl) return undefined;
  const identity = await loadIdentity(settings, host);
  if (!identity) throw new FatalError('ssl = true needs a key: set keystore, or -Djavax.net.ssl.keyStore');
  const needsClientCertificate = settings['need-client-auth'];
  const ca = needsClientCertificate ? await loadTrust(settings, host) : undefined;
  if (needsClientCertificate && !ca) throw new FatalError('need-client-auth = true needs a truststore');
  const options: SecureContextOptions = { ...identity, ca, dhparam: 'auto', honorCipherOrder: true };
  // OpenSSL refuses to resume the session of a verified client without an id.
  return {
    context: secureContext(settings, host, { ...options, sessionIdContext: 'millrace' }),
    needsClientCertificate,
  };
}

/** Loads a sink's or a client's stores. `undefined` unless `ssl` is on. */
export async function loadClientTls(
  settings: Partial<ClientTlsSettings> & StoreSettings,
  host: TlsHost,
): Promise<ClientTls | undefined> {
  if (!settings.ssl) return undefined;
  const ca = settings['trust-all-certs'] ? undefined : await loadTrust(settings, host);
  const context = secureContext(settings, host, { ...(await loadIdentity(settings, host)), ca });
  if (settings['trust-all-certs']) return { context, checks: 'nothing' };
  // Flume checks no names, so the certificates made for it rarely have any. But the public authorities vouch for anybody.
  return { context, checks: (settings['verify-hostname'] ?? !ca) ? 'chain and name' : 'chain' };
}

function globalSetting(name: keyof typeof GLOBALS, { systemProperties, env }: TlsHost): string | undefined {
  const [option, variable] = GLOBALS[name];
  return systemProperties.get(option) ?? (env[variable] || undefined);
}

function secureContext(settings: StoreSettings, host: TlsHost, options: SecureContextOptions): SecureContext {
  const filter = (what: 'protocols' | 'cipher-suites'): NameFilter => {
    const list = (name: `${'include' | 'exclude'}-${typeof what}`): string[] =>
      settings[name] ?? globalSetting(name, host)?.match(/[^\s,]+/g) ?? [];
    return { include: list(`include-${what}`), exclude: list(`exclude-${what}`) };
  };
  try {
    const ciphers = allowedCiphers(filter('protocols'), filter('cipher-suites'));
    // As in Java, any certificate of a trust store is an anchor, not only a root.
    return createSecureContext({ ...options, ...ciphers, allowPartialTrustChain: true });
  } catch (error) {
    throw new FatalError(`cannot set up TLS: ${messageOf(error)}`);
  }
}

function loadIdentity(settings: StoreSettings, host: TlsHost): Promise<{ key: string; cert: string } | undefined> {
  return withStore('keystore', settings, host, async (store, password) => {
    const keyFile = settings['keystore-key'];
    const { keys } = keyFile === undefined ? store : await parseKeystore(await readStore(keyFile, host), password);
    return identityIn({ ...store, keys });
  });
}

function loadTrust(settings: StoreSettings, host: TlsHost): Promise<string[] | undefined> {
  return withStore('truststore', settings, host, ({ certificates }) => {
    if (certificates.length === 0) throw new Error('it holds no certificate');
    return certificates.map(String);
  });
}

async function withStore<T>(
  name: 'keystore' | 'truststore',
  settings: StoreSettings,
  host: TlsHost,
  use: (store: Keystore, password: string | undefined) => T | Promise<T>,
): Promise<T | undefined> {
  const path = settings[name] ?? globalSetting(name, host);
  if (path === undefined) return undefined;
  const password = settings[`${name}-password`] ?? globalSetting(`${name}-password`, host);
  try {
    const keyPassword = name === 'keystore' ? settings.keyPassword : undefined;
    return await use(await parseKeystore(await readStore(path, host), password, keyPassword), password);
  } catch (error) {
    throw new FatalError(`cannot use the ${name} ${path}: ${messageOf(error)}`);
  }
}

async function readStore(path: string, { disk }: TlsHost): Promise<Buffer> {
  const bytes = await readFile(disk, path);
  if (!bytes) throw new Error(`there is no file ${path}`);
  return bytes;
}
