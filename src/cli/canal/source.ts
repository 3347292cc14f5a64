/** An instance's database, login and filters as the properties of a `mysql-cdc` source. */
import { createPublicKey, publicDecrypt } from 'node:crypto';
import type { Entry } from '../../config/entries.ts';
import type { Secrets } from '../../config/secrets.ts';
import { addressOf } from '../../config/shared/addresses.ts';
import { mendOfSlip } from '../../config/slips.ts';
import { EVERY_TABLE, filterPattern } from '../../formats/changes/canal/rules.ts';
import { restated, type Value, type Values } from './draft.ts';
import { pathIn } from './folder.ts';
import type { Lookup } from './lookup.ts';

const INSTANCE = 'canal.instance.';
export const MYSQL_PORT = 3306;

export function sourceOf(lookup: Lookup, folder: string, secrets: Secrets): Values {
  const serverId = lookup.get(`${INSTANCE}mysql.slaveId`);
  return {
    type: 'mysql-cdc',
    url: urlOf(lookup, folder, secrets),
    user: lookup.require(`${INSTANCE}dbUsername`),
    password: passwordOf(lookup),
    serverId: serverId?.value === '0' ? undefined : serverId,
    snapshot: 'false',
    'canal.gtids': `${lookup.isOn(`${INSTANCE}gtidon`)}`,
    'canal.transactions': `${!lookup.isOn(`${INSTANCE}filter.transaction.entry`)}`,
  };
}

function urlOf(lookup: Lookup, folder: string, secrets: Secrets): Value {
  const address = lookup.require(`${INSTANCE}master.address`);
  if (!address) return undefined;
  if (!addressOf(address.value, MYSQL_PORT)) {
    lookup.findings.error(address, 'is not the address of one server', mendOfSlip(address.value) ?? 'Write host:port.');
  }
  const parameters = [`sslMode=${encodeURIComponent(lookup.get(`${INSTANCE}master.sslMode`)?.value ?? 'DISABLED')}`];
  for (const store of ['trustCertificateKeyStore', 'clientCertificateKeyStore']) {
    const [url, password] = ['Url', 'Password'].map((part) => lookup.get(`${INSTANCE}master.${store}${part}`)?.value);
    if (url) parameters.push(`${store}Url=${encodeURIComponent(pathIn(folder, url.replace(/^file:(\/\/)?/, '')))}`);
    if (!password) continue;
    parameters.push(`${store}Password=${encodeURIComponent(password)}`);
    for (const form of [password, encodeURIComponent(password)]) secrets.add(form);
  }
  return restated(address, (value) => `jdbc:mysql://${value}/?${parameters.join('&')}`);
}

/** Druid encrypts with an RSA private key, so the public one decrypts. */
function passwordOf(lookup: Lookup): Value {
  const [password, key] = ['dbPassword', 'pwdPublicKey'].map((name) => lookup.get(INSTANCE + name));
  if (!lookup.isOn(`${INSTANCE}enableDruid`) || !password) return password;
  try {
    const publicKey = createPublicKey({ key: Buffer.from(key?.value ?? '', 'base64'), format: 'der', type: 'spki' });
    return restated(password, (value) => publicDecrypt(publicKey, Buffer.from(value, 'base64')).toString());
  } catch {
    lookup.findings.error(
      password,
      `cannot be decrypted with ${INSTANCE}pwdPublicKey`,
      'Give the password and the public key that Druid printed together.',
    );
    return undefined;
  }
}

/** The list of patterns for the tables that are read. */
export function capturedBy(lookup: Lookup, subscribed: string | undefined): Entry | undefined {
  const tables = lookup.get(`${INSTANCE}filter.regex`);
  return tables && subscribed ? { ...tables, value: `${tables.value},${subscribed}` } : tables;
}

/** `subscribed` is the filter that Canal has saved for the client. */
export function filtersOf(lookup: Lookup, subscribed: string | undefined): Values {
  const tables = lookup.get(`${INSTANCE}filter.regex`);
  if (tables && subscribed && subscribed !== tables.value && tables.value !== EVERY_TABLE) {
    const message = `Canal's client subscribed to ${subscribed}, which is captured too while Canal's position can be read`;
    lookup.findings.warn(tables, message, 'Put that filter here: a client only chooses among these tables.');
  }
  const [kept, dropped] = ['field', 'black.field'].map((name) => lookup.get(`${INSTANCE}filter.${name}`));
  const keptColumns = columnsIn(kept, lookup);
  // A table with a white list has no black list.
  const droppedColumns = columnsIn(dropped, lookup).filter(
    ([table]) => !keptColumns.some(([other]) => other === table),
  );
  const listed = (entry: Entry | undefined, columns: [string, string][]): Value =>
    columns.length > 0 ? restated(entry, () => columns.map((parts) => parts.join('.')).join(' ')) : undefined;
  return {
    'tables.regex': restated(capturedBy(lookup, subscribed), filterPattern),
    'excludeTables.regex': restated(lookup.get(`${INSTANCE}filter.black.regex`), filterPattern),
    columns: listed(kept, keptColumns),
    excludeColumns: listed(dropped, droppedColumns),
    operations: operationsOf(lookup),
  };
}

function columnsIn(entry: Entry | undefined, { findings }: Lookup): [table: string, column: string][] {
  const rules =
    entry?.value
      .toLowerCase()
      .split(',')
      .filter((rule) => rule.trim()) ?? [];
  return rules.flatMap((rule) => {
    const [, table, columns] = /^\s*([^\s:.*]+\.[^\s:*]+)\s*:([^:*]+)$/.exec(rule) ?? [];
    if (!table) findings.error(entry!, `"${rule}" names no table and columns`, 'Write database.table:first/second.');
    return (
      columns?.split('/').flatMap((column): [string, string][] => (column.trim() ? [[table!, column.trim()]] : [])) ??
      []
    );
  });
}

function operationsOf(lookup: Lookup): string {
  const drops = (name: string): boolean => lookup.isOn(`${INSTANCE}filter.${name}`);
  const dropsRows = drops('rows');
  const operations = ['insert', 'update', 'delete'].filter((name) => !drops(`dml.${name}`) && !dropsRows);
  if (!drops('query.ddl')) operations.push('ddl');
  if (operations.length === 0)
    lookup.findings.error(lookup.origin, 'the filters drop every change', `Switch one ${INSTANCE}filter.* off.`);
  return operations.join(' ');
}
