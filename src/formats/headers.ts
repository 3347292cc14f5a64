import { type Batch, type Header, valueAt } from '../core/batch.ts';

export type HeaderPairs = readonly (readonly [name: string, value: string])[];

const MOST_REMEMBERED = 256;

/** `derive`'s result for each row. It is asked again only where one of the named headers changes. */
export function byHeaders<T>(batch: Batch, names: Iterable<string>, derive: (row: number) => T): T[] {
  const columns = [...names].map((name) => batch.headers.get(name)).filter((header) => typeof header === 'object');
  const results = new Array<T>(batch.count);
  for (let row = 0; row < batch.count; row++) {
    let isSame = row > 0;
    for (let index = 0; isSame && index < columns.length; index++) {
      isSame = columns[index]![row] === columns[index]![row - 1];
    }
    results[row] = isSame ? results[row - 1]! : derive(row);
  }
  return results;
}

/** Each row's headers as `render` shows them, in the order in which Flume would write them. */
export function renderHeaders<T>(batch: Batch, render: (pairs: HeaderPairs) => T): T[] {
  const headers = [...batch.headers];
  const orders: (typeof headers)[] = [];
  const renderRow = (row: number): T => {
    let size = 0;
    for (const [, header] of headers) if (valueAt(header, row) !== undefined) size++;
    orders[size] ??= inHashMapOrder(headers, size);
    const pairs: [string, string][] = [];
    for (const [name, header] of orders[size]!) {
      const value = valueAt(header, row);
      if (value !== undefined) pairs.push([name, value]);
    }
    return render(pairs);
  };
  const columns = headers.map(([, header]) => header).filter((header) => typeof header === 'object');
  if (columns.length !== 1) return byHeaders(batch, batch.headers.keys(), renderRow);
  // One header that varies, such as a level or a status, mostly has few values.
  const rendered = new Map<string | undefined, T>();
  return byHeaders(batch, batch.headers.keys(), (row) => {
    const known = rendered.get(columns[0]![row]);
    if (known !== undefined) return known;
    const made = renderRow(row);
    if (rendered.size < MOST_REMEMBERED) rendered.set(columns[0]![row], made);
    return made;
  });
}

/** A header's values as a new column, for the caller to change. */
export function columnOf(batch: Batch, name: string): (string | undefined)[] {
  const header = batch.headers.get(name);
  return typeof header === 'object' ? [...header] : new Array<string | undefined>(batch.count).fill(header);
}

/** V8 prints a number beyond 32 bits as a float, which takes over twice as long as by way of a bigint. */
export function decimal(integer: number | undefined): string | undefined {
  return integer === undefined ? undefined : BigInt(integer).toString();
}

/** What Java prints for a map. */
export function javaMapText(pairs: HeaderPairs): string {
  let text = '';
  for (const [name, value] of pairs) text += `${text && ', '}${name}=${value}`;
  return `{${text}}`;
}

/** A `java.util.HashMap` of this size iterates by bucket, and within a bucket in the order of insertion. */
function inHashMapOrder(headers: readonly [string, Header][], size: number): [string, Header][] {
  let buckets = 16;
  while (size > buckets * 0.75) buckets *= 2;
  const bucketOf = (name: string): number => {
    let hash = 0;
    for (let index = 0; index < name.length; index++) hash = (Math.imul(hash, 31) + name.charCodeAt(index)) | 0;
    return (hash ^ (hash >>> 16)) & (buckets - 1);
  };
  return headers.toSorted(([one], [other]) => bucketOf(one) - bucketOf(other));
}
