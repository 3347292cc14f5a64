import type { z } from 'zod';
import type { Declaration, PartKind } from './declaration.ts';
import * as zod from './zod.ts';

/**
 * A component's properties, by their names after the component's own prefix. Every schema parses text. A name that
 * ends in `.*` takes all the keys below it, as a `group`.
 */
export type Properties = Record<string, z.ZodType>;
export type Settings<P extends Properties> = z.output<z.ZodObject<P>>;

export function text() {
  return zod.string();
}

/** Text that never reaches a log, a metric or an error. */
export function secret() {
  return zod.string().meta({ secret: true });
}

/** Flume's own "no limit" is a 64-bit number; it stays beyond reach when rounded to the largest exact one. */
export function integer(min = 0, max = Number.MAX_SAFE_INTEGER) {
  const limits = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
  const expected = `expected a whole number ${limits}`;
  return zod
    .string()
    .regex(/^[+-]?\d+$/, expected)
    .transform((digits) => Math.min(Number(digits), Number.MAX_SAFE_INTEGER))
    .pipe(zod.number().min(min, expected).max(max, expected));
}

export function port() {
  return integer(0, 65_535);
}

/** As in Flume, only `true` in any case is true. The loader warns of a value that is not `false` either. */
export function flag() {
  return zod
    .string()
    .transform((value) => value.toLowerCase() === 'true')
    .meta({ flag: true });
}

/** Names separated by white space. */
export function words() {
  return zod.string().transform((value) => value.split(/\s+/));
}

/** One of `values` in any case, or one of their other `spellings`, such as a Java class name. */
export function choice<const V extends string>(values: readonly V[], spellings: Readonly<Record<string, V>> = {}) {
  const known = new Map<string, V>(values.map((value) => [value.toLowerCase(), value]));
  for (const [spelling, value] of Object.entries(spellings)) known.set(spelling.toLowerCase(), value);
  return parsed((value) => {
    const found = known.get(value.toLowerCase());
    if (found === undefined) throw new Error(`expected one of ${values.join(', ')}`);
    return found;
  }).meta({ choices: values });
}

/** A plug-in that is a part of a component, with the settings below the property that names it. */
export interface Plugged {
  readonly declaration: Declaration;
  readonly settings: Settings<Properties>;
}

/** One of the built-in `choices`, or a plug-in of that kind. */
export function pluggable<V extends string>(kind: PartKind, choices: z.ZodType<V, string>) {
  return choices.transform((value): V | Plugged => value).meta({ pluggable: kind });
}

/** Whatever `parse` makes of the text. What it throws becomes the config error. */
export function parsed<T>(parse: (value: string) => T) {
  return zod.string().transform((value, context) => {
    try {
      return parse(value);
    } catch (error) {
      context.addIssue({ code: 'custom', message: (error as Error).message });
      return zod.NEVER;
    }
  });
}

/** The keys below a `name.*` property, by the rest of their names. */
export function group<T extends z.ZodType>(member: T) {
  return zod.record(zod.string(), member).default({});
}

/** A Flume property that has nothing left to do. It is no warning, but `check` notes it, with `why`. */
export function unused(why: string) {
  return zod.unknown().optional().meta({ unused: true, description: why });
}

/** What the functions above and `describe` have noted about a property. */
export interface Traits {
  readonly description?: string;
  readonly secret?: boolean;
  readonly flag?: boolean;
  readonly unused?: boolean;
  readonly choices?: readonly string[];
  readonly pluggable?: PartKind;
}

/** Looks through whatever wraps the schema: a default, a transform, a group. */
export function traitsOf(schema: z.ZodType): Traits {
  const wrapper = schema.def as { innerType?: z.ZodType; in?: z.ZodType; valueType?: z.ZodType };
  const inner = wrapper.innerType ?? wrapper.in ?? wrapper.valueType;
  return { ...(inner && traitsOf(inner)), ...schema.meta() };
}
