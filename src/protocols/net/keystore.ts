import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { messageOf } from '../../core/errors.ts';

export interface Keystore {
  readonly keys: readonly KeyObject[];
  readonly certificates: readonly X509Certificate[];
}

const JKS_MAGIC = 'feedfeed';
const JCEKS_MAGIC = 'cececece';
const PEM_BLOCK = /-----BEGIN ([A-Z0-9 ]+)-----.*?-----END \1-----/gs;

/**
 * Reads a JKS, PKCS12 or PEM file. As in Java, the content tells which: `keytool` writes PKCS12 into `x.jks`. It never
 * gives the key of a PKCS12 store a password of its own.
 */
export async function parseKeystore(
  bytes: Buffer,
  password: string | undefined,
  keyPassword = password,
): Promise<Keystore> {
  const magic = bytes.toString('hex', 0, 4);
  if (magic === JCEKS_MAGIC) throw new Error('it is a JCEKS store; convert it to PKCS12 with keytool -importkeystore');
  const isPem = magic !== JKS_MAGIC && bytes.includes('-----BEGIN ');
  if (!isPem && magic !== JKS_MAGIC && !magic.startsWith('30')) throw new Error('it is not JKS, PKCS12 or PEM');
  try {
    if (isPem) return parsePem(bytes.toString('latin1'), keyPassword);
    return parsePem(
      await (magic === JKS_MAGIC ? jksToPem(bytes, password, keyPassword) : pkcs12ToPem(bytes, password)),
    );
  } catch (error) {
    throw new Error(`the password is wrong or the file is damaged (${messageOf(error)})`);
  }
}

/** The first key that has a certificate, and the chain from that certificate upwards. */
export function identityIn({ keys, certificates }: Keystore): { key: string; cert: string } {
  for (const key of keys) {
    const chain: X509Certificate[] = [];
    let next = certificates.find((certificate) => certificate.checkPrivateKey(key));
    while (next && !chain.includes(next)) {
      const subject = next;
      chain.push(subject);
      next = certificates.find((issuer) => subject.checkIssued(issuer));
    }
    if (chain.length > 0) return { key: String(key.export({ type: 'pkcs8', format: 'pem' })), cert: chain.join('') };
  }
  throw new Error('it holds no private key with its certificate');
}

function parsePem(text: string, passphrase = ''): Keystore {
  const keys: KeyObject[] = [];
  const certificates: X509Certificate[] = [];
  for (const [block, label] of text.matchAll(PEM_BLOCK)) {
    if (label!.endsWith('PRIVATE KEY')) keys.push(createPrivateKey({ key: block, passphrase }));
    else if (label!.endsWith('CERTIFICATE')) certificates.push(new X509Certificate(block));
  }
  return { keys, certificates };
}

async function jksToPem(bytes: Buffer, password = '', keyPassword = ''): Promise<string> {
  const { default: jks } = await import('jks-js');
  const entries = Object.values(jks.toPem(bytes, password, keyPassword));
  return entries.flatMap(({ key, cert, ca }) => [key, cert, ca]).join('\n');
}

/** Node's own PKCS12 reader refuses trust stores and the ciphers of Java 8, and trusts whatever a key store holds. */
async function pkcs12ToPem(bytes: Buffer, password = ''): Promise<string> {
  const { asn1, pem, pkcs12, pki } = (await import('node-forge')).default;
  const { safeContents } = pkcs12.pkcs12FromAsn1(asn1.fromDer(bytes.toString('latin1')), password);
  const blocks = safeContents
    .flatMap(({ safeBags }) => safeBags)
    .map((bag) => {
      if (bag.cert) return pki.certificateToPem(bag.cert);
      if (bag.key) return pki.privateKeyToPem(bag.key);
      // What is not RSA is left undecoded.
      const type = bag.type === pki.oids.certBag ? 'CERTIFICATE' : 'PRIVATE KEY';
      return pem.encode({ type, body: asn1.toDer(bag.asn1).getBytes() });
    });
  return blocks.join('\n');
}
