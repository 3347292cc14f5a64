/**
 * Most events differ from an earlier one of their table only in their values. Such an event is checked and taken apart
 * by one regex, which is made from the earlier one. Any that it does not match is parsed.
 */
import { escapeRegExp } from '../../core/regexp.ts';
import type { JsonChange } from '../../formats/changes/json-change.ts';
import { filterName, type Row } from './changes.ts';

const MOST_SHAPES = 1024;
/** These keep a regex quick to compile, and its stack small. */
const MOST_COLUMNS = 256;
const MOST_LINE_CHARACTERS = 1 << 16;
/** What comes before this tells the table, its key and the operation. */
const HEAD_END = ',"time":';

const PLAIN = String.raw`[^"\\\0-\x1f]*`;
const STRING = String.raw`"${PLAIN}(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})${PLAIN})*"`;
const NUMBER = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;
const CELL = String.raw`(?:${STRING}|${NUMBER}|null|true|false|\{"base64":${STRING}\})`;
/** Those that `keyOf` writes just as they stand. */
const KEY_CELL = String.raw`"${PLAIN}"|0|-?[1-9]\d{0,14}`;

/** A delete, or a whole row, that leaves the key as it is. */
export interface PlainChange {
  readonly shape: Shape;
  readonly key: string;
  /** The event that the compacted copy keeps. */
  readonly entry: string;
  readonly isInTransaction: boolean;
}

export class Shape {
  readonly tableName: string;
  readonly isDelete: boolean;
  /** Its groups are the time and position, the transaction, the key's cells, `after` and `last`. */
  readonly #pattern: RegExp;
  readonly #keyGroups: number[] = [];
  readonly #keyNames: readonly string[];
  readonly #afterGroup: number;
  readonly #entryHead: string;

  constructor(
    readonly head: string,
    readonly owner: number,
    change: JsonChange,
  ) {
    const { database, schema, table, key = [], before, after } = change;
    this.tableName = filterName(change);
    this.isDelete = !after;
    this.#keyNames = key.map((name) => JSON.stringify(name));
    const operation = after ? 'snapshot' : 'delete';
    this.#entryHead = JSON.stringify({ database, schema, table, key, operation }).slice(0, -1);
    let groups = 2;
    const cellOf = (name: string): string => {
      const index = key.indexOf(name);
      if (index < 0) return CELL;
      if (this.#keyGroups[index]) return `\\${this.#keyGroups[index]}`;
      this.#keyGroups[index] = ++groups;
      return `(${KEY_CELL})`;
    };
    const members = (side: string, row: Row | undefined): string => {
      const cells = Object.keys(row ?? {}).map((name) => `${escapeRegExp(JSON.stringify(name))}:${cellOf(name)}`);
      return row ? `,"${side}":\\{${cells}\\}` : '';
    };
    const beforePattern = members('before', before);
    this.#afterGroup = ++groups;
    this.#pattern = new RegExp(
      `(${HEAD_END}${NUMBER},"position":${STRING})(,"transaction":${STRING})?` +
        `${beforePattern}(${members('after', after)})(,"last":true)?\\}$`,
      'y',
    );
  }

  /** For a line that starts with the head. */
  match(line: string): PlainChange | undefined {
    this.#pattern.lastIndex = this.head.length;
    const found = this.#pattern.exec(line);
    if (!found) return undefined;
    let [key, gone] = ['', ''];
    for (let index = 0; index < this.#keyGroups.length; index++) {
      const cell = found[this.#keyGroups[index]!]!;
      key += (index === 0 ? '[' : ',') + (cell[0] === '"' ? cell : `"${cell}"`);
      if (this.isDelete) gone += `${index === 0 ? '' : ','}${this.#keyNames[index]}:${cell}`;
    }
    const row = this.isDelete ? `,"before":{${gone}}` : found[this.#afterGroup];
    const isInTransaction = found[2] !== undefined && found[found.length - 1] === undefined;
    return { shape: this, key: `${key}]`, entry: `${this.#entryHead}${found[1]}${row}}`, isInTransaction };
  }
}

/** It has to be cleared whenever a table changes. */
export class Shapes {
  readonly #byHead = new Map<string, Shape>();
  #last: Shape | undefined;

  match(line: string): PlainChange | undefined {
    if (line.length > MOST_LINE_CHARACTERS) return undefined;
    const head = headOf(line);
    if (head !== this.#last?.head) this.#last = this.#byHead.get(head);
    return this.#last?.match(line);
  }

  /** From a plain change of a table that is compacted. */
  learn(line: string, change: JsonChange, owner: number): void {
    const head = headOf(line);
    if (this.#byHead.has(head) || this.#byHead.size >= MOST_SHAPES) return;
    const { database, schema, table, key = [], operation, before, after } = change;
    const columns = Object.keys(after ?? before!);
    const hasKey = new Set(key).size === key.length && key.every((name) => columns.includes(name));
    if (!hasKey || Object.keys({ ...before, ...after }).length > MOST_COLUMNS) return;
    // Unlike a slice of the line, this holds no large row in memory.
    const usualHead = JSON.stringify({ database, schema, table, key, operation }).slice(0, -1);
    if (head === usualHead) this.#byHead.set(usualHead, new Shape(usualHead, owner, change));
  }

  clear(): void {
    this.#byHead.clear();
    this.#last = undefined;
  }
}

const headOf = (line: string): string => line.slice(0, Math.max(0, line.indexOf(HEAD_END)));
