import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { STORE_PASSWORD, writeCertificates } from '../../support/certificates.ts';
import { startJavaClients, startKafka } from '../../support/kafka.ts';
import { startKdc } from '../../support/kdc.ts';
import { componentsOn, eventually, expectSame, numbered, PROBE, runFlow } from './rig.ts';

const LISTENERS = { SSL: 2, SASL_PLAINTEXT: 3, SASL_SSL: 4 };
const PASSWORD = 'open; "sesame"';
const PLAIN = 'org.apache.kafka.common.security.plain.PlainLoginModule required';
const SCRAM = 'org.apache.kafka.common.security.scram.ScramLoginModule required';
const kerberos = (keytab, principal) =>
  `com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab="${keytab}" principal="${principal}@MILLRACE.TEST";`;
const asUser = (module, password = PASSWORD) => `${module} username="ann" password='${password}';`;

let kafka;
let kdc;
let file;

beforeAll(async () => {
  const directory = mkdtempSync(join(tmpdir(), 'millrace-'));
  file = writeCertificates(directory);
  kdc = await startKdc();
  const [ofBroker, ofClient] = [await kdc.keytab('kafka/localhost'), await kdc.keytab('ann')];
  writeFileSync(
    file('jaas.conf'),
    `// For Flume\r\nClient { x required; };\r\nKafkaClient {\r\n  ${kerberos(ofClient, 'ann')}\r\n};\r\n`,
  );
  const logins = {
    plain: `${PLAIN} user_ann='${PASSWORD}';`,
    'scram-sha-256': `${SCRAM};`,
    'scram-sha-512': `${SCRAM};`,
    gssapi: kerberos(ofBroker, 'kafka/localhost'),
  };
  const listeners = (port, host) =>
    Object.entries(LISTENERS).map(([name, above]) => `${name}://${host}:${port + above}`);
  kafka = await startKafka({
    javaOptions: `-Xmx400m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.security.krb5.conf=${kdc.env.KRB5_CONFIG}`,
    settings: (port) => ({
      listeners: [
        `PLAINTEXT://127.0.0.1:${port}`,
        `CONTROLLER://127.0.0.1:${port + 1}`,
        ...listeners(port, '127.0.0.1'),
      ],
      'advertised.listeners': [`PLAINTEXT://127.0.0.1:${port}`, ...listeners(port, 'localhost')],
      'ssl.keystore.location': file('server.p12'),
      'ssl.keystore.password': STORE_PASSWORD,
      'ssl.truststore.location': file('authority.crt'),
      'ssl.truststore.type': 'PEM',
      'ssl.client.auth': 'required',
      'sasl.enabled.mechanisms': Object.keys(logins).join().toUpperCase(),
      'sasl.kerberos.service.name': 'kafka',
      ...Object.fromEntries(
        ['sasl_plaintext', 'sasl_ssl'].flatMap((listener) =>
          Object.entries(logins).map(([name, login]) => [`listener.name.${listener}.${name}.sasl.jaas.config`, login]),
        ),
      ),
    }),
  });
  const java = startJavaClients(kafka.servers);
  for (const mechanism of ['SCRAM-SHA-256', 'SCRAM-SHA-512'])
    await java.ask('scram', { mechanism, user: 'ann', password: PASSWORD });
  await java.stop();
  return async () => {
    await Promise.all([kafka.stop(), kdc.stop()]);
    rmSync(directory, { recursive: true });
  };
});

let topics = 0;

/** Events into a channel and out again, with the same settings for its producer and its consumer. */
async function throughChannel(listener, settings, systemProperties = {}) {
  const { channel } = componentsOn(() => `localhost:${kafka.port + LISTENERS[listener]}`);
  const all = {
    'security.protocol': listener,
    ...(listener.endsWith('SSL') && { 'ssl.truststore.location': file('authority.crt') }),
    ...settings,
  };
  const prefixed = ['producer', 'consumer'].flatMap((side) =>
    Object.entries(all).map(([name, value]) => [`kafka.${side}.${name}`, value]),
  );
  const flow = await runFlow(PROBE, channel(`secure-${topics++}`, Object.fromEntries(prefixed)), PROBE, {
    env: kdc.env,
    systemProperties,
  });
  await flow.sendAll(numbered(5000));
  return flow;
}

const identity = () => ({ 'ssl.keystore.location': file('client.p12'), 'ssl.keystore.password': STORE_PASSWORD });

function keyWithOwnPassword() {
  const from = ['-srckeystore', file('client.p12'), '-srcstorepass', STORE_PASSWORD, '-srcalias', 'client'];
  const to = ['-destkeystore', file('client.jks'), '-deststoretype', 'JKS', '-deststorepass', STORE_PASSWORD];
  execFileSync('keytool', ['-importkeystore', ...from, ...to, '-destkeypass', 'key-secret'], { stdio: 'pipe' });
  return { ...identity(), 'ssl.keystore.location': file('client.jks'), 'ssl.key.password': 'key-secret' };
}

test.each([
  ['a client certificate', 'SSL', identity],
  ['a key that has another password than its store', 'SSL', keyWithOwnPassword],
  ['PLAIN', 'SASL_SSL', () => ({ 'sasl.mechanism': 'PLAIN', 'sasl.jaas.config': asUser(PLAIN) })],
  ['SCRAM-SHA-256', 'SASL_PLAINTEXT', () => ({ 'sasl.mechanism': 'SCRAM-SHA-256', 'sasl.jaas.config': asUser(SCRAM) })],
  ['SCRAM-SHA-512', 'SASL_SSL', () => ({ 'sasl.mechanism': 'SCRAM-SHA-512', 'sasl.jaas.config': asUser(SCRAM) })],
  ['Kerberos', 'SASL_SSL', () => ({ 'sasl.jaas.config': kerberos(join(kdc.directory, 'ann.keytab'), 'ann') })],
  [
    'Kerberos in a JAAS file',
    'SASL_PLAINTEXT',
    () => ({}),
    () => ({ 'java.security.auth.login.config': file('jaas.conf') }),
  ],
])('logs in with %s over %s', async (_, listener, settings, properties = () => ({})) => {
  const flow = await throughChannel(listener, settings(), properties());
  await flow.drained(5000);
  expectSame(flow.bodies(), numbered(5000));
});

test.each([
  [
    'a wrong password',
    'SASL_PLAINTEXT',
    () => ({ 'sasl.mechanism': 'PLAIN', 'sasl.jaas.config': asUser(PLAIN, 'not-sesame') }),
    /Invalid username or password/,
  ],
  [
    'a broker that nobody vouches for',
    'SSL',
    () => ({ ...identity(), 'ssl.truststore.location': file('stranger.crt') }),
    /cannot connect to Kafka.*certificate/,
  ],
  [
    'a missing keytab',
    'SASL_PLAINTEXT',
    () => ({ 'sasl.jaas.config': kerberos(file('none.keytab'), 'ann') }),
    /Kerberos login as ann.*none\.keytab/,
  ],
  ['a listener that wants TLS', 'SSL', () => ({ 'security.protocol': 'PLAINTEXT' }), /security\.protocol/],
])('names %s, and no secret', async (_, listener, settings, reason) => {
  const flow = await throughChannel(listener, settings());
  await eventually(flow.log).toMatch(reason);
  expect(flow.log()).not.toMatch(/sesame|store-secret/);
  expect(flow.bodies()).toEqual([]);
});
