import { CLOSE_ARRAY, OPEN_ARRAY, OPEN_OBJECT } from './json-events/reader.ts';
import { JsonMembers } from './json-members.ts';
import { endOfValue, nextMember, passed, skipSpace } from './json-scan.ts';

/** The start of a field that the document lacks. */
export const ABSENT = -1;

class Step {
  readonly children = new Map<string, Step>();
  /** The paths that end here, and those that go further. */
  readonly fields: number[] = [];
  readonly fieldsBelow: number[] = [];
  readonly members: JsonMembers<Step | undefined>;

  constructor(fold: (name: string) => string) {
    this.members = new JsonMembers((name) => this.children.get(fold(name)));
  }
}

/**
 * Finds fields of JSON documents by their paths, in one pass that also checks the whole document. A step of a path is
 * a member's name or an array's index. Of two members with one name, the last counts.
 */
export class JsonFields {
  /** After a `scan`, the value of path `i` is `bytes[starts[i] .. ends[i]]`, as JSON: a string has its quotes. */
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  /** 1 where that value has an escape in it. */
  readonly hasEscapes: Uint8Array;
  readonly #root: Step;

  constructor(paths: readonly (readonly string[])[], ignoresCase = false) {
    const fold = (name: string): string => (ignoresCase ? name.toLowerCase() : name);
    this.#root = new Step(fold);
    this.starts = new Int32Array(paths.length);
    this.ends = new Int32Array(paths.length);
    this.hasEscapes = new Uint8Array(paths.length);
    paths.forEach((path, field) => {
      let step = this.#root;
      for (const name of path.map(fold)) {
        step.fieldsBelow.push(field);
        if (!step.children.has(name)) step.children.set(name, new Step(fold));
        step = step.children.get(name)!;
      }
      step.fields.push(field);
    });
  }

  /** Says whether `bytes[start .. end]` is one JSON value, nested 64 deep at most. */
  scan(bytes: Buffer, start: number, end: number): boolean {
    const at = this.#value(this.#root, bytes, skipSpace(bytes, start, end), end);
    return at >= 0 && skipSpace(bytes, at, end) === end;
  }

  #value(step: Step | undefined, bytes: Buffer, start: number, end: number): number {
    if (!step || start < 0) return endOfValue(bytes, start, end);
    const { fields } = step;
    const { escapes } = passed;
    const after = step.fieldsBelow.length > 0 ? this.#below(step, bytes, start, end) : endOfValue(bytes, start, end);
    for (let index = 0; index < fields.length; index++) {
      const field = fields[index]!;
      this.starts[field] = start;
      this.ends[field] = after;
      this.hasEscapes[field] = escapes === passed.escapes ? 0 : 1;
    }
    return after;
  }

  #below(step: Step, bytes: Buffer, start: number, end: number): number {
    const { fieldsBelow } = step;
    for (let index = 0; index < fieldsBelow.length; index++) this.starts[fieldsBelow[index]!] = ABSENT;
    if (bytes[start] === OPEN_OBJECT) return this.#object(step, bytes, start, end);
    return bytes[start] === OPEN_ARRAY ? this.#array(step, bytes, start, end) : endOfValue(bytes, start, end);
  }

  #object({ members }: Step, bytes: Buffer, start: number, end: number): number {
    members.open(bytes, start, end);
    while (members.nextName()) members.end = this.#value(members.target, bytes, members.start, end);
    return members.end;
  }

  #array(step: Step, bytes: Buffer, start: number, end: number): number {
    for (let at = skipSpace(bytes, start + 1, end), index = 0; at >= 0 && at < end; index++) {
      if (bytes[at] === CLOSE_ARRAY) return at + 1;
      at = nextMember(bytes, this.#value(step.children.get(String(index)), bytes, at, end), end, CLOSE_ARRAY);
    }
    return -1;
  }
}
