/** A partition's name is its folder below the table's: `day=2024-03-09/host=a%2Fb`. */
import { type PathOptions, PathTemplate } from '../../formats/path-template.ts';
import { parseHiveType } from '../../formats/table/schema.ts';
import { Vector } from '../../formats/table/vector.ts';
import type { Table } from '../../protocols/metastore/calls.ts';
import { fullName } from './metastore.ts';

const DEFAULT_PARTITION = '__HIVE_DEFAULT_PARTITION__';
const ESCAPED = /[^ -~\x80-\uffff]|["#%'*/:=?\\{[\]^]/g;
/** A template refuses a header that would add a control character, so no value holds this. */
const BETWEEN_VALUES = '\0';
const MOST_FOLDER_BYTES = 255;
/** The width of the metastore's column. */
const MOST_NAME_CHARS = 767;

/** One template for all of a partition's values. `valuesIn` takes what it expands to apart. */
export function partitionTemplate(values: readonly string[], options: PathOptions): PathTemplate {
  return new PathTemplate(values.join(BETWEEN_VALUES), options);
}

export function valuesIn(expansion: string): string[] {
  return expansion.split(BETWEEN_VALUES).map((value) => value || DEFAULT_PARTITION);
}

export function partitionName({ partitionKeys }: Table, values: readonly string[]): string {
  return partitionKeys.map(({ name }, index) => `${escaped(name)}=${escaped(values[index]!)}`).join('/');
}

/** Why no partition can have these values, if so. */
export function faultOfValues(table: Table, values: readonly string[]): string | undefined {
  if (isTooLong(partitionName(table, values))) return "the partition's name would be too long for Hive";
  const key = table.partitionKeys.find(({ type }, index) => isMisread(values[index]!, type));
  return key && `the value of the partition key ${key.name} does not fit its type, ${key.type}`;
}

/** The metastore takes any text for a key of any type. Hive's dates need no zeros in front, and may have a time. */
function isMisread(value: string, type: string): boolean {
  if (value === DEFAULT_PARTITION || !/^(date|(tiny|small|big)?int)$/.test(type)) return false;
  const text = type === 'date' ? value.replace(/[ T].*/, '').replace(/-(?=\d\b)/g, '-0') : value;
  const bytes = Buffer.from(text);
  return !new Vector({ name: '', type: parseHiveType(type) }).add(bytes, 0, bytes.length);
}

function isTooLong(name: string): boolean {
  return name.length > MOST_NAME_CHARS || name.split('/').some((part) => Buffer.byteLength(part) > MOST_FOLDER_BYTES);
}

/** The values of the table's keys, from the folders in a path that are named `key=value`. */
export function valuesInPath(table: Table, path: string): string[] {
  const named = new Map(
    [...path.matchAll(/([^/=]+)=([^/]*)/g)].map(([, key, value]) => [unescaped(key!).toLowerCase(), unescaped(value!)]),
  );
  return table.partitionKeys.map(({ name }) => {
    const value = named.get(name);
    if (value !== undefined) return value || DEFAULT_PARTITION;
    throw new Error(
      `${fullName(table)} is partitioned by ${name}, and ${path} has no folder ${name}=...; set hive.partition`,
    );
  });
}

/** Throws unless there is a value for each of the table's partition keys. */
export function checkValueCount(table: Table, count: number): void {
  const keys = table.partitionKeys.map(({ name }) => name);
  if (keys.length === count) return;
  const partitioned = keys.length > 0 ? `is partitioned by ${keys.join(', ')}` : 'has no partitions';
  throw new Error(
    `${fullName(table)} ${partitioned}, and hive.partition has ${count} ${count === 1 ? 'value' : 'values'}`,
  );
}

function escaped(text: string): string {
  return text.replace(ESCAPED, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

function unescaped(text: string): string {
  return text.replace(/%([\da-f]{2})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}
