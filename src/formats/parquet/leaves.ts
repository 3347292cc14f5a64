/** How nested vectors become Parquet's flat columns, whose levels say where in a row each value or NULL belongs. */
import type { ColumnType } from '../../core/table.ts';
import type { Draft, ValueOf } from '../../protocols/thrift/schema.ts';
import type { Vector } from '../table/vector.ts';
import { Converted, Physical, Repetition, type SchemaElement } from './structs.ts';

type Element = Draft<ValueOf<typeof SchemaElement>>;

export interface Levels {
  readonly definitions: Uint8Array;
  readonly repetitions: Uint8Array;
  /** An entry with this definition has a value. */
  readonly mostDefinition: number;
  readonly mostRepetition: number;
}

export interface Leaf extends Levels {
  readonly path: readonly string[];
  readonly vector: Vector;
}

const middleName = ({ type }: Vector): string => (type.kind === 'list' ? 'list' : 'key_value');
const isKey = (parent: Vector, index: number): boolean => parent.type.kind === 'map' && index === 0;

/** Hive before version 4 reads timestamps only as INT96, and decimals only as fixed bytes. */
export function storageOf(type: ColumnType): Element & { physical: number } {
  switch (type.kind) {
    case 'boolean':
      return { physical: Physical.BOOLEAN };
    case 'int8':
      return { physical: Physical.INT32, converted: Converted.INT_8 };
    case 'int16':
      return { physical: Physical.INT32, converted: Converted.INT_16 };
    case 'int32':
      return { physical: Physical.INT32 };
    case 'int64':
      return { physical: Physical.INT64 };
    case 'float':
      return { physical: Physical.FLOAT };
    case 'double':
      return { physical: Physical.DOUBLE };
    case 'date':
      return { physical: Physical.INT32, converted: Converted.DATE };
    case 'timestamp':
    case 'instant':
      return { physical: Physical.INT96 };
    case 'decimal': {
      const { precision = 0, scale = 0 } = type;
      const fixedBytes = Math.ceil((precision * Math.log2(10) + 1) / 8);
      return { physical: Physical.FIXED, fixedBytes, converted: Converted.DECIMAL, precision, scale };
    }
    default:
      return { physical: Physical.BYTES, converted: type.kind === 'binary' ? undefined : Converted.UTF8 };
  }
}

/** The elements of a vector's children, depth first. */
export function elementsBelow(parent: Vector): Element[] {
  return parent.children.flatMap((vector, index): Element[] => {
    const { name, type, children } = vector;
    const head = { name, repetition: isKey(parent, index) ? Repetition.REQUIRED : Repetition.OPTIONAL };
    if (children.length === 0) return [{ ...head, ...storageOf(type) }];
    if (type.kind === 'struct') return [{ ...head, children: children.length }, ...elementsBelow(vector)];
    return [
      { ...head, children: 1, converted: type.kind === 'list' ? Converted.LIST : Converted.MAP },
      { name: middleName(vector), repetition: Repetition.REPEATED, children: children.length },
      ...elementsBelow(vector),
    ];
  });
}

export function leavesOf(table: Vector): Iterable<Leaf> {
  const zeros = new Uint8Array(table.slots);
  return leavesBelow(table, [], { definitions: zeros, repetitions: zeros, mostDefinition: 0, mostRepetition: 0 });
}

function* leavesBelow(parent: Vector, above: readonly string[], outer: Levels): Iterable<Leaf> {
  for (const [index, vector] of parent.children.entries()) {
    const path = [...above, vector.name];
    const levels = isKey(parent, index) ? outer : optional(outer, vector);
    if (vector.children.length === 0) yield { ...levels, path, vector };
    else if (vector.type.kind === 'struct') yield* leavesBelow(vector, path, levels);
    else yield* leavesBelow(vector, [...path, middleName(vector)], repeated(levels, vector));
  }
}

function optional(outer: Levels, { present, slots }: Vector): Levels {
  const { mostDefinition } = outer;
  if (mostDefinition === 0) return { ...outer, definitions: present.subarray(0, slots), mostDefinition: 1 };
  const definitions = outer.definitions.slice();
  for (let entry = 0, slot = 0; entry < definitions.length; entry++) {
    if (definitions[entry] === mostDefinition) definitions[entry] = mostDefinition + present[slot++]!;
  }
  return { ...outer, definitions, mostDefinition: mostDefinition + 1 };
}

function repeated(outer: Levels, vector: Vector): Levels {
  const most = outer.definitions.length + vector.children[0]!.slots;
  const mostRepetition = outer.mostRepetition + 1;
  const definitions = new Uint8Array(most).fill(outer.mostDefinition + 1);
  const repetitions = new Uint8Array(most).fill(mostRepetition);
  let filled = 0;
  for (let entry = 0, value = 0; entry < outer.definitions.length; entry++) {
    const items =
      outer.definitions[entry] === outer.mostDefinition ? vector.words[value]! - vector.startOf(value++) : 0;
    if (items === 0) definitions[filled] = outer.definitions[entry]!;
    repetitions[filled] = outer.repetitions[entry]!;
    filled += items || 1;
  }
  return {
    definitions: definitions.subarray(0, filled),
    repetitions: repetitions.subarray(0, filled),
    mostDefinition: outer.mostDefinition + 1,
    mostRepetition,
  };
}
