import type { Rows } from '../../core/table.ts';
import type { Table } from '../../protocols/metastore/calls.ts';
import type { Warehouse } from './warehouse.ts';

/** Rows on their way into a table, or into one of its partitions. */
export interface Load {
  readonly warehouse: Warehouse;
  readonly table: Table;
  readonly values: readonly string[];
  /** The same in every attempt at these rows, and in no other. */
  readonly id: string;
  readRows(): AsyncIterable<Rows>;
  /** Durably, for the next attempt. */
  remember(memo: Memo): Promise<void>;
}

/** Drafts that are complete, and need only their names. */
export interface DraftsMemo {
  readonly location: string;
  readonly names: readonly string[];
}

export interface TransactionMemo {
  readonly transaction: string;
  /** Once all of its files are complete, and it may have been committed. */
  readonly delta?: {
    readonly location: string;
    readonly name: string;
    readonly writeId: number;
    readonly files: number;
    /** The property of the table in which its commit is listed (`commit-record.ts`). */
    readonly listedIn?: string | undefined;
  };
}

export type Memo = DraftsMemo | TransactionMemo;

export const padded = (number: number, digits: number): string => String(number).padStart(digits, '0');
