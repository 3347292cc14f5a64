import type { Draft, ValueOf } from '../../protocols/thrift/schema.ts';
import { type Dictionary, dictionaryOf } from '../table/dictionary.ts';
import { extremesOf, floatsOf } from '../table/extremes.ts';
import { countOf } from '../table/loops.ts';
import type { Vector } from '../table/vector.ts';
import { type Leaf, storageOf } from './leaves.ts';
import { bitsFor, PageWriter } from './page-writer.ts';
import { Encoding, Page, type PageHeader, type Statistics } from './structs.ts';

const PAGE_BYTES = 1 << 20;
const PAGE_ENTRIES = 20_000;
/** A reader holds the dictionary of every column that it reads. */
const MOST_DICTIONARY_BYTES = 2 << 20;
const MOST_BOUND_BYTES = 256;
const LEVELS_BYTES = 32;

export interface PlainPage {
  readonly header: Draft<ValueOf<typeof PageHeader>>;
  readonly content: Buffer;
}

/** The pages of one column in a row group, in the first version of the format, which every reader has. */
export function* pagesOf(leaf: Leaf): Iterable<PlainPage> {
  const { vector, definitions, repetitions, mostDefinition, mostRepetition } = leaf;
  const dictionary = worthwhileDictionary(vector);
  const encoding = dictionary ? Encoding.PLAIN_DICTIONARY : Encoding.PLAIN;
  if (dictionary) {
    const header = { kind: Page.DICTIONARY, dictionary: { values: dictionary.entries.length, encoding } };
    yield { header, content: dictionary.content };
  }
  const count = definitions.length;
  const perPage = Math.min(PAGE_ENTRIES, Math.ceil((PAGE_BYTES * count) / (dictionary ? count : vector.bytes + 1)));
  for (let from = 0, to = 0, firstValue = 0, value = 0; from < count; from = to, firstValue = value) {
    // A page ends with a row.
    to = Math.min(count, from + perPage);
    while (to < count && repetitions[to] !== 0) to++;
    value += vector.values === count ? to - from : countOf(definitions, mostDefinition, from, to);
    const page = new PageWriter(
      Buffer.allocUnsafe(LEVELS_BYTES + to - from + (dictionary ? 0 : plainBytes(vector, firstValue, value))),
    );
    page.levels(repetitions.subarray(from, to), mostRepetition);
    page.levels(definitions.subarray(from, to), mostDefinition, value - firstValue === to - from);
    if (dictionary) page.ids(dictionary.ids.subarray(firstValue, value), dictionary.bits);
    else page.plain(vector, firstValue, value);
    const data = { values: to - from, encoding, definitions: Encoding.RLE, repetitions: Encoding.RLE };
    yield { header: { kind: Page.DATA, data }, content: page.finish() };
  }
}

function plainBytes(vector: Vector, from: number, to: number): number {
  const text = vector.text ? vector.startOf(to) - vector.startOf(from) : 0;
  return text + (to - from) * (storageOf(vector.type).fixedBytes ?? 4 * vector.width);
}

function worthwhileDictionary(vector: Vector): (Dictionary & { content: Buffer; bits: number }) | undefined {
  const dictionary = vector.type.kind === 'boolean' ? undefined : dictionaryOf(vector);
  if (!dictionary) return undefined;
  const { entries } = dictionary;
  const page = new PageWriter();
  page.plain(vector.picked(entries), 0, entries.length);
  const bits = Math.max(1, bitsFor(entries.length - 1));
  const saves = page.length + (vector.values * bits) / 8 < plainBytes(vector, 0, vector.values);
  return saves && page.length <= MOST_DICTIONARY_BYTES ? { ...dictionary, content: page.finish(), bits } : undefined;
}

export function statisticsOf({ vector, definitions }: Leaf): Draft<ValueOf<typeof Statistics>> {
  const nulls = BigInt(definitions.length - vector.values);
  // INT96 has no order.
  const extremes = vector.width === 3 ? undefined : extremesOf(vector, 0, vector.values);
  if (!extremes) return { nulls };
  const [least, greatest] = extremes.map((value, end) => {
    const page = new PageWriter();
    page.plain(vector, value, value + 1);
    // The bounds take in both zeros.
    if (floatsOf(vector)?.[value] === 0) page.buffer[page.length - 1] = end === 0 ? 0x80 : 0;
    return page.finish().subarray(vector.text ? 4 : 0);
  });
  return Math.max(least!.length, greatest!.length) > MOST_BOUND_BYTES ? { nulls } : { nulls, least, greatest };
}
